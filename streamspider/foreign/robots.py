"""robots.txt for another project's spider: fetched with its middlewares, unseen by its callbacks.

A file that cannot be had forbids everything for a moment. So the site's requests fail, and their
errbacks are called, where the generic spider's would wait for the site to come back.
"""

import logging
import time
from typing import Any

from scrapy import Request
from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadConnectionRefusedError,
    DownloadFailedError,
    DownloadTimeoutError,
    IgnoreRequest,
)
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from streamspider.foreign.stored_requests import NO_SITE
from streamspider.frontier.entries import Health, RobotsReport
from streamspider.frontier.versioned_rules import milliseconds
from streamspider.page_requests import FRONTIER_META, Refused
from streamspider.reasons import Reason
from streamspider.web.robots import Robots
from streamspider.worker.fetching import Fetched
from streamspider.worker.health import describe_status, is_transient
from streamspider.worker.robots_cache import version_of
from streamspider.worker.tasks import Abandoned, Task
from streamspider.worker.worker import Worker

logger = logging.getLogger(__name__)

_FAILURE_LIFETIME = 10
_MOST_WARNINGS = 20
_STAND_INS: dict[type[Exception], bytes] = {
    error: b"# %s\nUser-agent: *\nDisallow: /\n" % error.__name__.encode()
    for error in (
        CannotResolveHostError,
        DownloadConnectionRefusedError,
        DownloadTimeoutError,
        DownloadFailedError,
        IgnoreRequest,
    )
}


class ProjectRobots:
    def __init__(self, worker: Worker, downloader: Any) -> None:
        self._worker, self._downloader = worker, downloader
        self._warned: set[str] = set()

    @staticmethod
    def request_for(task: Task) -> Request:
        meta = {**FRONTIER_META, "dont_obey_robotstxt": True, "download_timeout": 30}
        return Request(task.url, NO_CALLBACK, meta=meta, dont_filter=True)

    async def fetch(self, task: Task, request: Request) -> None:
        """Gives the task its outcome."""
        if task.claim.origin == NO_SITE:
            return self._report(task, b"", 24 * 3600)
        try:
            result = await self._downloader.download(request)
        except Exception as error:
            if isinstance(error, Abandoned) or self._worker.dispatcher.suspended:
                return task.hand_back()
            kind = type(error) if type(error) in _STAND_INS else DownloadFailedError
            return self._failed(task, kind, str(error) or type(error).__name__)
        if not isinstance(result, Response):
            return self._failed(task, DownloadFailedError, "a middleware asked for it again")
        if is_transient(result.status):
            return self._failed(task, IgnoreRequest, describe_status(result.status))
        now = time.time_ns() // 1_000_000
        fetched = Fetched(result.status, dict.copy(result.headers), result.body, now)
        await self._worker.reader.read(task, fetched)
        return None

    def refusal(self, robots: Robots | None, url: str) -> Exception | None:
        if robots is None:
            return Refused(Reason.PRIVATE)
        if robots.allows(url):
            return None
        if error := self._error_behind(robots):
            return error("the site's robots.txt could not be fetched, so this was not sent")
        return Refused(Reason.ROBOTS, "Forbidden by robots.txt")

    def _error_behind(self, robots: Robots | None) -> type[Exception] | None:
        parse = self._worker.dispatcher.robots.parse
        return next((error for error, body in _STAND_INS.items() if parse(body) is robots), None)

    def _failed(self, task: Task, kind: type[Exception], problem: str) -> None:
        if task.claim.robots and not self._error_behind(task.permit.robots):
            self._worker.reader.read_fault(task, problem)  # the last copy stands
        elif not task.retry(task.rule.policy.backoff):
            if task.url not in self._warned and len(self._warned) < _MOST_WARNINGS:
                self._warned.add(task.url)
                logger.warning(
                    "Cannot fetch %s, so its site's requests fail: %s", task.url, problem
                )
            self._report(task, _STAND_INS[kind], _FAILURE_LIFETIME)

    def _report(self, task: Task, body: bytes, lifetime: float) -> None:
        origins = list(task.entry.payload.get("origins", ()))
        if task.entry.target == "/robots.txt":
            origins.append([task.claim.origin, task.claim.domain])
        task.finish(Reason.FETCHED)
        for origin, domain in origins:
            report = RobotsReport(origin, domain, task.entry.rule, Health.GOOD)
            parcel = self._worker.dispatcher.lane_for(domain).parcel
            parcel.batch.robots.append(
                report._replace(
                    body=body, version=version_of(body), lifetime=milliseconds(lifetime)
                )
            )
            task.hold()
            parcel.on_stored.append(task.unhold)
