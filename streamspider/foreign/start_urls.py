"""Takes what users push to `<spider>:start_urls`, as scrapy-redis does, but without loss."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

import orjson
from redis import Redis
from scrapy import Request
from scrapy.settings import BaseSettings
from scrapy_redis.spiders import RedisMixin

from streamspider.errors import InputError
from streamspider.foreign.stored_requests import Occurrences
from streamspider.frontier.catalog import crawl_names
from streamspider.frontier.connection import Outage
from streamspider.frontier.entries import Flag, Mode
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.offers import seed_offer
from streamspider.frontier.pushed import PushedKey, Taken
from streamspider.reasons import Reason
from streamspider.web.urls import resolve

if TYPE_CHECKING:
    from streamspider.foreign.project_requests import ProjectRequests
    from streamspider.scheduler import Scheduler

logger = logging.getLogger(__name__)

_POLL = 0.25
_SHOWN = 200


def request_from_data(data: bytes, encoding: str) -> Request:
    """A URL, or JSON with `url`, `method`, `meta` and form fields, as scrapy-redis reads them."""
    text = data.decode(encoding).strip().removeprefix("\ufeff")
    fields: dict[str, Any] = orjson.loads(text) if text.startswith("{") else {"url": text}
    if "url" not in fields:
        raise ValueError("it has no url")
    url, method, meta = fields.pop("url"), fields.pop("method", "GET"), fields.pop("meta", {})
    request = Request(url, method=method, meta=meta, dont_filter=True)
    form = urlencode(fields, doseq=True)
    if form and request.method == "GET":
        return request.replace(url=f"{request.url.partition('#')[0].partition('?')[0]}?{form}")
    if form:
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        return request.replace(body=form, headers=headers)
    return request


class StartUrls(ABC):
    """One key. The crawl stays open while anything is in it, or has been taken and not queued."""

    def __init__(self, scheduler: "Scheduler", name: str) -> None:
        self._scheduler, self._worker, settings = (
            scheduler,
            scheduler.worker,
            scheduler.crawler.settings,
        )
        key = getattr(scheduler.spider, "redis_key", None) or _key_for(name, settings)
        self._key = PushedKey(self._worker.frontier.connection, key)
        self._encoding = settings["REDIS_ENCODING"] or "utf-8"
        self._complaint = ""
        scheduler.set_starting(self, True)

    async def watch(self) -> None:
        while True:
            is_busy, taken = True, None
            with suppress(Outage):
                taken = await self._take()
                is_busy = bool(taken and (taken.items or taken.leased))
            self._scheduler.set_starting(self, is_busy)
            if taken and taken.items:
                await self._queue(taken)
                with suppress(Outage):
                    await self._key.confirm(taken)
            else:
                await asyncio.sleep(_POLL)

    @abstractmethod
    async def _queue(self, taken: Taken) -> None:
        """Returns once Redis has the batch's requests."""

    async def _check_key(self) -> None:  # noqa: B027
        """Raises an `InputError` if the key must be left alone."""

    async def _take(self) -> Taken | None:
        if self._worker.dispatcher.suspended or not await self._key.has_any():
            return None
        try:
            await self._check_key()
            return await self._key.take(self._worker.frontier.rules.lease)
        except InputError as error:
            if str(error) != self._complaint:
                self._complaint = str(error)
                logger.warning("%s", error)
        return None

    def _skip(self, data: bytes, why: object) -> None:
        self._scheduler.crawler.stats.inc_value("streamspider/start_urls/skipped")
        shown = data[:_SHOWN] if b"@" not in data else data.rpartition(b"@")[2][:_SHOWN]
        logger.error("Skipped %r from %s: %s", shown, self._key.key, why)


class ProjectStartUrls(StartUrls):
    def __init__(self, scheduler: "Scheduler", requests: "ProjectRequests") -> None:
        super().__init__(scheduler, scheduler.spider.name)
        self._requests, self._spider = requests, scheduler.spider
        self._activity = -1
        self._decodes = scheduler.crawler.settings.getbool("REDIS_DECODE_RESPONSES") or bool(
            scheduler.crawler.settings.getdict("REDIS_PARAMS").get("decode_responses")
        )
        if isinstance(self._spider, RedisMixin):
            self._take_over(self._spider)

    def _take_over(self, spider: Any) -> None:
        """Its idle handler stays, for MAX_IDLE_TIME_BEFORE_CLOSE, but finds nothing to pop."""
        spider.fetch_data, spider.count_size = lambda *_: [], self._note_activity
        spider.spider_idle_start_time = int(time.time())
        if self._worker.redis.embedded:
            spider.server = Redis.from_url(self._worker.redis.url)
            logger.warning(
                "No Redis is set, so this spider uses a private server, not localhost:6379. Give "
                "it URLs with `streamspider add`, or set REDIS_URL to the server that has %s.",
                self._key.key,
            )

    def _note_activity(self, _: str) -> int:
        """Stands in for the size of the key: above 0, the spider's idle time starts again."""
        before, self._activity = self._activity, self._worker.dispatcher.activity
        return self._activity - before

    async def _queue(self, taken: Taken) -> None:
        for index, data in enumerate(taken.items):
            try:
                with self._requests.coming_from(Occurrences(b"%s %d" % (taken.id, index))):
                    for request in self._requests_from(data):
                        self._scheduler.crawler.engine.crawl(request)
            except Exception as error:
                self._skip(data, repr(error))
        if unstored := self._requests.unstored:
            await asyncio.wait(unstored)

    def _requests_from(self, data: bytes) -> Iterable[Request]:
        make = getattr(self._spider, "make_request_from_data", None)
        if make is None:
            return [request_from_data(data, self._encoding)]
        made = make(data.decode(self._encoding) if self._decodes else data)
        return made if isinstance(made, Iterable) else [made] if made else []


class GenericStartUrls(StartUrls):
    """The URLs are seeds, as from `streamspider add`."""

    def __init__(self, scheduler: "Scheduler", name: str) -> None:
        super().__init__(scheduler, name)
        self._is_shared = name != self._worker.frontier.name

    async def _check_key(self) -> None:
        frontier = self._worker.frontier
        if self._is_shared and await crawl_names(frontier.connection) != [frontier.name]:
            raise InputError(
                f"{self._key.key} is not read, as this Redis has several crawls. Push to "
                f"{_key_for(frontier.name, self._scheduler.crawler.settings)} instead."
            )

    async def _queue(self, taken: Taken) -> None:
        found: list[tuple[bytes, Request, str]] = []
        for data in taken.items:
            try:
                request = request_from_data(data, self._encoding)
            except (ValueError, TypeError) as error:
                self._skip(data, error)
            else:
                if url := resolve(request.url):
                    found.append((data, request, url))
                else:
                    self._skip(data, Reason.NOT_HTTP.meaning)
        await self._allow_hosts([url for _, _, url in found])
        book, offers = self._worker.frontier.versioned_rules, []
        flags = Flag.POLL if book.rules.mode == "continuous" else 0
        for data, request, url in found:
            offer = seed_offer(book, url, flags=flags, mode=Mode.FRONT)
            if not isinstance(offer, Reason) and (request.method != "GET" or request.meta):
                offer = self._scheduler.page_requests.whole_offer(request, None)
            if isinstance(offer, Reason):
                self._skip(data, offer.meaning)
                self._worker.offerer.skip(None, url, offer)
            else:
                offers.append(offer)
        await self._worker.offerer.offer(offers)

    async def _allow_hosts(self, urls: list[str]) -> None:
        frontier = self._worker.frontier
        while (widened := frontier.rules.with_added(urls)) is not frontier.rules:
            urls = [url for url in urls if (rule := widened.match(url)) and not rule.deny]
            try:
                await Frontier.apply(
                    frontier.connection,
                    frontier.name,
                    lambda rules, urls=urls: (rules or frontier.rules).with_added(urls),  # type: ignore[misc]
                    len(frontier.partitions),
                )
                await frontier.reload()
            except Outage:
                await asyncio.sleep(_POLL)


def _key_for(name: str, settings: BaseSettings) -> str:
    return str(settings["REDIS_START_URLS_KEY"] or "%(name)s:start_urls") % {"name": name}
