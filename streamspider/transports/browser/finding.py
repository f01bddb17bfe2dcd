"""Which program is the browser."""

import os
import shutil

from streamspider.errors import InputError

# A headless shell has no windows to draw, and takes less CPU.
_NAMES = (
    *("chromium-headless-shell", "chrome-headless-shell", "chromium", "chromium-browser"),
    *("google-chrome", "google-chrome-stable", "chrome"),
)


def find_chromium(setting: str) -> str | None:
    """The program that `STREAMSPIDER_BROWSER` names, or else one on the PATH."""
    if not setting:
        return next(filter(None, map(shutil.which, _NAMES)), None)
    if setting.lower() == "none":
        return None
    if not (found := shutil.which(os.path.expanduser(setting))):  # noqa: PTH111
        raise InputError(f"STREAMSPIDER_BROWSER names no program that can be run: {setting!r}")
    return found
