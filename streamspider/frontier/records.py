"""What is remembered of a page from one fetch to the next. It outlives `expire`.

Stored: time 6, reason 1, digest 8, flags 1, size 1, title 1, and 4 for each side block. Then,
unless all are empty: noise 1, noise hash 1, the length of `extraction` 2, that, and the history.
Format 1 has 0 or 1 for flags, and then the history.
"""

import struct
from enum import IntEnum
from typing import NamedTuple

from streamspider.reasons import Reason

_FIXED, _EXTRAS = struct.Struct(">B8sB"), struct.Struct(">BBH")
_TIME_SIZE, _BLOCK_SIZE = 6, 4
# The flags: these three bits, then the number of side blocks, and the standing in the lowest two.
_FORMAT_2, _OLD_DIGEST, _LANDING = 0x80, 0x40, 0x20


class Standing(IntEnum):
    """What consumers have of a URL."""

    NOTHING = 0
    PUBLISHED = 1  # the version with the record's digest
    OUTDATED = 2  # perhaps a page that is no longer on offer: they have not been told
    WITHDRAWN = 3


class Record(NamedTuple):
    reason: int = 0  # how its last fetch ended
    digest: bytes = bytes(8)
    standing: int = Standing.NOTHING
    size: int = 0  # of its text, on a logarithmic scale
    title: int = 0  # a hash of it, from 1 to 255
    blocks: tuple[bytes, ...] = ()  # the hashes of its side blocks, which are part of the digest
    noise: int = 0  # a bit for each side block that differs at every load
    noise_hash: int = 0  # of those blocks, at the last fetch
    has_old_digest: bool = False  # it was computed as format 1 did
    is_landing: bool = False  # a short page that a redirect led to, or a login: never a witness
    history: bytes = b""  # the revisit policy's own
    time: int = 0  # of the last fetch; the frontier stamps it, on Redis's clock
    extraction: bytes = b""  # see `processing/watching.py`

    @property
    def is_page(self) -> bool:
        return any(self.digest)

    @property
    def published(self) -> bool:
        return self.standing == Standing.PUBLISHED

    @property
    def is_held(self) -> bool:
        return self.standing in (Standing.PUBLISHED, Standing.OUTDATED)

    @property
    def likeness(self) -> int:
        """Its title and its size, which a ban page has in common at every URL."""
        return self.title << 8 | self.size

    def pack(self) -> bytes:
        flags = _OLD_DIGEST * self.has_old_digest | _LANDING * self.is_landing
        flags |= _FORMAT_2 | len(self.blocks) << 2 | self.standing
        fixed = _FIXED.pack(self.reason, self.digest, flags)
        packed = b"".join((fixed, bytes((self.size, self.title)), *self.blocks))
        if not (self.noise or self.noise_hash or self.extraction or self.history):
            return packed
        extras = _EXTRAS.pack(self.noise, self.noise_hash, len(self.extraction))
        return packed + extras + self.extraction + self.history

    @classmethod
    def unpack(cls, stored: bytes) -> "Record":
        if not stored:
            return NO_RECORD
        reason, digest, flags = _FIXED.unpack_from(stored, _TIME_SIZE)
        rest, time = stored[_TIME_SIZE + _FIXED.size :], int.from_bytes(stored[:_TIME_SIZE])
        if not flags & _FORMAT_2:
            # Format 1 forgot that it had published a page that turned noindex.
            standing = flags or Standing.OUTDATED * (reason == Reason.NOINDEX)
            return cls(
                reason, digest, standing, has_old_digest=any(digest), history=rest, time=time
            )
        end = 2 + (flags >> 2 & 7) * _BLOCK_SIZE
        blocks = tuple(rest[at : at + _BLOCK_SIZE] for at in range(2, end, _BLOCK_SIZE))
        noise, noise_hash, length = _EXTRAS.unpack_from(rest, end) if rest[end:] else (0, 0, 0)
        is_old, is_landing = bool(flags & _OLD_DIGEST), bool(flags & _LANDING)
        parts = rest[0], rest[1], blocks, noise, noise_hash
        tail = rest[end + _EXTRAS.size :]
        extraction, history = tail[:length], tail[length:]
        return cls(reason, digest, flags & 3, *parts, is_old, is_landing, history, time, extraction)


NO_RECORD = Record()
