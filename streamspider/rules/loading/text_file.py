"""Reading a user's text file, however it was saved, from the disk or from a zipped package."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import IO

from frostwork.encoding import autodetect_encoding

from streamspider.errors import InputError
from streamspider.rules.error_text import printable, quoted, suggestion
from streamspider.rules.values import trimmed

LONGEST_LINE = 1_000_000
COMMENT_STARTS = ("#", "```")
_SAMPLE_BYTES = 1 << 16
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip file. Save it as CSV or plain text",
    b"\xd0\xcf\x11\xe0": "an Office file. Save it as CSV or plain text",
    b"\x1f\x8b": "compressed. Unpack it first",
    b"{\\rtf": "rich text. Save it as plain text",
    b"%PDF": "a PDF. Save it as plain text",
}
_PYTHON_CODECS = {"gbk": "gb18030", "shift_jis": "cp932", "euc-kr": "cp949", "windows-874": "cp874"}


def is_file(location: Traversable) -> bool:
    try:
        return location.is_file()
    except (OSError, ValueError):
        return False


@dataclass
class TextFile:
    """A user's crawl file or list. It is read a line at a time, since a list may be huge."""

    location: Traversable
    label: str
    """The name that messages use."""

    @classmethod
    def named(cls, name: str, folder: Traversable) -> "TextFile":
        """The file that `name` means in `folder`. A missing one is an error."""
        name = os.path.expanduser(name)  # noqa: PTH111  (Path.expanduser raises on "~nobody")
        for spelling in (name, name.replace("\\", "/")):
            path = Path(spelling)
            location = path if path.is_absolute() else folder.joinpath(str(path))
            if is_file(location):
                label = str(location).removeprefix(f"{Path.cwd()}{os.sep}")
                return cls(location, printable(label))
        hint = ""
        with suppress(OSError, ValueError):
            siblings = [each.name for each in folder.joinpath(str(path.parent)).iterdir()]
            if path.name in siblings:
                raise InputError(f"{quoted(name)} is a folder or a pipe, not a regular file.")
            hint = suggestion(path.name, siblings)
        where = "" if path.is_absolute() or folder == Path() else f" in {printable(str(folder))}"
        raise InputError(f"there is no file {quoted(name)}{where}.{hint}")

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        try:
            with self.location.open("rb") as stream:
                yield stream
        except OSError as error:
            raise InputError(f"{self.label} cannot be read: {error.strerror}.") from None

    @cached_property
    def encoding(self) -> str:
        with self._open() as stream:
            chunk = stream.read(_SAMPLE_BYTES)
            if encoding := self._encoding_by_start(chunk):
                return encoding
            sample = b""
            while chunk and len(sample) < _SAMPLE_BYTES:
                chunk += stream.readline(_SAMPLE_BYTES)
                if not chunk.isascii():
                    sample += b"".join(x for x in chunk.splitlines(True) if not x.isascii())
                chunk = stream.read(_SAMPLE_BYTES)
        return _guess_encoding(sample)

    def _encoding_by_start(self, start: bytes) -> str | None:
        # Unlike the web's readers it knows UTF-32. With no byte order mark it sees only 4 bytes.
        if (form := json.detect_encoding(start)) in ("utf-8-sig", "utf-16", "utf-32"):
            return form
        for magic, kind in _NOT_TEXT.items():
            if start.startswith(magic):
                raise InputError(f"{self.label} is {kind}.")
        even, odd = (start.rstrip(b"\0")[first::2].count(0) for first in (0, 1))
        if min(even, odd) < len(start) / 8 < abs(even - odd):
            return "utf-16-be" if even > odd else "utf-16-le"
        if even + odd > 1 + len(start) / 1000:
            raise InputError(f"{self.label} is not a text file. Save it as UTF-8 text.")
        return None

    def lines(self) -> Iterator[str]:
        """Stream the lines, each ending in "\\n" at most. Bytes that are no text become U+FFFD."""
        encoding = self.encoding
        with self._open() as stream, io.TextIOWrapper(stream, encoding, "replace") as text:
            for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), 1):
                if len(line) == LONGEST_LINE:
                    raise InputError(
                        f"{self.place(number)}: the line is longer than {LONGEST_LINE:,} "
                        "characters. Put one item on each line."
                    )
                yield line

    def entries(self, *, trim: bool = True) -> Iterator[tuple[int, str]]:
        """Number the lines that are neither blank nor comments."""
        for number, line in enumerate(self.lines(), 1):
            if (text := trimmed(line)) and not text.startswith(COMMENT_STARTS):
                yield number, text if trim else line

    def place(self, line: int | None) -> str:
        return f"{self.label}, line {line}" if line else self.label


class PastedText(TextFile):
    """Text that is read like a file, though it was never saved."""

    def __init__(self, text: str, label: str) -> None:
        self._bytes, self.label = text.encode(errors="replace"), label

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        yield io.BytesIO(self._bytes)


def _guess_encoding(sample: bytes) -> str:
    """Guess from the lines that are not ASCII, with the detector that web pages get.

    Alone, it gives UTF-8 up at one damaged line, and misreads one in six single words in GBK.
    """
    text = sample.decode("utf-8", "replace")
    if 3 * text.count("\ufffd") <= sum(not letter.isascii() for letter in text):
        return "utf-8"
    with suppress(UnicodeDecodeError):  # Common Chinese, which is a stricter test than GBK.
        sample.decode("gb2312")
        return "gb18030"
    name = autodetect_encoding(sample).lower()
    return _PYTHON_CODECS.get(name, name)
