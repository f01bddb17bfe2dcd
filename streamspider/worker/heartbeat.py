"""Twice a second, a worker says how it is doing and learns how the crawl stands."""

import asyncio
import logging
import math
import time
from collections import deque
from typing import TYPE_CHECKING, Any

from streamspider.frontier.catalog import Pulse
from streamspider.frontier.connection import Outage

if TYPE_CHECKING:
    from streamspider.worker.worker import Worker

logger = logging.getLogger(__name__)

BEAT = 0.5
_BEATS_PER_DETAILS = 4
_BEATS_IN_RATE = 10
_SHARING_TIME = 0.15


class Heartbeat:
    def __init__(self, worker: "Worker") -> None:
        self._worker, self._dispatcher = worker, worker.dispatcher
        self.epoch = 0  # of the crawl whose seeds this worker has queued
        self._published: deque[tuple[float, int]] = deque(maxlen=_BEATS_IN_RATE + 1)

    async def start(self) -> None:
        pulse = await self._worker.frontier.catalog.beat(self._report())
        self.epoch = pulse.epoch
        await self._follow(pulse)

    async def run(self) -> None:
        worker, beats = self._worker, 0
        while True:
            await asyncio.sleep(BEAT)
            details = None if beats % _BEATS_PER_DETAILS else worker.details()
            beats += 1
            try:
                await self._follow(await worker.frontier.catalog.beat(self._report(), details))
                self._dispatcher.note_contact(self)
            except Outage as outage:
                self._dispatcher.note_outage(self, outage)
                await worker.redis.revive()

    def _report(self) -> dict[str, Any]:
        worker, dispatcher = self._worker, self._dispatcher
        return {
            "id": worker.id,
            "started": worker.started_at,
            "pages": worker.progress,
            "rate": self._rate(),
            "downloads": dispatcher.downloads,
            "room": dispatcher.room(),
            "seeding": worker.is_seeding and not worker.is_stopping,
            "suspended": dispatcher.suspended and dispatcher.is_idle,
            "trouble": worker.outputs.trouble,
        }

    def _rate(self) -> float:
        """Pages a second, over the last few seconds."""
        now, published = time.monotonic(), self._worker.progress
        self._published.append((now, published))
        then, before = self._published[0]
        return round((published - before) / (now - then), 2) if now > then else 0.0

    async def _follow(self, pulse: Pulse) -> None:
        worker, dispatcher = self._worker, self._dispatcher
        if pulse.version != worker.frontier.versioned_rules.version:
            await worker.frontier.reload()
            dispatcher.claim_soon()
        await worker.follow_outputs()
        if not worker.is_stopping:
            self._follow_reset(pulse)
        if worker.reader.scoring and not dispatcher.suspended:
            await worker.reader.scoring.catch_up(pulse.examples)
        self._share_with([report for report in pulse.workers if report["id"] != worker.id])

    def _follow_reset(self, pulse: Pulse) -> None:
        dispatcher = self._dispatcher
        if pulse.resetting:
            if not dispatcher.suspended:
                logger.info("Waiting for `streamspider reset` to finish.")
            self._worker.stop_seeding()
            dispatcher.suspend()
            dispatcher.interrupt_all()
        elif pulse.version and (pulse.epoch != self.epoch or dispatcher.suspended):
            self._worker.start_over()
            self.epoch = pulse.epoch

    def _share_with(self, peers: list[dict[str, Any]]) -> None:
        dispatcher = self._dispatcher
        dispatcher.has_peers = bool(peers)
        self._worker.had_peers |= bool(peers)
        loads = [peer["downloads"] for peer in peers if peer["room"]]
        share = math.ceil((dispatcher.downloads + sum(loads)) / (len(loads) + 1))
        if dispatcher.downloads > 1.2 * share:
            dispatcher.share_with_peers(share, _SHARING_TIME)
        dispatcher.refill()
