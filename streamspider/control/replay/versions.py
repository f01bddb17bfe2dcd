"""Which of a page's stored versions is the newest. The list is kept on disk, as it may be long."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import orjson
from xxhash import xxh3_128_hexdigest

from streamspider.control.replay.captures import Capture, Origin
from streamspider.rules import Rules
from streamspider.web.urls import canonical

_TABLES = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE captures (id, time, origin, url, is_removal, file, number, digest, message);
    CREATE INDEX by_fetch ON captures (url, time) WHERE origin > 1;
    CREATE INDEX by_digest ON captures (digest) WHERE file IS NOT NULL AND digest != '';
    CREATE TABLE newest (file, number, url, origin, message, id);
    CREATE INDEX in_order ON newest (file, number);
"""
# A response with no identity takes that of the message of the same fetch, if that is stored too.
_BY_PAGE = """
    SELECT coalesce(iif(origin > 1, NULL, (
        SELECT id FROM captures WHERE origin > 1 AND url = this.url AND time = this.time
    )), id) AS page, time, origin, url, is_removal, file, number, digest, rowid
    FROM captures AS this
    ORDER BY page, time DESC, origin DESC,
"""
# Of equal messages, the first with a body is the crawl's own, and the last without is the best.
_OWN_FIRST = "file IS NULL, iif(origin = 3 AND file IS NOT NULL, rowid, -rowid)"
_LAST_FIRST = "rowid DESC"


class _Row(NamedTuple):
    id: str
    time: int
    origin: int
    url: str
    is_removal: bool
    file: int | None  # None if it has no body
    number: int
    digest: str
    rowid: int


class Version(NamedTuple):
    """A page's newest capture, without its body. That is record `number` of `file`, if anywhere."""

    file: int | None
    number: int
    capture: Capture


class Versions:
    """Takes every capture, and then gives each page once. A full disk is an `sqlite3.Error`."""

    def __init__(self, rules: Rules, prefers_replayed: bool) -> None:
        """A replay writes the message of a fetch again, as today's rules make it."""
        self._rules = rules
        self._by_page = _BY_PAGE + (_LAST_FIRST if prefers_replayed else _OWN_FIRST)
        # A file that goes when it is closed, however that happens: at exit, by the main thread.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(_TABLES)
        self.pages = 0
        self.older = 0  # fetches of a page that a later one has outdated

    def close(self) -> None:
        self._db.close()

    def add(self, capture: Capture, file: int, number: int) -> None:
        message, url = capture.message, capture.url
        if not (identity := message.get("id")):
            params = (self._rules.match(url) or self._rules.default).policy.params
            identity = xxh3_128_hexdigest(canonical(url, *params).encode())
        has_body = capture.body is not None
        # A message with a body is read again from its file, so it is not copied.
        kept = None if has_body and capture.origin == Origin.MESSAGE else orjson.dumps(message)
        row = identity, message["time"], capture.origin.value, url, capture.is_removal
        self._db.execute(
            "INSERT INTO captures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*row, file if has_body else None, number, capture.payload_digest, kept),
        )

    def choose(self) -> Iterator[None]:
        """Work out each page's newest version. It yields after each, so that it can be stopped."""
        for _, rows in groupby(map(_Row._make, self._db.execute(self._by_page)), attrgetter("id")):
            self._choose_among(rows)
            yield

    def newest(self) -> Iterator[Version]:
        """In the order of their bodies in the files. Those that have none come first."""
        for file, number, url, origin, kept, identity in self._db.execute(
            "SELECT * FROM newest ORDER BY file, number"
        ):
            message: dict[str, Any] = orjson.loads(kept) if kept else {}
            yield Version(file, number, Capture(url, message | {"id": identity}, Origin(origin)))

    def _choose_among(self, rows: Iterator[_Row]) -> None:
        """The rows are one page's, newest first."""
        newest, body, times, last_time, was_a_page = None, None, 0, None, False
        for row in rows:
            place = self._body_of(row)
            if not (place or row.is_removal or row.origin >= Origin.MESSAGE):
                continue  # a revisit of what these files do not hold, or of no page
            newest = newest or row
            if row.time == newest.time and not newest.is_removal:
                body = body or place
            times, last_time = times + (row.time != last_time), row.time
            was_a_page |= row.origin > Origin.STATUS
        if newest and was_a_page:
            self.pages, self.older = self.pages + 1, self.older + times - 1
            self._db.execute(
                "INSERT INTO newest SELECT ?, ?, url, origin, message, ? FROM captures "
                "WHERE rowid = ?",
                (*(body or (None, 0)), newest.id, newest.rowid),
            )

    def _body_of(self, row: _Row) -> tuple[int, int] | None:
        if row.file is not None or not row.digest:
            return None if row.file is None else (row.file, row.number)
        found: tuple[int, int] | None = self._db.execute(
            "SELECT file, number FROM captures "
            "WHERE digest = ? AND file IS NOT NULL AND digest != ''",
            (row.digest,),
        ).fetchone()
        return found
