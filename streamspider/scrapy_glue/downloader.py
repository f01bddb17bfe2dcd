"""Scrapy's downloader without its slots: the frontier has already decided when to send."""

import asyncio
import math
from collections import Counter
from contextlib import nullcontext

from scrapy import Request, Spider, signals
from scrapy.core import downloader
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from streamspider.frontier.entries import Entry
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.permit import Abandoned
from streamspider.processing.sending.cookies import SharedCookies
from streamspider.processing.side_requests import SideRequest
from streamspider.scrapy_glue.adapter import Adapter
from streamspider.scrapy_glue.cancellation import as_error
from streamspider.scrapy_glue.chosen_proxy import ChosenProxy
from streamspider.scrapy_glue.context import Contexts, RequestContext, worker_opened
from streamspider.scrapy_glue.credentials import credentials_on
from streamspider.scrapy_glue.proxy_errors import explain_proxy_error
from streamspider.transports.signing import Sign
from streamspider.web.proxy_url import parse_proxy


class Downloader(downloader.Downloader):
    """Runs the middlewares, and then the download handler, under the request's permit."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._statuses: Counter[int] = Counter()
        self._failures = 0
        crawler.signals.connect(self.worker_opened, worker_opened)

    def worker_opened(
        self,
        contexts: Contexts,
        adapter: Adapter,
        frontier: Frontier,
        sign: Sign | None,
        cookies: SharedCookies | None = None,
    ) -> None:
        self._contexts, self._adapter, self._frontier = contexts, adapter, frontier
        self._sign, self._cookies = sign, cookies

    def close(self) -> None:
        """The counts of `DownloaderStats`, which costs too much to run on each request."""
        responses = self._statuses.total()
        counts = {
            "request_count": responses + self._failures,
            "response_count": responses,
            "exception_count": self._failures,
            **{f"response_status_count/{status}": n for status, n in self._statuses.items()},
        }
        for name, count in counts.items():
            if count and self.crawler.stats.get_value(f"downloader/{name}") is None:
                self.crawler.stats.set_value(f"downloader/{name}", count)
        super().close()

    def needs_backout(self) -> bool:
        """The worker claims only what it has room for, and requests that wait take none."""
        return False

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        """For `engine.download_async`: a request from outside the queue."""
        self.active.add(request)
        return deferred_from_coro(self._download_unqueued(request))

    async def download(self, context: RequestContext) -> Response | Request:
        request = context.request
        self._contexts[request] = context
        try:
            return await self.middleware.download_async(self._send, request)
        except asyncio.CancelledError as error:
            raise as_error(error) from error
        finally:
            self.active.discard(request)
            self._contexts.pop(request, None)
            # A middleware may have skipped ours. A permit never asked for stays with its lease.
            if context.permit and context.idle_since == math.inf:
                context.permit.release()

    async def _download_unqueued(self, request: Request) -> Response | Request:
        try:
            return (await self.download_unqueued(request))[0]
        except Abandoned as error:
            raise self._adapter.dropped(error) from None

    async def download_unqueued(
        self, request: Request, side: SideRequest | None = None
    ) -> tuple[Response | Request, RequestContext]:
        """It has no queue to go back to when its proxy fails, so it is sent again from here."""
        entry = Entry("", 0)
        while True:
            versioned = self._frontier.versioned_rules
            rule = versioned.rule_for(self._adapter.url_of(request) or request.url)
            context = RequestContext(request, versioned.rules, side.rule if side else rule, entry)
            context.side = side
            try:
                result = await self.download(context)
                if isinstance(result, Request) or not context.proxy_failed:
                    return result, context
            except Exception:
                if not context.proxy_failed:
                    raise

    async def _send(self, request: Request) -> Response:
        context = self._contexts[request]
        if not context.url:
            return await self.handlers.download_request_async(request)
        permit, send, spider = context.permit, self.signals.send_catch_log, self.crawler.spider
        assert permit, "PermitMiddleware must not be turned off"
        if context.proxy and not isinstance(request.meta.get("proxy"), ChosenProxy):
            context.proxy = None  # a middleware behind ours has chosen another
        if "#" in context.url and (known := self._adapter.known_response(context)):
            return known
        if cookies := context.rules.keeps_cookies and self._cookies:
            await cookies.before(context)
        self._adapter.prepare(context)
        send(signals.request_reached_downloader, request=request, spider=spider)
        has_credentials = self._sign or context.secret_headers or context.jar
        try:
            with permit, credentials_on(context, self._sign) if has_credentials else nullcontext():
                permit.use()
                response = await self.handlers.download_request_async(request)
        except Exception as error:
            self._failures += 1
            if permit.interrupted:
                raise Abandoned from None  # Twisted turns a cancellation into an error of its own
            if context.proxy:
                explain_proxy_error(error, parse_proxy(context.proxy))
            raise
        else:
            if cookies:
                await cookies.after(context, response.headers.getlist("Set-Cookie"))
            self._statuses[response.status] += 1
            send(signals.response_downloaded, response=response, request=request, spider=spider)
            return response
        finally:
            send(signals.request_left_downloader, request=request, spider=spider)
