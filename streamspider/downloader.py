"""Scrapy's downloader without its slots: the frontier has already decided when to send."""

from collections import Counter
from functools import cached_property

from scrapy import Request, Spider, signals
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from streamspider.scheduler import Scheduler


class PermitDownloader(Downloader):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._statuses: Counter[int] = Counter()
        self._failures = 0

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

    @cached_property
    def _scheduler(self) -> Scheduler:
        return Scheduler.of(self.crawler)

    def needs_backout(self) -> bool:
        """The worker claims only what it has room for, and requests that wait take none."""
        return False

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        self.active.add(request)
        return deferred_from_coro(self.download(request))

    async def download(self, request: Request) -> Response | Request:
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
        except Exception:
            self._failures += 1
            raise
        else:
            self._statuses[response.status] += 1
            send(signals.response_downloaded, response=response, request=request, spider=spider)
            return response
        finally:
            send(signals.request_left_downloader, request=request, spider=spider)
