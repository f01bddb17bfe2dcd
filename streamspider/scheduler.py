"""Scrapy's scheduler, on the shared frontier. It starts the worker, and hands its parts out."""

import asyncio
import logging
import os
import time
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.utils.asyncio import is_asyncio_available
from scrapy.utils.defer import deferred_from_coro
from scrapy.utils.misc import load_object
from scrapy_redis.connection import SETTINGS_PARAMS_MAP
from scrapy_redis.scheduler import Scheduler as RedisScheduler
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from streamspider.errors import InputError, StreamSpiderError
from streamspider.frontier.lease import Lease
from streamspider.reasons import Reason
from streamspider.rules import Plan
from streamspider.scrapy_glue.adapter import Adapter
from streamspider.scrapy_glue.address_gate import AddressGate
from streamspider.scrapy_glue.context import Contexts, current_context, worker_opened
from streamspider.scrapy_glue.installing import ADAPTER
from streamspider.scrapy_glue.internals import Engine
from streamspider.scrapy_glue.runner import Runner
from streamspider.scrapy_glue.signalling import Signalling
from streamspider.scrapy_glue.values import Unstorable
from streamspider.servers.deployment import Deployment
from streamspider.transports.proxies import ProxyPools
from streamspider.transports.signing import signer_in
from streamspider.worker.capacity import Capacity
from streamspider.worker.dispatcher import Dispatcher
from streamspider.worker.seeding import OPENING
from streamspider.worker.worker import Options, Worker

logger = logging.getLogger(__name__)

_LONGEST_IDLE_PERMIT = 0.5


class Scheduler(RedisScheduler):  # type: ignore[misc]
    """Hands the engine only requests that may be sent now, each with its lease and its permit.

    Of scrapy-redis it keeps the connection settings and the key for start URLs. Its blocking
    client, queue and dupefilter are replaced: the methods here touch only the worker's buffers.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(server=None, persist=True)
        self.crawler, self.stats, self._engine = crawler, crawler.stats, Engine(crawler)
        self._contexts: Contexts = {}
        self._proxy_pools = ProxyPools(
            crawler.settings.getfloat("ROTATING_PROXY_BACKOFF_BASE", 5),
            crawler.settings.getfloat("ROTATING_PROXY_BACKOFF_CAP", 300),
        )
        self._is_open = self._failed = False
        self._watchers: list[asyncio.Task[None]] = []
        self._engine.around_closing(self._closing, lambda: self._failed)
        crawler.signals.connect(self._refuse_to_open, signals.spider_opened)
        crawler.signals.connect(self._name_the_ending, signals.spider_idle)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open(self, spider: Spider) -> Deferred[None]:
        self.spider = spider
        return deferred_from_coro(self._open())

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close())

    def __len__(self) -> int:
        return len(self._dispatcher.ready) if self._is_open else 0

    def has_pending_requests(self) -> bool:
        return self._is_open and not self._worker.is_finished

    def next_request(self) -> Request | None:
        while self._is_open and self._dispatcher.ready:
            if request := self._request_for(self._dispatcher.ready.popleft()):
                return request
        return None

    def enqueue_request(self, request: Request) -> bool:
        return self._is_open and self._adapter.enqueue(request, current_context())

    # These three make it the worker's `Host`.

    def wake(self) -> None:
        if self._is_open and self._capacity.is_held and self._dispatcher.ready:
            self._release_idle_permits()
        self._engine.wake()

    def fail(self, error: BaseException) -> None:
        expected = isinstance(error, StreamSpiderError)
        logger.error("This worker cannot go on: %s", error, exc_info=None if expected else error)
        self._failed, engine = True, self.crawler.engine
        if engine.running:
            self._stopping = asyncio.ensure_future(engine.close_spider_async(reason="error"))
        else:
            self._closing()  # the engine is closed once it has opened

    def details(self) -> dict[str, Any]:
        return {"proxies": self._proxy_pools.health()}

    async def _open(self) -> None:
        settings, engine = self.crawler.settings, self._engine
        try:
            if not is_asyncio_available():
                raise InputError(
                    "StreamSpider needs asyncio. Remove TWISTED_REACTOR from the settings, or set "
                    "it to twisted.internet.asyncioreactor.AsyncioSelectorReactor."
                )
            if not settings[ADAPTER]:
                raise InputError('In place of SCHEDULER, set ADDONS = {"streamspider.Addon": 0}.')
            engine.check()
            engine.forbid_resending()
            deployment = Deployment.read(self._setting, SETTINGS_PARAMS_MAP)
            sign = signer_in(self._setting)
            self._adapter: Adapter = await load_object(settings[ADAPTER]).open(
                engine, deployment, self._start_worker
            )
        except StreamSpiderError as error:
            logger.error("%s", error)
            self._failed = True
            return
        self._runner, worker = Runner(engine, self._adapter, self._contexts), self._worker
        Signalling(self.crawler).install()
        engine.when_running(self._engine_runs)
        engine.after_pausing(self._follow_pause)
        results = self.crawler.signals.send_catch_log(
            worker_opened,
            adapter=self._adapter,
            contexts=self._contexts,
            frontier=worker.frontier,
            client=worker.client,
            processor=worker.processor,
            publisher=worker.publisher,
            notices=worker.notices,
            proxy_pools=self._proxy_pools,
            release_idle_permits=self._release_idle_permits,
            address_gate=AddressGate(worker.client, self._release_idle_permits),
            sign=sign,
            **self._adapter.parts,
        )
        self._failed |= any(isinstance(result, Failure) for _, result in results)
        worker.seeding.set_busy(OPENING, False)
        self._is_open = True

    def _setting(self, name: str) -> Any:
        return self.crawler.settings[name] or os.environ.get(name)

    async def _start_worker(self, plan: Plan, options: Options) -> Worker:
        self._worker: Worker = await Worker.start(self, plan, options)
        self._dispatcher: Dispatcher = self._worker.dispatcher
        self._capacity: Capacity = self._worker.capacity
        return self._worker

    async def _close(self) -> None:
        if not self._is_open:
            return
        await self._adapter.close()
        self._failed |= not await self._worker.close()
        for reason, count in self._dispatcher.finished.items():
            self.crawler.stats.set_value(f"streamspider/{reason.label}", count)

    def _request_for(self, lease: Lease) -> Request | None:
        try:
            if lease.permit.released:
                lease.hand_back()
            elif context := self._adapter.request_for(lease):
                self._contexts[context.request] = context
                return context.request
        except Unstorable as error:
            logger.error("Cannot run the queued request for %s: %s", lease.url, error)
            lease.finish(Reason.ERROR, error=str(error))
        if lease.outcome:
            lease.close()
        return None

    def _release_idle_permits(self) -> None:
        """Free what a download from outside the queue may be waiting for.

        That is the permit of a request which is itself waiting, in a middleware or for an engine
        that takes none; or a robots.txt among the latter.
        """
        long_ago, ready = time.monotonic() - _LONGEST_IDLE_PERMIT, self._dispatcher.ready
        for context in self._contexts.values():
            if (lease := context.lease) and context.idle_since < long_ago and not lease.is_robots:
                lease.permit.release()
        if not self.crawler.crawling:
            self._worker.stop()  # an engine that is still opening has not heard of the stop
        if self._capacity.is_held or self.crawler.engine.needs_backout():
            for lease in list(ready):
                if not lease.is_robots:
                    lease.permit.release()
                    continue
                ready.remove(lease)
                if request := self._request_for(lease):
                    self._runner.start(request)

    def _refuse_to_open(self) -> None:
        if self._failed:
            raise CloseSpider("start_error")

    def _name_the_ending(self) -> None:
        """Scrapy would close the spider as "finished"."""
        if self._is_open and self._worker.is_incomplete:
            raise CloseSpider("incomplete")

    def _engine_runs(self) -> None:
        if self._failed or not self.crawler.crawling:
            # Scrapy forgets a Ctrl-C that comes while the spider is opening.
            self._stopping = asyncio.ensure_future(self.crawler.engine.stop_async())
        else:
            self._follow_pause()
            self._watchers = [self._worker.spawn(key.watch()) for key in self._adapter.start_urls]

    def _follow_pause(self) -> None:
        if self.crawler.engine.running:
            self._dispatcher.hold(self.crawler.engine.paused)

    def _closing(self) -> None:
        if self._is_open:
            self._worker.stop()
        for watcher in self._watchers:
            watcher.cancel()
