"""What is known of a request on its way through Scrapy, and how components come by their parts."""

import time
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from streamspider.frontier.entries import Entry
from streamspider.frontier.lease import Lease
from streamspider.frontier.permit import Permit
from streamspider.processing.jars import Jar
from streamspider.processing.side_requests import SideRequest
from streamspider.rules import Rule, Rules
from streamspider.rules.env import Env
from streamspider.web.http import Reply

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


class RequestContext:
    """One request's lease, permit, rule and reply. Scrapy copies `meta`, so they are not there."""

    lease: Lease | None = None
    permit: Permit | None = None
    reply: Reply | None = None
    side: SideRequest | None = None  # if it is a browser's or a login's
    jar: Jar | None = None  # the shared cookies that it was sent with
    ended = 0  # when its download did, in epoch milliseconds
    proxy: str | None = None  # the one that we chose
    proxy_failed = False
    added_headers: tuple[str, ...] = ()
    secret_headers: Mapping[str, Env] = {}  # until it is sent, each holds the variable's name

    def __init__(self, request: Request, rules: Rules, rule: Rule, entry: Entry) -> None:
        self.request, self.rules, self.rule, self.entry = request, rules, rule, entry
        self.url = request.url  # what its limits and robots.txt go by; empty if it needs no network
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
