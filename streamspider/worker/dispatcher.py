"""Decides how much a worker claims, and keeps the tasks that are ready for the engine."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from time import monotonic

from streamspider.frontier.batch import Refetch
from streamspider.frontier.connection import Outage
from streamspider.frontier.entries import (
    CRASHES_BEFORE_ALONE,
    CRASHES_BEFORE_FAILING,
    Kind,
    Verdict,
    shard_of,
)
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.offers import priority_for, screen_entry
from streamspider.outputs import Outputs
from streamspider.reasons import Reason
from streamspider.worker.lane import Lane
from streamspider.worker.robots_cache import RobotsCache
from streamspider.worker.tasks import Task

logger = logging.getLogger(__name__)

MAX_BUFFERED = 32 * 2**20  # bytes of pages that outputs have not yet made safe
_MAX_CLAIM = 128
_TASKS_PER_DOWNLOAD = 3
_BUSY_DOWNLOADS = 32
_BATCHING_PAUSE = 0.002


class Dispatcher:
    def __init__(
        self,
        worker: str,
        frontier: Frontier,
        outputs: Outputs,
        robots: RobotsCache,
        concurrency: int,
        obey_robots: bool,
    ) -> None:
        self.worker, self.frontier, self.robots = worker, frontier, robots
        self.concurrency, self.obey_robots, self._outputs = concurrency, obey_robots, outputs
        self.lanes = [Lane(self, partition) for partition in frontier.partitions]
        self.ready: deque[Task] = deque()
        self.finished: Counter[Reason] = Counter()
        self.has_peers = False
        self.suspended = False
        self.is_held = True  # while the engine takes no requests: it is opening, or paused
        self.outage: Outage | None = None
        self.era = 1  # ends whenever Redis may have gone back to an earlier state
        self.activity = 0  # moves with every claim and every offer
        self.became_idle = asyncio.Event()

        self.on_ready: Callable[[], None] = lambda: None
        self.on_recall: Callable[[Lane, Refetch], None] = lambda lane, recall: None
        self.on_trap: Callable[[Task], None] = lambda task: None
        self.on_backlog: Callable[[bool], None] = lambda is_behind: None
        self.delay_for: Callable[[Task], str] = lambda task: ""

        self._tasks = self._reserved = 0
        self._share, self._share_until = 0, 0.0
        self._is_behind = False
        self._hungry: dict[Lane, None] = {}
        self._cut_off: set[object] = set()
        self._suspects: deque[Task] = deque()
        self._alone: Task | None = None

    @property
    def downloads(self) -> int:
        return sum(len(lane.permits) for lane in self.lanes)

    @property
    def is_idle(self) -> bool:
        return all(lane.is_idle for lane in self.lanes)

    def lane_of(self, key: bytes) -> Lane:
        """The lane for a fingerprint or a content key, whose first byte is its shard."""
        return self.lanes[key[0] % len(self.lanes)]

    def lane_for(self, domain: str) -> Lane:
        return self.lanes[shard_of(domain) % len(self.lanes)]

    def room(self) -> int:
        """How many more URLs this worker can start now."""
        outputs = self._outputs
        if self.suspended or self.is_held or self._suspects or self._alone:
            return 0
        if outputs.trouble or outputs.buffered > MAX_BUFFERED:
            return 0
        limit = self._share if monotonic() < self._share_until else self.concurrency
        room = min(limit - self.downloads, _TASKS_PER_DOWNLOAD * self.concurrency - self._tasks)
        return max(room - self._reserved, 0)

    def can_send_more(self) -> bool:
        """Unlike `room`, this counts only the requests that have really been sent."""
        sent = sum(permit.used for lane in self.lanes for permit in lane.permits.values())
        return not self.suspended and sent < self.concurrency

    @contextmanager
    def reserve_room(self) -> Iterator[int]:
        most = min(self.room(), _MAX_CLAIM)
        self._reserved += most
        try:
            yield most
        finally:
            self._reserved -= most

    def await_room(self, lane: Lane) -> None:
        self._hungry[lane] = None

    def notice_work(self, lane: Lane) -> None:
        """Another process says that the lane's partition has URLs to claim."""
        self.await_room(lane)
        self.refill()

    def refill(self) -> None:
        """Let lanes that had to leave URLs claim again, in turn, as far as there is room."""
        self.limit_backlog()
        room = self.room() if self._hungry else 0
        while self._hungry and room > 0:
            lane = next(iter(self._hungry))
            del self._hungry[lane]
            lane.claim_soon()
            room -= _MAX_CLAIM

    def share_with_peers(self, share: int, seconds: float) -> None:
        """Keep to `share` downloads for a moment, so that other workers get the rest.

        Otherwise a worker takes each permit that it frees, and the first one would keep them all.
        """
        self._share, self._share_until = share, monotonic() + seconds
        asyncio.get_running_loop().call_later(seconds + 0.002, self.refill)

    def batching_pause(self) -> float:
        """A busy worker waits a moment between calls, which makes for fewer and larger ones."""
        return _BATCHING_PAUSE * len(self.lanes) if self._tasks > _BUSY_DOWNLOADS else 0

    def admit(self, task: Task, for_robots: bool) -> None:
        """Match a claimed URL again: it may have been queued under other rules.

        `for_robots` says that it was claimed without room, in the hope of a robots.txt.
        """
        self._tasks += 1
        self.activity += 1
        entry, book = task.entry, task.versioned_rules
        rule = screen_entry(book, task.url, entry)
        is_wanted = entry.kind == Kind.ROBOTS if for_robots else not self.is_held
        if self.suspended or not is_wanted:
            task.hand_back()
        elif isinstance(rule, Reason):
            task.finish(rule)
        elif (number := book.numbers[rule.key]) != entry.rule:
            priority = priority_for(entry, rule, task.claim.priority)
            task.hand_back(replace(entry, rule=number), priority)
        elif entry.crashes >= CRASHES_BEFORE_FAILING and entry.kind != Kind.ROBOTS:
            logger.warning("Giving up %s: %s", task.url, Reason.CRASHED.meaning)
            task.finish(Reason.CRASHED, error=Reason.CRASHED.meaning)
        elif why := self.delay_for(task):
            task.postpone(0.2, why)
        elif entry.crashes >= CRASHES_BEFORE_ALONE:
            self._suspects.append(task)
        else:
            self._start(task)
        if task.outcome:
            task.close()

    def task_ended(self, task: Task) -> None:
        self._tasks -= 1
        if task is self._alone:
            self._alone = None
        outcome = task.outcome
        if outcome and outcome.verdict == Verdict.DONE and task.entry.kind != Kind.ROBOTS:
            self.finished[Reason(outcome.reason)] += 1

    def note_exchange(self, lane: Lane) -> None:
        self.note_contact(lane)
        if self._suspects and self._tasks == len(self._suspects):
            self._try_alone(self._suspects.popleft())
        self.refill()
        if not self._tasks:
            self.became_idle.set()

    def note_outage(self, caller: object, outage: Outage) -> None:
        if not self._cut_off:
            logger.warning("%s. Waiting for it; nothing is lost.", str(outage).rstrip("."))
        if caller not in self._cut_off:
            self._cut_off.add(caller)
            self.begin_era()
        self.outage = outage

    def begin_era(self) -> None:
        """Stop relying on what Redis has confirmed: a crash may have lost its last writes."""
        self.era += 1
        for lane in self.lanes:
            lane.doubt()

    def note_contact(self, caller: object) -> None:
        if caller in self._cut_off:
            self._cut_off.remove(caller)
            if not self._cut_off:
                self.outage = None
                logger.info("Redis is back; carrying on.")

    def suspend(self) -> None:
        """Claim no more, and hand back what has not been started."""
        self.suspended = True
        self._hand_back_unstarted()

    def hold(self, is_held: bool) -> None:
        """URLs that waited here for the engine would keep their permits from other workers."""
        self.is_held = is_held
        if is_held:
            self._hand_back_unstarted()
        else:
            self.claim_soon()

    def resume(self) -> None:
        self.suspended = False
        self.claim_soon()

    def claim_soon(self) -> None:
        for lane in self.lanes:
            lane.claim_soon()

    def limit_backlog(self) -> None:
        """Hold downloads back while the outputs are behind: each could add `max_size` bytes.

        In an outage they are dropped, so that other workers can have their permits.
        """
        is_behind = self._outputs.buffered > MAX_BUFFERED
        if is_behind != self._is_behind:
            self._is_behind = is_behind
            self.on_backlog(is_behind)
        if is_behind and self._outputs.trouble:
            for lane in self.lanes:
                for permit in lane.permits.values():
                    permit.interrupt()

    def interrupt_all(self) -> None:
        for lane in self.lanes:
            for held in (*lane.permits.values(), *lane.tasks.values()):
                held.interrupt()

    def _hand_back_unstarted(self) -> None:
        for waiting in (self.ready, self._suspects):
            while waiting:
                task = waiting.popleft()
                task.hand_back()
                task.close()

    def _start(self, task: Task) -> None:
        self.ready.append(task)
        if len(self.ready) == 1:
            self.on_ready()

    def _try_alone(self, task: Task) -> None:
        """Start a URL that was open in two crashes, once Redis knows that it runs alone."""
        self._alone = task
        parcel = task.permit.lane.parcel
        parcel.batch.alone.append(task.claim.token)
        parcel.on_stored.append(lambda: self._start(task))
