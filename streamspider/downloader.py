"""Scrapy's downloader without its slots: the frontier has already decided when to send."""

from functools import cached_property

from scrapy import Request, Spider, signals
from scrapy.core.downloader import Downloader
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from streamspider.scheduler import Scheduler


class PermitDownloader(Downloader):
    @cached_property
    def _scheduler(self) -> Scheduler:
        return Scheduler.of(self.crawler)

    def needs_backout(self) -> bool:
        """The worker claims only what it has room for, and requests that wait take none."""
        return False

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        self.active.add(request)
        return deferred_from_coro(self._fetch(request))

    async def _fetch(self, request: Request) -> Response | Request:
        try:
            return await self.middleware.download_async(self._send, request)
        finally:
            self.active.discard(request)
            if permit := self._scheduler.permits.pop(request, None):
                permit.release()  # in case a middleware has skipped the others

    async def _send(self, request: Request) -> Response:
        scheduler, send, spider = self._scheduler, self.signals.send_catch_log, self.crawler.spider
        permit = scheduler.permits[request]
        send(signals.request_reached_downloader, request=request, spider=spider)
        try:
            with permit:
                permit.use()
                response = await self.handlers.download_request_async(request)
            send(signals.response_downloaded, response=response, request=request, spider=spider)
            return response
        finally:
            send(signals.request_left_downloader, request=request, spider=spider)
