"""How an entry's payload is stored: as a MessagePack map of the fields that are set.

Every revisit in a continuous crawl waits with its validators and `read_at`, so those go before the
map in a short form: a mark 1, `unread` 1, `read_at` 6, Last-Modified 4, the ETag's length 1, and
the ETag. Format 1 has only the map.
"""

import struct
from calendar import timegm
from contextlib import suppress
from email.utils import formatdate, parsedate
from typing import Any

import msgpack

_MARK = b"\xc1"  # the one byte that MessagePack never uses
_VALIDATORS = struct.Struct(">cb6sIB")
_SHORT_FIELDS = ("validators", "read_at", "unread")


def pack_fields(fields: dict[str, Any]) -> bytes:
    if short := "validators" in fields and "read_at" in fields and _short_form(fields):
        others = {name: value for name, value in fields.items() if name not in _SHORT_FIELDS}
        return short + msgpack.packb(others) if others else short
    return msgpack.packb(fields)


def unpack_fields(packed: bytes) -> dict[str, Any]:
    if not packed.startswith(_MARK):
        return dict(msgpack.unpackb(packed))
    _, unread, read_at, modified, length = _VALIDATORS.unpack_from(packed)
    end = _VALIDATORS.size + length
    validators = [packed[_VALIDATORS.size : end], _http_date(modified)]
    fields = {"validators": validators, "read_at": int.from_bytes(read_at), "unread": unread}
    return fields | msgpack.unpackb(packed[end:]) if packed[end:] else fields


def _short_form(fields: dict[str, Any]) -> bytes:
    """Empty if it would lose anything: a server may want its date back exactly as it wrote it."""
    with suppress(ValueError, OverflowError, OSError, struct.error):
        etag, date = fields["validators"]
        parts = parsedate(date.decode())
        modified = timegm(parts) if parts else 0
        if _http_date(modified) == date:
            unread, read_at = fields.get("unread", 0), fields["read_at"].to_bytes(6)
            return _VALIDATORS.pack(_MARK, unread, read_at, modified, len(etag)) + bytes(etag)
    return b""


def _http_date(seconds: int) -> bytes:
    return formatdate(seconds, usegmt=True).encode() if seconds else b""
