"""The Scrapy requests for pages, sitemaps and robots.txt, and what becomes of their results."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator, Callable
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.responsetypes import responsetypes
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.spider import iterate_spider_output
from twisted.python.failure import Failure

from streamspider.foreign.stored_requests import log_unstorable, request_offer, stored_request
from streamspider.foreign.values import Unstorable
from streamspider.frontier.entries import Kind, Mode, Offer, Verdict
from streamspider.frontier.offers import make_offer, screen
from streamspider.reasons import Reason
from streamspider.web.urls import resolve
from streamspider.worker.fetching import Fetched
from streamspider.worker.tasks import Abandoned, Task
from streamspider.worker.worker import Worker

logger = logging.getLogger(__name__)

# Redirects, retries, cookies and scope are the frontier's business, in any project.
FRONTIER_META = {
    "verbatim_url": True,
    "dont_redirect": True,
    "dont_retry": True,
    "dont_merge_cookies": True,
    "handle_httpstatus_all": True,
    "allow_offsite": True,
}
_OUR_META = {*FRONTIER_META, "depth", "download_latency"}


class Refused(IgnoreRequest):
    """A middleware turned the request down, for a reason that has a name."""

    def __init__(self, reason: Reason, message: str = "") -> None:
        super().__init__(message or reason.meaning)
        self.reason = reason


class PageRequests:
    def __init__(self, crawler: Crawler, worker: Worker, tasks: dict[Request, Task]) -> None:
        assert crawler.spider
        self._crawler, self._spider = crawler, crawler.spider
        self._worker, self._tasks = worker, tasks
        self._unstorable: dict[Task, str] = {}
        self.cut_short: set[Task] = set()
        crawler.signals.connect(self._item_dropped, signals.item_dropped)
        crawler.signals.connect(self._raised, signals.item_error)
        crawler.signals.connect(self._raised, signals.spider_error)

    def request_for(self, task: Task) -> Request | None:
        """None if the task is not for the engine, and has been taken care of."""
        if task.entry.kind == Kind.REQUEST:
            return self._whole_request(task)
        return Request(
            task.url,
            callback=self._read,
            errback=self._read_error,
            meta={**FRONTIER_META, "depth": task.entry.depth},
            priority=task.claim.priority,
            dont_filter=True,
        )

    def enqueue(self, request: Request, parent: Task | None) -> bool:
        """A request from a user's middleware is a link like any other, unless it carries more."""
        book, offerer = self._worker.frontier.versioned_rules, self._worker.offerer
        if not self._is_link(request, parent):
            offer = self.whole_offer(request, parent)
            if isinstance(offer, Reason):
                offerer.skip(parent, None, offer)
                return False
            offerer.offer([offer], parent)
            return True
        url, depth = resolve(request.url), parent.entry.depth + 1 if parent else 0
        rule = screen(book.rules, url, depth) if url else Reason.NOT_HTTP
        if isinstance(rule, Reason):
            offerer.skip(parent, url, rule)
            return False
        assert url
        mode = Mode.UNCAPPED | (Mode.FORCE if request.dont_filter else 0)
        offerer.offer([make_offer(book, url, rule, depth, mode=mode)], parent)
        return True

    def whole_offer(self, request: Request, parent: Task | None) -> Offer | Reason:
        """The request with its callbacks, body and meta. Without a callback, it is for a page."""
        if not resolve(request.url):
            return Reason.NOT_HTTP
        ours = self._our_meta(parent)
        own = request.replace(
            callback=None if request.callback == self._read else request.callback,
            errback=None if request.errback == self._read_error else request.errback,
            meta={key: value for key, value in request.meta.items() if key not in ours},
        )
        key = self._crawler.request_fingerprinter.fingerprint(own)
        key += secrets.token_bytes() if request.dont_filter else b""
        depth = parent.entry.depth + 1 if parent else 0
        try:
            return request_offer(
                self._worker.frontier.versioned_rules, self._spider, own, key, depth
            )
        except Unstorable as error:
            problem = log_unstorable(request, error)
            if parent:
                self._unstorable[parent] = problem
            return Reason.ERROR

    def is_copy(self, copy: Request, request: Request) -> bool:
        return copy.url == request.url and copy.callback == self._read

    def withholds(self, result: Any) -> bool:
        return False

    def processed(self, task: Task, result: Any) -> None:
        if self._unstorable and task in self._unstorable:
            task.finish(Reason.ERROR, error=self._unstorable.pop(task))
        if task.has_message and not task.is_published:
            self._message_went_missing(task)
        if task.outcome:
            return
        if isinstance(result, Request):
            task.finish(Reason.REDIRECTED)
        else:
            self._worker.reader.read_fault(task, "no callback ran")

    def _message_went_missing(self, task: Task) -> None:
        """Unless that has failed the URL already, a user's component kept it from the outputs."""
        outcome = task.outcome
        if outcome and outcome.verdict == Verdict.DONE and outcome.reason < Reason.WHITELIST:
            if task in self.cut_short:
                task.hand_back()
            else:
                task.outcome = outcome._replace(reason=Reason.DROPPED)

    def _is_link(self, request: Request, parent: Task | None) -> bool:
        is_copy = request.callback == self._read
        return (
            request.method == "GET"
            and (is_copy or not (request.callback or request.errback or request.headers))
            and not (request.body or request.cb_kwargs)
            and request.meta.keys() <= self._our_meta(parent)
        )

    def _our_meta(self, parent: Task | None) -> set[str]:
        return _OUR_META | {"proxy"} if parent and parent.permit.proxy else _OUR_META

    def _whole_request(self, task: Task) -> Request | None:
        try:
            own = stored_request(task, self._spider)
        except Unstorable as error:
            logger.error("Cannot run the queued request for %s: %s", task.url, error)
            task.finish(Reason.ERROR, error=str(error))
            task.close()
            return None
        request = own
        if "chain" in task.entry.payload:
            # It has been redirected, and its headers may hold secrets of the first site.
            request = Request(task.url, meta=own.meta, cb_kwargs=own.cb_kwargs)
        meta = {**own.meta, **FRONTIER_META, "depth": task.entry.depth}
        return request.replace(callback=self._read, errback=self._read_error, meta=meta)

    def _own(self, task: Task, name: str) -> Callable[..., Any] | None:
        """The callback or errback that a user gave the task's request."""
        if task.entry.kind != Kind.REQUEST:
            return None
        own: Callable[..., Any] | None = getattr(stored_request(task, self._spider), name)
        return own

    def _errback_due(self, task: Task) -> Callable[..., Any] | None:
        outcome = task.outcome
        if outcome and outcome.verdict == Verdict.DONE and outcome.reason >= Reason.WHITELIST:
            return self._own(task, "errback")
        return None

    async def _read(self, response: Response, /, **cb_kwargs: Any) -> AsyncIterator[Any]:
        assert response.request
        task = self._tasks[response.request]
        callback = self._own(task, "callback")
        if callback and 200 <= response.status < 300 and not task.permit.proxy_failed:
            task.finish(Reason.FETCHED)
            kind = responsetypes.from_args(response.headers, response.url, body=response.body)
            async for output in _outputs(callback(response.replace(cls=kind), **cb_kwargs)):
                yield output
            return
        fetched = Fetched(
            response.status,
            dict.copy(response.headers),
            response.body,
            task.permit.ended or time.time_ns() // 1_000_000,
        )
        try:
            with task:
                message = await self._worker.reader.read(task, fetched)
        except Abandoned:
            task.hand_back()
        except (KeyboardInterrupt, SystemExit, GeneratorExit, asyncio.CancelledError, Exception):
            raise
        except BaseException as panic:
            # A native parser's panic would get past Scrapy, and the request would never end.
            raise RuntimeError(f"parser failure: {panic!r}") from panic
        else:
            if message:
                task.has_message = True
                yield message
            elif response.status >= 400 and (errback := self._errback_due(task)):
                error = HttpError(response, "Ignoring non-200 response")
                failure: Any = Failure(error)  # type: ignore[no-untyped-call]
                failure.request = response.request
                async for output in _outputs(errback(failure)):
                    yield output

    async def _read_error(self, failure: Failure) -> AsyncIterator[Any]:
        task = self._tasks[failure.request]  # type: ignore[attr-defined]
        error, reader = failure.value, self._worker.reader
        assert error
        try:
            with task:
                if isinstance(error, Abandoned):
                    task.hand_back()
                elif isinstance(error, IgnoreRequest):
                    await reader.reject(task, getattr(error, "reason", Reason.IGNORED))
                else:
                    await reader.read_error(task, error)
        except Abandoned:
            task.hand_back()
        if errback := self._errback_due(task):
            async for output in _outputs(errback(failure)):
                yield output

    def _task_of(self, response: Response | Failure | None) -> Task | None:
        request = getattr(response, "request", None)
        return self._tasks.get(request) if request else None

    def _item_dropped(self, response: Response | Failure | None) -> None:
        task = self._task_of(response)
        if task and task.outcome and task.outcome.verdict == Verdict.DONE and not task.is_published:
            task.outcome = task.outcome._replace(reason=Reason.DROPPED)

    def _raised(self, response: Response | Failure | None, failure: Failure) -> None:
        if task := self._task_of(response):
            self._worker.reader.read_fault(task, repr(failure.value))


async def _outputs(result: Any) -> AsyncIterator[Any]:
    """Of a callback of any kind: a function, a generator, or either of them async."""
    async for output in as_async_generator(await ensure_awaitable(iterate_spider_output(result))):
        yield output
