"""Where a project spider's first requests come from: its `start()`, and its key in Redis."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from typing import Any

from redis import Redis
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy_redis.spiders import RedisMixin

from streamspider.addon.project_plan import start_backlog
from streamspider.addon.queue import Occurrences, RequestQueue
from streamspider.frontier.census import take_census
from streamspider.frontier.connection import Outage
from streamspider.frontier.pushed import Taken
from streamspider.scrapy_glue.cancellation import is_cancelled, with_errors
from streamspider.scrapy_glue.start_urls import StartUrls, request_from_data
from streamspider.worker.worker import Worker

logger = logging.getLogger(__name__)

_BATCH_SIZE = 500
_FULL_PAUSE = 0.25


class Starts:
    """A spider's `start()`, which every worker runs and whose requests are queued once."""

    def __init__(self, crawler: Crawler, worker: Worker, queue: RequestQueue) -> None:
        self._engine, self._worker, self._queue = crawler.engine, worker, queue
        self._frontier, self._seeding = worker.frontier, worker.seeding
        self._backlog = start_backlog(crawler.settings)
        self._seeding.set_busy(self, True)

    async def queue(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        """Queue the requests, no faster than they are crawled, and yield the items."""
        source, count = Occurrences(b"start"), 0
        try:
            async for output in with_errors(start):
                if self._worker.is_stopping:
                    return
                if not isinstance(output, Request):
                    yield output
                    continue
                with self._queue.coming_from(source):
                    self._engine.crawl(output)
                self._seeding.can_start_over = False
                count += 1
                if count % min(_BATCH_SIZE, self._backlog):
                    await asyncio.sleep(0)
                    continue
                await self._queue.flush()
                while not self._worker.is_stopping and await self._is_full():
                    await asyncio.sleep(_FULL_PAUSE)
        finally:
            # A run whose start was cut short must not pass for finished.
            self._seeding.set_busy(self, self._worker.is_stopping or is_cancelled())

    async def _is_full(self) -> bool:
        with suppress(Outage):
            census = await take_census(self._frontier.partitions)
            return bool(census.active) and census.queued >= self._backlog
        return True


class ProjectStartUrls(StartUrls):
    """What is pushed becomes the spider's own requests, by its `make_request_from_data` if any."""

    def __init__(self, crawler: Crawler, worker: Worker, queue: RequestQueue) -> None:
        spider, settings = crawler.spider, crawler.settings
        assert spider
        super().__init__(crawler, worker, spider.name)
        self._requests, self._dispatcher, self._activity = queue, worker.dispatcher, -1
        self._make = getattr(spider, "make_request_from_data", None)
        self._decodes = settings.getbool("REDIS_DECODE_RESPONSES") or bool(
            settings.getdict("REDIS_PARAMS").get("decode_responses")
        )
        if isinstance(spider, RedisMixin):
            self._take_over(spider, worker.redis.url if worker.redis.embedded else None)

    def _take_over(self, spider: Any, private_url: str | None) -> None:
        """Its idle handler stays, for MAX_IDLE_TIME_BEFORE_CLOSE, but finds nothing to pop."""
        spider.fetch_data, spider.count_size = lambda *_: [], self._note_activity
        spider.spider_idle_start_time = int(time.time())
        if private_url:
            spider.server = Redis.from_url(private_url)
            logger.warning(
                "No Redis is set, so this spider uses a private server, not localhost:6379. Give "
                "it URLs with `streamspider add`, or set REDIS_URL to the server that has %s.",
                self._key.key,
            )

    def _note_activity(self, _: str) -> int:
        """Stands in for the size of the key: above 0, the spider's idle time starts again."""
        before, self._activity = self._activity, self._dispatcher.activity
        return self._activity - before

    async def _queue(self, taken: Taken) -> None:
        for index, data in enumerate(taken.items):
            try:
                with self._requests.coming_from(Occurrences(b"%s %d" % (taken.id, index))):
                    for request in self._requests_from(data):
                        self._crawler.engine.crawl(request)
            except Exception as error:
                self._skip(data, repr(error))
        await self._requests.flush()

    def _requests_from(self, data: bytes) -> Iterable[Request]:
        if self._make is None:
            return [request_from_data(data, self._encoding)]
        made = self._make(data.decode(self._encoding) if self._decodes else data)
        return made if isinstance(made, Iterable) else [made] if made else []
