"""Ranked full-text search of a database."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path

from streamspider.errors import InputError
from streamspider.outputs.sqlite.database import open_to_read
from streamspider.outputs.sqlite.snippets import END, START, Snippet, snippet_of
from streamspider.outputs.sqlite.words import queries, readable

_LONGEST_QUERY = 500
_BEST = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY bm25(words, 10.0, 1.0) LIMIT ?"
_HIT = """
    SELECT url, pages.title, highlight(words, 1, ?, ?)
    FROM words JOIN pages ON number = words.rowid WHERE words MATCH ? AND words.rowid = ?
"""


@dataclass(frozen=True, slots=True)
class Hit:
    """A page that has the words."""

    url: str
    title: str
    snippet: Snippet


def search(path: Path, words: str, limit: int) -> list[Hit]:
    """The pages that have all the words, the best first. Raises a StreamSpiderError."""
    if len(words) > _LONGEST_QUERY:
        raise InputError(f"A search may have up to {_LONGEST_QUERY} characters.")
    if not (attempts := queries(words)):
        raise InputError("Say what to search for: at least one letter, digit or character.")
    with open_to_read(path) as db:
        db.execute("BEGIN")  # so that every statement sees the same pages
        for query in attempts:
            if hits := [hit for n in _best(db, query, limit) for hit in _hit(db, query, n)]:
                return hits
    return []


def _best(db: sqlite3.Connection, query: str, limit: int) -> list[int]:
    return [number for (number,) in db.execute(_BEST, (query, limit))]


def _hit(db: sqlite3.Connection, query: str, number: int) -> list[Hit]:
    """Empty for a page that a user has deleted by hand."""
    return [
        Hit(url, title or "", snippet_of(readable(marked)))
        for url, title, marked in db.execute(_HIT, (START, END, query, number))
    ]
