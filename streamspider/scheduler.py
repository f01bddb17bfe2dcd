"""Scrapy's view of the frontier. Its synchronous methods only touch the worker's local buffers."""

import asyncio
import logging
import os
from contextvars import ContextVar
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.utils.asyncio import is_asyncio_available
from scrapy.utils.defer import deferred_from_coro
from scrapy_redis.scheduler import Scheduler as RedisScheduler
from twisted.internet.defer import Deferred

from streamspider import engine
from streamspider.errors import InputError, StreamSpiderError
from streamspider.foreign.project_plan import project_options, project_plan
from streamspider.foreign.project_requests import ProjectRequests
from streamspider.foreign.start_urls import GenericStartUrls, ProjectStartUrls, StartUrls
from streamspider.foreign.starts import queue_starts
from streamspider.frontier.connection import Outage
from streamspider.frontier.entries import Kind
from streamspider.frontier.runs import begin_run
from streamspider.page_requests import PageRequests
from streamspider.proxy_settings import proxies_in
from streamspider.runner import Runner
from streamspider.servers.deployment import Deployment
from streamspider.signalling import Signalling
from streamspider.spiders.generic import GenericSpider
from streamspider.transports.http1.client import Client
from streamspider.transports.open_files import raise_open_file_limit
from streamspider.worker.tasks import Permit, Task
from streamspider.worker.worker import Options, Worker

logger = logging.getLogger(__name__)

_SPARE_FILES = 128
_current_task: ContextVar[Task | None] = ContextVar("task", default=None)


class Scheduler(RedisScheduler):  # type: ignore[misc]
    """Hands the engine only requests that may be sent now, each with its lease and its permit."""

    requests: PageRequests | ProjectRequests
    spider: Spider

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(server=None, persist=True)
        self.crawler, self.stats = crawler, crawler.stats
        self.tasks: dict[Request, Task] = {}
        self.permits: dict[Request, Permit] = {}
        self._runner = Runner(crawler, self)
        self._is_open = self._failed = False
        self._starting: set[object] = set()
        self._sources: list[StartUrls] = []
        self._watchers: list[asyncio.Future[Any]] = []
        self._background: set[asyncio.Future[Any]] = set()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        scheduler = cls(crawler)
        scheduler._runner.install()
        Signalling(crawler).install()
        engine.around_closing(crawler, scheduler._closing, lambda: scheduler._failed)
        engine.when_running(crawler, scheduler._engine_runs)
        engine.around_pausing(crawler, scheduler._follow_pause)
        crawler.signals.connect(scheduler._refuse_to_open, signals.spider_opened)
        return scheduler

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        scheduler = crawler.engine.scheduler
        assert isinstance(scheduler, cls)
        return scheduler

    @property
    def current_task(self) -> Task | None:
        """The task whose response is being processed, if this code runs on its behalf."""
        task = _current_task.get()
        return task if task and not task.is_closed else None

    def open(self, spider: Spider) -> "Deferred[None]":
        self.spider = spider
        return deferred_from_coro(self._open(spider))

    def close(self, reason: str) -> "Deferred[None]":
        return deferred_from_coro(self._close())

    def __len__(self) -> int:
        return len(self.worker.dispatcher.ready) if self._is_open else 0

    def has_pending_requests(self) -> bool:
        return self._is_open and (self.worker.is_starting or not self.worker.is_finished)

    def next_request(self) -> Request | None:
        if not self._is_open:
            return None
        ready = self.worker.dispatcher.ready
        while ready:
            if request := self._request_for(ready.popleft()):
                return request
        return None

    def make_way(self) -> None:
        """While the engine takes no requests, those that wait for it must not hold up others.

        A download from outside the queue may need their permits, or a robots.txt among them.
        """
        if not self.crawler.crawling:
            self.worker.stop()  # an engine that is still opening has not heard of the stop
        if not (self.worker.dispatcher.is_held or self.crawler.engine.needs_backout()):
            return
        ready = self.worker.dispatcher.ready
        for task in list(ready):
            if task.entry.kind != Kind.ROBOTS:
                task.permit.release()
                continue
            ready.remove(task)
            if request := self._request_for(task):
                self._runner.start(request)

    def enqueue_request(self, request: Request) -> bool:
        return self._is_open and self.requests.enqueue(request, self.current_task)

    def set_starting(self, source: object, is_starting: bool) -> None:
        """The crawl is not finished while any source may still bring start requests."""
        was_starting = bool(self._starting)
        (self._starting.add if is_starting else self._starting.discard)(source)
        self.worker.is_starting = bool(self._starting)
        if was_starting and not self._starting:
            self.worker.dispatcher.became_idle.set()

    def in_background(self, work: Any) -> "asyncio.Future[Any]":
        future: asyncio.Future[Any] = asyncio.ensure_future(work)
        self._background.add(future)
        future.add_done_callback(self._background_ended)
        return future

    def enter(self, request: Request) -> None:
        """The running asyncio task, and those that it starts, work for this request."""
        _current_task.set(self.tasks.get(request))

    def take_over(self, request: Request, copy: Request) -> bool:
        """A middleware has answered a page's request with a changed copy: that gets its task."""
        if not (isinstance(self.requests, PageRequests) and self.requests.is_copy(copy, request)):
            return False
        self.tasks[copy] = self.tasks.pop(request)
        return True

    def cut_short(self, request: Request) -> None:
        """`CloseSpider` was raised while the request's output was on its way to the pipelines."""
        if isinstance(self.requests, PageRequests) and (task := self.tasks.get(request)):
            self.requests.cut_short.add(task)

    def processed(self, request: Request, result: Any) -> None:
        """Every item of the request has left the pipelines, and every request is enqueued."""
        if task := self.tasks.pop(request, None):
            self.requests.processed(task, result)
            task.close()

    def _request_for(self, task: Task) -> Request | None:
        if task.permit.released:
            task.hand_back()
            task.close()
            return None
        if request := self.requests.request_for(task):
            self.tasks[request], self.permits[request] = task, task.permit
        return request

    async def _open(self, spider: Spider) -> None:
        settings = self.crawler.settings
        try:
            if not is_asyncio_available():
                raise InputError(
                    "StreamSpider needs asyncio. Remove TWISTED_REACTOR from the settings, or set "
                    "it to twisted.internet.asyncioreactor.AsyncioSelectorReactor."
                )
            deployment = Deployment.read(lambda name: settings[name] or os.environ.get(name))
            if isinstance(spider, GenericSpider):
                sources = await self._open_generic(spider, deployment)
            else:
                sources = await self._open_project(spider, deployment)
        except StreamSpiderError as error:
            logger.error("%s", error)
            self._failed = True
        else:
            self.worker.dispatcher.on_ready, self._is_open = self._wake, True
            self._sources = sources

    async def _open_generic(self, spider: GenericSpider, deployment: Deployment) -> list[StartUrls]:
        settings = self.crawler.settings
        self.proxies, concurrency = proxies_in(settings), self._concurrency()
        self.client = Client(deployment.dns_servers, max_idle=concurrency)
        plan = await asyncio.to_thread(spider.plan)
        token = settings["ROBOTSTXT_USER_AGENT"] or ""
        await self._start_worker(Worker(deployment, plan, Options(concurrency, token)))
        self.worker.dispatcher.on_backlog = self.client.intake.block
        self.requests = self.page_requests = PageRequests(self.crawler, self.worker, self.tasks)
        return [GenericStartUrls(self, name) for name in {spider.name, plan.name}]

    async def _open_project(self, spider: Spider, deployment: Deployment) -> list[StartUrls]:
        settings = self.crawler.settings
        options = project_options(settings, self._concurrency())
        await self._start_worker(Worker(deployment, project_plan(spider, settings), options))
        try:
            run = await begin_run(self.worker.frontier.catalog)
        except Outage:
            await self.worker.close()
            raise
        self.requests = requests = ProjectRequests(self, run)
        self.set_starting("start", True)
        engine.around_start(self.crawler, lambda start: queue_starts(start, self, requests))
        return [ProjectStartUrls(self, requests)]

    async def _start_worker(self, worker: Worker) -> None:
        self.worker, worker.is_starting = worker, True
        worker.on_finished, worker.on_fatal = self._wake, self._die
        await worker.start()

    async def _close(self) -> None:
        if not self._is_open:
            return
        if isinstance(self.requests, ProjectRequests):
            await self.requests.close()
        else:
            await self.client.close()
        if not await self.worker.close():
            logger.error("No seed could be reached.")
            self._failed = True
        for reason, count in self.worker.dispatcher.finished.items():
            self.crawler.stats.set_value(f"streamspider/{reason.label}", count)

    def _concurrency(self) -> int:
        wanted = self.crawler.settings.getint("CONCURRENT_REQUESTS") or 1024
        # Each download may have an idle connection beside it.
        possible = max((raise_open_file_limit(2 * wanted + _SPARE_FILES) - _SPARE_FILES) // 2, 1)
        if possible < wanted:
            logger.warning(
                "The limit on open files allows %d downloads at once, not %d. Raise `ulimit -n`.",
                possible,
                wanted,
            )
        return min(wanted, possible)

    def _refuse_to_open(self) -> None:
        if self._failed:
            raise CloseSpider("start_error")

    def _engine_runs(self) -> None:
        if self._failed or not self.crawler.crawling:
            # Scrapy forgets a Ctrl-C that comes while the spider is opening.
            self.in_background(self.crawler.engine.stop_async())
        else:
            self._follow_pause()
            self._watchers = [self.in_background(source.watch()) for source in self._sources]

    def _follow_pause(self) -> None:
        if self._is_open and self.crawler.engine.running:
            self.worker.dispatcher.hold(self.crawler.engine.paused)

    def _closing(self) -> None:
        if self._is_open:
            self.worker.stop()
        for watcher in self._watchers:
            watcher.cancel()

    def _wake(self) -> None:
        if self.worker.dispatcher.is_held and self.worker.dispatcher.ready:
            self.make_way()
        engine.wake(self.crawler)

    def _die(self, error: BaseException) -> None:
        expected = isinstance(error, StreamSpiderError)
        logger.error("This worker cannot go on: %s", error, exc_info=None if expected else error)
        self._failed = True
        if self.crawler.engine.running:
            self.in_background(self.crawler.engine.close_spider_async(reason="error"))
        else:
            self._closing()  # the engine is closed once it has opened

    def _background_ended(self, future: "asyncio.Future[Any]") -> None:
        self._background.discard(future)
        if not future.cancelled() and (error := future.exception()) and not self._failed:
            self._die(error)
