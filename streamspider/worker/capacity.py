"""How many more URLs a worker can start, and which of its lanes may claim them."""

import asyncio
import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import Any

from streamspider.frontier.lease import Lease
from streamspider.outputs import Outputs
from streamspider.transports.memory import MemoryBudget, Stage
from streamspider.worker.lane import Lane

_MAX_CLAIM = 128
LEASES_PER_DOWNLOAD = 3
_SHARING_TIME = 0.15


class Capacity:
    """A worker claims only what it can send at once, so that no URL waits in it with a permit."""

    def __init__(
        self, lanes: Sequence[Lane], concurrency: int, memory: MemoryBudget, outputs: Outputs
    ) -> None:
        self._lanes, self._concurrency = lanes, concurrency
        self._memory, self._outputs = memory, outputs
        self.is_suspended = False  # while the worker stops, or the crawl is reset
        self.is_held = True  # while the engine takes no requests: it is opening, or paused
        self.suspects: deque[Lease] = deque()  # each was open in two crashes, and is tried alone
        self.alone: Lease | None = None
        self.has_peers = self.had_peers = False
        self._reserved = self._share = 0
        self._share_until = 0.0
        self._hungry: dict[Lane, None] = {}

    @property
    def downloads(self) -> int:
        return sum(len(lane.permits) + lane.borrowed for lane in self._lanes)

    @property
    def leases(self) -> int:
        return sum(len(lane.leases) for lane in self._lanes)

    def room(self) -> int:
        if self.is_suspended or self.is_held or self.suspects or self.alone:
            return 0
        if not (self._outputs.take_pages and self._memory.allows_claims):
            return 0
        limit = self._share if monotonic() < self._share_until else self._concurrency
        room = min(limit - self.downloads, LEASES_PER_DOWNLOAD * self._concurrency - self.leases)
        return max(room - self._reserved, 0)

    def can_send_more(self) -> bool:
        """Unlike `room`, this counts only the requests that have really been sent."""
        sent = sum(permit.used for lane in self._lanes for permit in lane.permits.values())
        return not self.is_suspended and sent < self._concurrency

    @contextmanager
    def reserve(self, lane: Lane) -> Iterator[int]:
        """The room for one claim, which other lanes cannot take meanwhile.

        A lane that is behind with its links gets none, or pages would pile up unfinished.
        """
        most = 0 if lane.is_behind else min(self.room(), _MAX_CLAIM)
        self._reserved += most
        try:
            yield most
        finally:
            self._reserved -= most

    def await_room(self, lane: Lane) -> None:
        """The lane's partition has URLs to claim, as soon as there is room."""
        self._hungry[lane] = None

    def refill(self) -> None:
        """Let lanes that had to leave URLs claim again, in turn, as far as there is room."""
        if self._memory.is_full(Stage.PUBLISHING) and self._outputs.trouble:
            # Downloads would wait for as long as the outage lasts. Others can use their permits.
            for lane in self._lanes:
                lane.interrupt_downloads()
        room = self.room() if self._hungry else 0
        while self._hungry and room > 0:
            lane = next(iter(self._hungry))
            del self._hungry[lane]
            lane.claim_soon()
            room -= _MAX_CLAIM

    def share_with(self, peers: list[dict[str, Any]]) -> None:
        """If this worker has more than its share of the downloads, keep to that for a moment.

        Otherwise a worker takes each permit that it frees, and the first one would keep them all.
        """
        self.has_peers = bool(peers)
        self.had_peers |= self.has_peers
        loads = [peer["downloads"] for peer in peers if peer["room"]]
        share = math.ceil((self.downloads + sum(loads)) / (len(loads) + 1))
        if self.downloads > 1.2 * share:
            self._share, self._share_until = share, monotonic() + _SHARING_TIME
            asyncio.get_running_loop().call_later(_SHARING_TIME + 0.002, self.refill)
        self.refill()
