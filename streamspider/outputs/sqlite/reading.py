"""The messages that a database holds."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from streamspider.outputs.sqlite.database import message_of, open_to_read

_NEXT = "SELECT * FROM pages WHERE number > ? ORDER BY number LIMIT 1"


def stored_messages(path: Path) -> Iterator[dict[str, Any]]:
    """The newest message of each page that is on offer. Raises a StreamSpiderError.

    Each is read by itself, since the workers' log would grow for as long as one read lasted.
    """
    with open_to_read(path) as db:
        number = 0
        while rows := db.execute(_NEXT, (number,)).fetchall():
            number = rows[0]["number"]
            yield message_of(rows[0])


def stored_message(path: Path, url: str) -> dict[str, Any] | None:
    with open_to_read(path) as db:
        row = db.execute("SELECT * FROM pages WHERE url = ?", (url,)).fetchone()
        return message_of(row) if row else None
