"""A bound on the memory that all open downloads hold together."""

from itertools import islice
from typing import Protocol

SMALL_DOWNLOAD = 64 * 1024
"""A download up to this size is never counted or paused, so pages flow past large files."""

_NEVER_PAUSED = 4
_READ_SIZE = 256 * 1024
_TIGHT_READ_SIZE = 16 * 1024


class Download(Protocol):
    def pause(self) -> None: ...
    def resume(self) -> None: ...


class BufferBudget:
    """Past the limit, only the oldest few downloads go on, so one always ends and frees room."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._held: dict[Download, int] = {}
        self._paused: set[Download] = set()
        self._total = 0
        self._whole_buffer = memoryview(bytearray(_READ_SIZE))
        self.read_buffer = self._whole_buffer
        """Shared by all connections, and small while over the limit."""

    def hold(self, download: Download, size: int) -> None:
        """Record that the download now holds `size` bytes, and pause it if it must wait."""
        self._total += size - self._held.get(download, 0)
        self._held[download] = size
        if self._total > self._limit:
            self.read_buffer = self._whole_buffer[:_TIGHT_READ_SIZE]
            if download not in self._paused and download not in islice(self._held, _NEVER_PAUSED):
                self._paused.add(download)
                download.pause()

    def release(self, download: Download) -> None:
        if download not in self._held:
            return
        self._total -= self._held.pop(download)
        self._paused.discard(download)
        # The margin keeps every download from being woken each time that one ends.
        if self._total <= self._limit * 3 // 4:
            self.read_buffer = self._whole_buffer
            waking = set(self._paused)
        else:
            waking = self._paused.intersection(islice(self._held, _NEVER_PAUSED))
        self._paused -= waking
        for other in waking:
            other.resume()
