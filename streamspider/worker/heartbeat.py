"""Twice a second, a worker says how it is doing and learns how the crawl stands."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

from streamspider.frontier.catalog import Catalog, Pulse
from streamspider.frontier.connection import Outage
from streamspider.servers.deployment import Redis
from streamspider.worker.client import BatchingClient

BEAT = 0.5
_BEATS_PER_DETAILS = 4
_BEATS_IN_RATE = 10


@dataclass(eq=False)
class Heartbeat:
    """Sends what `report` gives, and now and then `details`. The answer goes to `follow`."""

    _redis: Redis
    _catalog: Catalog
    _client: BatchingClient
    _report: Callable[[], dict[str, Any]]
    _details: Callable[[], dict[str, Any]]
    _follow: Callable[[Pulse], Awaitable[None]]

    def __post_init__(self) -> None:
        self._pages: deque[tuple[float, int]] = deque(maxlen=_BEATS_IN_RATE + 1)

    async def beat(self, details: dict[str, Any] | None = None) -> Pulse:
        report, now = self._report(), time.monotonic()
        self._pages.append((now, report["pages"]))
        then, before = self._pages[0]
        report["rate"] = round((report["pages"] - before) / (now - then), 2) if now > then else 0.0
        return await self._catalog.beat(report, details)

    async def run(self) -> None:
        for beats in count():
            await asyncio.sleep(BEAT)
            details = None if beats % _BEATS_PER_DETAILS else self._details()
            try:
                await self._follow(await self.beat(details))
                self._client.note_contact(self)
            except Outage as outage:
                self._client.note_outage(self, outage)
                await self._redis.revive()
