"""Pages into the database. All workers of a host write to it, a batch at a time."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from streamspider.errors import InputError
from streamspider.outputs.base import Destination, Settle
from streamspider.outputs.delivery import Delivery
from streamspider.outputs.disk import BATCH_BYTES, DiskOutput
from streamspider.outputs.revisions import Revision, searchable_text
from streamspider.outputs.sqlite.database import COLUMNS, FILE_NAME, open_to_write, row_of
from streamspider.outputs.sqlite.words import indexed

logger = logging.getLogger(__name__)

_BATCH_PAGES = 256  # other workers wait while a batch is written
_STORE = f"""
    INSERT OR REPLACE INTO pages (number, {", ".join(COLUMNS)})
    VALUES (:number, {", ".join(f":{column}" for column in COLUMNS)})
"""
_BURY = "INSERT OR REPLACE INTO removed VALUES (:id, :url, :time, :event, :reason)"


class _Change(NamedTuple):
    """A revision as rows, which are made before the lock is taken."""

    revision: Revision
    row: dict[str, Any]
    words: tuple[str, str]


class SqliteOutput(DiskOutput):
    """Applies each message to the database. Applying one twice, or out of turn, does no harm."""

    def __init__(self, settle: Settle, to: Destination) -> None:
        self._path = to.path or to.folder / FILE_NAME
        super().__init__(settle, to, self._path.parent)
        self._db: sqlite3.Connection | None = None
        self._file: os.stat_result | None = None

    def describe(self) -> str:
        return str(self._path)

    def _room(self) -> tuple[int, int | None]:
        return BATCH_BYTES, _BATCH_PAGES

    def _place(self) -> str:
        return self.describe()

    # The methods below run in the thread.

    def _try_folder(self) -> None:
        super()._try_folder()
        if self._path.exists() and not os.access(self._path, os.W_OK):
            raise OSError(0, "the file is read-only")
        with self._connection():
            pass

    def _commit(self, batch: list[Delivery]) -> dict[Delivery, str]:
        changes = list(map(_change_for, filter(None, map(Revision.of, batch))))
        try:
            with self._connection() as db:
                db.execute("BEGIN IMMEDIATE")
                for change in changes:
                    _apply(db, change)
                db.execute("COMMIT")
        except InputError as error:  # another file has taken the database's place
            raise OSError(0, str(error)) from None
        return {}

    def _close(self) -> None:
        if self._db is not None:
            db, self._db = self._db, None
            db.close()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """To the file that has the path now. After a fault, what was not committed is undone."""
        try:
            if self._db is not None and not self._is_in_place():
                logger.warning(
                    "%s was deleted or replaced. To fill it again, run `streamspider republish`.",
                    self._path,
                )
                self._close()
            if self._db is None:
                self._db, self._file = open_to_write(self._path), self._path.stat()
                self._leave_link()
            yield self._db
        except BaseException as error:
            self._close()
            if isinstance(error, sqlite3.Error):
                raise OSError(0, str(error)) from None
            raise

    def _leave_link(self) -> None:
        if link := self._to.database_link:
            with suppress(OSError):  # Without it, a search asks the crawl's rules.
                link.parent.mkdir(exist_ok=True)
                link.unlink(missing_ok=True)
                link.symlink_to(os.path.relpath(self._path.resolve(), link.parent.resolve()))

    def _is_in_place(self) -> bool:
        with suppress(FileNotFoundError):
            return self._file is not None and os.path.samestat(self._file, self._path.stat())
        return False


def _change_for(revision: Revision) -> _Change:
    if revision.is_removal:
        return _Change(revision, revision.tombstone(), ("", ""))
    row = row_of(revision.message, id=revision.id, url=revision.url, time=revision.time)
    words = indexed(row["title"] or ""), indexed(searchable_text(revision.message))
    return _Change(revision, row, words)


def _apply(db: sqlite3.Connection, change: _Change) -> None:
    revision, key = change.revision, (change.revision.id,)
    stored = db.execute("SELECT number, time FROM pages WHERE id = ?", key).fetchone()
    removed = db.execute("SELECT time FROM removed WHERE id = ?", key).fetchone()
    if (stored and revision.time < stored["time"]) or (
        removed and revision.time <= removed["time"]
    ):
        return
    number = stored["number"] if stored else None
    if revision.is_removal:
        db.execute(_BURY, change.row)
        db.execute("DELETE FROM pages WHERE id = ?", key)
        db.execute("DELETE FROM words WHERE rowid = ?", (number,))
        return
    if removed:
        db.execute("DELETE FROM removed WHERE id = ?", key)
    number = db.execute(_STORE, change.row | {"number": number}).lastrowid
    words = db.execute("SELECT title, text FROM words WHERE rowid = ?", (number,)).fetchone()
    if not words or tuple(words) != change.words:
        db.execute(
            "INSERT OR REPLACE INTO words (rowid, title, text) VALUES (?, ?, ?)",
            (number, *change.words),
        )
