"""The files and folders that `outputs` names: which are taken, and which lack earlier pages."""

import logging
import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from streamspider.errors import InputError
from streamspider.frontier.admin.progress import counted
from streamspider.frontier.admin.republishing import republish
from streamspider.frontier.catalog import Catalog
from streamspider.frontier.census import take_census
from streamspider.frontier.connection import Connection
from streamspider.frontier.frontier import Frontier
from streamspider.outputs.markdown import OWN_FOLDER
from streamspider.rules import Rules
from streamspider.rules.output_names import MIRRORS, output_kind, output_path

logger = logging.getLogger(__name__)


async def refuse_taken_paths(connection: Connection, rules: Rules) -> None:
    """Raises InputError if a path holds what this crawl has not written.

    Crawls may share a Markdown folder, or a database, which checks for itself what it is.
    """
    for output, path in _named(rules):
        with suppress(OSError):  # Opening the output will say what is wrong.
            if cause := await _taken_by(connection, rules.name, output, path):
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
    is_own = stored and output in (stored[0].rules.outputs or ())
    return "" if is_own else f"the crawl {crawl} is not writing to it"


async def unfilled_paths(connection: Connection, rules: Rules) -> list[str]:
    """The outputs that lack pages which the crawl has published. Ask before they are opened."""
    catalog = Catalog(connection, rules.name)
    if not (any(_named(rules)) and (stored := await catalog.read())):
        return []
    if not (await take_census(Frontier(catalog, *stored).partitions)).totals["messages"]:
        return []
    before = stored[0].rules.outputs or ()
    return [output for output, path in _named(rules) if output not in before or _is_empty(path)]


async def catch_up(frontier: Frontier, outputs: list[str]) -> None:
    """A new mirror must come to hold what the site offers, so the crawl republishes for it."""
    if mirrors := [output for output in outputs if output_kind(output) in MIRRORS]:
        if pages := await republish(frontier):
            known = counted(pages, "page")
            logger.info("Fetching %s of earlier runs again, to fill %s.", known, mirrors[0])
        await frontier.reload()
    elif outputs:
        logger.warning(
            "%s will lack the pages of earlier runs. To have those too, run `streamspider "
            "republish --name %s`, and then the crawl.",
            outputs[0],
            shlex.quote(frontier.name),
        )


def _named(rules: Rules) -> Iterator[tuple[str, Path]]:
    return ((output, path) for output in rules.outputs or () if (path := output_path(output)))


def _is_empty(path: Path) -> bool:
    try:
        return not (any(path.iterdir()) if path.is_dir() else path.stat().st_size)
    except OSError:
        return True
