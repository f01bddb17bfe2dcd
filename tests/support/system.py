"""Programs and files that come from the system's packages, and not from uv.

A test that lacks one is skipped. With CI=true it fails, so that no gap goes unnoticed there.
Only `sh`, `grep`, `sed` and coreutils are taken for granted.
"""

import os
import shutil
from pathlib import Path

import pytest


def require_program(name, *other_names, package=None):
    """The path of the program. `package` is Debian's, if that is not called `name` too."""
    found = next(filter(None, map(shutil.which, (name, *other_names))), None)
    return found or _skip_or_fail(f"{name} on PATH", package or name)


def require_file(path, package):
    return Path(path) if Path(path).exists() else _skip_or_fail(path, package)


def _skip_or_fail(missing, package):
    reason = f"needs {missing}: apt-get install {package}"
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
