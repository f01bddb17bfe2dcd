"""Answers the browser's requests for one page, within the crawl's rules and the page's caps."""

import re
from collections import Counter
from dataclasses import dataclass

from streamspider.frontier.permit import Abandoned
from streamspider.processing.fetched import Fetched
from streamspider.processing.rendering.cache import ResourceCache, lifetime_under
from streamspider.processing.side_requests import Fetcher, Initiator, NotSent, SideRequest
from streamspider.reasons import Reason
from streamspider.transports.base import Fault, FetchError
from streamspider.transports.browser.model import Resource, ResourceRequest
from streamspider.web.http import Headers, describe_status, header, is_transient
from streamspider.web.resources import acts, is_needed
from streamspider.web.urls import MAX_URL_LENGTH, resolve

_SHARED_KINDS = ("Script", "Stylesheet", "Other")  # the last are workers' scripts
_CONTENT_KINDS = ("Script", "XHR", "Fetch")
_MOST_REPEATS = 4  # of one request by one page. More is polling.
_MOST_BODY = 1_000_000
# The crawl has its own of these, or they speak of a cache or a connection that is not there.
_NOT_PASSED_ON = re.compile(
    r"User-Agent|Accept-(?:Encoding|Language)|Sec-Ch-.*|If-.*|Host|Content-Length|Connection"
    r"|Upgrade.*|Proxy-.*|Transfer-Encoding"
).fullmatch
_MAX_AGE = re.compile(r"\bmax-age=([0-9]{1,9})")


@dataclass
class Resources:
    """The page's `Network`. Afterwards it tells what the page has had to go without."""

    _initiator: Initiator
    _agent: str
    _fetcher: Fetcher
    _cache: ResourceCache

    def begin(self) -> None:
        self.refusal = ""  # of a script or of data, by the rules or a cap
        self.failures: dict[str, str] = {}  # of such, that may pass; by URL
        self.answered: set[str] = set()
        self.error = ""  # the first 4xx for one
        self.has_asked = False  # for data, of its own site
        self.is_turned_away = False  # its own site has asked for a login
        self._policy = policy = self._initiator.rule.policy
        self._requests_left, self._bytes_left = policy.render_requests, policy.render_size
        self._open: dict[int, SideRequest] = {}
        self._repeats: Counter[int] = Counter()

    @property
    def is_waiting(self) -> bool:
        return bool(self._open) and not any(each.has_permit for each in self._open.values())

    def is_near(self, url: str) -> bool:
        return self._initiator.is_near(url)

    async def answer(self, asked: ResourceRequest) -> Resource | None:
        url = resolve(asked.url)
        if not url or len(url) > 4 * MAX_URL_LENGTH or not self._allows(url, asked):
            return None
        request = self._request_for(url, asked)
        # What a page's secrets have fetched is for no other site's page.
        page = self._initiator.url.split("/")[2], self._initiator.rule.key
        owner = self.is_near(url) and (page, request.jar, bool(request.rule.policy.headers))
        key = url, owner, asked.headers.get("Origin"), asked.headers.get("Accept")
        (requests := self._open)[id(request)] = request
        try:
            if asked.method != "GET":
                return await self._fetch(request, asked.kind)
            async with self._cache.turn(key):
                if resource := self._cache.get(key, lifetime_under(self._policy)):
                    return resource if self._spend(url, asked.kind, len(resource.body)) else None
                resource = await self._fetch(request, asked.kind)
                if resource and resource.lifetime:
                    self._cache.put(key, resource)
                return resource
        finally:
            del requests[id(request)]

    def _allows(self, url: str, asked: ResourceRequest) -> bool:
        if not is_needed(url, asked.kind, asked.headers) or len(asked.body) > _MOST_BODY:
            return False
        if (rule := self._initiator.rules.match(url)) and rule.deny:
            return self._refuse(url, asked.kind, f"refused by the pattern {rule.label}")
        if not self._policy.actions and acts(url, asked.kind, asked.method, asked.body):
            return self._refuse(url, asked.kind, "it may change something (see `actions`)")
        if len(self._repeats) > 10 * self._policy.render_requests + 1000:
            return False
        self._repeats[key := hash((url, asked.method, asked.body))] += 1
        return self._repeats[key] <= _MOST_REPEATS

    def _request_for(self, url: str, asked: ResourceRequest) -> SideRequest:
        # Another site's frame must not use the page's secrets.
        asker = resolve(asked.headers.get("Origin") or asked.headers.get("Referer") or "")
        is_own = self.is_near(asker) if asker else asked.is_of_page
        request = self._initiator.request(url, with_secrets=is_own)
        request.method, request.body, request.wants_body = asked.method, asked.body, _wants_body
        request.headers = {k: v for k, v in asked.headers.items() if not _NOT_PASSED_ON(k)}
        if self._agent:
            request.headers["User-Agent"] = self._agent
        return request

    async def _fetch(self, request: SideRequest, kind: str) -> Resource | None:
        url = request.url
        if not self._spend(url, kind, 0, requests=1):
            return None
        try:
            fetched = await self._fetcher.fetch(request)
        except NotSent as error:
            if error.reason.state != "queued":
                self._refuse(url, kind, str(error))
            elif error.reason is not Reason.PARKED and self.is_near(url):
                raise Abandoned from None  # the page waits in the frontier, with its site
            else:
                self._fail(url, kind, "its site is failing or paused")
            return None
        except FetchError as error:
            is_lasting = error.fault in (Fault.PRIVATE, Fault.TOO_BIG)
            (self._refuse if is_lasting else self._fail)(url, kind, str(error))
            return None
        if is_transient(fetched.status):
            self._fail(url, kind, describe_status(fetched.status))
        else:
            self.failures.pop(url, None)
            self.answered.add(url)
            if fetched.status >= 400 and kind in _CONTENT_KINDS:
                self.error = self.error or f"{_shown(url)}: {describe_status(fetched.status)}"
        self.has_asked |= kind in ("XHR", "Fetch") and self.is_near(url)
        self.is_turned_away |= self.is_near(url) and (
            fetched.status in (401, 403) or fetched.leads_to_login(url)
        )
        if not self._spend(url, kind, len(fetched.body)):
            return None
        return Resource(fetched.status, fetched.headers, fetched.body, self._life(fetched, kind))

    def _life(self, fetched: Fetched, kind: str) -> float:
        """Most sites say nothing of their scripts, or only that a browser should ask again."""
        control = header(fetched.headers, b"Cache-Control").lower()
        stated, longest = _MAX_AGE.search(control), lifetime_under(self._policy)
        is_code = kind in _SHARED_KINDS
        if "no-store" in control or fetched.status not in (200, 301, 308, 404, 410):
            return 0
        if fetched.status == 200 and is_code and "html" in fetched.content_type:
            return 0  # an error page, or a login form
        if fetched.jar and fetched.status != 200:
            return 0  # the session may have lapsed
        if is_code:
            return longest
        return min(int(stated[1]), longest) if stated and "no-cache" not in control else 0

    def _spend(self, url: str, kind: str, size: int, requests: int = 0) -> bool:
        self._requests_left -= requests
        self._bytes_left -= size
        if self._bytes_left < 0:
            return self._refuse(url, kind, "the page has had its `render_size`")
        if requests and self._requests_left < 0:
            return self._refuse(url, kind, "the page has had its `render_requests`")
        return True

    def _refuse(self, url: str, kind: str, why: str) -> bool:
        if kind in _CONTENT_KINDS:
            self.refusal = self.refusal or f"{_shown(url)}: {why}"
        return False

    def _fail(self, url: str, kind: str, why: str) -> None:
        if kind in _CONTENT_KINDS:
            self.failures[url] = f"{_shown(url)}: {why}"


def _shown(url: str) -> str:
    """A script may put a token in the query."""
    return url.partition("?")[0][:200]


def _wants_body(status: int, headers: Headers) -> bool:
    kind = header(headers, b"Content-Type").lower()
    is_media = kind.startswith(("image/", "video/", "audio/", "font/", "text/event-stream"))
    return not is_media or "svg" in kind
