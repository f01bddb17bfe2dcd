"""Drives a worker's lanes, and keeps the leases that are ready for the engine."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from streamspider.frontier.connection import Outage
from streamspider.frontier.entries import CRASHES_BEFORE_ALONE, CRASHES_BEFORE_FAILING, Flag
from streamspider.frontier.fingerprints import shard_of
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.lease import Lease
from streamspider.frontier.offers import is_denial, priority_for, screen_entry
from streamspider.processing.notices import Notices
from streamspider.processing.processor import Processor
from streamspider.processing.rendering.capacity import BrowserCapacity
from streamspider.processing.triage import triage
from streamspider.reasons import Reason
from streamspider.worker.capacity import Capacity
from streamspider.worker.client import OUTAGE_PAUSE, BatchingClient
from streamspider.worker.lane import Lane
from streamspider.worker.recorder import Recorder

logger = logging.getLogger(__name__)

_BUSY_LEASES, _BUSY_DOWNLOADS = 32, 8
_BATCHING_PAUSE, _LONGEST_PAUSE = 0.002, 0.005


@dataclass
class Dispatcher:
    """Each lane has one asyncio task, which sends its news and claims, over and over."""

    _frontier: Frontier
    _lanes: Sequence[Lane]
    _client: BatchingClient
    _capacity: Capacity
    _room: BrowserCapacity
    _processor: Processor
    _notices: Notices
    _recorder: Recorder
    _on_ready: Callable[[], None]

    def __post_init__(self) -> None:
        self.ready: deque[Lease] = deque()
        self.finished: Counter[Reason] = Counter()
        self.became_idle, self.needs_budget = asyncio.Event(), asyncio.Event()
        self._awaiting_browser: set[Lane] = set()

    @property
    def is_idle(self) -> bool:
        return all(lane.is_idle for lane in self._lanes)

    @property
    def activity(self) -> int:
        """Moves with every claim and every offer."""
        return sum(lane.activity for lane in self._lanes)

    @property
    def backlog(self) -> int:
        """How many links wait for a later round trip."""
        return sum(lane.backlog for lane in self._lanes)

    async def run(self, lane: Lane) -> None:
        capacity = self._capacity
        while True:
            try:
                await self._exchange(lane)
            except Outage as outage:
                lane.schedule_reconcile()
                lane.return_borrowed()
                self._client.note_outage(lane, outage)
                await asyncio.sleep(OUTAGE_PAUSE)
                continue
            self._client.note_contact(lane)
            if capacity.suspects and capacity.leases == len(capacity.suspects):
                capacity.alone = capacity.suspects.popleft()
                self._client.mark_alone(capacity.alone, partial(self._start, capacity.alone))
            capacity.refill()
            if not capacity.leases:
                self.became_idle.set()
            elif pause := self._pause_of(lane):
                await asyncio.sleep(pause)
            await lane.await_work()

    def suspend(self, is_suspended: bool) -> None:
        """While suspended, the worker claims nothing at all."""
        self._capacity.is_suspended = is_suspended
        self._follow(is_suspended)

    def hold(self, is_held: bool) -> None:
        """While held, it claims only the robots.txt that a download outside the queue waits for."""
        self._capacity.is_held = is_held
        self._follow(is_held)

    def claim_soon(self) -> None:
        for lane in self._lanes:
            lane.claim_soon()

    def interrupt_all(self) -> None:
        for lane in self._lanes:
            for held in (*lane.permits.values(), *lane.leases.values()):
                held.interrupt()

    def _pause_of(self, lane: Lane) -> float:
        """A busy worker waits a moment between calls, which makes fewer and larger ones.

        A site may be waiting for the call, so a less busy one waits only a tenth of a download.
        """
        unnoticed = min(lane.quickest / 10, _LONGEST_PAUSE)
        if self._capacity.leases > _BUSY_LEASES:
            return max(unnoticed, _BATCHING_PAUSE * len(self._lanes))
        return unnoticed if len(lane.permits) >= _BUSY_DOWNLOADS else 0

    def _follow(self, is_blocked: bool) -> None:
        """URLs that waited here would keep their permits from other workers."""
        if not is_blocked:
            self.claim_soon()
            return
        for waiting in (self.ready, self._capacity.suspects):
            while waiting:
                lease = waiting.popleft()
                lease.hand_back()
                lease.close()

    async def _exchange(self, lane: Lane) -> None:
        versioned = self._frontier.versioned_rules
        lane.gather_news(versioned, self._client.redis_generation)
        if lane.must_reconcile:
            await lane.exchange(versioned, self._note_end)
            await lane.reconcile()
        if lane.take_turn() and not (self._capacity.is_suspended and lane.is_idle):
            await self._claim(lane)
        else:
            await lane.exchange(versioned, self._note_end)

    def _note_end(self, lease: Lease) -> None:
        self._recorder.note_lease(lease)
        if lease is self._capacity.alone:
            self._capacity.alone = None
        if (reason := lease.reason) and not lease.is_robots:
            self.finished[reason] += 1
        if self._awaiting_browser and lease.rule.policy.render:
            while self._awaiting_browser:
                self._awaiting_browser.pop().claim_soon()

    async def _claim(self, lane: Lane) -> None:
        capacity, versioned = self._capacity, self._frontier.versioned_rules
        needs_robots, lane.needs_robots = lane.needs_robots, False
        with capacity.reserve(lane) as room:
            # Everything that takes up room may be waiting for a robots.txt, which comes first.
            for_robots = needs_robots and not room and capacity.can_send_more()
            wish = lane.wish(1 if for_robots else room, capacity.has_peers, self._room.left())
            claimed = await lane.exchange(versioned, self._note_end, wish)
        assert claimed
        leases = [lane.leases[claim.token] for claim in claimed.claims]
        if claimed.is_short:
            self.needs_budget.set()
        if claimed.unrendered and self._room.program:
            self._awaiting_browser.add(lane)
        for lease in leases:
            self._admit(lease, lease.is_robots if for_robots else not capacity.is_held)
        for refetch in claimed.refetches:
            self._client.refetch(lane, refetch)
        for slot in claimed.slots:
            lane.lend(slot, self._lanes[shard_of(slot.domain.decode()) % len(self._lanes)])
        for home, ticket in claimed.tickets:
            self._lanes[home].join_line(ticket)
        if claimed.more or not room:
            capacity.await_room(lane)
        if claimed.version > versioned.version:
            await self._frontier.reload()
            lane.claim_soon()

    def _admit(self, lease: Lease, is_wanted: bool) -> None:
        """Match a claimed URL again: it may have been queued under other rules."""
        entry, versioned = lease.entry, lease.versioned_rules
        rule = screen_entry(versioned, lease.url, entry)
        if self._capacity.is_suspended or not is_wanted:
            lease.hand_back()
        elif is_denial(rule) and lease.may_be_held and "withdrawn" in lease.rules.tracked_events:
            lease.refusal = rule  # its message must pass the pipelines, so it starts as a request
            self._start(lease)
        elif isinstance(rule, Reason):
            lease.finish(rule)
        elif entry.flags & Flag.DENIED:
            entry.flags &= ~Flag.DENIED  # it is allowed again, and must wait for a permit
            lease.hand_back()
        elif (number := versioned.numbers[rule.key]) != entry.rule:
            entry.rule = number
            lease.hand_back(priority=priority_for(entry, rule, lease.claim.priority))
        elif entry.crashes >= CRASHES_BEFORE_FAILING and not lease.is_robots:
            logger.warning("Giving up %s: %s", lease.url, Reason.CRASHED.meaning)
            lease.finish(Reason.CRASHED, error=Reason.CRASHED.meaning)
        elif self._processor.awaits_examples(lease):
            lease.permit.postpone(0.2, "waiting for the example pages")
            lease.hand_back()
        elif self._processor.reading.is_behind_with(lease.claim.domain):
            lease.permit.postpone(0.2, "its pages are waiting to be read")
            lease.hand_back()
        elif entry.crashes >= CRASHES_BEFORE_ALONE:
            if self._processor.admit(lease):
                self._capacity.suspects.append(lease)
        elif triage(lease, self._notices) and self._processor.admit(lease):
            self._start(lease)
        if lease.outcome and not lease.is_closed:
            lease.close()

    def _start(self, lease: Lease) -> None:
        self.ready.append(lease)
        if len(self.ready) == 1:
            self._on_ready()
