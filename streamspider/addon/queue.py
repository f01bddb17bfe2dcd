"""Queueing a project spider's requests, so that each is fetched once however often it is made."""

import asyncio
import secrets
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.utils.request import RequestFingerprinter

from streamspider.addon.project_plan import filters_duplicates
from streamspider.frontier.entries import Answer, Offer
from streamspider.frontier.lease import Lease
from streamspider.processing.client import FrontierClient
from streamspider.processing.link_cache import LONGEST_MEMORY, LinkCache
from streamspider.reasons import Reason
from streamspider.scrapy_glue.stored_requests import request_offer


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


class RequestQueue:
    """Does the dupefilter's job. Keys are salted with the run, so a crawl can be run again.

    Most requests are duplicates. One that Redis has lately answered is neither packed nor sent.
    """

    def __init__(
        self, crawler: Crawler, client: FrontierClient, cache: Callable[[], LinkCache], run: int
    ) -> None:
        assert crawler.spider
        self._crawler, self._spider, self._client, self.run = crawler, crawler.spider, client, run
        self._cache, self._fingerprinter = cache, crawler.request_fingerprinter
        self._persists = crawler.settings.getbool("SCHEDULER_PERSIST")
        self._filters = filters_duplicates(crawler.settings)
        self._source: Occurrences | None = None
        self._unstored: set[asyncio.Future[None]] = set()

    @contextmanager
    def coming_from(self, source: Occurrences) -> Iterator[None]:
        """For requests without a parent that other workers may make too. Await nothing inside."""
        self._source = source
        try:
            yield
        finally:
            self._source = None

    async def flush(self) -> None:
        """Return once Redis has answered the offers from such a source."""
        if self._unstored:
            await asyncio.wait(self._unstored)

    def put(self, request: Request, parent: Lease | None, siblings: Occurrences | None) -> bool:
        """False if the request is dropped at once."""
        cache, now, known_as = self._cache(), monotonic(), self._cache_key(request)
        if known_as and cache.settled_until(known_as) > now:
            self._crawler.stats.inc_value("dupefilter/filtered")
            return False

        def on_answer(_: Offer, answer: Answer) -> None:
            if known_as:
                cache.settle(known_as, now + min(answer.settled_for / 1000, LONGEST_MEMORY))
            self._answered(request, answer)

        if self._source:
            parent, siblings = None, self._source
        key, depth = self._key(request, siblings), request.meta.get("depth", 0)
        depth = max(depth, 0) if isinstance(depth, int) else 0  # a spider may put anything there
        versioned = self._client.versioned_rules
        offer = request_offer(versioned, self._spider, request, key, depth, self.run)
        if offer is Reason.ERROR:
            self._crawler.stats.inc_value("streamspider/unstorable")
        elif isinstance(offer, Reason):
            self._client.skip(parent, None, offer)
        else:
            stored = self._client.offer([offer._replace(expire=-1)], parent, on_answer)
            if self._source:
                self._unstored.add(stored)
                stored.add_done_callback(self._unstored.discard)
        return not isinstance(offer, Reason)

    def _cache_key(self, request: Request) -> int:
        """0 if it is never a duplicate. Scrapy's fingerprint is slow, so its parts stand in."""
        if request.dont_filter or not self._filters:
            return 0
        if type(self._fingerprinter) is not RequestFingerprinter:
            return hash((self.run, self._fingerprinter.fingerprint(request)))
        is_verbatim = bool(request.meta.get("verbatim_url"))
        return hash((self.run, request.method, request.url, request.body, is_verbatim))

    def _key(self, request: Request, source: Occurrences | None) -> bytes:
        fingerprint = self._fingerprinter.fingerprint(request)
        if self._filters and not request.dont_filter:
            return b"seen %d %s" % (0 if self._persists else self.run, fingerprint)
        own = source.key_for(fingerprint) if source else secrets.token_bytes()
        return b"%d %s" % (self.run, own)

    def _answered(self, request: Request, answer: Answer) -> None:
        if answer.reason:
            self._crawler.stats.inc_value("scheduler/enqueued")
        elif not request.dont_filter:
            self._crawler.stats.inc_value("dupefilter/filtered")
            self._crawler.signals.send_catch_log(
                signals.request_dropped, request=request, spider=self._spider
            )
