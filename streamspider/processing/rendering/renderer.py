"""From a fetched page to what a browser makes of it."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from typing import Any, NamedTuple

from streamspider.errors import InputError
from streamspider.frontier.permit import Abandoned
from streamspider.processing.fetched import Fetched
from streamspider.processing.rendering.cache import ResourceCache, lifetime_under
from streamspider.processing.rendering.capacity import BrowserCapacity
from streamspider.processing.rendering.resources import Resources
from streamspider.processing.side_requests import Fetcher, Initiator, NotSent
from streamspider.rules import Policy
from streamspider.transports.base import FetchError
from streamspider.transports.browser.model import Job, Rendering, Resource
from streamspider.transports.browser.pool import Browsers
from streamspider.transports.memory import set_aside
from streamspider.web import cookies
from streamspider.web.charsets import decode
from streamspider.web.media import is_xml
from streamspider.web.urls import without_route

logger = logging.getLogger(__name__)

_HEADERS_OF_PAGE = (b"Set-Cookie", b"Content-Security-Policy", b"Referrer-Policy")


class Rendered(NamedTuple):
    fetched: Fetched  # with the browser's HTML for its body
    charset: str  # of the page as it was sent, which its links' queries use
    rendering: Rendering
    resources: Resources


class Renderer:
    """Gives the browser the response that the crawl has, so the page is fetched once."""

    def __init__(self, room: BrowserCapacity, fetcher: Fetcher) -> None:
        self._room, self._fetcher, self._cache = room, fetcher, ResourceCache()
        self._browsers: Browsers | None = None

    async def render(
        self,
        initiator: Initiator,
        fetched: Fetched,
        wait_for: str = "",
        jar: Sequence[list[Any]] = (),
    ) -> Rendered:
        """`jar` has the cookies of its redirects. Raises `RenderError` or `Abandoned`."""
        policy, charset = initiator.rule.policy, decode(fetched.body, fetched.content_type)[1]
        essence = "application/xhtml+xml" if is_xml(fetched.content_type) else "text/html"
        headers = {name: each for name, each in fetched.headers.items() if name in _HEADERS_OF_PAGE}
        headers[b"Content-Type"] = [f"{essence}; charset={charset}".encode()]
        kept = filterfalse(cookies.is_http_only, fetched.jar.cookies if fetched.jar else ())
        job = Job(
            initiator.url,
            Resource(200, headers, fetched.body),
            fetched.agent,
            [cookies.for_browser(each) for each in (*kept, *jar)],
            wait_for,
            policy.scrolls,
            policy.render_timeout,
            policy.max_size,
        )
        resources = Resources(initiator, fetched.agent, self._fetcher, self._cache)
        set_aside(len(fetched.body))
        rendering = await self._in_browser(job, resources)
        headers = fetched.headers | {b"Content-Type": [f"{essence}; charset=utf-8".encode()]}
        headers.pop(b"Refresh", None)
        shown = replace(
            fetched, headers=headers, body=rendering.html.encode(), on_body=lambda body: None
        )
        return Rendered(shown, charset, rendering, resources)

    def keep_shell(self, url: str, fetched: Fetched, policy: Policy) -> None:
        """All the routes of an application begin with the same page."""
        is_personal = fetched.jar or b"Set-Cookie" in fetched.headers
        if not (is_personal or self.shell_of(url, policy)):
            shell = Resource(200, fetched.headers, fetched.body, lifetime_under(policy))
            self._cache.put(without_route(url), shell)

    def shell_of(self, url: str, policy: Policy) -> Resource | None:
        return self._cache.get(without_route(url), lifetime_under(policy))

    async def is_served(self, initiator: Initiator, url: str) -> bool:
        """Whether the server knows a URL that only a script has shown."""
        request = initiator.request(without_route(url))
        request.wants_body = lambda *_: False
        with suppress(NotSent, FetchError):
            return (await self._fetcher.fetch(request)).status == 200
        return False

    async def close(self) -> None:
        if self._browsers:
            await self._browsers.close()

    async def _in_browser(self, job: Job, resources: Resources) -> Rendering:
        if not self._room.program:
            raise Abandoned
        if not self._browsers:
            self._browsers = browsers = Browsers(self._room.program, self._room.pages)
            self._room.postponed = lambda: browsers.postponed
        try:
            return await self._browsers.render(job, resources)
        except InputError as error:
            if self._room.program:
                logger.error("This worker renders nothing: %s", error)
                self._room.program = None
            raise Abandoned from None
