"""A bound on the memory that all open downloads hold together."""

from collections.abc import Iterator
from contextlib import contextmanager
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
        self._is_stalled = False
        self._whole_buffer = memoryview(bytearray(_READ_SIZE))
        self.read_buffer = self._whole_buffer
        """Shared by all connections, and small while over the limit."""

    def hold(self, download: Download, size: int) -> None:
        """Record that the download now holds `size` bytes, and pause it if it must wait."""
        self._total += size - self._held.get(download, 0)
        self._held[download] = size
        if self._total > self._limit:
            self.read_buffer = self._whole_buffer[:_TIGHT_READ_SIZE]
            if download not in self._paused and download not in self._oldest():
                self._paused.add(download)
                download.pause()

    def release(self, download: Download) -> None:
        if download in self._held:
            self._total -= self._held.pop(download)
            self._paused.discard(download)
            self._wake()

    @contextmanager
    def holding(self, size: int) -> Iterator[None]:
        """Count a body that has been downloaded, and has to wait."""
        self._total += size
        if self._total > self._limit:
            self.read_buffer = self._whole_buffer[:_TIGHT_READ_SIZE]
        try:
            yield
        finally:
            self._total -= size
            self._wake()

    def stall(self, is_stalled: bool) -> None:
        """While stalled, even the oldest downloads pause at the limit."""
        if is_stalled != self._is_stalled:
            self._is_stalled = is_stalled
            self._wake()

    def _oldest(self) -> Iterator[Download]:
        return islice(self._held, 0 if self._is_stalled else _NEVER_PAUSED)

    def _wake(self) -> None:
        # The margin keeps every download from being woken each time that one ends.
        if self._total <= self._limit * 3 // 4:
            self.read_buffer = self._whole_buffer
            waking = set(self._paused)
        else:
            waking = self._paused.intersection(self._oldest())
        self._paused -= waking
        for download in waking:
            download.resume()
