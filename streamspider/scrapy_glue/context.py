"""What is known of a request on its way through Scrapy, and how components come by their parts."""

import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from streamspider.frontier.entries import Entry
from streamspider.frontier.lease import Lease
from streamspider.frontier.permit import Permit
from streamspider.processing.sending.outgoing import Outgoing
from streamspider.rules import Rule, Rules

worker_opened = object()
"""A signal, sent before the first download. Its arguments are the parts that components need."""


class Component:
    """A Scrapy component that works with a worker's parts.

    Scrapy builds it before there is a worker, so it is given them later: its `worker_opened` gets
    those arguments of the signal that it names.
    """

    worker_opened: Callable[..., None]

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        crawler.signals.connect(self.worker_opened, worker_opened)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)


class RequestContext(Outgoing):
    """Goes with a Scrapy request. Scrapy copies `meta`, so it is not there."""

    added_headers: tuple[str, ...] = ()

    def __init__(self, request: Request, rules: Rules, rule: Rule, entry: Entry) -> None:
        super().__init__(request.url, rules, rule, entry)
        self.request = request
        self.idle_since = time.monotonic()  # until it asks for its permit


class LeasedContext(RequestContext):
    """Of a request that came from the frontier, and not from `engine.download_async`."""

    lease: Lease
    permit: Permit
    problem = ""  # why a request or an item that came of it was lost
    has_message = is_cut_short = False

    def __init__(self, request: Request, lease: Lease) -> None:
        super().__init__(request, lease.rules, lease.rule, lease.entry)
        self.lease, self.permit = lease, lease.permit


Contexts = dict[Request, RequestContext]
"""The requests that are being downloaded, or are about to be."""

_current: ContextVar[LeasedContext | None] = ContextVar("context", default=None)


def enter(context: LeasedContext) -> None:
    """From now on the running asyncio task, and those that it starts, work for this request."""
    _current.set(context)


def current_context() -> LeasedContext | None:
    """Of the request whose response is being processed, if this code runs on its behalf."""
    context = _current.get()
    return context if context and not context.lease.is_closed else None
