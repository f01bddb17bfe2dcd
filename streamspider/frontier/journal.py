"""The newest URLs of each outcome and of each domain, and the newest pages, for the operator.

Nothing depends on the journal, and it has a fixed size: so many lists, rows and bytes.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import msgpack

from streamspider.frontier.catalog import Catalog
from streamspider.reasons import Reason

PAGES, ERRORS = "pages", "errors"
MOST_ROWS, MOST_ROWS_OF_DOMAIN, MOST_DOMAINS = 100, 20, 500
LONGEST_URL, LONGEST_ERROR = 1000, 300
_OF_DOMAIN = "@"


class Row(NamedTuple):
    """What became of one URL."""

    time: float  # epoch milliseconds
    url: str  # empty for a link that is no URL, or that was not looked at
    label: str  # a reason; in the list of pages, an event
    error: str = ""  # in the list of pages, the title
    fingerprint: bytes = b""  # of a URL that was queued
    found_on: str = ""  # of one that was not


def list_of(subject: Reason | str) -> str:
    """The name of a reason's list, or of a domain's."""
    return subject.label if isinstance(subject, Reason) else _OF_DOMAIN + subject


def rows_kept(name: str) -> int:
    return MOST_ROWS_OF_DOMAIN if name.startswith(_OF_DOMAIN) else MOST_ROWS


class Journal:
    """One crawl's lists in Redis."""

    def __init__(self, catalog: Catalog) -> None:
        self._connection, self._prefix = catalog.connection, catalog.prefix

    async def add(
        self, epoch: int, lists: Mapping[str, Collection[Row]], previews: Mapping[Row, bytes]
    ) -> None:
        """Rows from before a reset are dropped. `previews` go with rows of the list of pages."""
        arguments = {
            "epoch": epoch,
            "lists": [
                (name, rows_kept(name), name.startswith(_OF_DOMAIN), _scored(rows))
                for name, rows in lists.items()
            ],
            "previews": [(_packed(row), preview) for row, preview in previews.items()],
            "most_domains": MOST_DOMAINS,
        }
        await self._connection.run("journal", self._prefix, arguments)

    async def clear(self) -> None:
        await self._connection.run("journal", self._prefix, {}, replicated=True)

    async def rows(self, name: str) -> list[Row]:
        """Newest first."""
        packed = await self._connection.command("ZREVRANGE", f"{self._prefix}recent:{name}", 0, -1)
        return [Row(*msgpack.unpackb(each)) for each in packed]

    async def preview(self, row: Row) -> bytes | None:
        key = self._prefix + "previews"
        found: bytes | None = await self._connection.command("HGET", key, _packed(row))
        return found


def _packed(row: Row) -> bytes:
    time, url, label, error, fingerprint, found_on = row
    cut = _cut(url, LONGEST_URL), label[:40], _cut(error, LONGEST_ERROR)
    fields = time, *cut, fingerprint, _cut(found_on, LONGEST_URL)
    return msgpack.packb(fields, unicode_errors="replace")


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _scored(rows: Collection[Row]) -> Sequence[float | bytes]:
    return [part for row in rows for part in (row.time, _packed(row))]
