"""One published page, from the journal or the `sqlite` output, and searches of that output."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from streamspider.control.search import database_of
from streamspider.errors import ExtractionError, InputError
from streamspider.extract.page import Source, read
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.journal import PAGES, Journal
from streamspider.outputs import preview
from streamspider.outputs.sqlite.reading import stored_message
from streamspider.outputs.sqlite.search import search
from streamspider.rules import Policy, Rules
from streamspider.servers.deployment import Deployment
from streamspider.web.readable import readable

_BODIES = ("text", "markdown")
_MOST_HITS = 30


@dataclass(frozen=True, slots=True)
class PageView:
    """A page's newest message, without its HTML."""

    shown: str  # its URL, as people read it
    message: dict[str, Any]
    made: list[str]  # those of its bodies that consumers did not get, and that were made to show
    is_cut: bool


@dataclass(frozen=True, slots=True)
class ShownHit:
    """Every second part of `snippet` is a match."""

    url: str
    shown: str
    title: str
    snippet: list[str]


def database_here(deployment: Deployment, rules: Rules) -> Path | None:
    with suppress(InputError):
        if (path := database_of(deployment, rules)).exists():
            return path
    return None


async def view_page(deployment: Deployment, frontier: Frontier, url: str) -> PageView:
    """Raises InputError if neither place has it."""
    journal, message = Journal(frontier.catalog), None
    if path := database_here(deployment, frontier.rules):
        message = await asyncio.to_thread(stored_message, path, url)
    row = None if message else next((r for r in await journal.rows(PAGES) if r.url == url), None)
    if row and (packed := await journal.preview(row)):
        message = preview.unpack(packed)
    if not message:
        raise InputError(
            "This page is not among the latest that were published. To see any page, add "
            '"sqlite" to the crawl\'s `outputs`, and run the dashboard beside its database.'
        )
    policy = frontier.versioned_rules.rule_for(url).policy
    return await asyncio.to_thread(_view, url, preview.excerpt(message), policy)


async def search_pages(deployment: Deployment, rules: Rules, words: str) -> list[ShownHit]:
    hits = await asyncio.to_thread(search, database_of(deployment, rules), words, _MOST_HITS)
    return [ShownHit(h.url, readable(h.url), h.title, _parts(*h.snippet)) for h in hits]


def _view(url: str, message: dict[str, Any], policy: Policy) -> PageView:
    html, is_cut = message.pop("html", ""), bool(message.pop("cut", False))
    missing, made = [key for key in _BODIES if not message.get(key)], {}
    if html and missing and isinstance(html, str):
        source = Source(html.encode(errors="replace"), url, "text/html; charset=utf-8")
        plain = Policy(text=True, markdown=True, content=policy.content, ignore=policy.ignore)
        with suppress(ExtractionError):
            made = read(source, plain).made()
    added = {key: made[key] for key in ("title", *missing) if key in made and not message.get(key)}
    return PageView(readable(url), message | added, list(added), is_cut)


def _parts(text: str, matches: list[tuple[int, int]]) -> list[str]:
    bounds = [0, *(bound for match in matches for bound in match), len(text)]
    return [text[start:end] for start, end in pairwise(bounds)]
