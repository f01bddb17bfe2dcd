"""An inspection as lines for people. Unlike other commands' lines, these are escaped already."""

import json
import math
import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import click
from rich.cells import cell_len, set_cell_size

from streamspider.cli.base import safe
from streamspider.control.inspecting.results import Inspection, LinkFate, RobotsVerdict
from streamspider.frontier.admin.progress import counted
from streamspider.rules import format_duration
from streamspider.web.readable import readable

_MOST_LINES, _MOST_LINKS, _MOST_ITEMS = 12, 15, 5
_LINE_WIDTH, _URL_WIDTH, _TEXT_WIDTH = 200, 64, 40
_CUT_MARK = "... (--all)"
_LABEL_WIDTH, _ENDLESS = 12, 10**9
# Python calls these unprintable, but prose has them, and no terminal obeys them.
_HARMLESS = re.compile("([\u00a0\u2000-\u200a\u200c\u200d\u202f\u205f\u3000])")


def inspection_lines(result: Inspection, is_whole: bool) -> Iterator[str]:
    yield from _summary(result)
    if result.notes:
        yield from _heading("Notes")
        for note in result.notes:
            for index, part in enumerate(_wrapped(note, 4)):
                yield _styled(f"  {' ' if index else '-'} {part}", fg="yellow")
    if page := result.page:
        if "fields" in page:
            yield from _heading("Fields")
            yield from _record(page["fields"], "  ", is_whole, result.unmatched)
        if metadata := {key: value for key, value in page["metadata"].items() if value}:
            yield from _heading("Metadata", _unpublished("metadata", result))
            yield from _record(metadata, "  ", is_whole, ())
        for name, key in (("Text", "text"), ("Markdown", "markdown")):
            yield from _heading(
                name, counted(len(page[key]), "character"), _unpublished(key, result)
            )
            yield from _passage(page[key], is_whole)
    if result.links or page:
        yield from _links(result, is_whole)


def _summary(result: Inspection) -> Iterator[str]:
    yield _styled(readable(result.redirects[0].url if result.redirects else result.url), bold=True)
    for hop in result.redirects:
        how = "by a tag or a script" if hop.status < 300 else hop.status
        yield _row("Redirect", _plain(f"{how}, to {readable(hop.to)}"))
    if result.status:
        yield _row("Response", _plain(_response(result)))
    if result.reason != "whitelist":
        yield _row("Pattern", _plain(result.pattern or "none; the defaults apply"))
    if result.robots:
        yield _row("robots.txt", _plain(_robots(result.robots)))
    if result.message:
        yield _row("Outcome", _styled("published", fg="green", bold=True))
    else:
        colour = "red" if result.state == "failed" else "yellow"
        words = _plain(f": {result.explanation}")
        yield _row("Outcome", _styled(result.reason, fg=colour, bold=True) + words)
    if result.error:
        yield _row("Error", _plain(result.error))
    for key in ("title", "language"):
        if result.page and result.page[key]:
            yield _row(key.title(), _plain(_cut(result.page[key], _LINE_WIDTH)))
    if result.message and (url := result.message.get("canonical")):
        yield _row("Canonical", _plain(readable(url)))
    if result.message and "relevance" in result.message:
        yield _row("Relevance", str(result.message["relevance"]))


def _response(result: Inspection) -> str:
    size = result.size and (
        f"{result.size / 1000:,.1f} kB" if result.size > 999 else f"{result.size} B"
    )
    parts = (
        *(str(result.status), result.content_type, result.charset, size),
        f"{(result.seconds or 0) * 1000:,.0f} ms",
        result.proxy and f"through {result.proxy}",
        result.rendered and "rendered in a browser",
    )
    return ", ".join(part for part in parts if isinstance(part, str))


def _robots(robots: RobotsVerdict) -> str:
    if not robots.exists:
        return "allowed; the site has no rules"
    words = "allowed" if robots.allowed else "disallowed"
    words += f" ({robots.rule})" if robots.rule else ""
    words += f"; Crawl-delay {format_duration(robots.crawl_delay)}" if robots.crawl_delay else ""
    return words + (f"; names {counted(len(robots.sitemaps), 'sitemap')}" * bool(robots.sitemaps))


def _unpublished(key: str, result: Inspection) -> str:
    return f"in the message only with {key} = true" * bool(
        result.message and key not in result.message
    )


def _record(
    record: Mapping[str, Any], indent: str, is_whole: bool, unmatched: Sequence[str]
) -> Iterator[str]:
    width = max(map(cell_len, record), default=0)
    for name, value in record.items():
        label = indent + _styled(_padded(name, width), fg="cyan") + "  "
        is_records = isinstance(value, list) and value and all(isinstance(v, dict) for v in value)
        if name in unmatched:
            yield label + _styled("matches nothing", fg="yellow")
        elif is_records:
            yield label + _styled(counted(len(value), "item"), dim=True)
            shown = value if is_whole else value[:_MOST_ITEMS]
            yield from (f"{indent}  {_value(each, is_whole)}" for each in shown)
            yield from _more(len(value) - len(shown), "item", f"{indent}  ")
        else:
            yield label + _value(value, is_whole)


def _value(value: Any, is_whole: bool) -> str:
    """As JSON, so that a number differs from a string, and stray spaces can be seen."""
    text = json.dumps(value, ensure_ascii=False)
    return _plain(text if is_whole else _cut(text, _LINE_WIDTH, _CUT_MARK))


def _passage(text: str, is_whole: bool) -> Iterator[str]:
    """A long paragraph counts for several lines."""
    lines, room = (
        text.expandtabs(4).split("\n") if text else [],
        math.inf if is_whole else _MOST_LINES,
    )
    for index, line in enumerate(lines):
        if room <= 0:
            yield from _more(len(lines) - index, "line", "  ")
            return
        line = line if is_whole else _cut(line, 2 * _LINE_WIDTH, _CUT_MARK)
        room -= cell_len(line) // 100 + bool(line)
        yield from (f"  {part}".rstrip() for part in _wrapped(line, 2))


def _links(result: Inspection, is_whole: bool) -> Iterator[str]:
    groups: dict[tuple[bool, str, str], list[LinkFate]] = {}
    for link in result.links:
        groups.setdefault((not link.followed, link.reason or "", link.explanation), []).append(link)
    followed = sum(link.followed for link in result.links)
    yield from _heading("Links", f"{followed:,} followed", f"{len(result.links) - followed:,} not")
    for (is_skipped, reason, words), links in sorted(groups.items()):
        label = _styled(reason or "followed", fg="yellow" if is_skipped else "green", bold=True)
        yield f"  {label} ({len(links):,}): {_plain(words)}"
        shown = links if is_whole else links[:_MOST_LINKS]
        yield from _link_rows(shown, is_whole)
        yield from _more(len(links) - len(shown), "link", "    ")


def _link_rows(links: Sequence[LinkFate], is_whole: bool) -> Iterator[str]:
    """A URL is never cut, since patterns are written from it. Its text makes way."""
    urls = [_plain(readable(link.url)) for link in links]
    column = max((width for width in map(cell_len, urls) if width <= _URL_WIDTH), default=0)
    columns = _columns()
    for url, link in zip(urls, links, strict=True):
        start = f"    {_padded(url, column)}  "
        room = min(columns - cell_len(start) - 1, _ENDLESS if is_whole else _TEXT_WIDTH)
        has_text = link.text and room >= 8
        yield start + _styled(_cut(link.text, room), dim=True) if has_text else start.rstrip()


def _heading(name: str, *details: str) -> Iterator[str]:
    yield ""
    words = ", ".join(filter(None, details))
    yield _styled(name, bold=True) + (words and _styled(f" ({words})", dim=True))


def _row(label: str, value: str) -> str:
    return f"  {_styled(label.ljust(_LABEL_WIDTH), dim=True)}{value}"


def _more(amount: int, noun: str, indent: str) -> Iterator[str]:
    if amount:
        yield _styled(f"{indent}... and {counted(amount, f'more {noun}')} (--all)", dim=True)


def _styled(text: str, **style: Any) -> str:
    """click drops the styles where the output is no terminal."""
    return _plain(text) if os.environ.get("NO_COLOR") else click.style(_plain(text), **style)


def _plain(text: str) -> str:
    return "".join(part if i % 2 else safe(part) for i, part in enumerate(_HARMLESS.split(text)))


def _padded(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def _cut(text: str, width: int, mark: str = "...") -> str:
    """Widths are a terminal's columns, of which a Chinese character takes two."""
    text = text[: 2 * width]
    return (
        text if cell_len(text) <= width else set_cell_size(text, width - len(mark)).rstrip() + mark
    )


def _columns() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else _ENDLESS


def _wrapped(text: str, indent: int) -> list[str]:
    """Escaped, and only for a terminal broken into lines."""
    text, room = _plain(text), max(_columns() - indent, _TEXT_WIDTH)
    if cell_len(text) <= room:
        return [text]
    from rich.console import Console
    from rich.text import Text

    return [line.plain.rstrip() for line in Text(text).wrap(Console(), room)]
