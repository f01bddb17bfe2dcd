"""Ranked full-text search of a database."""

import sqlite3
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from streamspider.errors import InputError
from streamspider.outputs.sqlite.database import open_to_read
from streamspider.outputs.sqlite.snippets import Snippet, snippet_of
from streamspider.outputs.sqlite.words import loose_phrases, strict_phrases

_LONGEST_QUERY = 500
_SAMPLE = 200
_FIRST_FEW = (
    "SELECT count(*), max(rowid) FROM (SELECT rowid FROM words WHERE words MATCH ? LIMIT ?)"
)
_MANY = 30_000
_FOUND = "SELECT rowid FROM words WHERE words MATCH ?"
_BY_RANK = "ORDER BY bm25(words, 10.0, 1.0) LIMIT ?"
_HIT = """
    SELECT url, pages.title, words.text FROM pages JOIN words ON words.rowid = number
    WHERE number = ?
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
    if not (strict := strict_phrases(words)):
        raise InputError("Say what to search for: at least one letter, digit or character.")
    with open_to_read(path) as db:
        db.execute("BEGIN")  # so that every statement sees the same pages
        if hits := _hits(db, strict, limit):
            return hits
        loose = loose_phrases(words, partial(_share, db))
        return _hits(db, loose, limit) if loose and loose != strict else []


def _hits(db: sqlite3.Connection, phrases: list[str], limit: int) -> list[Hit]:
    return [
        Hit(url, title or "", snippet_of(text, phrases))
        for (number,) in _best(db, phrases, limit)
        for url, title, text in db.execute(_HIT, (number,))
    ]


def _best(db: sqlite3.Connection, phrases: list[str], limit: int) -> list[sqlite3.Row]:
    """Where very many pages have all of several words, the two rarest decide their order.

    Ranking takes time by pages times words, and words that common say little.
    """
    query = " AND ".join(phrases)
    if len(phrases) > 2 and db.execute(f"{_FOUND} LIMIT 1 OFFSET {_MANY}", (query,)).fetchone():
        rarest = " AND ".join(sorted(phrases, key=partial(_share, db))[:2])
        statement = f"{_FOUND} AND +rowid IN ({_FOUND}) {_BY_RANK}"
        return db.execute(statement, (rarest, query, limit)).fetchall()
    return db.execute(f"{_FOUND} {_BY_RANK}", (query, limit)).fetchall()


def _share(db: sqlite3.Connection, query: str) -> float:
    """Roughly what share of the pages the query finds, by how soon it finds the first few."""
    found, last = db.execute(_FIRST_FEW, (query, _SAMPLE)).fetchone()
    if found < _SAMPLE:
        [last] = db.execute("SELECT max(number) FROM pages").fetchone()
    return float(found / (last or 1))
