"""A sitemap's bytes in small chunks, out of their gzip layers and out of UTF-16."""

import codecs
import zlib
from collections.abc import Iterator
from itertools import chain, islice

_CHUNK = 16 * 1024
_HEAD = 2 * _CHUNK
_GZIP = b"\x1f\x8b"
_MAX_GZIP_LAYERS = 3
_UTF_16 = {
    b"\xff\xfe": "utf-16",
    b"\xfe\xff": "utf-16",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}


class SitemapError(Exception):
    """The body is no sitemap or feed, is damaged, or passes a limit."""


def unpack(body: bytes, limit: int) -> tuple[bytes, Iterator[bytes]]:
    """The content's first 32 KB or so, and the rest in chunks, of which some may be empty.

    UTF-16 becomes UTF-8 with a byte order mark. Only reading the rest raises `SitemapError`.
    """
    chunks: Iterator[bytes] = (body[at : at + _CHUNK] for at in range(0, len(body), _CHUNK))
    head, chunks = _take_head(_limited(chunks, limit))
    for _ in range(_MAX_GZIP_LAYERS):
        if head.startswith(_GZIP):
            head, chunks = _take_head(_limited(_gunzip(chain([head], chunks)), limit))
    if codec := _UTF_16.get(head[:2]):
        decoder = codecs.getincrementaldecoder(codec)("replace")
        head = codecs.BOM_UTF8 + decoder.decode(head).encode()
        return head, (decoder.decode(chunk).encode() for chunk in chunks)
    return head, chunks


def _take_head(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    head = b""
    try:
        for chunk in islice(chunks, 1000):
            head += chunk
            if len(head) >= _HEAD:
                break
    except SitemapError as error:
        return head, _failing(error)
    return head, chunks


def _failing(error: SitemapError) -> Iterator[bytes]:
    yield b""
    raise error


def _limited(chunks: Iterator[bytes], limit: int) -> Iterator[bytes]:
    room = limit
    for chunk in chunks:
        yield chunk[:room]
        room -= len(chunk)
        if room < 0:
            raise SitemapError(f"larger than {limit:,} bytes")


def _gunzip(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Inflate one member after another. Whatever else follows a member is ignored."""
    inflater = zlib.decompressobj(wbits=31)
    for data in chunks:
        is_full = False
        while data or is_full:
            if inflater.eof:
                if not data.startswith(_GZIP[: len(data)]):
                    return
                inflater = zlib.decompressobj(wbits=31)
            try:
                output = inflater.decompress(data, _CHUNK)
            except zlib.error as error:
                raise SitemapError("damaged gzip data") from error
            yield output
            data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
            is_full = len(output) == _CHUNK and not inflater.eof
        yield b""
    if not inflater.eof:
        raise SitemapError("the gzip data is cut off")
