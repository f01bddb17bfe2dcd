"""The formats of page files: how pages become bytes, and where whole records end."""

import codecs
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import orjson

from streamspider.outputs import spreadsheet, warc
from streamspider.outputs.columns import Columns
from streamspider.outputs.delivery import Delivery

GZIP = 31  # zlib's window setting for a gzip member
# Higher levels cost a crawl several times the CPU, for files a little smaller.
GZIP_LEVEL = 1


@dataclass(frozen=True, slots=True)
class Format:
    """`whole_length` counts the bytes of whole records from a file's present position.

    `header` gives the start of a new file, from the file's name and the crawl's.
    """

    suffix: str
    encode: Callable[[Sequence[Delivery]], list[bytes]]
    whole_length: Callable[[BinaryIO], int]
    header: Callable[[str, str], bytes] = lambda name, crawl: b""

    def encode_each(self, batch: list[Delivery]) -> tuple[list[bytes], dict[Delivery, str]]:
        """Also returns the pages that cannot be encoded, with why."""
        try:
            return self.encode(batch), {}
        except MemoryError:
            raise
        except Exception as error:
            if len(batch) == 1:
                return [], {batch[0]: f"cannot be written as {self.suffix}: {error}"}
        chunks, failures = [], {}
        for page in batch:
            encoded, failure = self.encode_each([page])
            chunks += encoded
            failures.update(failure)
        return chunks, failures


def _gzip(data: bytes) -> bytes:
    return zlib.compress(data, GZIP_LEVEL, GZIP)


def _whole_lines(file: BinaryIO) -> int:
    length = 0
    for line in file:
        try:
            # A power cut can leave a hole in the middle of a line.
            orjson.loads(line)
        except orjson.JSONDecodeError:
            break
        if not line.endswith(b"\n"):
            break
        length += len(line)
    return length


def _whole_members(file: BinaryIO) -> int:
    length = read = 0
    member = zlib.decompressobj(GZIP)
    data = b""
    while data or (data := file.read(2**14)):
        try:
            member.decompress(data)
        except zlib.error:
            break
        read += len(data) - len(member.unused_data)
        data = member.unused_data
        if member.eof:
            length, member = read, zlib.decompressobj(GZIP)
    return length


def csv_format(columns: Columns) -> Format:
    return Format(
        ".csv",
        lambda pages: [spreadsheet.rows(columns.values(page.message()) for page in pages)],
        spreadsheet.whole_rows,
        lambda name, crawl: codecs.BOM_UTF8 + spreadsheet.rows([columns.headings()]),
    )


FORMATS = {
    "jsonl": Format(".jsonl", lambda pages: [page.line for page in pages], _whole_lines),
    "jsonl.gz": Format(
        ".jsonl.gz", lambda pages: [_gzip(b"".join(page.line for page in pages))], _whole_members
    ),
    "warc": Format(
        ".warc.gz",
        lambda pages: [_gzip(record) for page in pages for record in warc.records(page)],
        _whole_members,
        lambda name, crawl: _gzip(warc.file_record(name, crawl)),
    ),
    "csv": csv_format(Columns()),
}
