"""Finding page files, and reading them record by record. Their content tells their format."""

import io
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from streamspider.control.replay.captures import (
    Capture,
    CutOff,
    Damage,
    Record,
    capture_of_message,
    damaged,
)
from streamspider.control.replay.gzip_members import MAGIC, Members
from streamspider.control.replay.warc_records import WarcReader
from streamspider.errors import InputError
from streamspider.outputs.pagefile import marker_of
from streamspider.rules import Rules

SUFFIXES = (".jsonl", ".jsonl.gz", ".warc", ".warc.gz")
_STEP = 2**16
_LEAST_LINE_LIMIT = 2**26
_LINE_PER_BODY = 8  # a message may hold its page three times over, with escapes


def page_files(paths: Sequence[Path]) -> list[Path]:
    """Each file once. A folder stands for the page files in it."""
    files: dict[Path, Path] = {}
    for path in paths:
        try:
            if path.is_dir():
                found = sorted(
                    p for p in path.iterdir() if p.name.endswith(SUFFIXES) and p.is_file()
                )
            elif path.is_file():
                found = [path]
            elif path.exists():
                raise InputError(f"{path} is not a file. Save it as one, since it is read twice.")
            else:
                raise InputError(f"There is no file {path}.")
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        for file in found:
            files.setdefault(file.resolve(), file)
    return list(files.values())


class StoredFile:
    """A JSONL or WARC file, compressed or not. Every reading gives its records in one order."""

    def __init__(self, path: Path, rules: Rules) -> None:
        """The `rules` say which bodies may be pages."""
        policies = [rule.policy for rule in (rules.default, *rules.patterns)]
        self.path, self._largest = path, max(policy.max_size for policy in policies)
        self._types = tuple(sorted({name for policy in policies for name in policy.types}))
        self.size = self.position = 0
        self._unit = "record"
        with suppress(OSError):
            self.size = path.stat().st_size

    @property
    def is_unfinished(self) -> bool:
        """Whether a worker writes to it, or died doing so. No page in a torn end was ever done."""
        return marker_of(self.path).exists()

    def place(self, number: int) -> str:
        return f"{self.path}, {self._unit} {number}"

    def records(self) -> Iterator[Record]:
        try:
            with self.path.open("rb") as file:
                is_packed = file.peek(len(MAGIC)).startswith(MAGIC)
                stream = io.BufferedReader(Members(file), _STEP) if is_packed else file
                for record in self._records_in(stream):
                    self.position = min(file.tell(), self.size)
                    yield record
        except OSError as error:
            yield damaged(Damage(f"the file cannot be read: {error.strerror}"))
        self.position = self.size

    def _records_in(self, stream: "io.BufferedReader[Any]") -> Iterator[Record]:
        start = None
        while start is None:
            try:
                start = stream.peek(_STEP).removeprefix(BOM_UTF8).lstrip()
            except Damage as damage:
                yield damaged(damage)
        # Looking past the first line keeps a file whose very start is damaged.
        if start.startswith(b"WARC/") or b"\r\n\r\nWARC/1." in start:
            yield from WarcReader(stream, self._largest, self._types).records()
        elif start.startswith(b"{") or b'\n{"url"' in start:
            self._unit = "line"
            yield from _lines(stream, max(_LEAST_LINE_LIMIT, _LINE_PER_BODY * self._largest))
        elif start:
            yield damaged(Damage("the file is neither JSON lines nor WARC"))


def _lines(stream: BinaryIO, longest: int) -> Iterator[Record]:
    while True:
        try:
            if not (line := stream.readline(longest)):
                return
            if len(line) == longest and not line.endswith(b"\n"):
                while line and not line.endswith(b"\n"):
                    line = stream.readline(_STEP)
                raise Damage(f"it is longer than {longest:,} bytes (see max_size)")
        except Damage as damage:
            yield damaged(damage)
        else:
            yield partial(_read_line, line)


def _read_line(line: bytes) -> Capture | None:
    try:
        return None if line.isspace() else capture_of_message(line.removeprefix(BOM_UTF8))
    except Damage:
        if not line.rstrip().endswith(b"}") and not line.endswith(b"\n"):
            raise CutOff from None
        raise
