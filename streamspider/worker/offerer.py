"""Sends offers to their partitions, and holds their source until Redis has them."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import msgpack

from streamspider.frontier.batch import MAX_OFFERS, Refetch
from streamspider.frontier.entries import (
    Answer,
    Flag,
    Mode,
    Offer,
    domain_of,
    fingerprint_of,
)
from streamspider.frontier.offers import make_offer
from streamspider.reasons import Reason
from streamspider.worker.dispatcher import Dispatcher
from streamspider.worker.lane import Lane
from streamspider.worker.notices import Notices
from streamspider.worker.tasks import Task

OnAnswer = Callable[[Offer, Answer], None]
_FULL_PAUSE = 1.0
# `why` can tell the other reasons by running the rules.
_REMEMBERED = (Reason.DEPTH, Reason.OFF_TOPIC, Reason.NOFOLLOW)


@dataclass(slots=True)
class _Shipment:
    """One call's offers, which travel in parts."""

    task: Task | None
    source: bytes
    on_answer: OnAnswer | None
    stored: "asyncio.Future[None]"
    parts_left: int


class Offerer:
    def __init__(self, dispatcher: Dispatcher, notices: Notices) -> None:
        self._dispatcher, self._notices = dispatcher, notices
        dispatcher.on_recall = self._recall
        self.awaiting_memory = 0

    def offer(
        self,
        offers: Sequence[Offer],
        task: Task | None = None,
        on_answer: OnAnswer | None = None,
        *,
        refetchable: bool = False,
    ) -> "asyncio.Future[None]":
        """The result is done when Redis has answered them all.

        If Redis has no room for one, it fetches a `refetchable` task again later. Without that,
        the offer waits here, and is made again until it is taken.
        """
        groups: defaultdict[Lane, list[Offer]] = defaultdict(list)
        for offer in offers:
            groups[self._dispatcher.lane_of(offer.fingerprint)].append(offer)
        parts = [
            (lane, group[start : start + MAX_OFFERS])
            for lane, group in groups.items()
            for start in range(0, len(group), MAX_OFFERS)
        ]
        self._dispatcher.activity += 1
        source = _source_of(task) if task and refetchable else b""
        stored = asyncio.get_running_loop().create_future()
        shipment = _Shipment(task, source, on_answer, stored, len(parts))
        for lane, part in parts:
            if task:
                task.hold()
            self._send(shipment, lane, part)
        if not parts:
            stored.set_result(None)
        return stored

    def skip(self, task: Task | None, url: str | None, reason: Reason, amount: int = 1) -> None:
        """Account for links that are not offered."""
        self.count(task, reason, amount)
        if url and reason is Reason.TRAP:
            self._notices.trap_in_url(url)
        elif url and reason in _REMEMBERED:
            fingerprint = fingerprint_of(url, domain_of(url))
            self._dispatcher.lane_of(fingerprint).parcel.batch.skips.append((fingerprint, reason))

    def count(self, task: Task | None, name: Reason | str, amount: int = 1) -> None:
        lane = task.permit.lane if task else self._dispatcher.lanes[0]
        counts = lane.parcel.batch.counts
        counts[name] = counts.get(name, 0) + amount

    def _send(self, shipment: _Shipment, lane: Lane, part: list[Offer]) -> None:
        lane.offer(part, shipment.source, partial(self._answered, shipment, lane, part))

    def _send_again(self, shipment: _Shipment, lane: Lane, part: list[Offer]) -> None:
        self.awaiting_memory -= 1
        self._send(shipment, lane, part)

    def _answered(
        self, shipment: _Shipment, lane: Lane, part: list[Offer], answers: list[Answer]
    ) -> None:
        refused = []
        for offer, answer in zip(part, answers, strict=True):
            if answer.reason == Reason.MEMORY and not shipment.source:
                refused.append(offer)
            elif shipment.on_answer:
                shipment.on_answer(offer, answer)
        if refused:
            self.awaiting_memory += 1
            loop = asyncio.get_running_loop()
            loop.call_later(_FULL_PAUSE, self._send_again, shipment, lane, refused)
            return
        shipment.parts_left -= 1
        if not shipment.parts_left and not shipment.stored.done():
            shipment.stored.set_result(None)
        if task := shipment.task:
            task.linked_in = task.linked_in or self._dispatcher.era
            task.unhold()

    def _recall(self, lane: Lane, recall: Refetch) -> None:
        book = self._dispatcher.frontier.versioned_rules
        url, number, depth, kind = msgpack.unpackb(recall.source)
        offer = make_offer(
            book,
            url,
            book.rule_numbered(number) or book.rules.default,
            depth,
            kind=kind,
            flags=Flag.UNTRACKED | Flag.RELINK,
            mode=Mode.ESSENTIAL,
        )
        self.offer([offer], on_answer=lambda *_: lane.parcel.batch.refetched.append(recall))


def _source_of(task: Task) -> bytes:
    entry = task.entry
    return msgpack.packb((task.url, entry.rule, entry.depth, entry.kind))
