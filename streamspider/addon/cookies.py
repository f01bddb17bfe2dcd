"""Keeps the jars of Scrapy's cookie middleware the same on every worker."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from http.cookiejar import Cookie
from typing import Any
from weakref import WeakValueDictionary

import msgpack
from scrapy import Request, Spider
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached

from streamspider.frontier.catalog import Catalog
from streamspider.frontier.runs import Shelf, exchange_cookies
from streamspider.scrapy_glue import values
from streamspider.scrapy_glue.internals import cookies_under
from streamspider.web.domains import registered_domain
from streamspider.worker.client import BatchingClient


@dataclass(eq=False)
class SharedCookies:
    """Runs just before the cookie middleware on a request, and just after it on a response.

    So a cookie is in Redis before any request that follows from its response is.
    """

    _middleware: CookiesMiddleware
    _spider: Spider
    _client: BatchingClient
    _catalog: Catalog

    def __post_init__(self) -> None:
        self._known: dict[bytes, Shelf] = {}  # what Redis had at the last exchange
        self._locks: WeakValueDictionary[tuple[Any, str], asyncio.Lock] = WeakValueDictionary()

    async def process_request(self, request: Request) -> None:
        await self._exchange(request, only_to_store=False)

    async def process_response(self, request: Request, response: Response) -> Response:
        if request.cookies or b"Set-Cookie" in response.headers:
            await self._exchange(request, only_to_store=True)
        return response

    async def _exchange(self, request: Request, only_to_store: bool) -> None:
        host = urlparse_cached(request).hostname
        if not host or request.meta.get("dont_merge_cookies"):
            return
        key = request.meta.get("cookiejar")
        jar, prefix = self._middleware.jars[key], values.pack(key, self._spider, "its cookiejar")
        domains = {prefix + domain.encode(): domain for domain in _domains_of(host)}
        async with self._locks.setdefault((key, registered_domain(host)), asyncio.Lock()):
            before = {name: _shelf(jar, domain) for name, domain in domains.items()}
            changes = {name: _changes(self._known.get(name, {}), before[name]) for name in domains}
            if only_to_store and not any(changes.values()):
                return
            shelves = await self._client.persist(partial(exchange_cookies, self._catalog, changes))
            for name, stored in shelves.items():
                if news := _changes(before[name], stored):
                    # What a response has set meanwhile is newer, and goes with the next exchange.
                    newer = _changes(before[name], _shelf(jar, domains[name]))
                    for identity in news.keys() - newer.keys():
                        _put(jar, identity, news[identity])
                if stored:
                    self._known[name] = stored
                else:
                    self._known.pop(name, None)


def _domains_of(host: str) -> Iterator[str]:
    """Every domain that a cookie for the host may be filed under."""
    yield host
    if "." not in host:
        yield f"{host}.local"
    while "." in (host := host.partition(".")[2]):
        yield host


def _shelf(jar: Any, domain: str) -> Shelf:
    return {
        msgpack.packb((cookie.domain, cookie.path, cookie.name)): msgpack.packb(vars(cookie))
        for spelling in (domain, f".{domain}")
        for cookie in cookies_under(jar, spelling)
    }


def _changes(old: Shelf, new: Shelf) -> Shelf:
    changed = {identity: cookie for identity, cookie in new.items() if old.get(identity) != cookie}
    return changed | dict.fromkeys(old.keys() - new.keys(), b"")


def _put(jar: Any, identity: bytes, packed: bytes) -> None:
    if packed:
        fields = msgpack.unpackb(packed)
        jar.set_cookie(Cookie(rest=fields.pop("_rest"), **fields))
    else:
        jar.clear(*msgpack.unpackb(identity))
