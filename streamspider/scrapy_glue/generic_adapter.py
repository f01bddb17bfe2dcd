"""The generic spider's requests, whose responses go to `processing` and not to a callback."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from typing import Any, Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response
from scrapy.responsetypes import responsetypes
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.spider import iterate_spider_output
from twisted.python.failure import Failure

from streamspider.frontier.entries import Mode, Offer
from streamspider.frontier.lease import Lease
from streamspider.frontier.offers import make_offer, screen
from streamspider.processing.messages import Message
from streamspider.processing.sending.cookies import SharedCookies
from streamspider.processing.sending.proxying import proxies_for
from streamspider.reasons import Reason
from streamspider.rules.env import Env
from streamspider.rules.loading.proxy_settings import proxies_in
from streamspider.scrapy_glue.adapter import Adapter, Result, StartWorker, concurrency_in
from streamspider.scrapy_glue.cancellation import as_failure
from streamspider.scrapy_glue.chosen_proxy import ChosenProxy
from streamspider.scrapy_glue.context import LeasedContext, RequestContext, current_context
from streamspider.scrapy_glue.internals import Engine
from streamspider.scrapy_glue.results import process, reply_from
from streamspider.scrapy_glue.side_fetcher import SideFetcher
from streamspider.scrapy_glue.start_urls import GenericStartUrls
from streamspider.scrapy_glue.stored_requests import FRONTIER_META, request_offer, stored_request
from streamspider.servers.deployment import Deployment
from streamspider.transports.base import Transport
from streamspider.transports.http1.client import Http1Transport
from streamspider.transports.memory import MemoryBudget, Reservation, Stage
from streamspider.web.urls import resolve
from streamspider.worker.worker import Options, Worker

_OUR_META = {*FRONTIER_META, "depth", "download_latency"}


class GenericAdapter(Adapter):
    """Makes a request of each lease, with a callback that yields the page's message as an item."""

    @classmethod
    async def open(cls, engine: Engine, deployment: Deployment, start: StartWorker) -> Self:
        spider: Any = engine.crawler.spider
        settings, memory = engine.crawler.settings, MemoryBudget()
        proxies, concurrency = proxies_in(settings.get), concurrency_in(settings)
        transport = Http1Transport(memory, deployment.dns_servers, max_idle=concurrency)
        agent = settings["ROBOTSTXT_USER_AGENT"] or ""
        plan = await asyncio.to_thread(spider.plan)
        fetcher = SideFetcher(engine.downloader)
        options = Options(deployment, concurrency, agent, memory=memory, fetcher=fetcher)
        worker = await start(plan, options)
        return cls(engine.crawler, worker, transport, proxies)

    def __init__(
        self, crawler: Crawler, worker: Worker, transport: Transport, proxies: tuple[str, ...]
    ) -> None:
        assert crawler.spider
        self._crawler, self._spider, self._transport = crawler, crawler.spider, transport
        self._client, self._processor = worker.client, worker.processor
        self._publisher = worker.publisher
        self._proxies, self._memory = proxies, worker.memory
        self.parts = {"transport": transport, "cookies": SharedCookies(worker.jars)}
        self.start_urls = [
            GenericStartUrls(crawler, worker, name, self._whole_offer)
            for name in {crawler.spider.name, worker.frontier.name}
        ]
        crawler.signals.connect(self._item_dropped, signals.item_dropped)
        crawler.signals.connect(self._raised, signals.item_error)
        crawler.signals.connect(self._raised, signals.spider_error)

    async def close(self) -> None:
        await self._transport.close()

    def request_for(self, lease: Lease) -> LeasedContext:
        ours: dict[str, Any] = {"callback": self._read, "errback": self._read_error}
        meta = {**FRONTIER_META, "depth": lease.entry.depth}
        if not (own := stored_request(lease, self._spider)):
            request = Request(
                lease.url, meta=meta, priority=lease.claim.priority, dont_filter=True, **ours
            )
        elif lease.payload.chain:
            # It has been redirected, and its headers may hold secrets of the first site.
            request = Request(lease.url, meta=own.meta | meta, cb_kwargs=own.cb_kwargs, **ours)
        else:
            request = own.replace(meta=own.meta | meta, **ours)
        return LeasedContext(request, lease)

    def proxies_for(self, context: RequestContext) -> tuple[str | Env, ...]:
        return proxies_for(context, self._client.versioned_rules, self._proxies)

    def known_response(self, context: RequestContext) -> Response | None:
        if not (shell := self._processor.shell_of(context.url, context.rule.policy)):
            return None
        return HtmlResponse(context.url, headers=shell.headers, body=shell.body)

    def is_copy(self, copy: Request, request: Request) -> bool:
        return copy.url == request.url and copy.callback == self._read

    def enqueue(self, request: Request, parent: LeasedContext | None) -> bool:
        """A request from a user's middleware is a link like any other, unless it carries more."""
        lease, url = parent.lease if parent else None, None
        depth = lease.entry.depth + 1 if lease else 0
        if self._is_link(request):
            url = resolve(request.url)
            offer = self._link_offer(url, depth, request.dont_filter) if url else Reason.NOT_HTTP
        else:
            offer = self._whole_offer(request, depth)
        if isinstance(offer, Reason):
            self._client.skip(lease, url, offer)
            return False
        self._client.offer([offer], lease)
        return True

    def processed(self, context: LeasedContext, result: Result) -> None:
        lease = context.lease
        if context.problem:
            lease.finish(Reason.ERROR, error=context.problem)
        elif not lease.outcome and isinstance(result, Request):
            lease.finish(Reason.REDIRECTED)
        elif not lease.outcome:
            self._processor.handler_for(lease).fail_locally(lease, "no callback ran")
        elif context.has_message and not lease.is_published and _has_ended(lease, "done"):
            # A user's component has kept the message from the outputs.
            if context.is_cut_short:
                lease.hand_back()
            else:
                lease.amend(Reason.DROPPED)

    def _link_offer(self, url: str, depth: int, is_forced: bool) -> Offer | Reason:
        versioned = self._client.versioned_rules
        if isinstance(rule := screen(versioned.rules, url, depth), Reason):
            return rule
        mode = Mode.UNCAPPED | (Mode.FORCE if is_forced else 0)
        return make_offer(versioned, url, rule, depth, mode=mode)

    def _whole_offer(self, request: Request, depth: int = 0) -> Offer | Reason:
        """The request with its callbacks, body and meta. Without a callback, it is for a page."""
        if not resolve(request.url):
            return Reason.NOT_HTTP
        own = request.replace(
            callback=None if request.callback == self._read else request.callback,
            errback=None if request.errback == self._read_error else request.errback,
            meta=_users_meta(request),
        )
        key = self._crawler.request_fingerprinter.fingerprint(own)
        key += secrets.token_bytes() if request.dont_filter else b""
        return request_offer(self._client.versioned_rules, self._spider, own, key, depth)

    def _is_link(self, request: Request) -> bool:
        is_copy = request.callback == self._read
        return (
            request.method == "GET"
            and (is_copy or not (request.callback or request.errback or request.headers))
            and not (request.body or request.cb_kwargs or _users_meta(request))
        )

    async def _read(self, response: Response, /, **cb_kwargs: Any) -> AsyncIterator[Any]:
        context = current_context()
        assert context
        if context.reply is None:  # it is from a cache, a middleware or a user's own handler
            Reservation(self._memory).keep(Stage.KEPT, len(response.body))
        if context.reply is None or "cached" in response.flags:  # the site may have said 304
            context.reply = reply_from(response)
        own = stored_request(context.lease, self._spider)
        if own and own.callback and 200 <= response.status < 300:
            context.lease.finish(Reason.FETCHED)
            kind = responsetypes.from_args(response.headers, response.url, body=response.body)
            async for output in _outputs(own.callback(response.replace(cls=kind), **cb_kwargs)):
                yield output
        elif message := await process(self._processor, context, response):
            for item in self._items_of(message, context):
                yield item
        elif response.status >= 400 and (errback := self._errback_due(context.lease)):
            failure: Any = as_failure(HttpError(response, "Ignoring non-200 response"))
            failure.request = response.request
            async for output in _outputs(errback(failure)):
                yield output

    async def _read_error(self, failure: Failure) -> AsyncIterator[Any]:
        context = current_context()
        assert context and failure.value
        if message := await process(self._processor, context, failure.value):
            for item in self._items_of(message, context):
                yield item
        if errback := self._errback_due(context.lease):
            async for output in _outputs(errback(failure)):
                yield output

    def _items_of(self, message: Message, context: LeasedContext) -> list[Message]:
        """An event that was not asked for goes past users' components, to the mirrors alone."""
        context.has_message = True
        if message["event"] in context.lease.rules.events:
            return [message]
        self._publisher.publish(message, context.lease, None, is_for_mirrors=True)
        return []

    def _errback_due(self, lease: Lease) -> Callable[..., Any] | None:
        """The user's own errback, if the request has failed for good."""
        own = stored_request(lease, self._spider)
        return own.errback if own and _has_ended(lease, "rejected", "failed") else None

    def _item_dropped(self, response: object) -> None:
        context = current_context()
        if response is not None and context and not context.lease.is_published:
            context.lease.amend(Reason.DROPPED)

    def _raised(self, response: object, failure: Failure) -> None:
        if response is not None and (context := current_context()):
            lease = context.lease
            self._processor.handler_for(lease).fail_locally(lease, repr(failure.value))


def _has_ended(lease: Lease, *states: str) -> bool:
    return lease.reason is not None and lease.reason.state in states


def _users_meta(request: Request) -> dict[str, Any]:
    pairs = request.meta.items()
    return {k: v for k, v in pairs if k not in _OUR_META and not isinstance(v, ChosenProxy)}


async def _outputs(result: Any) -> AsyncIterator[Any]:
    """Of a callback of any kind: a function, a generator, or either of them async."""
    async for output in as_async_generator(await ensure_awaitable(iterate_spider_output(result))):
        yield output
