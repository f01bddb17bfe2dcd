"""A worker's traffic with one partition: its news goes out in batches, and claims come back."""

import asyncio
import math
from collections.abc import Callable
from time import monotonic

from streamspider.frontier.batch import Claimed, Referral, Wish
from streamspider.frontier.entries import BrowserRoom, Offer, Outcome, Release, Slot, SlotRequest
from streamspider.frontier.fingerprints import domain_of
from streamspider.frontier.lease import Lease
from streamspider.frontier.offers import is_denial, screen_entry
from streamspider.frontier.partition import Partition
from streamspider.frontier.permit import Permit, SlotPermit
from streamspider.frontier.robots_cache import RobotsCache
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.processing.side_requests import SideRequest
from streamspider.reasons import Reason
from streamspider.web.urls import split
from streamspider.worker.outbox import OnAnswers, Outbox, PendingBatch

# Workers are woken by a message when there is work. This poll covers a lost message.
_IDLE_POLL = 5.0
_LONGEST_EXCHANGE, _EXCHANGES_IN_A_LEASE = 1.0, 6
_MOST_PAGES_BEHIND = 100
_LONGEST_LINGER, _TIMER_SLACK = 0.25, 0.001
# A worker gives its downloads up this far into a lease that it could not renew, so that they are
# over before another worker gets their permits.
_TRUSTED_SHARE_OF_LEASE = 0.8


class Lane:
    """Keeps the leases and permits of one partition. The dispatcher decides when it calls Redis."""

    def __init__(
        self, worker: str, partition: Partition, robots: RobotsCache, obey_robots: bool
    ) -> None:
        self._worker, self._partition = worker, partition
        self._robots, self._obey_robots = robots, obey_robots
        self.leases: dict[int, Lease] = {}  # until Redis has their outcome
        self.permits: dict[int, Permit] = {}  # until their download ends
        self._slots: dict[int, SlotPermit] = {}  # at the addresses whose home this is
        self._borrowed: dict[Slot, SlotPermit] = {}  # from other homes, until the next claim
        # News for the line at an address goes with the claim that moves it, to save a round trip.
        self._freed: list[int] = []
        self._tickets: list[bytes] = []
        self.activity = 0  # moves with every claim and every offer
        self.needs_robots = False  # a request from outside the queue waits for a robots.txt
        self._tokens: set[int] = set()  # of all that Redis should have under this worker
        self._leased: set[int] = set()
        self._last_token = 0
        self._outbox = Outbox()
        self._sending: list[PendingBatch] = []
        self._round_trip = 0.0
        self.backlog = 0  # how many links its last exchange had no room for
        self.quickest = 0.0  # the seconds that the quickest of its recent downloads took
        self.must_reconcile = False
        self._woken = asyncio.Event()
        self._claim_at = self._renewed_until = 0.0
        self._watchdog: asyncio.TimerHandle | None = None

    @property
    def is_idle(self) -> bool:
        return not (self.leases or self.permits or self._slots or self._borrowed or self.has_news)

    @property
    def borrowed(self) -> int:
        """How many slots wait for the next claim. Each is about to be a download."""
        return len(self._borrowed)

    @property
    def is_behind(self) -> bool:
        """Whether many pages have links that the gathered news has no room for."""
        return len(self._outbox.offers) > _MOST_PAGES_BEHIND

    @property
    def has_news(self) -> bool:
        return bool(self._outbox or self._sending or self._freed or self._tickets)

    @property
    def pending(self) -> PendingBatch:
        """The next batch, to add small news to."""
        self._woken.set()
        return self._outbox.pending

    def offer(
        self, offers: list[Offer], source: bytes, referral: Referral, on_answers: OnAnswers
    ) -> None:
        self.activity += 1
        self._outbox.offers.append((offers, source, referral, on_answers))
        self._woken.set()

    def release(self, release: Release) -> None:
        if self._slots.pop(release.token, None):
            self._freed.append(release.token)
            self.claim_soon()
        else:
            del self.permits[release.token]
            self.pending.batch.releases.append(release)
            if release.latency:
                self.quickest = min(release.latency / 1000, 1.1 * self.quickest + 0.0001)

    def join_line(self, ticket: bytes) -> None:
        self._tickets.append(ticket)
        self.claim_soon()

    def lend(self, slot: Slot, borrower: "Lane") -> None:
        borrower._borrowed[slot] = self._slots[slot.token]
        borrower.claim_soon()

    def return_borrowed(self) -> None:
        """A partition that does not answer must not keep other partitions' addresses busy."""
        while self._borrowed:
            self._borrowed.popitem()[1].release()

    def ask_slot(
        self, permit: Permit, address: str, parallelism: int, is_unqueued: bool
    ) -> asyncio.Future[bool]:
        """One try at a slot for the permit, with the next batch."""
        answer: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        token = self._last_token = self._last_token + 1

        def on_slot(is_granted: bool) -> None:
            if is_granted:
                permit.take_slot(self._hold_slot(token, address))
            if not answer.done():
                answer.set_result(is_granted)

        self.pending.batch.slots.append(SlotRequest(token, address, parallelism, is_unqueued))
        self.pending.on_slot.append(on_slot)
        return answer

    def _hold_slot(self, token: int, address: str) -> SlotPermit:
        self._tokens.add(token)
        self._slots[token] = SlotPermit(self, token, address)
        return self._slots[token]

    def _conclude(self, outcome: Outcome) -> None:
        self._outbox.outcomes.append(outcome)
        self._woken.set()

    def claim_soon(self) -> None:
        self._claim_at = 0
        self._woken.set()

    def schedule_reconcile(self) -> None:
        """Check what Redis has under this worker before the next claim."""
        self.must_reconcile = True
        self.claim_soon()

    def is_renewed(self) -> bool:
        return monotonic() < self._renewed_until

    async def await_work(self) -> None:
        """Return when there is news to send, or it is time to claim.

        While a download is open, news that can wait does so for a few round trips. The download's
        release would otherwise find the lane busy, and its site would wait twice.
        """
        loop, patience = asyncio.get_running_loop(), math.inf
        while not (self._outbox.is_urgent or (self._outbox and not self.permits)):
            if self._outbox:
                patience = min(patience, monotonic() + min(5 * self._round_trip, _LONGEST_LINGER))
            wait = max(min(self._claim_at, patience) - monotonic(), _TIMER_SLACK)
            timer = loop.call_later(wait, self._woken.set)
            await self._woken.wait()
            self._woken.clear()
            timer.cancel()
            if monotonic() + _TIMER_SLACK >= min(self._claim_at, patience):
                return

    def gather_news(self, versioned: VersionedRules, generation: int) -> None:
        """Choose what the next exchange sends. After a lost reply, that is the same again."""
        self._woken.clear()
        self._sending = self._sending or self._outbox.take()
        self.backlog = sum(len(offers) for offers, *_ in self._outbox.offers)
        for pending in self._sending:
            outcomes = pending.batch.outcomes
            for index, outcome in enumerate(outcomes):
                lease = self.leases[outcome.token]
                if 0 < lease.linked_in < generation and lease.reason:
                    # Redis may have lost its links since, and only the page can give them again.
                    outcomes[index] = lease.start_again()
                elif lease.versioned_rules is not versioned and _is_denied_since(lease, versioned):
                    outcomes[index] = lease.start_again()
                elif lease.rules.purpose != versioned.rules.purpose:
                    outcomes[index] = lease.judge_again()
            if pending.frees_urls or (outcomes and versioned.rules.has_budget):
                self._claim_at = 0

    async def exchange(
        self, versioned: VersionedRules, on_end: Callable[[Lease], None], wish: Wish | None = None
    ) -> Claimed | None:
        """Send the news that has been gathered and then claim, in one round trip.

        A claim also renews all that the lane holds. Its leases are then in `leases`.
        """
        if not (self._sending or wish):
            return None
        asked, batches = monotonic(), [pending.batch for pending in self._sending]
        try:
            finished, claimed = await self._partition.exchange(
                versioned, self._worker, batches, wish
            )
        finally:
            # If the reply was lost, the batches are sent again, and must not be counted again.
            for batch in batches:
                batch.counts = {}
        sent, self._sending, self._round_trip = self._sending, [], monotonic() - asked
        longest = min(versioned.rules.lease / _EXCHANGES_IN_A_LEASE, _LONGEST_EXCHANGE)
        self._outbox.adapt(len(sent), self._round_trip, longest)
        for pending, answers in zip(sent, finished, strict=True):
            if any(answers.slots):
                self._note_renewal(asked, versioned)
                self._claim_at = min(self._claim_at, asked + versioned.rules.lease / 3)
            ended = [outcome.token for outcome in pending.batch.outcomes]
            releases = pending.batch.releases
            self._tokens -= {*ended, *(r.token for r in releases if r.token not in self.leases)}
            self._leased.difference_update(ended)
            pending.deliver(answers)
            for token in ended:
                on_end(self.leases.pop(token))
        if wish and claimed:
            await self._take_claims(versioned, wish, claimed, asked)
        return claimed

    async def reconcile(self) -> None:
        """Return what Redis has under this worker and the worker does not know of."""
        self.must_reconcile, released = False, self.leases.keys() - self.permits.keys()
        for token in await self._partition.reconcile(
            self._worker, self._tokens, self._last_token, released
        ):
            self._leased.discard(token)
            if permit := self.permits.get(token) or self._slots.get(token):
                permit.interrupt()
        self._claim_at = 0

    def take_turn(self) -> bool:
        """Whether it is time to claim. If so, the next time is set."""
        if is_due := monotonic() >= self._claim_at:
            self._claim_at = monotonic() + _IDLE_POLL
        return is_due

    def wish(self, most: int, announce: bool, browser: BrowserRoom) -> Wish:
        """For up to `most` URLs, and one for each slot that it has borrowed."""
        slots, freed, tickets = list(self._borrowed), self._freed[:], self._tickets[:]
        most += len(slots)
        first, self._last_token = self._last_token + 1, self._last_token + most
        return Wish(most, first, self._obey_robots, announce, slots, freed, tickets, browser)

    async def _take_claims(
        self, versioned: VersionedRules, wish: Wish, claimed: Claimed, asked: float
    ) -> None:
        slots = wish.slots
        del self._freed[: len(wish.freed)], self._tickets[: len(wish.tickets)]
        self._tokens.difference_update(wish.freed)
        versions = [(claim.origin, claim.robots) for claim in claimed.claims]
        robots = await self._robots.load(self._partition, versions)
        self._note_renewal(asked, versioned)
        unused: dict[tuple[str, bytes], list[Slot]] = {}  # an origin may have had two tickets
        for slot in slots:
            unused.setdefault((slot.origin.decode(), slot.address), []).append(slot)
        for claim, rules in zip(claimed.claims, robots, strict=True):
            permit = self.permits[claim.token] = Permit(self, claim.token, rules, claim.robots)
            permit.address = claim.address.decode()
            if unused and (own := unused.get((claim.origin, claim.address))):
                permit.take_slot(self._borrowed.pop(own.pop()))
            self.leases[claim.token] = Lease(versioned, claim, permit, self._conclude)
            self._tokens.add(claim.token)
            self._leased.add(claim.token)
            self.activity += 1
        for slot in self._borrowed.keys() & slots:
            self._borrowed.pop(slot).release()
        for slot in claimed.slots:
            self._hold_slot(slot.token, slot.address.decode())
        wait = min(claimed.wait, versioned.rules.lease / 3) if self._tokens else claimed.wait
        self._claim_at = min(self._claim_at, monotonic() + wait)
        if claimed.leases != len(self._leased):
            self.schedule_reconcile()

    async def ask_permit(
        self, versioned: VersionedRules, url: str, side: SideRequest | None
    ) -> Permit | Reason:
        """One try at a permit for a request from outside the queue. Else, what it waits for.

        To a request that is not patient, a failing origin is as good as parked.
        """
        asked, origin = monotonic(), split(url)[0]
        token = self._last_token = self._last_token + 1
        self._tokens.add(token)
        rule = side.rule if side else versioned.rule_for(url)
        try:
            reply = await self._partition.permit(
                versioned,
                worker=self._worker,
                token=token,
                origin=origin,
                domain=domain_of(url),
                rule=versioned.numbers.get(rule.key, 0),
                proxy_rule=side and versioned.numbers.get(side.proxy_rule),
                obey_robots=self._obey_robots,
            )
            if b"robots" not in reply:
                self._tokens.discard(token)
                if reply[b"reason"] == Reason.ROBOTS_PENDING:
                    self.needs_robots = True
                    self.claim_soon()
                is_hopeless = reply[b"failing"] and side and not side.is_patient
                return Reason.PARKED if is_hopeless else Reason(reply[b"reason"])
            [robots] = await self._robots.load(self._partition, [(origin, reply[b"robots"])])
        except BaseException:
            self._tokens.discard(token)
            self.schedule_reconcile()
            raise
        self._note_renewal(asked, versioned)
        self.permits[token] = Permit(self, token, robots, reply[b"robots"])
        self.claim_soon()
        return self.permits[token]

    def interrupt_downloads(self) -> None:
        for permit in (*self.permits.values(), *self._slots.values()):
            permit.interrupt()

    async def give_up_all(self) -> None:
        """Return whatever Redis still has under this worker."""
        if self._watchdog:
            self._watchdog.cancel()
        if self._tokens or self.must_reconcile:
            await self._partition.reconcile(self._worker, ())

    def _note_renewal(self, asked: float, versioned: VersionedRules) -> None:
        if not self.is_renewed():
            self.interrupt_downloads()
        self._renewed_until = asked + versioned.rules.lease * _TRUSTED_SHARE_OF_LEASE
        if self._watchdog is None:
            self._watchdog = asyncio.get_running_loop().call_later(0, self._watch)

    def _watch(self) -> None:
        """Drop the downloads at the moment when their permits can no longer be trusted."""
        self._watchdog = None
        if self.is_renewed():
            wait = max(self._renewed_until - monotonic(), 0.001)
            self._watchdog = asyncio.get_running_loop().call_later(wait, self._watch)
        else:
            self.interrupt_downloads()


def _is_denied_since(lease: Lease, versioned: VersionedRules) -> bool:
    """Whether rules that came while it was leased refuse a page that consumers may hold."""
    if lease.refusal or not (lease.is_published or lease.may_be_held):
        return False
    is_refused = is_denial(screen_entry(versioned, lease.url, lease.entry))
    return is_refused and "withdrawn" in versioned.rules.tracked_events
