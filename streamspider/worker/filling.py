"""Outputs that lack the pages of earlier runs: they are new to a crawl, or have been emptied."""

import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from streamspider.errors import StreamSpiderError
from streamspider.frontier.admin.denying import await_workers
from streamspider.frontier.admin.progress import counted
from streamspider.frontier.admin.republishing import republish
from streamspider.frontier.catalog import Catalog
from streamspider.frontier.census import take_census
from streamspider.frontier.connection import Connection
from streamspider.frontier.frontier import Frontier
from streamspider.outputs import markdown
from streamspider.rules import Rules
from streamspider.rules.output_names import MIRRORS, output_kind, output_kinds, output_path
from streamspider.worker.named_paths import is_listed


class Filling(NamedTuple):
    """What has been done for such outputs, in words."""

    news: str
    is_under_way: bool


async def unfilled_outputs(
    connection: Connection, rules: Rules, pages_folder: Path | None = None
) -> list[str]:
    """Ask before the rules are stored. With a `pages_folder`, it also looks into the outputs."""
    outputs = [o for o in rules.outputs or () if output_path(o) or o in MIRRORS]
    catalog = Catalog(connection, rules.name)
    if not (outputs and (stored := await catalog.read())):
        return []
    # Counted first, since an output that is empty now may get its first pages at any moment.
    if not (await take_census(Frontier(catalog, *stored).partitions)).totals["messages"]:
        return []
    return [
        output
        for output in outputs
        if not is_listed(output, stored[0].rules)
        or (pages_folder and _is_empty(output, pages_folder))
    ]


async def fill(frontier: Frontier, unfilled: list[str], outputs: tuple[str, ...]) -> Filling:
    """Republish, if all the `outputs` mirror the site. Any other would get its pages twice."""
    names = " and ".join(unfilled)
    if not MIRRORS.issuperset(output_kinds(outputs)):
        command = f"streamspider republish --name {shlex.quote(frontier.name)}"
        advice = f"To send them to every output again: {command}"
        return Filling(f"{names} will lack the pages of earlier runs. {advice}", False)
    await await_workers(frontier)  # so that none sends those pages to the outputs that it had
    pages = counted(await republish(frontier), "page")
    await frontier.reload()
    news = f"Fetching {pages} of earlier runs again, to fill {names}."
    return Filling(news + " They count toward max_pages." * (frontier.rules.max_pages > 0), True)


def _is_empty(output: str, pages_folder: Path) -> bool:
    kind, path = output_kind(output), output_path(output)
    with suppress(OSError, StreamSpiderError):  # Opening the output will say what is wrong.
        if kind == "markdown":
            path = path or pages_folder / markdown.FOLDER
            return not (path.exists() and set(os.listdir(path)) - {markdown.OWN_FOLDER})  # noqa: PTH208
        if kind == "sqlite":
            from streamspider.outputs.sqlite.database import FILE_NAME
            from streamspider.outputs.sqlite.reading import stored_messages

            path = path or pages_folder / FILE_NAME
            if path.exists() and path.stat().st_size:
                return next(stored_messages(path), None) is None
        return path is not None and not (path.exists() and path.stat().st_size)
    return False
