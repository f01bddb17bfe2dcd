"""The Scrapy requests for pages, sitemaps and robots.txt, and what becomes of their results."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from twisted.python.failure import Failure

from streamspider.frontier.entries import Mode, Verdict
from streamspider.frontier.offers import make_offer, screen
from streamspider.reasons import Reason
from streamspider.web.urls import resolve
from streamspider.worker.fetching import Fetched
from streamspider.worker.messages import Message
from streamspider.worker.tasks import Abandoned, Task
from streamspider.worker.worker import Worker

# Redirects, retries, cookies and scope are the frontier's business, in any project.
_META = {
    "verbatim_url": True,
    "dont_redirect": True,
    "dont_retry": True,
    "dont_merge_cookies": True,
    "handle_httpstatus_all": True,
    "allow_offsite": True,
}


class Refused(IgnoreRequest):
    """A middleware turned the request down, for a reason that has a name."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason.meaning)
        self.reason = reason


class PageRequests:
    def __init__(self, crawler: Crawler, worker: Worker, tasks: dict[Request, Task]) -> None:
        self._worker, self._tasks = worker, tasks
        crawler.signals.connect(self._item_dropped, signals.item_dropped)
        crawler.signals.connect(self._raised, signals.item_error)
        crawler.signals.connect(self._raised, signals.spider_error)

    def request_for(self, task: Task) -> Request:
        return Request(
            task.url,
            callback=self._read,
            errback=self._read_error,
            meta={**_META, "depth": task.entry.depth},
            priority=task.claim.priority,
            dont_filter=True,
        )

    def enqueue(self, request: Request, parent: Task | None) -> bool:
        """A request from a user's middleware is a link like any other."""
        book, offerer = self._worker.frontier.book, self._worker.offerer
        url, depth = resolve(request.url), parent.entry.depth + 1 if parent else 0
        rule = screen(book.rules, url, depth) if url else Reason.NOT_HTTP
        if isinstance(rule, Reason):
            offerer.skip(parent, url, rule)
            return False
        assert url
        mode = Mode.UNCAPPED | (Mode.FORCE if request.dont_filter else 0)
        offerer.offer([make_offer(book, url, rule, depth, mode=mode)], parent)
        return True

    def processed(self, task: Task, result: Any) -> None:
        if task.outcome:
            return
        if isinstance(result, Request):
            task.finish(Reason.REDIRECTED)
        else:
            self._worker.reader.read_fault(task, "no callback ran")

    async def _read(self, response: Response) -> AsyncIterator[Message]:
        assert response.request
        task = self._tasks[response.request]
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
                yield message

    async def _read_error(self, failure: Failure) -> None:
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
