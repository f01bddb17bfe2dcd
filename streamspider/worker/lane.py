"""The one task that moves a worker's batches to and from one partition."""

import asyncio
from time import monotonic
from typing import TYPE_CHECKING

from streamspider.frontier.connection import Outage
from streamspider.frontier.entries import Offer, Outcome, Release, Verdict
from streamspider.frontier.partition import Partition
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.reasons import Reason
from streamspider.worker.outbox import OnAnswers, Outbox, Parcel
from streamspider.worker.tasks import Permit, Task

if TYPE_CHECKING:
    from streamspider.worker.dispatcher import Dispatcher

# Workers are woken by a message when there is work. This poll covers a lost message.
_IDLE_POLL = 5.0
_OUTAGE_PAUSE = 0.25
# A worker gives its downloads up this far into a lease that it could not renew, so that they are
# over before another worker gets their permits.
_TRUSTED_SHARE_OF_LEASE = 0.8


class Lane:
    def __init__(self, dispatcher: "Dispatcher", partition: Partition) -> None:
        self._dispatcher, self.partition = dispatcher, partition
        self.tasks: dict[int, Task] = {}  # until Redis has their outcome
        self.permits: dict[int, Permit] = {}  # until their download ends
        self._tokens: set[int] = set()  # of all that Redis should have under this worker
        self._leased: set[int] = set()
        self._last_token = 0
        self._outbox = Outbox()
        self._sending: Parcel | None = None
        self._unsure = self._needs_robots = False
        self._woken = asyncio.Event()
        self._claim_at = 0.0
        self._renewed_until = 0.0
        self._watchdog: asyncio.TimerHandle | None = None

    @property
    def is_idle(self) -> bool:
        return not (self.tasks or self.permits or self._outbox or self._sending)

    @property
    def has_news(self) -> bool:
        return bool(self._outbox or self._sending)

    @property
    def parcel(self) -> Parcel:
        """The next parcel, to add small news to."""
        self._woken.set()
        return self._outbox.parcel

    def offer(self, offers: list[Offer], source: bytes, on_answers: OnAnswers) -> None:
        self._outbox.add_offers(offers, source, on_answers)
        self._woken.set()

    def release(self, release: Release) -> None:
        del self.permits[release.token]
        self.parcel.batch.releases.append(release)

    def conclude(self, outcome: Outcome) -> None:
        self._outbox.add_outcome(outcome)
        self._woken.set()

    def claim_soon(self) -> None:
        self._claim_at = 0
        self._woken.set()

    def doubt(self) -> None:
        """Check what Redis has under this worker before the next claim."""
        self._unsure = True
        self.claim_soon()

    def is_renewed(self) -> bool:
        return monotonic() < self._renewed_until

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            self._woken.clear()
            try:
                await self._exchange()
            except Outage as outage:
                self._unsure = True
                self._dispatcher.note_outage(self, outage)
                await asyncio.sleep(_OUTAGE_PAUSE)
                continue
            self._dispatcher.note_exchange(self)
            if pause := self._dispatcher.batching_pause():
                await asyncio.sleep(pause)
            if not self._outbox:
                timer = loop.call_later(max(self._claim_at - monotonic(), 0.001), self._woken.set)
                await self._woken.wait()
                timer.cancel()

    async def ask_permit(
        self, book: VersionedRules, origin: str, domain: str, rule: int
    ) -> Permit | Reason:
        """One try at a permit for a request from outside the queue. Else, what it waits for."""
        dispatcher, asked = self._dispatcher, monotonic()
        token = self._last_token = self._last_token + 1
        self._tokens.add(token)
        try:
            reply = await self.partition.permit(
                book,
                worker=dispatcher.worker,
                token=token,
                origin=origin,
                domain=domain,
                rule=rule,
                obey_robots=dispatcher.obey_robots,
            )
            if b"robots" not in reply:
                self._tokens.discard(token)
                if reply[b"reason"] == Reason.ROBOTS_PENDING:
                    self._needs_robots = True
                    self.claim_soon()
                return Reason(reply[b"reason"])
            [robots] = await dispatcher.robots.load(self.partition, [(origin, reply[b"robots"])])
        except BaseException:
            self._tokens.discard(token)
            self.doubt()
            raise
        self._note_renewal(asked, book)
        self.permits[token] = Permit(self, token, robots)
        self.claim_soon()
        return self.permits[token]

    async def give_up_all(self) -> None:
        """Return whatever Redis still has under this worker."""
        if self._watchdog:
            self._watchdog.cancel()
        if self._tokens or self._unsure:
            await self.partition.reconcile(self._dispatcher.worker, ())

    async def _exchange(self) -> None:
        if self._sending is None and self._outbox:
            self._sending = self._outbox.take()
        if self._sending:
            await self._finish(self._sending)
        if self._unsure:
            await self._reconcile()
        if monotonic() >= self._claim_at:
            self._claim_at = monotonic() + _IDLE_POLL
            if not (self._dispatcher.suspended and self.is_idle):
                await self._claim()

    async def _reconcile(self) -> None:
        self._unsure, released = False, self.tasks.keys() - self.permits.keys()
        for token in await self.partition.reconcile(
            self._dispatcher.worker, self._tokens, self._last_token, released
        ):
            self._leased.discard(token)
            if token in self.permits:
                self.permits[token].interrupt()
        self._claim_at = 0

    async def _finish(self, parcel: Parcel) -> None:
        dispatcher, batch = self._dispatcher, parcel.batch
        for index, outcome in enumerate(batch.outcomes):
            task = self.tasks[outcome.token]
            if 0 < task.linked_in < dispatcher.era and outcome.verdict == Verdict.DONE:
                # Redis may have lost its links since, and only the page can give them again.
                batch.outcomes[index] = task.start_again()
        try:
            finished = await self.partition.finish(
                dispatcher.frontier.versioned_rules, dispatcher.worker, batch, announce=False
            )
        finally:
            # If the reply was lost, the batch is sent again, and must not be counted again.
            batch.counts = {}
        self._sending = None
        if parcel.frees_urls:
            self._claim_at = 0
        for token in finished.traps:
            dispatcher.on_trap(self.tasks[token])
        for release in batch.releases:
            if release.token not in self.tasks:
                self._tokens.discard(release.token)
        for outcome in batch.outcomes:
            self._tokens.discard(outcome.token)
            self._leased.discard(outcome.token)
            dispatcher.task_ended(self.tasks.pop(outcome.token))
        parcel.deliver(finished)

    async def _claim(self) -> None:
        dispatcher, asked = self._dispatcher, monotonic()
        book = dispatcher.frontier.versioned_rules
        needs_robots, self._needs_robots = self._needs_robots, False
        with dispatcher.reserve_room() as room:
            # Everything that takes up room may be waiting for a robots.txt, which comes first.
            for_robots = needs_robots and not room and dispatcher.can_send_more()
            most = 1 if for_robots else room
            first_token, self._last_token = self._last_token + 1, self._last_token + most
            claimed = await self.partition.claim(
                book,
                dispatcher.worker,
                most,
                first_token,
                obey_robots=dispatcher.obey_robots,
                announce=dispatcher.has_peers,
            )
            versions = [(claim.origin, claim.robots) for claim in claimed.claims]
            robots = await dispatcher.robots.load(self.partition, versions)
        self._note_renewal(asked, book)
        for claim, rules in zip(claimed.claims, robots, strict=True):
            permit = self.permits[claim.token] = Permit(self, claim.token, rules)
            task = self.tasks[claim.token] = Task(book, claim, permit)
            self._tokens.add(claim.token)
            self._leased.add(claim.token)
            dispatcher.admit(task, for_robots)
        for recall in claimed.refetches:
            dispatcher.on_recall(self, recall)

        wait = min(claimed.wait, book.rules.lease / 3) if self._tokens else claimed.wait
        self._claim_at = min(self._claim_at, monotonic() + wait)
        if claimed.leases != len(self._leased):
            self._unsure, self._claim_at = True, 0
        if claimed.more or not room:
            dispatcher.await_room(self)
        if claimed.version > book.version:
            await dispatcher.frontier.reload()
            self._claim_at = 0

    def _note_renewal(self, asked: float, book: VersionedRules) -> None:
        self._drop_lapsed()
        self._renewed_until = asked + book.rules.lease * _TRUSTED_SHARE_OF_LEASE
        if self._watchdog is None:
            self._arm_watchdog()

    def _arm_watchdog(self) -> None:
        wait = max(self._renewed_until - monotonic(), 0.001)
        self._watchdog = asyncio.get_running_loop().call_later(wait, self._watch)

    def _watch(self) -> None:
        self._watchdog = None
        if self.is_renewed():
            self._arm_watchdog()
        else:
            self._drop_lapsed()

    def _drop_lapsed(self) -> None:
        if not self.is_renewed():
            for permit in self.permits.values():
                permit.interrupt()
