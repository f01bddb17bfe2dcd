"""The requests of another project's spider, whose responses go to its own callbacks."""

import secrets
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Self

from scrapy import Request, signals
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.utils.httpobj import urlparse_cached
from twisted.python.failure import Failure

from streamspider.addon.cookies import SharedCookies
from streamspider.addon.project_plan import project_options, project_plan
from streamspider.addon.queue import Occurrences, RequestQueue
from streamspider.addon.resuming import log_resuming
from streamspider.addon.robots import fetch_robots, refusal_for
from streamspider.addon.starts import ProjectStartUrls, Starts
from streamspider.errors import InputError
from streamspider.frontier.census import take_census
from streamspider.frontier.connection import Outage
from streamspider.frontier.lease import Lease
from streamspider.frontier.permit import Abandoned, Permit
from streamspider.frontier.runs import begin_run, end_run
from streamspider.processing.health import reason_for
from streamspider.reasons import Reason
from streamspider.rules import Rules
from streamspider.rules.secrets import check_environment, read_proxies
from streamspider.scrapy_glue.adapter import Adapter, Result, StartWorker
from streamspider.scrapy_glue.context import LeasedContext, RequestContext, current_context
from streamspider.scrapy_glue.downloader import Downloader
from streamspider.scrapy_glue.internals import Engine
from streamspider.scrapy_glue.results import Refused, fault_of
from streamspider.scrapy_glue.stored_requests import queue_url, stored_request
from streamspider.servers.deployment import Deployment
from streamspider.web.http import describe_status
from streamspider.web.proxy_url import parse_proxy
from streamspider.worker.worker import Worker

_LOCAL_SCHEMES = ("data", "file")


class _ProjectContext(LeasedContext):
    children: Occurrences
    dropped_before: int


class ProjectAdapter(Adapter):
    """Stores each request whole, and leaves redirects and retries to the project's middlewares."""

    backs_off = False

    @classmethod
    async def open(cls, engine: Engine, deployment: Deployment, start: StartWorker) -> Self:
        spider, settings = engine.crawler.spider, engine.crawler.settings
        assert spider
        options = replace(project_options(settings, deployment), check_rules=_check_rules)
        worker = await start(project_plan(spider, settings), options)
        try:
            if not worker.capacity.had_peers:
                await log_resuming(worker.frontier, settings)
            return cls(
                engine, worker, await begin_run(worker.frontier.catalog), options.obey_robots
            )
        except Outage:
            await worker.close()
            raise

    def __init__(self, engine: Engine, worker: Worker, run: int, obeys_robots: bool) -> None:
        crawler = self._crawler = engine.crawler
        assert crawler.spider
        self._spider, self._worker, self.obeys_robots = crawler.spider, worker, obeys_robots
        self._frontier, self._downloader = worker.frontier, engine.downloader
        self._queue = RequestQueue(crawler, worker.client, worker.processor.link_cache, run)
        self._fetch_robots = partial(
            fetch_robots, self._downloader, worker.processor, worker.capacity
        )
        self.start_urls = [ProjectStartUrls(crawler, worker, self._queue)]
        self._dropped = 0  # downloads from outside the queue
        engine.around_start(Starts(crawler, worker, self._queue).queue)
        for middleware in self._downloader.middleware.middlewares:
            if isinstance(middleware, CookiesMiddleware):
                parts = crawler.spider, worker.client, worker.frontier.catalog
                engine.put_before(middleware, SharedCookies(middleware, *parts))
        crawler.signals.connect(self._raised, signals.item_error)
        crawler.signals.connect(self._raised, signals.spider_error)

    async def close(self) -> None:
        """A run that has left requests behind, for a paused site say, is resumed by the next."""
        frontier = self._frontier
        with suppress(Outage):
            if self._worker.is_finished and not (await take_census(frontier.partitions)).queued:
                await end_run(frontier.catalog, self._queue.run)

    def request_for(self, lease: Lease) -> LeasedContext | None:
        if lease.is_robots:
            self._worker.spawn(self._fetch_robots(lease))
            return None
        # A URL that an operator added goes to the default callback. It may be added again, and
        # that means to do it all again.
        request = stored_request(lease, self._spider)
        context = _ProjectContext(request or Request(lease.url, dont_filter=True), lease)
        context.children = Occurrences(lease.fingerprint if request else secrets.token_bytes(8))
        context.dropped_before = self._dropped
        self._queue.run = max(self._queue.run, int(lease.payload.run))
        self._crawler.stats.inc_value("scheduler/dequeued")
        return context

    def enqueue(self, request: Request, parent: LeasedContext | None) -> bool:
        if isinstance(parent, _ProjectContext):
            return self._queue.put(request, parent.lease, parent.children)
        return self._queue.put(request, None, None)

    def processed(self, context: LeasedContext, result: Result) -> None:
        assert isinstance(context, _ProjectContext)
        lease = context.lease
        # After a dropped download, a pipeline may have passed an item on without its files.
        if lease.outcome or context.dropped_before != self._dropped:
            lease.hand_back()
        elif context.problem:
            lease.finish(Reason.ERROR, error=context.problem)
        elif isinstance(result, Failure):
            lease.finish(_reason_for(result.value), error=repr(result.value))
        elif isinstance(result, Request):
            lease.finish(Reason.REDIRECTED)  # or retried, which is a new request too
        elif result.status >= 400:
            lease.finish(Reason.HTTP_ERROR, error=describe_status(result.status))
        else:
            lease.finish(Reason.FETCHED)

    def url_of(self, request: Request) -> str:
        return "" if urlparse_cached(request).scheme in _LOCAL_SCHEMES else queue_url(request)

    def robots_refusal(self, permit: Permit) -> Exception:
        if isinstance(refusal := refusal_for(permit), Refused):
            self._crawler.stats.inc_value("robotstxt/forbidden")
        return refusal

    def prepare(self, context: RequestContext) -> None:
        """Scrapy's handlers take a proxy's credentials only as a header."""
        request = context.request
        request.meta[Downloader.DOWNLOAD_SLOT] = self._downloader.get_slot_key(request)
        if context.proxy:
            proxy = parse_proxy(context.proxy)
            if proxy.is_socks:
                raise Abandoned  # new rules, for which this worker is about to stop
            request.meta["proxy"] = proxy.origin
            if proxy.authorization:
                request.headers["Proxy-Authorization"] = proxy.authorization

    def dropped(self, error: Abandoned) -> Exception:
        self._dropped += 1
        return IgnoreRequest("dropped, as the worker is stopping or has lost Redis")

    def _raised(self, response: object, failure: Failure) -> None:
        if response is not None and (context := current_context()):
            context.problem = repr(failure.value)


def _check_rules(rules: Rules) -> None:
    check_environment(rules)
    for rule in (rules.default, *rules.patterns):
        for proxy in map(parse_proxy, read_proxies(rule.policy.proxies)):
            if proxy.is_socks:
                raise InputError(
                    f"The proxy {proxy.redacted} is a SOCKS proxy, which only the generic spider "
                    "can use. List HTTP proxies for a project's own spider."
                )


def _reason_for(error: Any) -> Reason:
    if isinstance(error, IgnoreRequest):
        return getattr(error, "reason", Reason.IGNORED)
    return reason_for(fault_of(error))
