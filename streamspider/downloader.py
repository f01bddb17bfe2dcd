"""Scrapy's downloader without its slots: the frontier has already decided when to send."""

import asyncio
import time
from collections import Counter
from functools import cached_property

from scrapy import Request, Spider, signals
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from streamspider.cancellation import as_error
from streamspider.frontier.entries import Kind
from streamspider.page_requests import Refused
from streamspider.reasons import Reason
from streamspider.scheduler import Scheduler
from streamspider.worker.tasks import Abandoned, Permit
from streamspider.worker.unqueued import wait_for_permit

_LONGEST_UNUSED_PERMIT = 0.5


class PermitDownloader(Downloader):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._statuses: Counter[int] = Counter()
        self._failures = 0
        self._in_middlewares: dict[Request, float] = {}  # since when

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
        self._in_middlewares[request] = time.monotonic()
        try:
            return await self.middleware.download_async(self._send, request)
        except asyncio.CancelledError as error:
            raise as_error(error) from error
        finally:
            self.active.discard(request)
            self._in_middlewares.pop(request, None)
            if permit := self._scheduler.permits.pop(request, None):
                permit.release()  # in case a middleware has skipped the others

    async def permit_for(self, request: Request, url: str) -> Permit:
        """The one that came with the claim, if it is still held. Otherwise this waits for one."""
        self._in_middlewares.pop(request, None)
        permits = self._scheduler.permits
        own = permits.get(request)
        if own and not own.released:
            return own
        permit = await wait_for_permit(self._scheduler.worker, url, self._make_way)
        if isinstance(permit, Reason):
            raise Abandoned if own and permit is Reason.PARKED else Refused(permit)
        permits[request] = permit
        return permit

    def _make_way(self) -> None:
        """Free the permits of requests that may themselves be waiting for one that has none."""
        scheduler, long_ago = self._scheduler, time.monotonic() - _LONGEST_UNUSED_PERMIT
        for request, since in self._in_middlewares.items():
            task = scheduler.tasks.get(request)
            if task and since < long_ago and task.entry.kind != Kind.ROBOTS:
                task.permit.release()
        scheduler.make_way()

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
