"""Which page gets the next free tab."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic
from typing import NamedTuple

_LONGEST_PASSED_OVER = 5.0


class _Waiter(NamedTuple):
    origin: str
    since: float
    turn: asyncio.Future[None]


class Turns:
    """A semaphore that prefers a page of the origin that a tab has just shown.

    Such a page finds its process running and its scripts compiled, and costs less.
    """

    def __init__(self, count: int) -> None:
        self.free = count
        self._waiters: list[_Waiter] = []

    @property
    def is_wanted(self) -> bool:
        return bool(self._waiters)

    @asynccontextmanager
    async def take(self, origin: str) -> AsyncIterator[None]:
        waiter = _Waiter(origin, monotonic(), asyncio.get_running_loop().create_future())
        self._waiters.append(waiter)
        self._pass_on(origin)
        try:
            await asyncio.shield(waiter.turn)
            yield
        finally:
            if waiter.turn.done():
                self.free += 1
                self._pass_on(origin)
            else:
                self._waiters.remove(waiter)

    def _pass_on(self, origin: str) -> None:
        if not (self.free and self._waiters):
            return
        chosen = self._waiters[0]
        if monotonic() < chosen.since + _LONGEST_PASSED_OVER:
            chosen = next((each for each in self._waiters if each.origin == origin), chosen)
        self._waiters.remove(chosen)
        self.free -= 1
        chosen.turn.set_result(None)
