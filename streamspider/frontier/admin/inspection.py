"""What the frontier knows of one URL, of its domains and of its failures. Nothing is written."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

from streamspider.frontier.fingerprints import domain_of, fingerprint_of, variant_of
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.partition import Failure, Partition, read_failure
from streamspider.frontier.records import Record
from streamspider.frontier.versioned_rules import readable_limits
from streamspider.reasons import Reason
from streamspider.web.traps.ledger import Ledger
from streamspider.web.urls import canonical, possible_sessions, split

# How much one call may ask of Redis, so that workers never wait for an operator.
_RECORDS_AT_ONCE = 200
SiteState = Literal["paused", "parked", "failing", "fetching", "waiting", "idle"]


class UrlFacts(NamedTuple):
    reason: Reason | None  # in the seen set
    time: int  # when it got that reason; for RETRY and SCHEDULED, when it is due
    depth: int | None
    rule: int | None  # the number of the rule that it was queued under
    skip: Reason | None  # why a link to it was last turned down
    record: Record
    failure: Failure | None
    robots: bytes
    tdmrep: bytes
    site_error: str
    obstacle: Reason | None
    until: int | None
    stand_in: str  # another URL that was fetched in its place
    address: str  # where its origin was last found
    fingerprint: bytes
    target: str  # where it last redirected to

    @property
    def is_known(self) -> bool:
        return bool(self.reason or self.skip or self.record.time or self.failure)


@dataclass(frozen=True, slots=True)
class SiteStatus:
    """One domain's queue, health and overrides, which show why it is slow or still."""

    domain: str
    state: SiteState
    queued: int
    open: int
    requests: int
    errors: int
    latency: int | None  # milliseconds, a moving average
    next_request: int | None
    waiting_for: str | None  # a reason
    error: str  # the last one
    paused: bool
    overrides: dict[str, Any]  # durations in seconds
    address: str | None = None  # of the host that is next in line, if it is known
    failed: int = 0  # how many of its URLs are on the list of failures
    blocking: bool = False  # whether it seems to refuse this crawler
    error_time: int | None = None


async def inspect_url(frontier: Frontier, url: str, rule: int) -> UrlFacts:
    """`obstacle` is what a request under the rule with this number would wait for."""
    domain, policy = domain_of(url), frontier.versioned_rules.rule_for(url).policy
    form, partition = policy.params, frontier.partition_of(domain)
    look_up = partial(partition.run, "inspect", origin=split(url)[0], domain=domain, rule=rule)
    fingerprint, stem = fingerprint_of(url, domain, None, *form), canonical(url, *form)
    facts = await look_up(fingerprint=fingerprint)
    ledger, sessions = Ledger(facts.get(b"ledger", b"")), possible_sessions(url, *form)
    owner = facts[b"owner"].decode()
    is_variant = bool(owner or (sessions and (b"reason" in facts or b"record" in facts)))
    if not owner and stem != canonical(url, keep=["*"]):
        owner = await _first_with_content(frontier, facts)
        owner = owner if owner and canonical(owner, *form) == stem else stem * is_variant
    stand_in = "" if owner == url else owner
    if stand_in and is_variant:
        facts = await look_up(fingerprint=(fingerprint := variant_of(url, fingerprint)))
        if sessions and ledger.are_sessions(url, sessions) and b"record" not in facts:
            facts.setdefault(b"reason", Reason.SAME_PAGE)
        stand_in *= facts.get(b"reason") == Reason.SAME_PAGE
    elif Reason.SAME_PAGE in (facts.get(b"reason"), facts.get(b"skip")):
        ignore = (*form[0], *ledger.idle_parameters(url))
        key = fingerprint_of(url, domain, None, ignore, form[1]) + b"?"
        stand_in = (await partition.run("owner", keys=[key]))[0].decode() or canonical(
            url, ignore, form[1]
        )
    return UrlFacts(
        _reason(facts.get(b"reason")),
        facts.get(b"time", 0),
        facts.get(b"depth"),
        facts.get(b"rule"),
        _reason(facts.get(b"skip")),
        Record.unpack(facts.get(b"record", b"")),
        read_failure(fingerprint, facts[b"failure"]) if b"failure" in facts else None,
        facts.get(b"robots", b""),
        facts.get(b"tdmrep", b""),
        facts.get(b"error", b"").decode(errors="replace"),
        _reason(facts.get(b"obstacle")),
        _whole(facts.get(b"until")),
        stand_in,
        facts.get(b"address", b"").decode(),
        fingerprint,
        facts[b"target"].decode(),
    )


async def _first_with_content(frontier: Frontier, facts: dict[bytes, Any]) -> str:
    digest = Record.unpack(facts.get(b"record", b"")).digest
    partition = frontier.partition_holding(digest)
    return str((await partition.run("owner", keys=[digest]))[0].decode())


async def domains_by_trouble(frontier: Frontier, containing: str, most: int) -> list[str]:
    """One that is named whole, and then the most troubled first, by name among equals."""
    troubles: dict[bytes, float] = {}
    for partition in frontier.partitions:
        troubles |= await _most_troubled(partition, containing, most)
    own = await frontier.partition_of(containing).command("ZSCORE", "domains", containing)
    if own is not None:
        troubles[containing.encode()] = math.inf
    ranked = sorted(troubles, key=lambda name: (-troubles[name], name))
    return [name.decode() for name in ranked[:most]]


async def describe_domains(frontier: Frontier, names: Sequence[str]) -> list[SiteStatus]:
    """In the order of `names`. A domain that the crawl has never met has all counts at zero."""
    groups: defaultdict[Partition, list[str]] = defaultdict(list)
    for name in names:
        groups[frontier.partition_of(name)].append(name)
    records = {}
    for partition, group in groups.items():
        for start in range(0, len(group), _RECORDS_AT_ONCE):
            part = group[start : start + _RECORDS_AT_ONCE]
            for record in await partition.run("describe", domains=part):
                records[record[b"name"].decode()] = record
    return [_site_status(name, records.get(name, {})) for name in names]


async def _most_troubled(partition: Partition, containing: str, most: int) -> dict[bytes, float]:
    found: dict[bytes, float] = {}
    cursor = None
    while len(found) < most:
        wanted = min(most - len(found), 2**31)
        reply = await partition.run("rank", containing=containing, most=wanted, cursor=cursor)
        found.update(reply[b"found"])
        if not (cursor := reply.get(b"cursor")):
            break
    return found


def _site_status(name: str, record: dict[bytes, Any]) -> SiteStatus:
    obstacle = _reason(record.get(b"obstacle"))
    return SiteStatus(
        name,
        _site_state(record),
        queued=record.get(b"queued", 0),
        open=record.get(b"open", 0),
        requests=record.get(b"requests", 0),
        errors=record.get(b"errors", 0),
        latency=record.get(b"latency"),
        next_request=_whole(record.get(b"next")),
        waiting_for=obstacle.label if obstacle else None,
        error=record.get(b"error", b"").decode(errors="replace"),
        paused=bool(record.get(b"paused")),
        overrides=readable_limits(record.get(b"overrides") or {}),
        address=record.get(b"address", b"").decode() or None,
        failed=record.get(b"failed", 0),
        blocking=bool(record.get(b"blocking")),
        error_time=record.get(b"erred"),
    )


def _site_state(record: dict[bytes, Any]) -> SiteState:
    if record.get(b"paused"):
        return "paused"
    if record.get(b"obstacle") == Reason.PARKED:
        return "parked"
    if record.get(b"failing") or record.get(b"blocking"):
        return "failing"
    return "fetching" if record.get(b"open") else "waiting" if record.get(b"queued") else "idle"


def _reason(code: int | None) -> Reason | None:
    return Reason(code) if code else None


def _whole(time: float | None) -> int | None:
    return None if time is None else int(time)
