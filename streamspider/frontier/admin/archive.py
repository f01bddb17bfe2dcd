"""The file that `export` writes: gzip around a stream of MessagePack values.

The first value is `MAGIC`, the second a header with the format and the rules, and the last `END`.
Each one between is a kind and a list of rows. Nothing in it depends on the server, its keys or its
number of partitions.
"""

import gzip
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgpack

from streamspider.errors import InputError, ServerError
from streamspider.frontier.catalog import FORMAT

MAGIC = "StreamSpider crawl"
END = "end"
_START = msgpack.packb(MAGIC)
_LARGEST_VALUE = 2**30
_BAD_GZIP = (EOFError, gzip.BadGzipFile, zlib.error)


@contextmanager
def writing(path: Path, header: dict[str, Any]) -> Iterator[Callable[[str, list[Any]], None]]:
    """The file appears whole or not at all. Only its owner can read it: rules hold passwords."""

    def write(kind: str, rows: list[Any]) -> None:
        stream.write(msgpack.packb((kind, rows)))

    try:
        if path.exists() and not _may_be_replaced(path):
            raise InputError(f"{path} exists, and is no earlier export. Name a new file.")
        descriptor, temporary = tempfile.mkstemp(".part", ".export-", path.parent)
        try:
            with os.fdopen(descriptor, "wb") as file:
                with gzip.GzipFile("", "wb", 3, file, mtime=0) as stream:
                    stream.write(_START + msgpack.packb({"format": FORMAT, **header}))
                    yield write
                    stream.write(msgpack.packb(END))
                file.flush()
                os.fsync(descriptor)
            Path(temporary).replace(path)
        finally:
            Path(temporary).unlink(missing_ok=True)
    except OSError as error:
        raise ServerError(f"{path} cannot be written: {error.strerror}.") from None


def read(path: Path) -> Iterator[Any]:
    """Yield the header, then each kind with its rows. Damage is found by the end at the latest."""
    damaged = InputError(f"{path} is cut short or damaged. Copy it, or export the crawl, again.")
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a plain file. An import reads its file twice.")
        with path.open("rb") as file, gzip.open(file) as stream:
            if file.peek(2)[:2] != b"\x1f\x8b" or stream.read(len(_START)) != _START:
                raise InputError(f"{path} was not made by `streamspider export`.")
            values = msgpack.Unpacker(stream, max_buffer_size=_LARGEST_VALUE)
            header = values.unpack()
            if header["format"] > FORMAT:
                raise InputError(
                    f"{path} is in format {header['format']}, and this version of StreamSpider "
                    f"reads formats up to {FORMAT}. Upgrade StreamSpider."
                )
            yield header
            while (value := values.unpack()) != END:
                yield value
            # Reading to the very end makes gzip check its sum.
            if values.read_bytes(1):
                raise damaged
    except (*_BAD_GZIP, msgpack.UnpackException, ValueError, TypeError, KeyError):
        raise damaged from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def _may_be_replaced(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with gzip.open(path) as stream:
            return stream.read(len(_START)) in (_START, b"")
    except _BAD_GZIP:
        return False
