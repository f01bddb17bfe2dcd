"""Finding the pages that new rules refuse, so that workers withdraw them."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from streamspider.frontier.admin.known_pages import KnownPage, known_rows
from streamspider.frontier.entries import FINGERPRINT_SIZE, Entry
from streamspider.frontier.fingerprints import domain_of
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.offers import is_denial, screen, screen_entry
from streamspider.frontier.partition import Partition
from streamspider.rules import Rules
from streamspider.web.urls import split

_TIME_TO_HEAR = 1.0


async def await_workers(frontier: Frontier) -> None:
    """Until each has heard of the rules, and checks the leases that it ends against them."""
    if (await frontier.catalog.pulse()).workers:
        await asyncio.sleep(_TIME_TO_HEAR)


@dataclass
class Denial:
    """Sets aside, and counts, the pages that consumers may hold and that the rules now refuse."""

    _frontier: Frontier
    _before: Rules
    _dry_run: bool = False
    pages: int = 0

    async def of_waiting(
        self, partition: Partition, entries: Iterable[tuple[bytes, str, bytes]]
    ) -> None:
        """Each is a fingerprint, an origin and an entry."""
        versioned, waiting = self._frontier.versioned_rules, []
        if "withdrawn" not in versioned.rules.tracked_events:
            return
        for fingerprint, origin, packed in entries:
            entry = Entry.unpack(packed)
            if is_denial(screen_entry(versioned, origin + entry.target, entry)):
                waiting.append((fingerprint, origin, domain_of(origin), packed))
        if waiting:
            await self._deny(partition, waiting=waiting, done=())

    async def of_the_rest(self) -> None:
        """Those that are in no queue: some await a time, and some have no revisit."""
        frontier, rules = self._frontier, self._frontier.rules
        before = self._before
        is_done = "withdrawn" in before.tracked_events and rules.admits_like(before)
        if is_done or "withdrawn" not in rules.tracked_events:
            return
        if not self._dry_run:
            await await_workers(frontier)
        for partition in frontier.partitions:
            for which in ("retry", "later"):
                async for batch in partition.timed(which):
                    timed = ((member[:FINGERPRINT_SIZE], o, entry) for member, o, entry in batch)
                    await self.of_waiting(partition, timed)
        async for home, done in known_rows(frontier, partial(_refused, rules, before)):
            await self._deny(home, waiting=(), done=done)

    async def _deny(self, partition: Partition, **urls: Any) -> None:
        self.pages += await partition.run("deny", dry_run=self._dry_run, **urls)


def _refused(rules: Rules, before: Rules, page: KnownPage) -> tuple[Any, ...] | None:
    """A row of deny.lua's `done`, if the rules may refuse the page. Only Redis knows its depth."""
    url = page.url
    limit = (rules.match(url) or rules.default).policy.max_depth
    for depth in (0, 1, limit + 1):
        if is_denial(screen(rules, url, depth)):
            origin, target = split(url)
            entry = Entry(target, 0, depth).pack()
            return page.fingerprints(before, rules), origin, domain_of(url), entry, page.digest
    return None
