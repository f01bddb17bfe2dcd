"""Scrapy requests as entries of the frontier."""

import logging
from collections import Counter
from typing import Any

from scrapy import Request, Spider

from streamspider.foreign import values
from streamspider.frontier.entries import MAX_PRIORITY, Kind, Mode, Offer
from streamspider.frontier.offers import make_offer
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.reasons import Reason
from streamspider.web.urls import resolve
from streamspider.worker.tasks import Task

logger = logging.getLogger(__name__)

# Requests that are not for the web queue under this origin. Nothing is ever sent to it.
NO_SITE = "http://no-site.invalid"


def queue_url(request: Request) -> str:
    """The URL whose site and rule the request counts under."""
    return resolve(request.url) or f"{NO_SITE}/"


def request_offer(
    book: VersionedRules, spider: Spider, request: Request, key: bytes, depth: int, **payload: Any
) -> Offer | Reason:
    """Raises `Unstorable`."""
    url = queue_url(request)
    rule = book.rules.match(url)
    if rule is None or rule.deny:
        return Reason.WHITELIST
    if 0 <= rule.policy.max_depth < depth:
        return Reason.DEPTH
    return make_offer(
        book,
        url,
        rule,
        depth,
        kind=Kind.REQUEST,
        payload={"request": values.pack(request, spider), **payload},
        key=key,
        priority=max(-MAX_PRIORITY, min(rule.policy.priority + request.priority, MAX_PRIORITY)),
        mode=Mode.UNCAPPED,
    )


def stored_request(task: Task, spider: Spider) -> Request:
    """Raises `Unstorable`. A URL that an operator added goes to the default callback."""
    if "request" not in task.entry.payload:
        return Request(task.url, dont_filter=True)
    request: Request = values.unpack(task.entry.payload["request"], spider)
    return request


def log_unstorable(request: Request, error: values.Unstorable) -> str:
    """Returns the message. It has no password, as `queue_url` drops those."""
    problem = f"Cannot queue <{request.method} {queue_url(request)}>: {error}."
    logger.error("%s", problem)
    return problem


class Occurrences:
    """Keys for `dont_filter` requests: unlike each other, and the same when a source is repeated.

    So a page that is fetched again after a crash, or a `start()` that every worker runs, queues
    each such request once. Only the `most` latest different fingerprints are remembered.
    """

    def __init__(self, source: bytes, most: int = 100_000) -> None:
        self._source, self._most = source, most
        self._young, self._old = Counter[bytes](), Counter[bytes]()

    def key_for(self, fingerprint: bytes) -> bytes:
        count = (self._young[fingerprint] or self._old[fingerprint]) + 1
        self._young[fingerprint] = count
        if len(self._young) >= self._most:
            self._young, self._old = Counter(), self._young
        return b"%d %s %s" % (count, self._source, fingerprint)
