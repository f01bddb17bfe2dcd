"""A tab, with cookies and storage of its own. It renders one page after another."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from time import monotonic

from streamspider.errors import RenderError
from streamspider.transports.browser.devtools import BrowserLost, CommandFailed, DevTools, Json
from streamspider.transports.browser.load import Load
from streamspider.transports.browser.model import Job, Network, Rendering
from streamspider.transports.browser.traffic import Traffic, refuse
from streamspider.web.urls import split

_WIDTH, _HEIGHT = 1280, 1600
_TICK, _READING_TIME, _STALL = 0.25, 5.0, 5.0
_AUTO_ATTACH = {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True}
_CRASHED = "it crashed its tab, or took too much memory"

OnStall = Callable[[], None]
"""Called again and again once a page has waited long for its next permit."""


@cache
def _script() -> str:
    return files(__package__).joinpath("page.js").read_text(encoding="utf-8")


class Tab:
    """Using it again spares a window; and on the same origin, a process and compiling scripts."""

    def __init__(self, devtools: DevTools) -> None:
        self._devtools, self.origin = devtools, ""
        self.context, self.pages, self.is_reusable = "", 0, False
        self._frame = self._session = self._agent = ""
        self._sessions: set[str] = set()
        self._traffic: Traffic | None = None
        self._load: Load | None = None

    async def open(self) -> None:
        call = self._devtools.call
        self.context = context = (await call("Target.createBrowserContext"))["browserContextId"]
        self._devtools.send(
            "Browser.setDownloadBehavior", behavior="deny", browserContextId=context
        )
        size = {"width": _WIDTH, "height": _HEIGHT}
        made = await call(
            "Target.createTarget", url="about:blank", browserContextId=context, **size
        )
        self._frame = made["targetId"]
        attached = await call("Target.attachToTarget", targetId=self._frame, flatten=True)
        self._session = attached["sessionId"]
        self._watch(self._session)
        self._send("Inspector.enable")
        self._send("Network.enable", maxTotalBufferSize=1, maxResourceBufferSize=1)
        await self._call("Page.enable")

    async def render(self, job: Job, network: Network, on_stall: OnStall) -> Rendering:
        """Raises `RenderError`, `BrowserLost`, or what the network or `on_stall` raises."""
        self.origin, self.pages, self.is_reusable = split(job.url)[0], self.pages + 1, False
        network.begin()
        self._traffic = traffic = Traffic(self._devtools, self._frame, job, network)
        self._load = load = Load(self._call, job, traffic)
        if job.user_agent != self._agent:
            self._agent = job.user_agent
            self._send("Emulation.setUserAgentOverride", userAgent=job.user_agent)
        for cookie in job.cookies:
            self._send("Network.setCookie", **cookie)
        try:
            settling = asyncio.create_task(load.settle())
            has_settled = await self._within(job.timeout, settling, traffic, network, on_stall)
            traffic.close()
            reading = asyncio.create_task(load.read(has_settled))
            if not await self._within(min(job.timeout, _READING_TIME), reading, traffic):
                raise RenderError("its scripts never end (see render_timeout)")
        except CommandFailed as error:
            raise RenderError(f"the browser cannot show it: {error}") from None
        finally:
            traffic.close()
            self._traffic = self._load = None
        self.is_reusable = has_settled
        return reading.result()

    async def clear(self) -> None:
        """Stop the page, and forget its cookies. A page that resists spoils the tab."""
        self.is_reusable = False
        with suppress(TimeoutError, CommandFailed, BrowserLost):
            async with asyncio.timeout(_READING_TIME):
                await self._call("Page.navigate", url="about:blank")
                await self._call("Runtime.evaluate", expression="0")  # so the old page has gone
                await self._call("Network.clearBrowserCookies")
            self.is_reusable = True

    def adopt(self, session: str) -> None:
        """Answer for a worker or a frame of its page too. Until then, that stands still."""
        self._watch(session)
        self._devtools.send("Runtime.runIfWaitingForDebugger", session)
        if self._load:
            self._load.has_helpers = True

    def close(self) -> None:
        for session in self._sessions:
            self._devtools.listeners.pop(session, None)
        self._devtools.send("Target.disposeBrowserContext", browserContextId=self.context)

    def _watch(self, session: str) -> None:
        self._sessions.add(session)
        self._devtools.listeners[session] = self._hear
        self._devtools.send("Fetch.enable", session)
        self._devtools.send("Target.setAutoAttach", session, **_AUTO_ATTACH)
        self._devtools.send("Page.addScriptToEvaluateOnNewDocument", session, source=_script())

    async def _within(
        self,
        seconds: float,
        work: asyncio.Task[object],
        traffic: Traffic,
        network: Network | None = None,
        on_stall: OnStall = lambda: None,
    ) -> bool:
        """Whether the work ends in time. While the network only waits, the clock stands still."""
        endings: list[asyncio.Future[object]] = [work, traffic.failure, self._devtools.lost]  # type: ignore[list-item]
        answers, answered_at = traffic.answers, monotonic()
        try:
            while seconds > 0:
                started = monotonic()
                await asyncio.wait(endings, timeout=_TICK, return_when=asyncio.FIRST_COMPLETED)
                if self._devtools.lost.done():
                    raise BrowserLost
                if traffic.failure.done():
                    raise traffic.failure.result()
                if work.done():
                    work.result()
                    return True
                if answers != traffic.answers:
                    answers, answered_at = traffic.answers, started
                if not (network and network.is_waiting):
                    seconds -= monotonic() - started
                elif monotonic() > answered_at + _STALL:
                    on_stall()
            return False
        finally:
            if not work.cancel() and not work.cancelled():
                work.exception()  # or asyncio would log it

    def _hear(self, event: str, facts: Json, session: str) -> None:
        traffic = self._traffic
        if event == "Target.attachedToTarget":
            self.adopt(facts["sessionId"])
        elif event == "Target.detachedFromTarget":
            self._sessions.discard(facts["sessionId"])
            self._devtools.listeners.pop(facts["sessionId"], None)
        elif event == "Page.javascriptDialogOpening":
            self._send("Page.handleJavaScriptDialog", accept=facts["type"] == "beforeunload")
        elif event == "Inspector.targetCrashed" and session == self._session:
            self.is_reusable = False
            if traffic and not traffic.failure.done():
                traffic.failure.set_result(RenderError(_CRASHED))
        elif traffic:
            traffic.hear(event, facts, session)
        elif event == "Fetch.requestPaused":
            refuse(self._devtools, facts, session)

    def _send(self, method: str, /, **params: object) -> None:
        self._devtools.send(method, self._session, **params)

    async def _call(self, method: str, /, **params: object) -> Json:
        return await self._devtools.call(method, self._session, **params)
