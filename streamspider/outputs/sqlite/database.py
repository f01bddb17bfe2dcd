"""The database as a stored format: its tables, its version, and how it is opened. It all blocks."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import orjson

from streamspider.errors import InputError, ServerError
from streamspider.outputs.pagefile import make_folder
from streamspider.outputs.sqlite.words import TOKENIZER

FILE_NAME = "pages.db"
APPLICATION_ID = int.from_bytes(b"SSpi")
# Raise it when the tables or `words.indexed` change, and have `open_to_write` upgrade older files.
FORMAT = 1
_LOCK_PATIENCE = 5.0

# The long columns come last, so that reading the others does not page through them.
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE pages (
    number INTEGER PRIMARY KEY,  -- its rowid in `words`
    id TEXT NOT NULL UNIQUE,
    url TEXT NOT NULL,
    time INTEGER NOT NULL,       -- of the fetch, in epoch milliseconds
    title TEXT,
    language TEXT,
    fields TEXT,                 -- JSON
    metadata TEXT,               -- JSON
    other TEXT NOT NULL,         -- JSON: the rest of the message
    text TEXT,
    markdown TEXT,
    html TEXT
);
CREATE INDEX pages_by_url ON pages (url);
CREATE TABLE removed (
    id TEXT PRIMARY KEY,
    url TEXT NOT NULL,
    time INTEGER NOT NULL,
    event TEXT NOT NULL,
    reason TEXT
) WITHOUT ROWID;
CREATE VIRTUAL TABLE words USING fts5 (title, text, tokenize = "{TOKENIZER}");
INSERT INTO words (words, rank) VALUES ('rank', 'bm25(10.0, 1.0)');
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
# A message's value has the column of its name only if it is of this type. A pipeline may have
# made it another, and it is then kept in `other`.
_TYPES = {
    "id": str,
    "url": str,
    "time": int,
    "title": str,
    "language": str,
    "fields": dict,
    "metadata": dict,
    "text": str,
    "markdown": str,
    "html": str,
}
COLUMNS = (*_TYPES, "other")


def row_of(message: dict[str, Any], **required: object) -> dict[str, Any]:
    """`required` has the values of `id`, `url` and `time`, which a message may have lost."""
    row: dict[str, Any] = dict.fromkeys(COLUMNS) | required
    other = {}
    for key, value in message.items():
        if type(value) is _TYPES.get(key) and required.get(key, value) == value:
            row[key] = orjson.dumps(value).decode() if isinstance(value, dict) else value
        else:
            other[key] = value
    return row | {"other": orjson.dumps(other).decode()}


def message_of(row: sqlite3.Row) -> dict[str, Any]:
    message = {
        key: orjson.loads(row[key]) if kind is dict else row[key]
        for key, kind in _TYPES.items()
        if row[key] is not None
    }
    return message | dict(orjson.loads(row["other"]))


def open_to_write(path: Path) -> sqlite3.Connection:
    """Make the database if it is missing. Raises InputError if the file is something else."""
    make_folder(path.parent)
    with ExitStack() as on_failure, _locked(path.parent):
        if not path.exists():
            # Those of a deleted database, which other workers may still have open.
            for ending in ("-wal", "-shm"):
                Path(f"{path.resolve()}{ending}").unlink(missing_ok=True)
        db = on_failure.enter_context(closing(_connect(path, "mode=rwc")))
        has_tables = _has_tables(db, path)
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = FULL")
        db.execute(f"PRAGMA journal_size_limit = {64 * 2**20}")
        if not has_tables:
            db.executescript(_TABLES)
        on_failure.pop_all()
    return db


@contextmanager
def open_to_read(path: Path) -> Iterator[sqlite3.Connection]:
    """Workers may write meanwhile. Every fault is a StreamSpiderError."""
    if not os.path.exists(path):  # noqa: PTH110, as `Path.exists` may raise
        raise InputError(f"There is no database at {path}.")
    # Only a connection that may write clears the log files away, or can make them at all.
    is_frozen = not (os.access(path.parent, os.W_OK) or Path(f"{path.resolve()}-wal").exists())
    try:
        with closing(_connect(path, "immutable=1" if is_frozen else "mode=rw")) as db:
            db.execute("PRAGMA query_only = ON")
            if not _has_tables(db, path):
                raise InputError(f"{path} is empty: no crawl has written to it.")
            yield db
    except sqlite3.Error as error:
        raise ServerError(f"{path} cannot be read: {error}.") from None


def _connect(path: Path, option: str) -> sqlite3.Connection:
    if path.exists() and not path.is_file():
        raise _foreign(path)
    address = f"{path.absolute().as_uri()}?{option}"
    db = sqlite3.connect(address, _LOCK_PATIENCE, isolation_level=None, uri=True)
    db.row_factory = sqlite3.Row
    return db


def _has_tables(db: sqlite3.Connection, path: Path) -> bool:
    """False for a blank database, which a worker leaves if it is killed while making one."""
    try:
        owner, version, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
            raise _foreign(path) from None
        raise
    if not (owner or version or tables):
        if path.stat().st_size == 1:  # which SQLite takes for empty
            raise _foreign(path)
        return False
    if owner != APPLICATION_ID:
        raise _foreign(path)
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, and this StreamSpider knows formats up to {FORMAT}. "
            "Upgrade StreamSpider."
        )
    return True


def _foreign(path: Path) -> InputError:
    return InputError(f"{path} is not a database that StreamSpider has made. Name another file.")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
