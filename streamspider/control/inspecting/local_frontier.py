"""What stands in for Redis: a frontier that has seen nothing, and sessions in memory."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from streamspider.frontier.entries import Claim, Entry, Offer, Release, RobotsReport
from streamspider.frontier.lease import Lease
from streamspider.frontier.permit import Permit
from streamspider.frontier.records import Record
from streamspider.frontier.sessions import Session, Sessions
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.processing.client import FrontierClient, OnAnswer
from streamspider.reasons import Reason
from streamspider.rules import Rules
from streamspider.web.robots import Robots

T = TypeVar("T")


class Lead(NamedTuple):
    """A URL that a lease has led to: its offer, or the reason why it has none."""

    url: str
    fate: Offer | Reason


class LastAttempt(Lease):
    """A lease with no retries left, so that its outcome is final."""

    would_retry = False

    def retry(self, wait: float | None = None) -> bool:
        self.would_retry = self.rule.policy.retries > 0
        return False


class LocalFrontier(FrontierClient):
    """Keeps what it is told, and queues nothing."""

    def __init__(self, rules: Rules) -> None:
        self._versioned = VersionedRules(rules, 1, VersionedRules.number(rules, {}))
        self.redis_generation = 1
        self.leads: defaultdict[Lease | None, list[Lead]] = defaultdict(list)
        self.robots_reports: dict[str, RobotsReport] = {}  # by origin
        self.tdmrep_reports: dict[str, RobotsReport] = {}
        self._examples: dict[str, dict[str, float]] = {}

    @property
    def versioned_rules(self) -> VersionedRules:
        return self._versioned

    @property
    def run_age(self) -> float:
        return 0

    def claim(self, offer: Offer, robots: Robots | None) -> LastAttempt:
        entry, now = Entry.unpack(offer.entry), time.time_ns() // 1_000_000
        rule = self._versioned.rule_or_default(entry.rule)
        packed = replace(entry, attempts=rule.policy.retries).pack()
        claim = Claim(
            0, offer.origin, offer.domain, packed, 0, offer.score, offer.lineage, b"", b"", now
        )
        return LastAttempt(self._versioned, claim, self.permit(robots), lambda outcome: None)

    def permit(self, robots: Robots | None) -> Permit:
        """It only carries robots.txt. `Pacing` keeps the limits."""
        return Permit(self, 0, robots, b"")

    def is_renewed(self) -> bool:
        return True

    def release(self, release: Release) -> None:
        """No other worker waits for the permit."""

    def offer(
        self,
        offers: Sequence[Offer],
        lease: Lease | None = None,
        on_answer: OnAnswer | None = None,
        *,
        refetchable: bool = False,
    ) -> asyncio.Future[None]:
        self.leads[lease] += (Lead(url_of(offer), offer) for offer in offers)
        return _done(None)

    def skip(self, lease: Lease | None, url: str | None, reason: Reason, amount: int = 1) -> None:
        if url:
            self.leads[lease].append(Lead(url, reason))

    def report_robots(self, lease: Lease, report: RobotsReport) -> None:
        (self.tdmrep_reports if report.tdmrep else self.robots_reports)[report.origin] = report

    def first_url(self, digest: bytes, url: str) -> asyncio.Future[str]:
        return _done(url)

    def keep_url(self, lease: Lease) -> None:
        """Nothing is published again."""

    def found_on(self, lease: Lease) -> asyncio.Future[str]:
        return _done("")

    def disown(self, lease: Lease, digest: bytes = b"") -> None:
        """No content has an owner here."""

    def is_news(self, lease: Lease, marks: Sequence[int]) -> asyncio.Future[bool]:
        return _done(True)

    async def record_of(self, fingerprint: bytes) -> Record:
        return Record()

    async def examples(self) -> dict[str, dict[str, float]]:
        return self._examples

    async def store_example(self, url: str, summary: dict[str, float]) -> None:
        self._examples[url] = summary


class LocalSessions(Sessions):
    """Cookies that end with the process."""

    def __init__(self) -> None:
        self.worker = "inspect"
        self._sessions: defaultdict[str, Session] = defaultdict(Session)

    async def read(self, name: str) -> Session:
        return self._sessions[name]

    async def change(self, name: str, change: Callable[[Session], Session]) -> Session:
        session = self._sessions[name] = change(self._sessions[name])
        return session


def url_of(offer: Offer) -> str:
    return offer.origin + Entry.unpack(offer.entry).target


def _done(result: T) -> asyncio.Future[T]:
    future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
    future.set_result(result)
    return future
