"""One page in a tab: waiting until it has settled, scrolling it, and reading it."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Any, TypeVar

from streamspider.errors import RenderError
from streamspider.transports.browser.devtools import CommandFailed, Json
from streamspider.transports.browser.model import Job, Rendering
from streamspider.transports.browser.traffic import Traffic

T = TypeVar("T")

# In milliseconds on the page's own clock: see page.js.
_EARLY, _TIMERS_AFTER_LOADING, _TIMERS_AFTER_SCROLLING = 1000, 5000, 1000
# In real seconds. Nothing tells of work on a database, in a worker or in a frame.
_QUIET, _QUIET_WITH_HELPERS, _QUIET_IF_BARE = 0.1, 0.5, 2.0
_POLL, _POLLS_FOR_LOADING = 0.05, 300
_LONGEST_RESTLESS = 3.0  # a page that only ever changes, with no request, is an animation


class Load:
    """A page has settled when no request is open, no timer is due and nothing has changed."""

    def __init__(self, call: Callable[..., Awaitable[Json]], job: Job, traffic: Traffic) -> None:
        self._call, self._job, self._traffic = call, job, traffic
        self.has_helpers = False  # workers or frames, whose timers are their own
        self._clock, self._changes, self._location = 0.0, -1, ""
        self._polls_left = _POLLS_FOR_LOADING

    async def settle(self) -> None:
        job = self._job
        await self._call("Page.navigate", url=job.url)
        await self._rest(_EARLY)
        self._traffic.is_early = False
        if self._traffic.left_at_once:
            return
        first = await self._ask(str, "location")
        await self._rest(_TIMERS_AFTER_LOADING, _QUIET)
        if await self._ask(bool, "isBare") and not self._traffic.departure:
            await self._rest(_TIMERS_AFTER_LOADING, _QUIET_IF_BARE, until_changed=True)
        # A router changes the address at once. A slide show goes on, and so may scrolling.
        self._location = first if first == await self._ask(str, "location") else job.url
        for _ in range(job.scrolls):
            before = self._traffic.count, self._changes
            if not await self._ask(bool, "scroll"):
                break
            await self._rest(self._clock + _TIMERS_AFTER_SCROLLING)
            if before != (self._traffic.count, self._changes):
                await self._rest(self._clock, _QUIET)
        if not await self._has_awaited() and not self._traffic.departure:
            await self._rest(job.timeout * 1000, _QUIET_IF_BARE, until_awaited=True)

    async def read(self, has_settled: bool) -> Rendering:
        traffic, has_awaited = self._traffic, await self._has_awaited()
        location = self._location or await self._ask(str, "location")
        page = await self._ask(dict, "read", self._job.max_size)
        if not isinstance(html := page.get("html"), str):
            raise RenderError("rendered, it is larger than max_size")
        links = str(page.get("links")).split()
        cookies = []
        if traffic.departure:
            cookies = (await self._call("Network.getCookies", urls=[traffic.departure]))["cookies"]
        pairs = [f"{each['name']}={each['value']}" for each in cookies if not each["httpOnly"]]
        departure = traffic.departure, traffic.left_at_once, pairs
        return Rendering(html, location, *departure, links, has_awaited, has_settled)

    async def _has_awaited(self) -> bool:
        return not self._job.wait_for or await self._ask(bool, "holds", self._job.wait_for)

    async def _rest(
        self,
        until: float,
        quiet: float = 0,
        until_changed: bool = False,
        until_awaited: bool = False,
    ) -> None:
        """Run the page's timers up to `until`, and see it do nothing for `quiet` seconds."""
        traffic, may_fire = self._traffic, False
        active_at = asked_at = monotonic()
        while not traffic.left_at_once:
            count = traffic.count
            await traffic.await_rest()
            may_fire = may_fire and count == traffic.count
            # After `document.open()`, a page may never say that it has loaded.
            awaits_load = self._polls_left > 0
            state = await self._ask(dict, "step", until, may_fire, self._changes, awaits_load)
            has_asked, has_changed = count != traffic.count, state["changes"] != self._changes
            self._clock, self._changes, now = state["clock"], state["changes"], monotonic()
            may_fire = not has_asked  # what an answer sets off comes before any timer
            if has_asked:
                asked_at = now
            if has_asked or (has_changed and now < asked_at + _LONGEST_RESTLESS):
                active_at = now
                if until_changed or (until_awaited and await self._has_awaited()):
                    quiet, until = _QUIET, max(self._clock, _TIMERS_AFTER_LOADING)
            elif not (state["isDue"] or state["hasFired"]):
                least = max(quiet, _QUIET_WITH_HELPERS) if quiet and self.has_helpers else quiet
                if now >= active_at + least:
                    return
                await asyncio.sleep(min(active_at + least - now, _POLL * 2))
            elif not state["hasFired"]:
                self._polls_left -= may_fire
                await asyncio.sleep(_POLL / 10)

    async def _ask(self, kind: type[T], name: str, *values: Any) -> T:
        """Call a function of page.js. A page that loads itself again cuts the call off."""
        call = f"__streamspider.{name}(...{json.dumps(values)})"
        for _ in range(20):
            try:
                answer = await self._call(
                    "Runtime.evaluate", expression=call, awaitPromise=True, returnByValue=True
                )
            except CommandFailed:
                answer = {"result": {}}
            if isinstance(value := answer["result"].get("value"), kind):
                return value
            await asyncio.sleep(_POLL)
        raise RenderError("its scripts keep it from being read")
