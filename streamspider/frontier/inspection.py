"""What the frontier knows of one URL, of its domains and of its failures. Nothing is written."""

import heapq
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from streamspider.frontier.entries import domain_of, fingerprint_of
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.partition import Failure, Partition, read_failure
from streamspider.frontier.records import Record
from streamspider.frontier.rulebook import readable_limits
from streamspider.reasons import Reason
from streamspider.web.urls import split

# How much one call may ask of Redis, so that workers never wait for an operator.
_NAMES_AT_ONCE = 2000
_RECORDS_AT_ONCE = 200


class UrlFacts(NamedTuple):
    reason: Reason | None  # in the seen set
    time: int  # when it got that reason; for RETRY and SCHEDULED, when it is due
    depth: int | None
    rule: int | None  # the number of the rule that it was queued under
    skip: Reason | None  # why a link to it was last turned down
    record: Record
    failure: Failure | None
    robots: bytes
    site_error: str
    obstacle: Reason | None
    until: int | None


class DomainFacts(NamedTuple):
    name: str
    queued: int
    open: int
    requests: int
    errors: int
    latency: int | None
    error: str
    failing: bool
    paused: bool
    overrides: dict[str, Any]
    obstacle: Reason | None
    next_request: int | None


async def inspect_url(frontier: Frontier, url: str, rule: int) -> UrlFacts:
    """`obstacle` is what a request under the rule with this number would wait for."""
    domain = domain_of(url)
    fingerprint = fingerprint_of(url, domain)
    facts = await frontier.partition_of(domain).run(
        "inspect", fingerprint=fingerprint, origin=split(url)[0], domain=domain, rule=rule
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
        facts.get(b"error", b"").decode(errors="replace"),
        _reason(facts.get(b"obstacle")),
        _whole(facts.get(b"until")),
    )


async def domains_by_trouble(frontier: Frontier, containing: str, most: int) -> list[str]:
    """The most troubled first, and by name among equals."""
    ranked: list[tuple[float, bytes]] = []
    for partition in frontier.partitions:
        found = await (_matching(partition, containing) if containing else _top(partition, most))
        ranked += ((-float(trouble), name) for name, trouble in found.items())
    return [name.decode() for _, name in heapq.nsmallest(most, ranked)]


async def describe_domains(frontier: Frontier, names: Sequence[str]) -> list[DomainFacts]:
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
    return [_domain_facts(name, records.get(name, {})) for name in names]


async def newest_failures(frontier: Frontier, most: int | None) -> list[Failure]:
    failures: dict[bytes, Failure] = {}
    for partition in frontier.partitions:
        start = 0
        while most is None or start < most:
            if not (found := await partition.failures(start, _RECORDS_AT_ONCE)):
                break
            failures |= {failure.fingerprint: failure for failure in found}
            start += _RECORDS_AT_ONCE
    return sorted(failures.values(), key=lambda failure: -failure.time)[:most]


def containing_text(text: str) -> str:
    """A pattern for Redis's MATCH in which no character of `text` is special."""
    return "*" + re.sub(r"([\\*?\[\]])", r"\\\1", text) + "*"


async def _matching(partition: Partition, text: str) -> dict[bytes, float]:
    found: dict[bytes, float] = {}
    cursor = None
    while cursor != 0:
        cursor, pairs = await partition.command(
            "ZSCAN", "domains", cursor or 0, "MATCH", containing_text(text), "COUNT", _NAMES_AT_ONCE
        )
        found.update(pairs)
    return found


async def _top(partition: Partition, most: int) -> dict[bytes, float]:
    found: dict[bytes, float] = {}
    for start in range(0, most, _NAMES_AT_ONCE):
        stop = min(start + _NAMES_AT_ONCE, most) - 1
        flat = await partition.command("ZREVRANGE", "domains", start, stop, "WITHSCORES")
        found.update(zip(flat[::2], map(float, flat[1::2]), strict=True))
        if len(found) <= stop:
            return found
    # Redis gave the last names among the least troubled; the first are wanted.
    least = min(found.values(), default=0)
    found = {name: trouble for name, trouble in found.items() if trouble > least}
    first = await partition.command("ZCOUNT", "domains", "-inf", f"({least}")
    end = first + most - len(found)
    for start in range(first, end, _NAMES_AT_ONCE):
        stop = min(start + _NAMES_AT_ONCE, end) - 1
        found = (
            dict.fromkeys(await partition.command("ZRANGE", "domains", start, stop), least) | found
        )
    return found


def _domain_facts(name: str, record: dict[bytes, Any]) -> DomainFacts:
    return DomainFacts(
        name,
        record.get(b"queued", 0),
        record.get(b"open", 0),
        record.get(b"requests", 0),
        record.get(b"errors", 0),
        record.get(b"latency"),
        record.get(b"error", b"").decode(errors="replace"),
        bool(record.get(b"failing")),
        bool(record.get(b"paused")),
        readable_limits(record.get(b"overrides") or {}),
        _reason(record.get(b"obstacle")),
        _whole(record.get(b"next")),
    )


def _reason(code: int | None) -> Reason | None:
    return Reason(code) if code else None


def _whole(time: float | None) -> int | None:
    return None if time is None else int(time)
