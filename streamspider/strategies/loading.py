"""From the `strategy` key of a crawl file to an object."""

import difflib
import importlib
import pkgutil
import sys
from pathlib import Path

from streamspider.errors import InputError
from streamspider.rules import Focus
from streamspider.strategies.base import Strategy

BUILT_IN = {
    "breadth-first": None,
    "importance": "streamspider.strategies.importance:Importance",
    "focused": "streamspider.strategies.focused:Focused",
}


def load_strategy(name: str, focus: Focus) -> Strategy | None:
    """Build a built-in strategy, or the class at `package.module.Class` or `module:Class`.

    Breadth-first order needs no scores, so it gives None.
    """
    path = BUILT_IN.get(name, name)
    if path is None:
        return None
    if "." not in path and ":" not in path:
        close = difflib.get_close_matches(name.lower(), BUILT_IN, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise InputError(
            f"Unknown strategy {name!r}.{hint} Use {', '.join(BUILT_IN)}, "
            "or an import path such as mypackage.MyStrategy."
        )
    if name not in BUILT_IN:
        _search_working_folder()
    try:
        found = pkgutil.resolve_name(path)
    except Exception as error:  # Importing runs the user's code, which may raise anything.
        raise InputError(
            f"Cannot import strategy {name!r} ({type(error).__name__}: {error}). "
            "Every worker needs its module: installed, in the working folder or on PYTHONPATH."
        ) from error
    if not (isinstance(found, type) and issubclass(found, Strategy)):
        raise InputError(f"{name!r} is not a subclass of streamspider.Strategy.")
    if found.score is Strategy.score:
        raise InputError(f"Strategy {name!r} must define score(self, page).")
    if found.combine not in ("max", "sum"):
        raise InputError(f'Strategy {name!r}: combine must be "max" or "sum".')
    try:
        return found(focus)
    except InputError:
        raise
    except Exception as error:
        problem = f"{type(error).__name__}: {error}"
        raise InputError(f"Cannot build strategy {name!r} from a focus ({problem}).") from error


def _search_working_folder() -> None:
    # Last, so that no file there can stand in for an installed module.
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()  # The module may be newer than this worker.
