"""What is remembered of a page from one fetch to the next. It outlives `expire`."""

import struct
from typing import NamedTuple

_FIXED = struct.Struct(">B8s?")
_TIME_SIZE = 6


class Record(NamedTuple):
    reason: int = 0  # how its last fetch ended
    digest: bytes = bytes(8)
    published: bool = False  # whether consumers hold the version with this digest
    history: bytes = b""  # the revisit policy's own
    time: int = 0  # of the last fetch; the frontier stamps it, on Redis's clock

    @property
    def is_page(self) -> bool:
        return any(self.digest)

    def pack(self) -> bytes:
        return _FIXED.pack(self.reason, self.digest, self.published) + self.history

    @classmethod
    def unpack(cls, stored: bytes) -> "Record":
        if not stored:
            return NO_RECORD
        reason, digest, published = _FIXED.unpack_from(stored, _TIME_SIZE)
        history = stored[_TIME_SIZE + _FIXED.size :]
        return cls(reason, digest, published, history, int.from_bytes(stored[:_TIME_SIZE]))


NO_RECORD = Record()
