"""A worker's browsers: started when a page needs one, and replaced before they grow old."""

import asyncio
from contextlib import suppress

from streamspider.errors import InputError, RenderError
from streamspider.transports.browser.chromium import Chromium
from streamspider.transports.browser.devtools import BrowserLost, CommandFailed, Json
from streamspider.transports.browser.model import Job, Network, Rendering
from streamspider.transports.browser.tab import OnStall, Tab
from streamspider.transports.browser.turns import Turns
from streamspider.web.urls import split

_PAGES_PER_TAB, _PAGES_PER_BROWSER = 50, 500
_PAGE_MEMORY = 1_000_000_000
_CHECK_PAUSE, _IDLE_LIFE, _LONGEST_SILENCE, _LONGEST_EMPTY = 0.5, 60.0, 30.0, 5.0


class Browser:
    """One Chromium and its tabs. It ends itself when it is idle, retired or broken."""

    def __init__(self, chromium: Chromium) -> None:
        self._chromium, self._devtools = chromium, chromium.devtools
        self._idle: list[Tab] = []  # oldest first
        self._busy: set[Tab] = set()
        self.pages_left = _PAGES_PER_BROWSER
        self._devtools.listeners[""] = self._hear
        self._devtools.send(
            "Target.setAutoAttach",
            autoAttach=True,
            waitForDebuggerOnStart=True,
            flatten=True,
            filter=[{"type": "shared_worker"}],  # these belong to no page
        )

    @property
    def takes_pages(self) -> bool:
        return self.pages_left > 0 and not self._devtools.lost.done()

    async def render(
        self, job: Job, network: Network, most_tabs: int, on_stall: OnStall
    ) -> Rendering:
        self.pages_left -= 1
        tab = self._take(split(job.url)[0], most_tabs)
        try:
            if not tab.context:
                await tab.open()
            rendering = await tab.render(job, network, on_stall)
            if tab.is_reusable and tab.pages < _PAGES_PER_TAB and self.takes_pages:
                await tab.clear()
            else:
                tab.is_reusable = False
            return rendering
        except CommandFailed:
            self.pages_left = 0  # it cannot open a tab
            raise BrowserLost from None
        finally:
            self._busy.remove(tab)
            if tab.is_reusable:
                self._idle.append(tab)
            else:
                tab.close()

    async def live(self) -> None:
        """Watch over it until it has no more use. Cancelling ends it at once."""
        idle_for = 0.0
        try:
            with suppress(BrowserLost, CommandFailed, TimeoutError):
                while self._busy or (self.takes_pages and idle_for < _IDLE_LIFE):
                    idle_for = 0 if self._busy else idle_for + _CHECK_PAUSE
                    async with asyncio.timeout(_LONGEST_SILENCE):
                        await self._chromium.kill_pages_over(_PAGE_MEMORY)
                    await asyncio.sleep(_CHECK_PAUSE)
        finally:
            self.pages_left = 0
            await self._chromium.close()

    def _take(self, origin: str, most_tabs: int) -> Tab:
        tab = next((each for each in self._idle if each.origin == origin), None)
        if not tab and self._idle and len(self._idle) + len(self._busy) >= most_tabs:
            tab = self._idle[0]
        if tab:
            self._idle.remove(tab)
            if not tab.is_reusable:  # it has crashed meanwhile
                tab.close()
                tab = None
        self._busy.add(tab := tab or Tab(self._devtools))
        return tab

    def _hear(self, event: str, facts: Json, session: str) -> None:
        if event == "Target.attachedToTarget" and facts["targetInfo"]["type"] == "shared_worker":
            for tab in self._busy:
                if tab.context == facts["targetInfo"].get("browserContextId"):
                    tab.adopt(facts["sessionId"])


class _Stalled(Exception):
    """The page is to give its tab to another, and to start again later."""


class Browsers:
    """Renders up to `pages` pages at once. Others wait their turn.

    Only half of the turns may be kept by pages that wait long for their site's limits.
    """

    def __init__(self, program: str, pages: int) -> None:
        self._program, self._pages, self._turns = program, pages, Turns(pages)
        self._slow: set[object] = set()  # the pages that have one of those
        self.postponed = 0  # how many wait to start again
        self._current: Browser | None = None
        self._starting, self._alone = asyncio.Lock(), asyncio.Lock()
        self._lives: set[asyncio.Task[None]] = set()

    async def render(self, job: Job, network: Network) -> Rendering:
        """Raises `RenderError`, or an `InputError` if no browser has ever started."""
        page = object()

        def on_stall() -> None:
            if not self._may_be_slow(page) and self._turns.is_wanted:
                raise _Stalled

        try:
            while True:
                with suppress(_Stalled):
                    return await self._in_turn(job, network, on_stall)
                await self._postpone(page)
        finally:
            self._slow.discard(page)

    async def close(self) -> None:
        for life in self._lives:
            life.cancel()
        await asyncio.gather(*self._lives, return_exceptions=True)

    async def _postpone(self, page: object) -> None:
        """Until it may keep a tab, or one has stood empty for a while."""
        self.postponed += 1
        try:
            empty_for = 0.0
            while not self._may_be_slow(page) and empty_for < _LONGEST_EMPTY:
                await asyncio.sleep(_CHECK_PAUSE)
                empty_for = empty_for + _CHECK_PAUSE if self._turns.free else 0
        finally:
            self.postponed -= 1

    def _may_be_slow(self, page: object) -> bool:
        if len(self._slow) < max(self._pages // 2, 1):
            self._slow.add(page)
        return page in self._slow

    async def _in_turn(self, job: Job, network: Network, on_stall: OnStall) -> Rendering:
        async with self._turns.take(split(job.url)[0]):
            with suppress(BrowserLost):
                return await (await self._shared()).render(job, network, self._pages, on_stall)
            # Any of the open pages may have done it, so each is tried in a browser of its own.
            async with self._alone:
                with suppress(BrowserLost):
                    return await (await self._start(pages=1)).render(job, network, 1, on_stall)
            raise RenderError("it crashed the browser")

    async def _shared(self) -> Browser:
        async with self._starting:
            if not (self._current and self._current.takes_pages):
                self._current = await self._start(_PAGES_PER_BROWSER)
            return self._current

    async def _start(self, pages: int) -> Browser:
        try:
            browser = Browser(await Chromium.start(self._program))
        except InputError as error:
            if self._current:  # one has started before, so the machine may just be short of room
                raise RenderError(str(error)) from None
            raise
        browser.pages_left = pages
        self._lives.add(life := asyncio.create_task(browser.live()))
        life.add_done_callback(self._lives.discard)
        return browser
