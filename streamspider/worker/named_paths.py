"""The files and folders that `outputs` names must not be somebody else's."""

import os
from contextlib import suppress
from pathlib import Path

from streamspider.errors import InputError
from streamspider.frontier.catalog import Catalog
from streamspider.frontier.connection import Connection
from streamspider.outputs.markdown import OWN_FOLDER
from streamspider.rules import Rules
from streamspider.rules.output_names import MIRRORS, output_kind, output_path


async def refuse_taken_paths(connection: Connection, rules: Rules) -> None:
    """Raises InputError if a path holds what this crawl has not written.

    Crawls may share a Markdown folder, or a database, which checks for itself what it is.
    """
    for output in rules.outputs or ():
        with suppress(OSError):  # Opening the output will say what is wrong.
            path = output_path(output)
            if path and (cause := await _taken_by(connection, rules.name, output, path)):
                raise InputError(f"{path} is taken: {cause}. Name another path, or remove it.")


async def _taken_by(connection: Connection, crawl: str, output: str, path: Path) -> str:
    if output.endswith("/"):
        if path.is_file():
            return "it is a file, and not a folder"
        names = os.listdir(path)  # noqa: PTH208
        return "it holds other files" if names and OWN_FOLDER not in names else ""
    if path.is_dir():
        return "it is a folder"
    if output_kind(output) in MIRRORS or not path.stat().st_size:
        return ""
    # The rules are stored before any page is written, so they are read after the size.
    stored = await Catalog(connection, crawl).read()
    is_own = stored and is_listed(output, stored[0].rules)
    return "" if is_own else "it is not empty, and this crawl has not been writing to it"


def is_listed(output: str, rules: Rules) -> bool:
    """Also if it has been moved from where the rules have it, as with its working folder."""
    path = output_path(output)
    for listed in rules.outputs or ():
        old = output_path(listed)
        is_moved = path and old and old.name == path.name and not os.access(old, os.F_OK)
        if listed == output or is_moved:
            return True
    return False
