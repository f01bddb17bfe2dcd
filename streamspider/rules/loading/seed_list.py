"""Finding the URLs in a list: one to a line, a column of a table, or an array."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from streamspider.errors import InputError
from streamspider.rules.loading.text_file import COMMENT_STARTS, TextFile
from streamspider.rules.seed_urls import HAS_SCHEME, SEED_SEPARATOR, url_likeness
from streamspider.rules.values import parse_list, trimmed, unquoted

Report = Callable[[int, str], None]
"""Takes a line's number and what is wrong with it."""

_DELIMITERS = "\t,;|，"
_SAMPLE_LINES = 200
_URL_HEADING = re.compile(
    r"(?:start|seed|page)?[ _-]?(?:ur[li]|link|seed)s?|网址|網址|链接|种子", re.I
)
_SITE_HEADING = re.compile(
    r"(?:web ?)?sites?|domains?|hosts?|address|homepage|域名|网站|地址", re.I
)
_ARRAY_START = re.compile(r"""(?:\w+\s*=\s*)?\[\s*(?=["']|$)""")
_TRAILING_COMMENT = re.compile(r"\s#.*")
_ENDS_LIKE_A_URL = re.compile(r"(?:/|\.s?html?|^(?:https?://)?[^/]*)$")


@dataclass(frozen=True)
class _Table:
    delimiter: str
    column: int
    header_line: int
    """0 if there is no header."""
    header: list[str]
    is_guess: bool
    """Whether reading this column alone may cut URLs short, or leave some out."""


def _is_heading(cell: str) -> bool:
    return bool(_URL_HEADING.fullmatch(cell) or _SITE_HEADING.fullmatch(cell))


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []
    return list(map(unquoted, row))


def _as_table(sample: list[tuple[int, str]], delimiter: str) -> tuple[int, _Table] | None:
    """The sample read with `delimiter`, and how well it fits. None if it is no such table."""
    rows = [(number, _cells(line, delimiter)) for number, line in sample]
    scores: Counter[int] = Counter()
    header_line, header, body = 0, [], []
    for number, cells in rows:
        likeness = {i: score for i, cell in enumerate(cells) if (score := url_likeness(cell))}
        if any(map(_is_heading, cells)) and len(cells) > 1 and not header_line and not likeness:
            header_line, header = number, cells
        elif likeness:
            scores.update(likeness)
            body.append(cells)
        elif not body and sum(map(bool, cells)) > 1 and not any(map(_is_heading, header)):
            header_line, header = number, cells
        if body and not header_line:
            header_line = -1
    if not body or 2 * sum(len(cells) > 1 for cells in body) <= len(body):
        return None
    named = [i for i in sorted(scores) if i < len(header) and _URL_HEADING.fullmatch(header[i])]
    column = named[0] if named else max(sorted(scores), key=scores.__getitem__)
    if not header and not _is_table_without_header(body, delimiter, column):
        return None
    may_cut = column == 0 and delimiter != "\t" and not any(map(_is_heading, header))
    is_guess = not named and (may_cut or len(scores) > 1)
    table = _Table(delimiter, column, max(header_line, 0), header, is_guess)
    return scores[column] + bool(header), table


def _is_table_without_header(body: list[list[str]], delimiter: str, column: int) -> bool:
    """A URL may hold the delimiter itself, so cutting it short needs some evidence."""
    if all(HAS_SCHEME.match(cell) for cells in body for cell in cells):
        return False
    return (
        column > 0
        or delimiter in "\t，"
        or all(
            _ENDS_LIKE_A_URL.search(cells[0]) or not re.fullmatch("[!-~]+", "".join(cells[1:]))
            for cells in body
        )
    )


def _find_table(sample: list[tuple[int, str]]) -> _Table | None:
    tables = [table for delimiter in _DELIMITERS if (table := _as_table(sample, delimiter))]
    return max(tables, key=lambda each: each[0])[1] if tables else None


def written_urls(file: TextFile, report: Report) -> Iterator[tuple[int, str]]:
    """Stream each URL as written, with its line's number. Doubtful lines go to `report`."""
    # Untrimmed, since a leading tab is an empty cell.
    sample = [(n, line[:10_000]) for n, line in islice(file.entries(trim=False), _SAMPLE_LINES)]
    if sample and _ARRAY_START.match(trimmed(sample[0][1])):
        return _array_items(file, report)
    if table := _find_table(sample):
        if table.is_guess:
            report(
                sample[0][0],
                f"the file is read as a table, and only column {table.column + 1} is used. Head "
                "the right column `url`, or, if each line is one URL, put the lines in quotes.",
            )
        return _column(file, table, report)
    if len(sample) > 1:
        for delimiter in ",;|":
            if all(delimiter in line and '"' not in line for _, line in sample) and not any(
                SEED_SEPARATOR.search(line.strip()) for _, line in sample
            ):
                report(
                    sample[0][0],
                    f"each line holds '{delimiter}', which is read as part of the URL. "
                    f"If the file is a table, add a header row such as url{delimiter}title.",
                )
    return _plain_lines(file, report)


def _array_items(file: TextFile, report: Report) -> Iterator[tuple[int, str]]:
    """An array of strings in JSON, TOML or Python, read a line at a time."""
    for number, line in file.entries():
        start = _ARRAY_START.match(line)
        items = _TRAILING_COMMENT.sub("", line[start.end() if start else 0 :]).rstrip("], \t")
        try:
            yield from ((number, item) for item in parse_list(f"[{items}]"))
        except InputError:
            report(number, "the file is read as an array, which may hold only URLs in quotes.")


def _plain_lines(file: TextFile, report: Report) -> Iterator[tuple[int, str]]:
    for number, line in file.entries():
        if HAS_SCHEME.match(line) and not SEED_SEPARATOR.search(line):
            yield number, line
            continue
        line = trimmed(_TRAILING_COMMENT.sub("", line))
        whole = unquoted(line)
        if not whole.strip(_DELIMITERS) or _is_heading(whole):
            continue
        words = [word for word in SEED_SEPARATOR.split(line) if word]
        if len(words) > 1 and all(map(url_likeness, words)):
            yield from ((number, word) for word in words)
        elif len(words) > 1 and whole == line and url_likeness(words[0]):
            report(number, "text follows the URL. Write a space as %20, or a comment after ' #'.")
        else:
            yield number, whole


def _column(file: TextFile, table: _Table, report: Report) -> Iterator[tuple[int, str]]:
    record: list[int] = []

    def lines() -> Iterator[str]:
        for number, line in enumerate(file.lines(), 1):
            # Inside a quoted cell, a line that starts with "#" is no comment.
            if number > table.header_line and (
                record or not trimmed(line).startswith(COMMENT_STARTS)
            ):
                record.append(number)
                yield line

    rows = csv.reader(lines(), delimiter=table.delimiter, skipinitialspace=True)
    while True:
        record.clear()
        try:
            cells = next(rows)
        except StopIteration:
            return
        except csv.Error:
            report(record[0], f"a quote is not closed, so nothing is read to line {record[-1]}.")
            continue
        if len(record) > 1 and any(re.search(r"\n.*https?://", cell) for cell in cells):
            report(record[0], f"a quoted cell runs to line {record[-1]}, and hides URLs.")
        if table.header and any(map(trimmed, cells[len(table.header) :])):
            report(record[0], "the row has more cells than the header. Check its quotes.")
        if cell := unquoted(cells[table.column]) if table.column < len(cells) else "":
            if not _is_heading(cell):
                yield record[0], _TRAILING_COMMENT.sub("", cell).rstrip()
        elif len(cells) == 1 and url_likeness(cells[0]):
            yield record[0], cells[0]
        elif any(map(trimmed, cells)):
            report(record[0], f"column {table.column + 1} has no URL.")
