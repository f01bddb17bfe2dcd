"""The requests of one page in a tab: each is paused, and answered from outside."""

import asyncio
from base64 import b64decode, b64encode
from time import monotonic

from streamspider.transports.browser.devtools import DevTools, Json
from streamspider.transports.browser.model import Job, Network, Resource, ResourceRequest

_MOST_RELOADS = 2
# The end of a request is not always reported, as when a worker takes its script over.
_LONGEST_IN_BROWSER = 1.0
_ENDINGS = ("Network.loadingFinished", "Network.loadingFailed", "Network.requestServedFromCache")
# These speak of the wire or of a cache, or would have the browser act by itself.
_DROPPED = {
    *(b"Content-Encoding", b"Content-Length", b"Transfer-Encoding", b"Connection", b"Alt-Svc"),
    *(b"Cache-Control", b"Expires", b"Pragma", b"Age", b"Date", b"Etag", b"Last-Modified"),
    *(b"Refresh", b"Content-Disposition", b"Link", b"Www-Authenticate", b"Clear-Site-Data"),
    *(b"Cross-Origin-Opener-Policy", b"Origin-Agent-Cluster", b"Speculation-Rules"),
}
_STAY = Resource(204, {}, b"")  # a browser that gets this keeps the page that it has


class Traffic:
    """Gives the browser the page that was fetched, and lets it go to no other."""

    def __init__(self, devtools: DevTools, frame: str, job: Job, network: Network) -> None:
        self._devtools, self._frame, self._job, self._network = devtools, frame, job, network
        self._answering: set[asyncio.Task[None]] = set()
        self._in_browser: dict[str, float] = {}  # on their way to us or back, and since when
        self._loads, self._changed = 0, asyncio.Event()
        self.count = self.answers = 0
        self.is_early = True  # until the page has stood for a moment
        self.departure, self.left_at_once = "", False
        self.failure: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()

    def hear(self, event: str, facts: Json, session: str) -> None:
        if event == "Fetch.requestPaused":
            self._in_browser.pop(facts.get("networkId", ""), None)
            task = asyncio.create_task(self._answer(facts, session))
            self._answering.add(task)
            task.add_done_callback(self._answered)
            self.count += 1
        elif event == "Network.requestWillBeSent":
            if facts["request"]["url"].startswith("http") and facts.get("type") != "Image":
                self._in_browser[facts["requestId"]] = monotonic()
                self.count += 1
        elif event in _ENDINGS or (event == "Network.responseReceived" and _is_data(facts)):
            self._in_browser.pop(facts["requestId"], None)
            self._changed.set()

    async def await_rest(self) -> None:
        """Return when no request is open."""
        while True:
            latest = max(self._in_browser.values(), default=0) + _LONGEST_IN_BROWSER
            if not self._answering and latest < monotonic():
                return self._in_browser.clear()
            self._changed.clear()
            wait = _LONGEST_IN_BROWSER if self._answering else latest - monotonic()
            timer = asyncio.get_running_loop().call_later(max(wait, 0.01), self._changed.set)
            await self._changed.wait()
            timer.cancel()

    def close(self) -> None:
        for task in self._answering:
            task.cancel()

    def _answered(self, task: asyncio.Task[None]) -> None:
        self._answering.discard(task)
        self.answers += 1
        self._changed.set()
        if not task.cancelled() and (error := task.exception()) and not self.failure.done():
            self.failure.set_result(error)

    async def _answer(self, paused: Json, session: str) -> None:
        request, resource = _request_of(paused, self._frame), None
        try:
            if request.kind == "Document" and request.is_of_page:
                resource = await self._navigate(request, paused["request"].get("urlFragment", ""))
            else:
                resource = await self._network.answer(request)
        finally:
            if resource is None:
                refuse(self._devtools, paused, session)
        if resource is not None:
            self._in_browser[paused.get("networkId", "")] = monotonic()
            self._in_browser.pop("", None)
            answer = {"requestId": paused["requestId"], **_response_of(resource)}
            self._devtools.send("Fetch.fulfillRequest", session, **answer)

    async def _navigate(self, request: ResourceRequest, fragment: str) -> Resource:
        self._loads += 1
        if self._loads == 1:
            return self._job.response
        if request.method != "GET":
            return _STAY
        if request.url != self._job.url.partition("#")[0]:
            if not self.departure:
                self.departure, self.left_at_once = request.url + fragment, self.is_early
            return _STAY
        # A page may set a cookie, and load itself again.
        may_reload = self.is_early and self._loads <= 1 + _MOST_RELOADS
        return (may_reload and await self._network.answer(request)) or _STAY


def refuse(devtools: DevTools, paused: Json, session: str) -> None:
    devtools.send("Fetch.failRequest", session, requestId=paused["requestId"], errorReason="Failed")


def _is_data(facts: Json) -> bool:
    """Its end is reported only if the page reads its body."""
    return facts.get("type") == "Fetch"


def _request_of(paused: Json, page: str) -> ResourceRequest:
    request = paused["request"]
    headers = {name.title(): value for name, value in request["headers"].items()}
    body = b"".join(b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ()))
    kind, is_of_page = paused["resourceType"], paused["frameId"] == page
    return ResourceRequest(request["url"], request["method"], headers, body, kind, is_of_page)


def _response_of(resource: Resource) -> Json:
    age = int(resource.lifetime)
    lines = [b"Cache-Control: max-age=%d" % age if age else b"Cache-Control: no-store"]
    for name, values in resource.headers.items():
        if name not in _DROPPED:
            lines += [b"%s: %s" % (name, value.replace(b"\0", b" ")) for value in values]
    return {
        "responseCode": resource.status,
        "responsePhrase": "OK",  # without one, it refuses any status that it does not know
        "binaryResponseHeaders": b64encode(b"\0".join(lines)).decode(),
        "body": b64encode(resource.body).decode(),
    }
