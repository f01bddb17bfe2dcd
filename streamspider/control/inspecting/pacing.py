"""The limits between one process's own requests. frontier/lua/lib/admission.lua is the twin."""

import asyncio
import math
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from time import monotonic

from streamspider.frontier.fingerprints import domain_of
from streamspider.processing.side_requests import NotSent
from streamspider.reasons import Reason
from streamspider.rules import Policy
from streamspider.web.urls import host_of

_WORTH_TELLING = 2.0  # seconds of waiting


@dataclass
class _Site:
    open: int = 0
    ends: list[float] = field(default_factory=list)
    took: float = 0
    held_until: float = 0

    def gap_ends(self, gap: float) -> float:
        if not gap:
            return 0
        return math.inf if self.open else self.ends[-1] + gap if self.ends else 0


class Pacing:
    """Where it cannot be exact, it is gentler: any two hosts may share an address."""

    def __init__(self, address_parallelism: int, on_wait: Callable[[float, Reason], None]) -> None:
        self._address_parallelism, self._on_wait = address_parallelism, on_wait
        self._domains: defaultdict[str, _Site] = defaultdict(_Site)
        self._hosts: defaultdict[str, _Site] = defaultdict(_Site)
        self._has_ended, self._told = asyncio.Event(), set[Reason]()

    @asynccontextmanager
    async def turn(self, url: str, policy: Policy, crawl_delay: float) -> AsyncIterator[None]:
        """One request runs inside. Raises `NotSent` if its site wants a pause beyond `give_up`."""
        domain, host = self._domains[domain_of(url)], self._hosts[host_of(url)]
        while True:
            if domain.held_until - monotonic() > policy.give_up:
                raise NotSent(Reason.PARKED)
            until, reason = self._earliest(domain, host, policy, crawl_delay)
            if (wait := until - monotonic()) <= 0:
                break
            if _WORTH_TELLING <= wait < math.inf and reason not in self._told:
                self._told.add(reason)
                self._on_wait(wait, reason)
            with suppress(TimeoutError):
                async with asyncio.timeout(None if math.isinf(wait) else wait):
                    await self._has_ended.wait()
        started = monotonic()
        domain.open, host.open = domain.open + 1, host.open + 1
        try:
            yield
        finally:
            for site in (domain, host):
                site.open, site.took = site.open - 1, monotonic() - started
                site.ends.append(monotonic())
            self._has_ended.set()
            self._has_ended = asyncio.Event()

    def hold(self, url: str, seconds: float) -> None:
        """Leave the URL's domain alone, as it has asked."""
        domain = self._domains[domain_of(url)]
        domain.held_until = max(domain.held_until, monotonic() + seconds)

    def _earliest(
        self, domain: _Site, host: _Site, policy: Policy, crawl_delay: float
    ) -> tuple[float, Reason]:
        site = host if policy.per == "host" else domain
        everywhere = sum(each.open for each in self._domains.values())
        is_crowded = 0 < self._address_parallelism <= everywhere
        if site.open >= policy.parallelism or is_crowded:
            return math.inf, Reason.PARALLELISM
        room, window_ends = policy.limitation - site.open, 0.0
        if policy.limitation > 0 and len(site.ends) >= room:
            window_ends = site.ends[-room] + policy.interval if room > 0 else math.inf
        gap = max(policy.delay, min(policy.delay_factor * site.took, policy.max_delay))
        return max(
            (domain.held_until, Reason.BACKOFF),
            (window_ends, Reason.LIMIT),
            (site.gap_ends(gap), Reason.DELAY),
            (host.gap_ends(crawl_delay), Reason.CRAWL_DELAY),
        )
