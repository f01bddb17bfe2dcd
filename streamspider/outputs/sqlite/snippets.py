"""The passage of a page that best shows why it was found.

SQLite's own `snippet` takes time by the square of the matches, and counts tokens, not width.
"""

import re
from bisect import bisect_left
from collections import Counter
from typing import NamedTuple

START, END = "\x02", "\x03"  # around each match. Indexed text has no control characters
_LENGTH, _CHINESE_LENGTH = 160, 80
_MOST_MATCHES = 2000
_SENTENCE_END = re.compile(r"[。！？；] ?|[.!?] ")
_LONGEST_WORD = 20


class Snippet(NamedTuple):
    """`matches` has the start and the end of each match in `text`."""

    text: str
    matches: list[tuple[int, int]]


def snippet_of(marked: str) -> Snippet:
    """From a page's text with its matches marked. With no match, the text's beginning."""
    pieces = re.split(f"[{START}{END}]", marked)
    text, matches, at = "".join(pieces), [], 0
    for before, match in zip(pieces[: 2 * _MOST_MATCHES : 2], pieces[1::2], strict=False):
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


def _richest(text: str, matches: list[tuple[int, int]], length: int) -> int:
    """Where the first stretch begins that has the most different words, rare ones above all."""
    words = [text[start:end].lower() for start, end in matches]
    counts = Counter(words)

    def worth(first: int) -> float:
        last = bisect_left(matches, (matches[first][0] + length, 0))
        return sum(1 + 1 / counts[word] for word in sorted(set(words[first:last])))

    return matches[max(range(len(matches)), key=worth)][0] if matches else 0


def _beginning(text: str, match: int, lead: int) -> int:
    """Up to `lead` characters before the match: at a sentence if it can, or else at a word."""
    earliest = max(0, match - lead)
    if ends := list(_SENTENCE_END.finditer(text, earliest, match)):
        return ends[-1].end()
    if earliest and (space := text.find(" ", earliest, match)) >= 0:
        return space + 1
    return earliest
