"""A bound on the memory of the bodies that have been downloaded and are still being read."""

import asyncio

from streamspider.transports.budget import SMALL_DOWNLOAD, BufferBudget

# A pipeline that holds a body may itself be waiting for a download.
_LONGEST_COUNTED = 10.0


class Intake:
    """While it is full, bodies wait uninflated, within the budget of the downloads.

    A body counts until the asyncio task that fetched it ends.
    """

    def __init__(self, downloads: BufferBudget, limit: int = 8 * 2**20) -> None:
        self._downloads, self._limit = downloads, limit
        self.is_full = self._is_blocked = False
        self._sizes: dict[object, int] = {}
        self._total = self._waiting = 0
        self._has_room = asyncio.Event()

    async def await_room(self, size: int) -> None:
        """Call `keep` before the next `await`, or every waiting body gets in at once."""
        self._waiting += 1
        try:
            with self._downloads.holding(size):
                while self.is_full:
                    await self._has_room.wait()
        finally:
            self._waiting -= 1
            self._update()

    def keep(self, size: int) -> None:
        if size <= SMALL_DOWNLOAD:
            return

        def let_go(_: object = None) -> None:
            lapse.cancel()
            self._total -= self._sizes.pop(lapse, 0)
            self._update()

        reading = asyncio.current_task()
        assert reading
        reading.add_done_callback(let_go)
        lapse = reading.get_loop().call_later(_LONGEST_COUNTED, let_go)
        self._sizes[lapse] = size
        self._total += size
        self._update()

    def block(self, is_blocked: bool) -> None:
        """Be full whatever is being read, because pages have nowhere to go."""
        self._is_blocked = is_blocked
        self._update()

    def _update(self) -> None:
        self.is_full = self._is_blocked or self._total > self._limit
        (self._has_room.clear if self.is_full else self._has_room.set)()
        self._downloads.stall(self.is_full or self._waiting > 0)
