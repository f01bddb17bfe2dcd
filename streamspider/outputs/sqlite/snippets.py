"""The passage of a page that best shows why it was found.

SQLite's `snippet` and `highlight` take time by the square of a page's matches, which is minutes
for a book. So SQLite is given the page in sections, and marks the matches of the best one.
"""

import re
import sqlite3
from bisect import bisect_left
from collections import Counter
from contextlib import closing
from typing import NamedTuple

from streamspider.outputs.sqlite.words import TOKENIZER, readable, sections

_START, _END = "\x02", "\x03"  # around each match. Indexed text has no control characters
_LENGTH, _CHINESE_LENGTH = 160, 80
_SECTION = 4000
_TABLE = f'''CREATE VIRTUAL TABLE sections USING fts5 (text, tokenize = "{TOKENIZER}")'''
_MARKED = "SELECT highlight(sections, 0, ?, ?) FROM sections(?) WHERE rowid = ?"
_SENTENCE_END = re.compile(r"[。！？；] ?|[.!?] ")
_LONGEST_WORD = 20


class Snippet(NamedTuple):
    """`matches` has the start and the end of each match in `text`."""

    text: str
    matches: list[tuple[int, int]]


def snippet_of(indexed: str, phrases: list[str]) -> Snippet:
    """If only the title has the phrases, it is the text's beginning."""
    pieces = re.split(f"[{_START}{_END}]", readable(_marked(indexed, phrases)))
    text, matches, at = "".join(pieces), [], 0
    for before, match in zip(pieces[::2], pieces[1::2], strict=False):
        matches.append((at + len(before), at := at + len(before) + len(match)))
    sample = text[matches[0][0] if matches else 0 :][:_LENGTH]
    length = _CHINESE_LENGTH if len(sample.encode()) > 2 * len(sample) else _LENGTH
    start = _beginning(text, _richest(text, matches, length * 2 // 3), length // 3)
    end = min(start + length, len(text))
    if end < len(text) and (space := text.rfind(" ", end - _LONGEST_WORD, end + 1)) > 0:
        end = space if text[end - 1 : end + 1].isascii() else end
    head, tail = "…" * (start > 0), "…" * (end < len(text))
    shift = len(head) - start
    shown = [(a + shift, min(b, end) + shift) for a, b in matches if start <= a < end]
    return Snippet(f"{head}{text[start:end]}{tail}", shown)


def _marked(indexed: str, phrases: list[str]) -> str:
    """The first section that has the most phrases, marked, between its neighbours."""
    parts, best = list(sections(indexed, _SECTION)), 0
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(_TABLE)
        db.executemany("INSERT INTO sections (rowid, text) VALUES (?, ?)", enumerate(parts))
        counts = Counter(
            number
            for phrase in phrases
            for (number,) in db.execute("SELECT rowid FROM sections(?)", (phrase,))
        )
        if counts:
            best, query = max(sorted(counts), key=counts.__getitem__), " OR ".join(phrases)
            [parts[best]] = db.execute(_MARKED, (_START, _END, query, best)).fetchone()
    return "".join(parts[max(0, best - 1) : best + 2])


def _richest(text: str, matches: list[tuple[int, int]], length: int) -> int:
    """Where the stretch with the most different words begins, if it can at a rare one."""
    words = [text[start:end].lower() for start, end in matches]
    counts = Counter(words)

    def worth(first: int) -> tuple[float, int]:
        last = bisect_left(matches, (matches[first][0] + length, 0))
        variety = sum(1 + 1 / counts[word] for word in sorted(set(words[first:last])))
        return variety, -counts[words[first]]

    return matches[max(range(len(matches)), key=worth)][0] if matches else 0


def _beginning(text: str, match: int, lead: int) -> int:
    """Up to `lead` characters before the match: at a sentence if it can, or else at a word."""
    earliest = max(0, match - lead)
    if ends := list(_SENTENCE_END.finditer(text, earliest, match)):
        return ends[-1].end()
    if earliest and (space := text.find(" ", earliest, match)) >= 0:
        return space + 1
    return earliest
