"""Sends a request as a worker's middlewares and download handler would, without Scrapy."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import Any, NamedTuple

from streamspider.control.inspecting.pacing import Pacing
from streamspider.control.inspecting.settings import Settings
from streamspider.frontier.entries import Health
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.processing.fetched import Fetched
from streamspider.processing.handlers.base import Handler
from streamspider.processing.health import judge_response
from streamspider.processing.sending.cookies import SharedCookies
from streamspider.processing.sending.headers import credentials, plain_headers
from streamspider.processing.sending.outgoing import Outgoing
from streamspider.processing.sending.proxying import Proxying, proxies_for
from streamspider.processing.side_requests import NotSent
from streamspider.rules.secrets import read_proxies
from streamspider.transports.base import Fault, FetchError, Transport
from streamspider.transports.proxies import BanPolicy
from streamspider.web.http import SAFE_METHODS, Headers, Reply

_MOST_STALE = 3
_LONGEST_PROXY_WAIT = 1.0


class Download(NamedTuple):
    fetched: Fetched
    reply: Reply
    seconds: float


@dataclass
class Sender:
    """A request is repeated only for another proxy, or for a connection that had just closed."""

    _versioned: VersionedRules
    _settings: Settings
    _transport: Transport
    _pacing: Pacing
    _proxying: Proxying
    _cookies: SharedCookies

    async def send(self, out: Outgoing, handler: Handler | None = None) -> Download:
        """Raises `NotSent`, `FetchError` or `Abandoned`. `handler` is that of its lease."""
        side, stale = out.side, 0
        if refusal := out.robots_refusal(not side or side.obeys_robots):
            raise NotSent(refusal)
        headers = self._headers(out, handler)
        proxies = read_proxies(proxies_for(out, self._versioned, self._settings.proxies))
        may_repeat = not side or side.method in SAFE_METHODS
        while True:
            out.proxy_failed = False
            if proxies:
                await self._choose_proxy(out, proxies)
            try:
                download = await self._send_once(out, handler, headers)
            except FetchError as error:
                if error.fault is Fault.STALE and (stale := stale + 1) <= _MOST_STALE:
                    continue
                if out.proxy and error.fault is Fault.PROXY:
                    self._proxying.rest(out, str(error))
                elif out.proxy and BanPolicy().exception_is_ban(out, error):
                    self._proxying.try_another(out, may_repeat)
                if not out.proxy_failed:
                    raise
                continue
            if out.proxy:
                is_ban: Callable[[], bool] = partial(BanPolicy().response_is_ban, out, out.reply)
                status = download.reply.status
                self._proxying.judge_response(out, out.url, status, is_ban, may_repeat)
            if not out.proxy_failed:
                return download

    def _headers(self, out: Outgoing, handler: Handler | None) -> Headers:
        own = dict(out.side.headers) if out.side else {}
        ruled = plain_headers(out, handler, own.pop("Cookie", "").encode())
        headers: Headers = {}
        for source in (own, ruled, self._settings.headers):
            headers |= {name: each for name, each in _encoded(source) if name not in headers}
        return headers

    async def _choose_proxy(self, out: Outgoing, proxies: tuple[str, ...]) -> None:
        while not self._proxying.choose(out, proxies):
            if (wait := self._proxying.pools.next_alive_in(proxies)) > _LONGEST_PROXY_WAIT:
                raise FetchError(Fault.PROXY, "no proxy is alive")
            await asyncio.sleep(wait)

    async def _send_once(self, out: Outgoing, handler: Handler | None, plain: Headers) -> Download:
        side, policy, robots = out.side, out.rule.policy, out.permit and out.permit.robots
        async with self._pacing.turn(out.url, policy, robots.crawl_delay if robots else 0):
            if side:
                side.has_permit = True
            await self._cookies.before(out)
            secret = credentials(
                out, out.url, lambda name: plain.get(name.encode(), []), self._settings.sign
            )
            headers = plain | {name.encode(): values for name, values in secret.items()}
            lines = [(name, value) for name, values in headers.items() for value in values]
            method, body = (side.method, side.body) if side else ("GET", b"")
            fetch, started = (
                out.fetch(out.url, lines, method, body, out.proxy, handler),
                monotonic(),
            )
            reply = out.reply = await self._transport.fetch(fetch)
            await self._cookies.after(out, reply.headers.get(b"Set-Cookie", ()))
            site = judge_response(reply.status, reply.headers, is_retry=False)
            if site.health == Health.THROTTLED:
                asked = site.retry_after / 1000
                self._pacing.hold(out.url, asked if asked >= 0 else policy.backoff)
        decoded = {k: v for k, v in reply.headers.items() if k != b"Content-Encoding"}
        fetched = out.fetched(reply.status, decoded, reply.body, plain)
        return Download(fetched, reply, monotonic() - started)


def _encoded(headers: Mapping[str, Any]) -> list[tuple[bytes, list[bytes]]]:
    return [
        (name.title().encode(), [value if isinstance(value, bytes) else str(value).encode()])
        for name, value in headers.items()
    ]
