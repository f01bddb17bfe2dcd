"""One call's worth of a worker's news for a partition, and the partition's replies."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from streamspider.frontier.entries import (
    Answer,
    BrowserRoom,
    Claim,
    Offer,
    Outcome,
    Release,
    RobotsReport,
    Slot,
    SlotRequest,
)

MAX_OFFERS = 250  # in one batch, so that no script holds Redis for long
MAX_OUTCOMES = 250
Referral = tuple[bytes, str] | tuple[()]


class Trace(NamedTuple):
    """What one partition knows of the page on which a URL was found."""

    url: str
    key: bytes  # without the URL: the fingerprint or digest that another partition may know


class Refetch(NamedTuple):
    """A page whose links `domain` refused, and now has room for."""

    domain: bytes
    source: bytes
    stamp: int


@dataclass(slots=True)
class Batch:
    """Applied in the order of its fields."""

    releases: list[Release] = field(default_factory=list)
    slots: list[SlotRequest] = field(default_factory=list)
    homes: list[tuple[str, int]] = field(default_factory=list)  # address, partition
    robots: list[RobotsReport] = field(default_factory=list)
    # Each group of offers names the page to fetch again if one of them is refused, or b"".
    offers: list[tuple[list[Offer], bytes]] = field(default_factory=list)
    # For each group, the fingerprint of the URL that led to it, and the URL itself if it is to be
    # stored here. Empty for seeds.
    referrers: list[Referral] = field(default_factory=list)
    refetched: list[Refetch] = field(default_factory=list)
    alone: list[int] = field(default_factory=list)  # tokens of URLs that are being tried alone
    disowned: list[tuple[bytes, str]] = field(default_factory=list)  # content key, URL
    contents: list[tuple[bytes, str]] = field(default_factory=list)
    traces: list[tuple[bytes, bool]] = field(default_factory=list)  # as for lua/trace.lua
    marks: list[list[int]] = field(default_factory=list)  # of a URL, then of its page's news
    skips: list[tuple[bytes, int]] = field(default_factory=list)  # fingerprint, reason
    counts: dict[int | str, int] = field(default_factory=dict)  # by reason or by name
    outcomes: list[Outcome] = field(default_factory=list)


class Wish(NamedTuple):
    """What a worker asks of a claim. lua/claim.lua says what each field is."""

    most: int
    first_token: int
    obey_robots: bool = True
    announce: bool = False
    slots: Sequence[Slot] = ()
    freed: Sequence[int] = ()
    tickets: Sequence[bytes] = ()
    browser: BrowserRoom = BrowserRoom()


class Finished(NamedTuple):
    answers: list[list[Answer]]  # for each group of offers
    owners: list[str]  # for each content, the URL where it was first seen
    news: list[bool]  # for each page's marks, whether any was new
    slots: list[bool]  # for each request, whether it is granted
    homes: list[int]  # for each address, the partition that counts it
    traces: list[Trace]

    @classmethod
    def of(cls, reply: dict[bytes, Any]) -> "Finished":
        return cls(
            [list(map(Answer, group[::2], group[1::2])) for group in reply[b"answers"]],
            [owner.decode() for owner in reply[b"owners"]],
            reply[b"news"],
            reply[b"slots"],
            reply[b"homes"],
            [Trace(url.decode(), key) for url, key in reply[b"traces"]],
        )


class Claimed(NamedTuple):
    claims: list[Claim]
    refetches: list[Refetch]
    leases: int  # how many the worker holds now
    more: bool  # URLs are left that could be fetched now
    wait: float  # seconds until something else is due
    version: int  # of the partition's rules
    slots: list[Slot]  # to take to their origins' partitions
    tickets: list[tuple[int, bytes]]  # each with the partition to take it to
    unrendered: int  # how many origins have pages that wait for a browser
    is_short: bool  # URLs are left for want of a share of `max_pages`

    @classmethod
    def of(cls, reply: dict[bytes, Any]) -> "Claimed":
        return cls(
            [
                Claim(token, origin.decode(), domain.decode(), *rest)
                for token, origin, domain, *rest in reply[b"claims"]
            ],
            [Refetch(*refetch) for refetch in reply[b"refetches"]],
            reply[b"leases"],
            reply[b"more"],
            reply[b"wait"] / 1000,
            reply[b"version"],
            [Slot(*slot) for slot in reply[b"slots"]],
            reply[b"tickets"],
            reply[b"unrendered"],
            reply[b"is_short"],
        )


def in_parts(offers: Iterable[Offer], partitions: int) -> Iterator[tuple[int, list[Offer]]]:
    """The offers in parts that fit a batch, each with the index of its partition."""
    groups: defaultdict[int, list[Offer]] = defaultdict(list)
    for offer in offers:
        groups[offer.fingerprint[0] % partitions].append(offer)
    for index, group in groups.items():
        for start in range(0, len(group), MAX_OFFERS):
            yield index, group[start : start + MAX_OFFERS]
