"""A message, cut down and compressed, for the operator to look at."""

import zlib
from typing import Any

import orjson

LARGEST = 32 * 1024
_BODIES = ("html", "text", "markdown")
_LONGEST_BODY = 256 * 1024
_BARE = ("url", "event", "time", "status")


def excerpt(message: dict[str, Any], longest: int = _LONGEST_BODY) -> dict[str, Any]:
    """A copy with only the start of each body, and `cut` set if that has lost any.

    It has no HTML if it has both things that would be made of that.
    """
    copy = message | ({"html": ""} if message.get("text") and message.get("markdown") else {})
    for key in _BODIES:
        if isinstance(body := copy.get(key), str) and len(body) > longest:
            copy |= {key: body[:longest], "cut": True}
    return copy


def pack(message: dict[str, Any]) -> bytes:
    """At most `LARGEST` bytes."""
    for longest in (_LONGEST_BODY, LARGEST * 3, LARGEST, LARGEST // 8):
        if len(packed := zlib.compress(orjson.dumps(excerpt(message, longest)), 1)) <= LARGEST:
            return packed
    bare = {key: value for key in _BARE if len(str(value := message.get(key))) < LARGEST // 16}
    return zlib.compress(orjson.dumps(bare | {"cut": True}))


def unpack(packed: bytes) -> dict[str, Any]:
    return dict(orjson.loads(zlib.decompress(packed)))
