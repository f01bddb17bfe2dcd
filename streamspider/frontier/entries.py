"""What the frontier stores for a URL, and what workers tell it. lua/lib/entry.lua is the twin."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from streamspider.frontier.payloads import pack_fields, unpack_fields
from streamspider.reasons import Reason
from streamspider.web.traps.ledger import Tally

FINGERPRINT_SIZE = 9
# After a fingerprint, each makes a key among the contents: of the URL of a page whose links were
# taken; of a published one that is not the first with its content; and of where it redirects to.
REFERRER_KEY, COPY_KEY, TARGET_KEY = b"u", b"p", b"t"
MAX_DEPTH = 0xFFFF
MAX_PRIORITY = 30_000
ROBOTS_PRIORITY = 32_000
CRASHES_BEFORE_ALONE = 2
CRASHES_BEFORE_FAILING = 4
_HEADER = struct.Struct(">HHBBBB")


class Kind(IntEnum):
    """What an entry is for. Each kind has its handler in `processing/handlers`."""

    PAGE = 0
    ROBOTS = 1
    SITEMAP = 2  # or a feed
    EXAMPLE = 3  # a page that describes the topic of a focused crawl
    REQUEST = 4  # another spider's request, whole in the payload


class Flag:
    """Bits of an entry. Plain integers, because `IntFlag` is slow and this is the hot path."""

    KEYED = 1  # its fingerprint follows the header, so that scripts can look the URL up
    UNTRACKED = 2  # bypasses the seen set, and leaves no trace there
    POLL = 4  # a seed or feed, which is revisited every `poll`
    REVISIT = 8  # waits in its origin's queue of revisits
    DIRTY = 16  # an earlier fetch may have been published without being recorded
    RELINK = 32  # fetched only for its links, or as a witness: it leaves no message and no record
    PASSAGE = 64  # a seen URL that a redirect with cookies passes through
    DENIED = 128  # handed out with no permit, only to be withdrawn


class Condition(IntEnum):
    """How a domain stands, from the least troubled up."""

    WELL = 0
    PAUSED = 1
    PARTLY_DOWN = 2  # some of its origins are backed off or parked, and another answers
    BLOCKING = 3  # it seems to refuse this crawler
    DOWN = 4  # or its login has failed


class Mode:
    """Bits of an offer."""

    FRONT = 1  # goes before the URLs of the same priority
    FORCE = 2  # ignores `expire`
    UNCAPPED = 4  # ignores `max_queued`
    ESSENTIAL = 8  # replaces the entry it came from, so a full Redis takes it too
    SUM = 16  # its score is added to a queued URL's; otherwise the greater one stands
    AGAIN = 32  # skips the seen test: a redirect back into its own chain
    PASSAGE = 64  # a redirect with cookies, which passes through a seen URL that may lead on
    NEAREST = 128  # depth is limited, so a seen URL is read again if this way to it is shorter
    STEM = 256  # its fingerprint leaves out a parameter that only looks like a session id
    SESSION = 512  # and that has proved to be one, so another value is not worth a request


class Health(IntEnum):
    """What the end of a download says about its site."""

    UNSENT = 0  # the site saw nothing, so the place in its window is given back
    UNKNOWN = 1
    GOOD = 2
    FAILED_AGAIN = 3  # a URL that has failed before
    FAILED = 4  # perhaps only this URL
    THROTTLED = 5  # 429 or 503
    DOWN = 6
    BROKEN = 7  # its TLS handshake failed, as with a bad certificate


class Verdict(IntEnum):
    """Where a URL goes when its lease ends."""

    DONE = 0
    RETURN = 1  # back to its place in the queue
    RETRY = 2
    ASIDE = 3  # not requested; it waits for its account to do better, unless it is to be a sample


class Check(IntEnum):
    """What must be asked again before a page's answer is believed. Each covers those before it."""

    NOTHING = 0
    BLOCKS = 1  # the page, to see which side blocks differ at every load
    PAGE = 2
    ROBOTS = 3
    SITE_IF_ANY = 4  # the page, after a witness, unless its origin has no other page
    SITE = 5  # the page, after a witness: another page of its origin


def priority_at(place: int) -> int:
    return -(place >> 37)


class Payload(NamedTuple):
    """What an entry carries beyond its URL. Most carry nothing.

    payloads.py stores the fields that are set by name, so one can be added, but never renamed.
    A field that this version does not know is passed over.
    """

    request: bytes = b""  # a user's Scrapy request, whole
    survey: bytes = b""  # the state of the form survey that submits this URL
    run: int | str = 0  # the run that it is part of: a project spider's number, or a survey's name
    example: str = ""  # the example page that it stands for, as the crawl file names it
    seed: bool = False  # a sitemap that the user gave
    nesting: int = 0  # how many sitemap indexes lie above it
    away: bool = False  # it has its rule from a URL on another host
    origins: Sequence[Sequence[str]] = ()  # each origin, and domain, whose robots.txt leads here
    tdmrep: bool = False  # of kind ROBOTS: it is for tdmrep.json, and not for robots.txt
    chain: Sequence[bytes] = ()  # the fingerprints of the URLs that redirected here
    cookies: Sequence[list[Any]] = ()  # that those redirects set
    validators: Sequence[bytes] = ()  # the ETag and Last-Modified of its last fetch
    checksum: int = 0  # of its last body, if its server's validators cannot be relied on
    read_at: int = 0  # when its body was last read
    unread: int = 0  # how many visits have found it unmodified since; -1 if it had no links
    listed: int = 0  # a hash of a listing's entries, which is odd if they were several
    misses: int = 0  # how many polls of a listing in a row have brought nothing
    check: int = 0  # the `Check` that this fetch is part of
    checks: int = 0  # how many fetches that has taken so far
    checked_since: int = 0  # when the first of them was answered
    blocks: Sequence[bytes] = ()  # the side blocks of a fetch that this one is to confirm
    score: float = 0  # the best that a strategy gave it before
    suspects: Sequence[int] = ()  # the proxies through which it has failed
    banned: bool = False  # it has failed through every proxy
    render: bool = False  # under `render = "auto"`, it has turned out to need a browser
    proxy_rule: Sequence[int] = ()  # for a side request's robots.txt: the rule with its proxies
    lapses: int = 0  # how often it has been fetched with a session that had lapsed


NO_PAYLOAD = Payload()


@dataclass(slots=True)
class Entry:
    """A URL as it waits in its origin's queue."""

    target: str
    rule: int
    depth: int = 0
    kind: int = Kind.PAGE
    flags: int = 0
    attempts: int = 0
    crashes: int = 0
    payload: Payload = NO_PAYLOAD
    fingerprint: bytes = b""

    def pack(self) -> bytes:
        flags = self.flags | Flag.KEYED if self.fingerprint else self.flags & ~Flag.KEYED
        depth = self.depth if self.depth < MAX_DEPTH else MAX_DEPTH
        header = _HEADER.pack(depth, self.rule, self.kind, flags, self.attempts, self.crashes)
        packed = header + self.fingerprint + self.target.encode()
        if self.payload is NO_PAYLOAD or not any(self.payload):
            return packed
        fields = {name: value for name, value in self.payload._asdict().items() if value}
        return packed + b"\0" + pack_fields(fields)

    @classmethod
    def unpack(cls, packed: bytes) -> "Entry":
        depth, rule, kind, flags, attempts, crashes = _HEADER.unpack_from(packed)
        start = _HEADER.size + (FINGERPRINT_SIZE if flags & Flag.KEYED else 0)
        target, _, rest = packed[start:].partition(b"\0")
        stored = unpack_fields(rest) if rest else None
        payload = Payload(*map(stored.get, Payload._fields, NO_PAYLOAD)) if stored else NO_PAYLOAD
        fingerprint = packed[_HEADER.size : start]
        return cls(
            target.decode(), rule, depth, kind, flags, attempts, crashes, payload, fingerprint
        )


class Offer(NamedTuple):
    """A URL put to the frontier. Times are milliseconds."""

    fingerprint: bytes
    origin: str
    domain: str
    entry: bytes
    priority: int
    expire: int  # the least time since its last fetch; -1: never again
    mode: int = 0
    score: float = 0.0  # from a scoring strategy
    lineage: int = 0  # the doubt about it, and the account of its page; 0 for none
    at: int = 0  # the earliest time to fetch it
    modified: int = 0  # when a sitemap says that it last changed
    former: bytes = b""  # its fingerprint but for `ignore_params`, if that is another


class Answer(NamedTuple):
    """What became of an offer."""

    reason: int  # QUEUED or SCHEDULED if it was taken, CAP or MEMORY if refused, 0 if seen
    settled_for: int  # milliseconds for which the same offer would change nothing


class Claim(NamedTuple):
    """A leased URL with a permit to fetch it now."""

    token: int
    origin: str
    domain: str
    entry: bytes
    place: int  # in its queue: priority and rank
    score: float
    lineage: int
    robots: bytes  # names the version of the origin's robots.txt; empty if it has no rules
    record: bytes  # from its last fetch; empty if there was none
    time: int = 0  # on Redis's clock
    served: int = 0  # when the last request was claimed for which its origin gave a known page
    likeness: int = 0  # of that page
    has_witness: bool = False  # whether such a page can be asked for again
    has_others: bool = False  # whether its origin has given two pages or more
    ledger: bytes = b""  # its origin's
    address: bytes = b""  # that its request counts on; empty if none
    is_awaited: bool = False  # a robots.txt that a request from outside the queue waits for
    samples: bytes = b""  # what rendering has found on its origin, by shape
    republished: int = 0  # consumers have lost what was fetched up to then

    @property
    def priority(self) -> int:
        return priority_at(self.place)


class Release(NamedTuple):
    """The end of a download, which frees its permit."""

    token: int
    health: int
    latency: int = 0
    error: str = ""
    retry_after: int = -1  # with UNSENT: how long to leave the origin alone
    reached_nobody: bool = False  # it failed before any server saw it
    address: str | None = None  # where its origin has turned out to be; empty if behind a proxy
    home: int | None = None  # that address's partition, if it is another than the origin's


class Slot(NamedTuple):
    """Room for one request at an address, which its home lends to another partition's origin."""

    token: int
    address: bytes
    domain: bytes
    origin: bytes


class BrowserRoom(NamedTuple):
    """How many more pages a worker can take that need its browser."""

    pages: int = 0
    most_each: int = 0  # for one domain. Nor more than one above its `parallelism`.
    held: Mapping[str, int] = {}  # by domain, how many it has


class SlotRequest(NamedTuple):
    """For a request whose permit does not count on the address that it turns out to go to."""

    token: int
    address: str
    parallelism: int  # of its domain
    is_unqueued: bool  # it has no queue to wait in, so it goes before the line


class Outcome(NamedTuple):
    """The end of a lease."""

    token: int
    origin: str
    domain: str
    entry: bytes  # as claimed
    place: int
    verdict: int
    fingerprint: bytes
    reason: int = Reason.QUEUED
    next_entry: bytes = b""  # what is returned, retried or revisited
    priority: int = 0  # of next_entry
    wait: int = 0  # until the retry or the revisit; or for which a returned URL's queue rests
    record: bytes = b""  # replaces the record of its last fetch
    error: str = ""
    lineage: int = 0
    tallies: Sequence[Tally] = ()  # for its origin's ledger
    account: int = 0  # that sets it aside
    stem: bytes = b""  # the fingerprint of the URL that is to stand in for it
    served: int = 0  # the claim's time, if the origin gave a page that it had given before
    likeness: int = 0  # of that page
    check: int = Check.NOTHING  # what is to precede a retry that confirms an answer
    sample: Sequence[int] = ()  # 1 if rendering found more, or 0; then its shape and template
    target: str = ""  # where it redirects to
    messages: int = 0  # how many it has given, which count against the budgets
    is_original: bool = False  # the contents have its URL, under its record's digest
    claimed: int = 0  # the claim's time


class RobotsReport(NamedTuple):
    """How the fetch of an origin's robots.txt ended, or of its tdmrep.json."""

    origin: str
    domain: str
    rule: int
    health: int
    error: str = ""
    retry_after: int = -1
    body: bytes = b""
    version: bytes = b""
    crawl_delay: int = 0
    lifetime: int = 0
    tdmrep: bool = False
