"""Loads the Lua scripts.

`--include NAME` pulls in lua/lib/NAME.lua, once. Names such as `Reason.TRAP` and `Flag.POLL` are
replaced by their values, so that Python and Lua cannot disagree about them.
"""

import re
from functools import cache
from hashlib import sha1
from importlib.resources import files
from types import SimpleNamespace
from typing import NamedTuple

from streamspider.frontier import entries
from streamspider.reasons import Reason
from streamspider.web.traps.shapes import TRAP_BUDGET

MEMORY_FULL = 0.9  # of Redis's maxmemory; above it, no new URL is taken

_NAMESPACES = {
    "Reason": Reason,
    "Kind": entries.Kind,
    "Flag": entries.Flag,
    "Mode": entries.Mode,
    "Health": entries.Health,
    "Verdict": entries.Verdict,
    "Const": SimpleNamespace(
        MEMORY_FULL=MEMORY_FULL,
        TRAP_BUDGET=TRAP_BUDGET,
        ROBOTS_PRIORITY=entries.ROBOTS_PRIORITY,
        CRASHES_BEFORE_ALONE=entries.CRASHES_BEFORE_ALONE,
    ),
}
_CONSTANT = re.compile(rf"\b({'|'.join(_NAMESPACES)})\.([A-Z_]+)\b")
_INCLUDE = re.compile(r"^--include (\w+)$", re.MULTILINE)


class Script(NamedTuple):
    source: str
    sha: str


@cache
def script(name: str) -> Script:
    # Scripts run on a full Redis, so that fetching goes on; they refuse new URLs themselves.
    source = "#!lua flags=allow-oom\n" + _expand(f"{name}.lua", set())
    source = _CONSTANT.sub(lambda found: str(getattr(_NAMESPACES[found[1]], found[2])), source)
    return Script(source, sha1(source.encode(), usedforsecurity=False).hexdigest())


def _expand(path: str, included: set[str]) -> str:
    if path in included:
        return ""
    included.add(path)
    text = files("streamspider.frontier").joinpath(f"lua/{path}").read_text(encoding="utf-8")
    return _INCLUDE.sub(lambda found: _expand(f"lib/{found[1]}.lua", included), text)
