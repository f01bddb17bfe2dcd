"""The gate for another project's requests: behind all its middlewares, before its own handlers."""

from functools import cached_property

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached

from streamspider import engine
from streamspider.downloader import PermitDownloader
from streamspider.foreign.cookies import SharedCookies
from streamspider.foreign.escape import Escape
from streamspider.foreign.project_requests import ProjectRequests
from streamspider.foreign.stored_requests import queue_url
from streamspider.frontier.entries import Health, Kind
from streamspider.frontier.versioned_rules import milliseconds
from streamspider.page_requests import Refused
from streamspider.worker.health import describe_status, is_transient, retry_after
from streamspider.worker.tasks import Abandoned, Permit, Task
from streamspider.worker.unqueued import rule_outside_queue

_LOCAL_SCHEMES = ("data", "file")
# These may come from a proxy or a ban, which the project's middlewares know how to deal with.
_DOUBTFUL_STATUSES = (403, 407, 408, 429)


class ProjectDownloader(PermitDownloader):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        for middleware in self.middleware.middlewares:
            if isinstance(middleware, CookiesMiddleware) and crawler.spider:
                shared = SharedCookies(middleware, crawler.spider, lambda: self._scheduler.worker)
                engine.put_before(self.middleware, middleware, shared)

    @cached_property
    def _requests(self) -> ProjectRequests:
        assert isinstance(self._scheduler.requests, ProjectRequests)
        return self._scheduler.requests

    async def download(self, request: Request) -> Response | Request:
        try:
            return await super().download(request)
        except Escape as escape:
            if isinstance(escape.result, Response):
                return escape.result
            if request in self._scheduler.tasks:
                raise escape.result from None
            self._requests.abandoned_downloads += 1
            raise IgnoreRequest("dropped, as the worker is stopping or has lost Redis") from None

    async def _send(self, request: Request) -> Response:
        task, url = self._scheduler.tasks.get(request), queue_url(request)
        if urlparse_cached(request).scheme in _LOCAL_SCHEMES:
            return await self.handlers.download_request_async(request)
        try:
            permit = await self.permit_for(request, url)
            self._check_robots(request, permit, url)
            response = await self._send_under(permit, request, task)
        except Abandoned as abandoned:
            raise Escape(abandoned) from None
        is_robots = task and task.entry.kind == Kind.ROBOTS
        if is_robots and 300 <= response.status < 500 and response.status not in _DOUBTFUL_STATUSES:
            raise Escape(response)  # a ban policy would blame its proxy for a missing file
        return response

    def _check_robots(self, request: Request, permit: Permit, url: str) -> None:
        if not self._scheduler.worker.dispatcher.obey_robots:
            return
        if request.meta.get("dont_obey_robotstxt"):
            return
        if refusal := self._requests.robots.refusal(permit.robots, url):
            permit.release()
            if isinstance(refusal, Refused):
                self.crawler.stats.inc_value("robotstxt/forbidden")
            raise refusal

    async def _send_under(self, permit: Permit, request: Request, task: Task | None) -> Response:
        send, spider = self.signals.send_catch_log, self.crawler.spider
        engine.forbid_resending(self.handlers, urlparse_cached(request).scheme)
        request.meta[self.DOWNLOAD_SLOT] = self.get_slot_key(request)
        send(signals.request_reached_downloader, request=request, spider=spider)
        try:
            with permit:
                permit.use()
                response = await self.handlers.download_request_async(request)
        except Abandoned:
            raise
        except Exception as error:
            if permit.interrupted:
                raise Abandoned from None
            _release_failed(permit, str(error) or type(error).__name__)
            raise
        else:
            self._release(permit, request, response, task)
            send(signals.response_downloaded, response=response, request=request, spider=spider)
            return response
        finally:
            send(signals.request_left_downloader, request=request, spider=spider)

    def _release(
        self, permit: Permit, request: Request, response: Response, task: Task | None
    ) -> None:
        status, latency = response.status, milliseconds(request.meta.get("download_latency", 0))
        if status in (429, 503):
            worker = self._scheduler.worker
            rule = task.rule if task else rule_outside_queue(worker, queue_url(request))
            asked = retry_after(dict.copy(response.headers))
            wait = asked if asked >= 0 else milliseconds(rule.policy.backoff)
            permit.release(Health.THROTTLED, latency, describe_status(status), wait)
        elif is_transient(status):
            _release_failed(permit, describe_status(status))
        else:
            permit.release(Health.GOOD, latency)


def _release_failed(permit: Permit, error: str) -> None:
    """Counted, but with no back-off: the project's retries run out, and its errbacks are called."""
    permit.release(Health.FAILED_AGAIN, error=error, retry_after=0)
