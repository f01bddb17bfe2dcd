"""A worker's one client of the frontier. It sends each piece of news down the right lane."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

import msgpack

from streamspider.frontier.batch import Referral, Refetch, Trace, in_parts
from streamspider.frontier.connection import Outage
from streamspider.frontier.entries import (
    COPY_KEY,
    REFERRER_KEY,
    Answer,
    Entry,
    Flag,
    Mode,
    Offer,
    RobotsReport,
)
from streamspider.frontier.fingerprints import domain_of, fingerprint_of, shard_of
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.lease import Lease
from streamspider.frontier.offers import make_offer
from streamspider.frontier.permit import Abandoned, Permit
from streamspider.frontier.records import Record
from streamspider.frontier.trail import MOST_STEPS
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.processing.client import FrontierClient, OnAnswer
from streamspider.processing.notices import Notices
from streamspider.processing.side_requests import SideRequest
from streamspider.reasons import Reason
from streamspider.web.urls import resolve, split
from streamspider.worker.lane import Lane
from streamspider.worker.recorder import Recorder

logger = logging.getLogger(__name__)

T = TypeVar("T")
OUTAGE_PAUSE = 0.25
_FULL_PAUSE = 1.0
_RECORD_PAUSES = (0.01, 0.04, 0.15, 0.3, 0.5, 1.0, 0)
_SHORTEST_PERMIT_PAUSE, _LONGEST_PERMIT_PAUSE = 0.01, 0.2
# `why` can tell the other reasons by running the rules.
_REMEMBERED = (Reason.DEPTH, Reason.OFF_TOPIC, Reason.NOFOLLOW, Reason.ACTION, Reason.SAME_PAGE)


@dataclass(slots=True)
class _PendingOffers:
    """One call's offers, which travel in parts."""

    lease: Lease | None
    source: bytes  # the page to fetch again if there is no room for them
    on_answer: OnAnswer | None
    stored: asyncio.Future[None]
    parts_left: int


class BatchingClient(FrontierClient):
    """Most calls return at once, and travel with their lane's next batch, through any outage."""

    def __init__(
        self, frontier: Frontier, lanes: Sequence[Lane], notices: Notices, recorder: Recorder
    ) -> None:
        self._frontier, self._catalog = frontier, frontier.catalog
        self._lanes, self._notices, self._recorder = lanes, notices, recorder
        self._cut_off: set[object] = set()
        self._lines: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
        self._is_abandoning = False
        self.redis_generation, self.run_started = 1, time.time()
        self.awaiting_memory = 0  # how many groups of offers wait for room in Redis

    @property
    def versioned_rules(self) -> VersionedRules:
        return self._frontier.versioned_rules

    @property
    def run_age(self) -> float:
        return time.time() - self.run_started if self._frontier.rules.mode == "once" else 0

    def offer(
        self,
        offers: Sequence[Offer],
        lease: Lease | None = None,
        on_answer: OnAnswer | None = None,
        *,
        refetchable: bool = False,
    ) -> asyncio.Future[None]:
        parts = list(in_parts(offers, len(self._lanes)))
        source = _source_of(lease) if lease and refetchable else b""
        stored = asyncio.get_running_loop().create_future()
        pending = _PendingOffers(lease, source, on_answer, stored, len(parts))
        for index, part in parts:
            if lease:
                lease.retain()
            self._send(pending, self._lanes[index], part)
        if not parts:
            stored.set_result(None)
        return stored

    def skip(self, lease: Lease | None, url: str | None, reason: Reason, amount: int = 1) -> None:
        self.count(lease, reason, amount)
        if amount:
            self._recorder.note_link(lease, url, reason)
        if url and reason is Reason.TRAP:
            self._notices.trap_in_url(url)
        elif url and reason in _REMEMBERED:
            fingerprint = fingerprint_of(url, domain_of(url))
            self._lane_of(fingerprint[0]).pending.batch.skips.append((fingerprint, reason))

    def count(self, lease: Lease | None, name: Reason | str, amount: int = 1) -> None:
        counts = self._lane_of(lease.fingerprint[0] if lease else 0).pending.batch.counts
        counts[name] = counts.get(name, 0) + amount

    def report_robots(self, lease: Lease, report: RobotsReport) -> None:
        pending = self._lane_of(shard_of(report.domain)).pending
        pending.batch.robots.append(report)
        lease.retain()
        pending.on_stored.append(lease.release)

    def first_url(self, digest: bytes, url: str) -> asyncio.Future[str]:
        pending = self._lane_of(digest[0]).pending
        pending.batch.contents.append((digest, url))
        return _answer_to(pending.on_owner)

    def keep_url(self, lease: Lease) -> None:
        self.first_url(lease.fingerprint + COPY_KEY, lease.url)

    def found_on(self, lease: Lease) -> Awaitable[str]:
        return self._follow_trail(lease.fingerprint, self._trace(lease.fingerprint, False))

    def disown(self, lease: Lease, digest: bytes = b"") -> None:
        if any(digest := digest or lease.record.digest):
            self._lane_of(digest[0]).pending.batch.disowned.append((digest, lease.url))

    def is_news(self, lease: Lease, marks: Sequence[int]) -> asyncio.Future[bool]:
        pending = self._lane_of(lease.fingerprint[0]).pending
        own = int.from_bytes(lease.fingerprint)
        pending.batch.marks.append([mark & 0xFFFFFFFF for mark in (own, *marks)])
        return _answer_to(pending.on_news)

    async def record_of(self, fingerprint: bytes) -> Record:
        partition = self._frontier.partition_holding(fingerprint)
        for pause in _RECORD_PAUSES:
            record, is_pending = await self.persist(partial(partition.record_of, fingerprint))
            if record.time or not is_pending:
                break
            await asyncio.sleep(pause)
        return record

    async def examples(self) -> dict[str, dict[str, float]]:
        return await self._catalog.examples()

    async def store_example(self, url: str, summary: dict[str, float]) -> None:
        await self.persist(partial(self._catalog.store_example, url, summary))

    def mark_alone(self, lease: Lease, on_stored: Callable[[], None]) -> None:
        """Tell Redis that the worker holds no other URL, so that a crash now counts against it."""
        pending = self._lane_of(lease.fingerprint[0]).pending
        pending.batch.alone.append(lease.claim.token)
        pending.on_stored.append(on_stored)

    def refetch(self, lane: Lane, refetch: Refetch) -> None:
        """Queue a page again, only for its links, which there is now room for."""
        versioned = self.versioned_rules
        url, number, depth, kind = msgpack.unpackb(refetch.source)
        rule = versioned.rule_or_default(number)
        flags = Flag.UNTRACKED | Flag.RELINK
        offer = make_offer(versioned, url, rule, depth, kind=kind, flags=flags, mode=Mode.ESSENTIAL)
        self.offer([offer], on_answer=lambda *_: lane.pending.batch.refetched.append(refetch))

    async def await_permit(
        self, url: str, before_pause: Callable[[], None], side: SideRequest | None = None
    ) -> Permit | Reason:
        """For a request that has no permit from a claim. A reason says that waiting is hopeless."""
        if not (resolved := resolve(url)):
            return Reason.NOT_HTTP
        lane, pause = self._lane_of(shard_of(domain_of(resolved))), _SHORTEST_PERMIT_PAUSE
        hopeless = (
            (Reason.PARKED, Reason.PAUSED, Reason.LOGIN_REFUSED) if side else (Reason.PARKED,)
        )
        rule = side.rule if side else self.versioned_rules.rule_for(resolved)
        # Only the first in line asks, so each is served in turn and soon after the one before.
        async with self._lines.setdefault((split(resolved)[0], rule.key), asyncio.Lock()):
            while not self._is_abandoning:
                with suppress(Outage):
                    answer = await lane.ask_permit(self.versioned_rules, resolved, side)
                    if isinstance(answer, Permit) or answer in hopeless:
                        return answer
                before_pause()
                await asyncio.sleep(pause)
                pause = min(1.5 * pause, _LONGEST_PERMIT_PAUSE)
        raise Abandoned

    async def await_slot(
        self,
        permit: Permit,
        address: str,
        parallelism: int,
        before_pause: Callable[[], None] | None,
    ) -> None:
        """Have the permit count on an address that its claim did not foresee.

        If that is busy, a request with `before_pause` waits here. Any other is `Abandoned`, to wait
        in the frontier, which then knows its address.
        """
        own, pause = self._lanes.index(permit.grantor), _SHORTEST_PERMIT_PAUSE
        home = await self._home_of(address, own) if len(self._lanes) > 1 else own
        permit.note_address(address, None if home == own else home)
        while not await self._lanes[home].ask_slot(
            permit, address, parallelism, is_unqueued=before_pause is not None
        ):
            if before_pause is None or self._is_abandoning:
                raise Abandoned
            before_pause()
            await asyncio.sleep(pause)
            pause = min(1.5 * pause, _LONGEST_PERMIT_PAUSE)

    async def persist(self, call: Callable[[], Awaitable[T]]) -> T:
        """Make a call of Redis, and again through any outage, until the worker gives up."""
        while not self._is_abandoning:
            with suppress(Outage):
                return await call()
            await asyncio.sleep(OUTAGE_PAUSE)
        raise Abandoned

    def abandon(self) -> None:
        """Whoever waits for Redis, now or later, gets `Abandoned`."""
        self._is_abandoning = True

    def note_outage(self, caller: object, outage: Outage) -> None:
        if not self._cut_off:
            logger.warning("%s. Waiting for it; nothing is lost.", str(outage).rstrip("."))
        if caller not in self._cut_off:
            self._cut_off.add(caller)
            self.begin_generation()

    def note_contact(self, caller: object) -> None:
        if caller in self._cut_off:
            self._cut_off.remove(caller)
            if not self._cut_off:
                logger.info("Redis is back; carrying on.")

    def begin_generation(self) -> None:
        """Stop relying on what Redis has confirmed: a crash may have lost its last writes."""
        self.redis_generation += 1
        for lane in self._lanes:
            lane.schedule_reconcile()

    def _lane_of(self, shard: int) -> Lane:
        """The first byte of a fingerprint, or of a digest, is its shard."""
        return self._lanes[shard % len(self._lanes)]

    def _trace(self, key: bytes, is_on_trail: bool) -> asyncio.Future[Trace]:
        pending = self._lane_of(key[0]).pending
        pending.batch.traces.append((key, is_on_trail))
        return _answer_to(pending.on_trace)

    async def _follow_trail(self, asked: bytes, trace: Awaitable[Trace]) -> str:
        for _ in range(MOST_STEPS):
            url, key = await trace
            if not key or self._lane_of(key[0]) is self._lane_of(asked[0]):
                return url
            asked, trace = key, self._trace(key, True)
        return ""

    def _home_of(self, address: str, own: int) -> asyncio.Future[int]:
        """The first partition to ask, so that an address which is not shared needs no other."""
        pending = self._lane_of(shard_of(address)).pending
        pending.batch.homes.append((address, own))
        return _answer_to(pending.on_home)

    def _send(self, pending: _PendingOffers, lane: Lane, part: list[Offer]) -> None:
        referral = self._referral(pending.lease, lane, part) if pending.lease else ()
        lane.offer(part, pending.source, referral, partial(self._answered, pending, lane, part))

    def _referral(self, lease: Lease, lane: Lane, part: list[Offer]) -> Referral:
        """Its own partition stores the page's URL, once a link is taken. No other can say when."""
        if part[0].mode & Mode.ESSENTIAL:  # a redirect, which is no page
            return lease.fingerprint, ""
        if lane is self._lane_of(lease.fingerprint[0]):
            return lease.fingerprint, lease.url
        self.first_url(lease.fingerprint + REFERRER_KEY, lease.url)
        return lease.fingerprint, ""

    def _send_again(self, pending: _PendingOffers, lane: Lane, part: list[Offer]) -> None:
        self.awaiting_memory -= 1
        self._send(pending, lane, part)

    def _answered(
        self, pending: _PendingOffers, lane: Lane, part: list[Offer], answers: list[Answer]
    ) -> None:
        refused = []
        for offer, answer in zip(part, answers, strict=True):
            if answer.reason == Reason.MEMORY and not pending.source:
                refused.append(offer)
                continue
            if answer.reason >= Reason.WHITELIST:
                url = offer.origin + Entry.unpack(offer.entry).target
                self._recorder.note_link(pending.lease, url, Reason(answer.reason))
            if pending.on_answer:
                pending.on_answer(offer, answer)
        if refused:
            self.awaiting_memory += 1
            loop = asyncio.get_running_loop()
            loop.call_later(_FULL_PAUSE, self._send_again, pending, lane, refused)
            return
        pending.parts_left -= 1
        if not pending.parts_left and not pending.stored.done():
            pending.stored.set_result(None)
        if lease := pending.lease:
            lease.linked_in = lease.linked_in or self.redis_generation
            lease.release()


def _source_of(lease: Lease) -> bytes:
    entry = lease.entry
    return msgpack.packb((lease.url, entry.rule, entry.depth, entry.kind))


def _answer_to(callbacks: list[Callable[[T], None]]) -> asyncio.Future[T]:
    """Await the batch's answer to the question just added. Whoever asked may be gone by then."""
    answer: asyncio.Future[T] = asyncio.get_running_loop().create_future()
    callbacks.append(lambda found: None if answer.done() else answer.set_result(found))
    return answer
