"""The requests of another project's spider, on their way to and from the frontier."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from scrapy import Request, signals
from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadConnectionRefusedError,
    DownloadFailedError,
    DownloadTimeoutError,
    IgnoreRequest,
    ResponseDataLossError,
)
from scrapy.http import Response
from twisted.python.failure import Failure

from streamspider.foreign.project_plan import filters_duplicates
from streamspider.foreign.robots import ProjectRobots
from streamspider.foreign.stored_requests import (
    Occurrences,
    log_unstorable,
    request_offer,
    stored_request,
)
from streamspider.foreign.values import Unstorable
from streamspider.frontier.census import take_census
from streamspider.frontier.connection import Outage
from streamspider.frontier.entries import Answer, Kind, Offer
from streamspider.frontier.runs import end_run
from streamspider.reasons import Reason
from streamspider.worker.health import describe_status
from streamspider.worker.tasks import Abandoned, Task

if TYPE_CHECKING:
    import asyncio

    from streamspider.scheduler import Scheduler

logger = logging.getLogger(__name__)

_NO_CONNECTION = (CannotResolveHostError, DownloadConnectionRefusedError, OSError)


@dataclass(slots=True)
class _Progress:
    """Of a request that the engine has."""

    children: Occurrences
    abandoned_downloads: int
    error: str = ""


class ProjectRequests:
    """What has been seen is salted with the run's number, so a finished crawl can be run again."""

    def __init__(self, scheduler: "Scheduler", run: int) -> None:
        self._scheduler, self._worker, self.run = scheduler, scheduler.worker, run
        self._crawler = crawler = scheduler.crawler
        self._persists = crawler.settings.getbool("SCHEDULER_PERSIST")
        self._filters = filters_duplicates(crawler.settings)
        self._progress: dict[Task, _Progress] = {}
        self._source: Occurrences | None = None
        self._unstored: set[asyncio.Future[None]] = set()
        self.abandoned_downloads = 0  # of those that bypass the queue
        self.robots = ProjectRobots(self._worker, crawler.engine.downloader)
        crawler.signals.connect(self._raised, signals.item_error)
        crawler.signals.connect(self._raised, signals.spider_error)

    def request_for(self, task: Task) -> Request | None:
        """None if the task is not for the engine, and has been taken care of."""
        if task.entry.kind == Kind.ROBOTS:
            self._scheduler.in_background(self._fetch_robots(task))
            return None
        try:
            request = stored_request(task, self._scheduler.spider)
        except Unstorable as error:
            logger.error("Cannot run the queued request for %s: %s", task.url, error)
            task.finish(Reason.ERROR, error=str(error))
            task.close()
            return None
        self.run = max(self.run, task.entry.payload.get("run", 0))
        # A URL that an operator added may be added again, and then means to do it all again.
        source = task.fingerprint if task.entry.kind == Kind.REQUEST else secrets.token_bytes(8)
        self._progress[task] = _Progress(Occurrences(source), self.abandoned_downloads)
        self._crawler.stats.inc_value("scheduler/dequeued")
        return request

    @contextmanager
    def coming_from(self, source: Occurrences) -> Iterator[None]:
        """For requests without a parent that other workers may make too. Await nothing inside."""
        self._source = source
        try:
            yield
        finally:
            self._source = None

    @property
    def unstored(self) -> "frozenset[asyncio.Future[None]]":
        """The offers from such a source that Redis has yet to answer."""
        return frozenset(self._unstored)

    def enqueue(self, request: Request, parent: Task | None) -> bool:
        parent = None if self._source else parent
        progress, offerer = self._progress.get(parent) if parent else None, self._worker.offerer
        key = self._key(request, progress.children if progress else self._source)
        book, depth = self._worker.frontier.versioned_rules, request.meta.get("depth", 0)
        depth = max(depth, 0) if isinstance(depth, int) else 0  # a spider may put anything there
        try:
            offer = request_offer(book, self._scheduler.spider, request, key, depth, run=self.run)
        except Unstorable as error:
            self._crawler.stats.inc_value("streamspider/unstorable")
            problem = log_unstorable(request, error)
            if progress:
                progress.error = problem
            return False
        if isinstance(offer, Reason):
            offerer.skip(parent, None, offer)
            return False
        stored = offerer.offer(
            [offer._replace(expire=-1)], parent, partial(self._answered, request)
        )
        if self._source:
            self._unstored.add(stored)
            stored.add_done_callback(self._unstored.discard)
        return True

    def withholds(self, result: Any) -> bool:
        """Whether a download's result is kept from the spider."""
        return isinstance(result, Failure) and isinstance(result.value, Abandoned)

    def processed(self, task: Task, result: Any) -> None:
        progress = self._progress.pop(task)
        # A pipeline may have passed an item on without its files.
        if self.withholds(result) or progress.abandoned_downloads != self.abandoned_downloads:
            task.hand_back()
        elif progress.error:
            task.finish(Reason.ERROR, error=progress.error)
        elif isinstance(result, Failure):
            task.finish(_reason_for(result.value), error=repr(result.value))
        elif isinstance(result, Request):
            task.finish(Reason.REDIRECTED)  # or retried, which is a new request too
        elif result.status >= 400:
            task.finish(Reason.HTTP_ERROR, error=describe_status(result.status))
        else:
            task.finish(Reason.FETCHED)

    async def close(self) -> None:
        """A run that has left requests behind, for a paused site say, is resumed by the next."""
        frontier = self._worker.frontier
        with suppress(Outage):
            if self._worker.is_finished and not (await take_census(frontier.partitions)).queued:
                await end_run(frontier.catalog, self.run)

    def _key(self, request: Request, source: Occurrences | None) -> bytes:
        fingerprint = self._crawler.request_fingerprinter.fingerprint(request)
        if self._filters and not request.dont_filter:
            return b"seen %d %s" % (0 if self._persists else self.run, fingerprint)
        return b"%d %s" % (
            self.run,
            source.key_for(fingerprint) if source else secrets.token_bytes(),
        )

    def _answered(self, request: Request, _: Offer, answer: Answer) -> None:
        if answer.reason:
            self._crawler.stats.inc_value("scheduler/enqueued")
        elif not request.dont_filter:
            self._crawler.stats.inc_value("dupefilter/filtered")
            spider = self._scheduler.spider
            self._crawler.signals.send_catch_log(
                signals.request_dropped, request=request, spider=spider
            )

    async def _fetch_robots(self, task: Task) -> None:
        scheduler, request = self._scheduler, self.robots.request_for(task)
        scheduler.tasks[request], scheduler.permits[request] = task, task.permit
        try:
            await self.robots.fetch(task, request)
        finally:
            del scheduler.tasks[request]
            scheduler.permits.pop(request, None)
            if not task.outcome:
                task.hand_back()
            task.close()

    def _raised(self, response: Response | Failure | None, failure: Failure) -> None:
        task = self._scheduler.current_task
        if response is not None and task in self._progress:
            self._progress[task].error = repr(failure.value)


def _reason_for(error: BaseException | None) -> Reason:
    if isinstance(error, IgnoreRequest):
        return getattr(error, "reason", Reason.IGNORED)
    if isinstance(error, DownloadTimeoutError):
        return Reason.TIMEOUT
    if isinstance(error, ResponseDataLossError | DownloadFailedError):
        return Reason.BAD_RESPONSE
    return Reason.CONNECT if isinstance(error, _NO_CONNECTION) else Reason.ERROR
