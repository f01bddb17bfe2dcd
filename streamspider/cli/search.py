"""The command that searches the `sqlite` output."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamspider.cli.base import Invocation, safe, shared_options, tell

if TYPE_CHECKING:
    from streamspider.control import Control
    from streamspider.outputs.sqlite.search import Hit


@click.command()
@click.argument("words", nargs=-1, required=True)
@click.option(
    "--db", type=click.Path(path_type=Path), help="Search this database. It needs no crawl."
)
@click.option("--limit", type=click.IntRange(1, 10**9), default=10, help="How many to show (10).")
@shared_options
def search(call: Invocation, words: tuple[str, ...], db: Path | None, limit: int) -> None:
    """Search the pages in a crawl's `sqlite` output.

    It shows the pages that have all the WORDS, the best first.

    \b
    streamspider search green tea
    streamspider search '"green tea"' price
    streamspider search 绿茶 --db pages.db
    """
    from streamspider.outputs.sqlite import search as index

    if db and call.name is not None:
        raise click.UsageError("Give --db or --name, not both.")
    path = db.expanduser() if db else _find_database(call)
    hits = index.search(path, " ".join(words), limit)
    if call.as_json:
        call.show([{"url": h.url, "title": h.title, "snippet": h.snippet.text} for h in hits], ())
    elif hits:
        click.echo("\n\n".join(map(_shown, hits)))
    else:
        tell("No page has all of these words.")


def _find_database(call: Invocation) -> Path:
    from streamspider.control.search import database_of, last_written

    async def by_rules(control: Control) -> Path:
        return database_of(call.deployment, (await control.frontier()).rules)

    return last_written(call.deployment, call.name) or call.control(by_rules)


def _shown(hit: Hit) -> str:
    """Click leaves the styles out unless it writes to a terminal."""
    from streamspider.web.readable import readable

    text, snippet, at = hit.snippet.text, "", 0
    for start, end in hit.snippet.matches:
        snippet += safe(text[at:start]) + click.style(safe(text[start:end]), bold=True)
        at = end
    title = safe(" ".join(hit.title.split()))
    url, snippet = safe(readable(hit.url)), snippet + safe(text[at:])
    lines = title and click.style(title, bold=True), url, snippet
    return "\n  ".join(filter(None, lines))
