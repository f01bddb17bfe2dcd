"""Undoing content codings without inflating more than a limit."""

import sys
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import brotli

from streamspider.transports.base import Fault, FetchError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_CODINGS = 5
_MAX_MEMBERS = 10_000
_STEP = 64 * 1024
_GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGICS = (b"\x28\xb5\x2f\xfd", *(bytes([n]) + b"\x2a\x4d\x18" for n in range(0x50, 0x60)))
_CORRUPT = (zlib.error, brotli.error, zstd.ZstdError)

# A decoder stops once it is past the limit. It returns its output, and whether the stream ended.
_Decoded = tuple[bytes, bool]


def decode_body(
    body: bytes, codings: list[bytes], max_size: int, truncate: bool, is_prefix: bool = False
) -> bytes:
    """Undo `codings`, listed in the order they were applied. Unknown ones are ignored.

    `is_prefix` says that we cut the body short ourselves, so its stream need not end.
    """
    decoders = [_DECODERS[name] for name in reversed(codings) if name in _DECODERS]
    if len(decoders) > MAX_CODINGS:
        raise _failure(Fault.PROTOCOL, f"the body is compressed more than {MAX_CODINGS} times")
    for decode in decoders:
        if not body:
            break
        try:
            decoded, ended = decode(body, max_size)
        except _CORRUPT:
            if _looks_like_markup(body):
                continue
            raise _failure(Fault.PROTOCOL, "the compressed body is corrupt") from None
        if len(decoded) > max_size:
            if not truncate:
                # The traceback keeps this frame alive for as long as the error lives.
                del body, decoded
                raise _failure(Fault.TOO_BIG, f"the body inflates to over {max_size:,} bytes")
            decoded, is_prefix = decoded[:max_size], True
        elif not (ended or is_prefix):
            if _looks_like_markup(body):
                continue
            raise _failure(Fault.CUT_OFF, "the compressed body is cut off")
        body = decoded
    return body


def _failure(fault: Fault, message: str) -> FetchError:
    return FetchError(fault, message, sent=True, answered=True)


def _looks_like_markup(body: bytes) -> bool:
    """Deflate and Brotli have no magic number to tell them from a mislabelled plain page."""
    start = body[:64].removeprefix(b"\xef\xbb\xbf").lstrip()
    return start.startswith(b"<") and start[:5].isascii() and start[:5].decode().isprintable()


def _inflate(
    new_stream: Callable[[], Any], magics: tuple[bytes, ...], body: bytes, limit: int
) -> _Decoded:
    """Decode members for as long as one of `magics` follows. Junk after them is ignored."""
    if magics and not body.startswith(magics):
        return body, True
    stream, members = new_stream(), 1
    pieces: list[bytes] = []
    position = size = 0
    while position < len(body) and size <= limit:
        piece = body[position : position + _STEP]
        position += len(piece)
        pieces.append(stream.decompress(piece, limit + 1 - size))
        size += len(pieces[-1])
        if stream.eof:
            position -= len(stream.unused_data)
            if not body.startswith(magics, position):
                break
            stream, members = new_stream(), members + 1
            if members > _MAX_MEMBERS:
                raise _failure(Fault.PROTOCOL, "the compressed body has too many parts")
    return b"".join(pieces), stream.eof


def _deflate(body: bytes, limit: int) -> _Decoded:
    has_zlib_header = body[0] & 0x0F == 8 and int.from_bytes(body[:2]) % 31 == 0
    return _inflate(partial(zlib.decompressobj, 15 if has_zlib_header else -15), (), body, limit)


def _brotli(body: bytes, limit: int) -> _Decoded:
    # The library may overshoot the limit that it is given, so it gets a small one many times.
    stream = brotli.Decompressor()
    pieces = [stream.process(body, output_buffer_limit=_STEP)]
    size = len(pieces[0])
    while pieces[-1] and size <= limit and not stream.is_finished():
        pieces.append(stream.process(b"", output_buffer_limit=_STEP))
        size += len(pieces[-1])
    return b"".join(pieces), stream.is_finished()


_gzip = partial(_inflate, partial(zlib.decompressobj, 31), (_GZIP_MAGIC,))
_DECODERS: dict[bytes, Callable[[bytes, int], _Decoded]] = {
    b"gzip": _gzip,
    b"x-gzip": _gzip,
    b"deflate": _deflate,
    b"br": _brotli,
    b"zstd": partial(_inflate, zstd.ZstdDecompressor, _ZSTD_MAGICS),
}
