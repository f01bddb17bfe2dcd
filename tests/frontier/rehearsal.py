"""Whole crawls in one process: real scripts, lanes and processing, but no Scrapy and no sockets.

Workers claim in turn, and all that they have claimed is done before the next turn.
"""

import asyncio
from dataclasses import replace

from streamspider.frontier.admin.requeue import requeue
from streamspider.frontier.entries import BrowserRoom, Health
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.journal import Journal
from streamspider.frontier.offers import starting_offer
from streamspider.frontier.robots_cache import RobotsCache
from streamspider.processing.fetched import Fetched
from streamspider.processing.notices import Notices
from streamspider.processing.processor import Processor
from streamspider.processing.rendering.capacity import BrowserCapacity
from streamspider.reasons import Reason
from streamspider.rules import load
from streamspider.worker.capacity import Capacity
from streamspider.worker.client import BatchingClient
from streamspider.worker.dispatcher import Dispatcher
from streamspider.worker.lane import Lane
from streamspider.worker.recorder import Recorder
from streamspider.worker.vitals import Vitals
from tests.support.crawling import toml

ORIGIN = "http://site.test"
MOST_REQUESTS = 7_000


class Rehearsal:
    """Crawls a site, which is a function as in tests/support/traps.py, on a `Driver`."""

    def __init__(self, driver, folder, site, workers=1, **keys):
        self.site, self._driver, self._file = site, driver, folder / "test.toml"
        self.requests, self.messages = [], []
        self.frontier = driver.frontier = self._store(**keys)[0]
        self.restart(workers)

    @property
    def published(self):
        return [message["url"].removeprefix(ORIGIN) for message in self.messages]

    def restart(self, workers=1):
        """Take on new workers, who remember nothing."""
        self._workers = [_Worker(f"worker {n}", self) for n in range(workers)]

    def apply(self, **keys):
        frontier, before = self._store(**keys)
        self.frontier.versioned_rules = frontier.versioned_rules
        self._driver.run(requeue(self.frontier, before))

    def run(self, most=MOST_REQUESTS):
        """Offer the seed, and crawl until nothing is due, or `most` requests have been made."""
        self._driver.run(self._run(most))
        return self

    async def _run(self, most):
        await self.frontier.offer([starting_offer(self.frontier.versioned_rules, f"{ORIGIN}/")])
        while len(self.requests) < most:
            claims = [await worker.claim() for worker in self._workers]
            tasks = [task for started, _ in claims for task in started]
            while any(w.has_news for w in self._workers) or not all(t.done() for t in tasks):
                await asyncio.sleep(0)
                for worker in self._workers:
                    await worker.report()
            await asyncio.gather(*tasks)
            if not any(count for _, count in claims):
                break

    def _store(self, mode="once", patterns=(), **defaults):
        defaults = {"limitation": -1, "parallelism": 12} | defaults
        keys = {"seeds": [f"{ORIGIN}/"], "mode": mode, "defaults": defaults}
        self._file.write_text(toml(keys | {"patterns": patterns}))
        rules = replace(load({"config": str(self._file)}).rules, lease=3600.0)
        return self._driver.run(Frontier.apply(self._driver.connection, "test", lambda _: rules, 1))


class _Worker:
    def __init__(self, name, crawl):
        self._crawl, self._notices, robots = crawl, Notices(), RobotsCache("streamspider")
        self._lane = Lane(name, crawl.frontier.partitions[0], robots, obey_robots=True)
        recorder = Recorder(Journal(crawl.frontier.catalog), Vitals())
        self._client = BatchingClient(crawl.frontier, [self._lane], self._notices, recorder)
        self._processor = Processor(self._client, self._notices, robots)
        capacity = Capacity([self._lane], 12, None, None)
        parts = (
            self._client,
            capacity,
            BrowserCapacity(1),
            self._processor,
            self._notices,
            recorder,
            lambda: None,
        )
        self._dispatcher = Dispatcher(crawl.frontier, [self._lane], *parts)

    async def claim(self):
        """Returns the downloads that it starts, and how many URLs it has claimed."""
        most, ready = 12 // len(self._crawl._workers), self._dispatcher.ready
        wish = self._lane.wish(most, False, BrowserRoom())
        claimed = await self._lane.exchange(self._client.versioned_rules, lambda _: None, wish)
        leases = [self._lane.leases[claim.token] for claim in claimed.claims]
        for lease in leases:
            self._dispatcher._admit(lease, is_wanted=True)
        for refetch in claimed.refetches:
            self._client.refetch(self._lane, refetch)
        return [asyncio.create_task(self._fetch(ready.popleft())) for _ in list(ready)], len(leases)

    @property
    def has_news(self):
        return self._lane.has_news

    async def report(self):
        self._lane.gather_news(self._client.versioned_rules, 1)
        await self._lane.exchange(self._client.versioned_rules, lambda _: None)

    async def _fetch(self, lease):
        handler = self._processor.handler_for(lease)
        if lease.refusal or not (lease.is_robots or lease.permit.robots.allows(lease.url)):
            message = await handler.reject(lease, lease.refusal or Reason.ROBOTS)
        else:
            message = await handler.read(lease, self._download(lease))
        self._crawl.messages += [message] * bool(message)
        lease.close()

    def _download(self, lease):
        status, content_type, body = self._crawl.site(lease.entry.target)
        if not lease.is_robots:
            self._crawl.requests.append(lease.entry.target)
        lease.permit.release(Health.GOOD)
        return Fetched(
            status, {b"Content-Type": [content_type.encode()]}, body, 1, Health.GOOD, None
        )
