"""A supervised worker: Scrapy's command line, in a process that does not outlive its supervisor.

The command comes as one line of JSON on standard input, where `ps` shows no password and no limit
on its length applies. The input ends when the supervisor does, however it dies.
"""

import json
import os
import signal
import sys
import threading
import time
from importlib import import_module
from itertools import pairwise
from pathlib import Path

_PATIENCE = 30.0
_COMPONENT_SETTINGS = (
    *("ITEM_PIPELINES", "DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES"),
    *("EXTENSIONS", "ADDONS", "DOWNLOAD_HANDLERS"),
)
_CLASS_SETTINGS = ("ROTATING_PROXY_BAN_POLICY", "HTTPCACHE_POLICY", "HTTPCACHE_STORAGE")


def main() -> None:
    command = json.loads(sys.stdin.buffer.readline())
    threading.Thread(target=_follow_supervisor, daemon=True).start()

    from scrapy.cmdline import execute

    sys.path.append(str(Path.cwd()))
    # A module may import Twisted's reactor, which Scrapy must then have installed first.
    if not any(word.startswith("TWISTED_REACTOR") for word in command):
        _import_components(command)
    execute(command)


def _import_components(command: list[str]) -> None:
    """Exit with one line if a setting names code that cannot be had. Scrapy's would be a page."""
    for option, assignment in pairwise(command):
        setting, _, value = assignment.partition("=")
        for path in _classes_in(setting, value) if option == "-s" and value else ():
            module, _, name = path.rpartition(".")
            try:
                getattr(import_module(module), name)
            except Exception as error:  # Importing runs the user's code, which may raise anything.
                sys.exit(
                    f"Error: {setting}: cannot load {path} ({type(error).__name__}: {error}). Its "
                    "module must be installed, in the working folder or on PYTHONPATH."
                )


def _classes_in(setting: str, value: str) -> list[str]:
    if setting in _CLASS_SETTINGS:
        return [value]
    if setting not in _COMPONENT_SETTINGS:
        return []
    is_by_scheme = setting == "DOWNLOAD_HANDLERS"
    try:
        pairs = json.loads(value).items()
    except (ValueError, AttributeError):
        example = '{"https": "mine.Handler"}' if is_by_scheme else '{"mine.Component": 300}'
        sys.exit(f"Error: {setting} takes a JSON object, such as '{example}'.")
    return [str(each if is_by_scheme else key) for key, each in pairs if each is not None]


def _follow_supervisor() -> None:
    # Not through sys.stdin, whose lock a daemon thread must not hold at exit.
    while os.read(0, 1024):
        pass
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_PATIENCE)
    os._exit(1)


if __name__ == "__main__":
    main()
