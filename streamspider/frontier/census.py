"""How much a crawl holds and has done, from counters alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from streamspider.frontier.entries import Condition
from streamspider.frontier.partition import Partition
from streamspider.frontier.versioned_rules import readable_limits
from streamspider.reasons import Reason
from streamspider.rules import Rules

_LASTING = (
    *(Reason.PAUSED, Reason.PARKED, Reason.BROWSER, Reason.LOGIN_REFUSED),
    Reason.MAX_DOMAIN_PAGES,
)


class Waiting(NamedTuple):
    """What the domain that is next in line is waiting for."""

    domain: str
    reason: Reason
    seconds: float | None
    error: str
    limits: dict[str, Any]
    overridden: set[str]  # those of the limits that come from `site set`
    address: str


@dataclass(slots=True)
class Census:
    changes: int = 0  # moves whenever a URL does
    active: int = 0  # things that keep a crawl in mode `once` open
    queued: int = 0
    fetching: int = 0
    retrying: int = 0
    scheduled: int = 0
    seen: int = 0
    domains: int = 0
    failed: int = 0
    awaiting_memory: int = 0  # pages whose links Redis had no memory for
    unrendered: int = 0  # origins with pages that wait for a browser
    deferred: int = 0  # those of the queued URLs that have left their queues until the next run
    spent: int = 0  # messages of this run, or of the last
    reasons: Counter[Reason] = field(default_factory=Counter)
    totals: Counter[str] = field(default_factory=Counter)  # requests, errors, messages, bytes
    conditions: Counter[Condition] = field(default_factory=Counter)  # how many domains are in each
    backlogs: Counter[Condition] = field(default_factory=Counter)  # those of them with URLs queued
    waiting: Waiting | None = None

    @property
    def left(self) -> int:
        """The URLs that a run which has ended leaves for the next."""
        return self.queued + self.retrying

    def is_spent(self, rules: Rules) -> bool:
        return 0 < rules.max_pages <= self.spent


async def take_census(partitions: Sequence[Partition]) -> Census:
    census = Census()
    for partition in partitions:
        reply = await partition.run("census", detail=True)
        counts, waiting = reply.pop(b"counts"), reply.pop(b"waiting", None)
        for condition, domains, backlogs in reply.pop(b"conditions"):
            census.conditions[Condition(condition)] += domains
            census.backlogs[Condition(condition)] += backlogs
        for name, value in reply.items():
            setattr(census, name.decode(), getattr(census, name.decode()) + value)
        for name, value in zip(counts[::2], counts[1::2], strict=True):
            if name.isdigit():
                census.reasons[Reason(int(name))] += int(value)
            else:
                census.totals[name.decode()] += int(value)
        if waiting:
            census.waiting = min(filter(None, (census.waiting, _waiting(waiting))), key=_soonest)
    return census


async def pages_spent(partitions: Sequence[Partition]) -> int:
    return sum([(await partition.run("census"))[b"spent"] for partition in partitions])


async def is_drained(partitions: Sequence[Partition], has_browser: bool = False) -> bool:
    """Whether two passes in a row find every partition without work, and unchanged.

    One pass is not enough: a link may move to a partition that it has already looked at.
    Pages that wait for a browser are work only if some worker has one.
    """
    passes: list[list[int]] = [[], []]
    for changes in passes:
        for partition in partitions:
            reply = await partition.run("census")
            if reply[b"active"] or (has_browser and reply[b"unrendered"]):
                return False
            changes.append(reply[b"changes"])
    return passes[0] == passes[1]


def _waiting(row: list[Any]) -> Waiting:
    domain, reason, wait, error, limits, overrides, address = row
    seconds = wait / 1000 if wait >= 0 else None
    problem, overridden = error.decode(errors="replace"), {name.decode() for name in overrides}
    return Waiting(
        domain.decode(),
        Reason(reason),
        seconds,
        problem,
        readable_limits(limits),
        overridden,
        address.decode(),
    )


def _soonest(waiting: Waiting) -> tuple[bool, bool, float]:
    return waiting.reason in _LASTING, waiting.reason is Reason.PAUSED, waiting.seconds or 0
