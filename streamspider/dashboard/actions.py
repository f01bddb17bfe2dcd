"""The calls through which the page steers a crawl.

One that is reported as failed does not happen later: each has a deadline, here and in Redis.
"""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from typing import Any

from aiohttp import web

from streamspider.control import Control
from streamspider.control.adding import retry_failures
from streamspider.control.status import domain_named, sites_named
from streamspider.dashboard.bodies import field, read_body, respond
from streamspider.dashboard.monitor import SILENCE, Monitors
from streamspider.errors import InputError, ServerError
from streamspider.frontier.admin import steering
from streamspider.frontier.admin.failures import newest_failures
from streamspider.reasons import OUTCOMES
from streamspider.rules import Seeds
from streamspider.rules.loading.text_file import PastedText

_PATIENCE = 20_000  # milliseconds, unless the page gives a deadline
_Body = dict[str, Any]
_Action = Callable[[Control, _Body], Awaitable[object]]


class Actions:
    """Each takes the crawl's name in its query."""

    def __init__(self, monitors: Monitors) -> None:
        self._monitors = monitors

    def routes(self) -> list[web.RouteDef]:
        return list(map(self._route, (add, pause, resume, probe, limits, retry)))

    def _route(self, action: _Action) -> web.RouteDef:
        async def handle(request: web.Request) -> web.Response:
            body, now = await read_body(request), int(time.time() * 1000)
            seconds = min(field(body, "deadline", int, now + _PATIENCE) - now, _PATIENCE) / 1000
            if seconds <= 0:
                raise ServerError("Nothing was changed, as the request came too late.")
            deadline = asyncio.get_running_loop().time() + seconds
            control = await self._reach(request.query.get("crawl", ""), min(seconds, SILENCE))
            try:
                async with asyncio.timeout_at(deadline):
                    return respond(await action(control, body))
            except (ServerError, TimeoutError) as error:
                raise ServerError(
                    f"{_cause(error)}. The change may have been made, in whole or in part. "
                    "Check that when Redis is back."
                ) from None

        return web.post(f"/api/{action.__name__}", handle)

    async def _reach(self, crawl: str, seconds: float) -> Control:
        try:
            control = self._monitors.named(crawl).control
            async with asyncio.timeout(seconds):
                await control.frontier()
        except (ServerError, TimeoutError) as error:
            raise ServerError(f"Nothing was changed. {_cause(error)}.") from None
        return control


async def pause(control: Control, body: _Body) -> object:
    return await control.pause(field(body, "domain", str))


async def resume(control: Control, body: _Body) -> object:
    return await control.resume(field(body, "domain", str))


async def probe(control: Control, body: _Body) -> object:
    """Unlike `resume`, it leaves a pause as it is."""
    frontier, domain = await control.frontier(), domain_named(field(body, "domain", str))
    await steering.probe(frontier, domain)
    return (await sites_named(frontier, [domain]))[0]


async def limits(control: Control, body: _Body) -> object:
    """Only the limits that are named change, so that none is lost which was set meanwhile."""
    return await control.change_limits(field(body, "domain", str), field(body, "limits", dict))


async def retry(control: Control, body: _Body) -> object:
    """One URL, or all of a list of failed ones."""
    frontier, key = await control.frontier(), field(body, "fingerprint", str, "")
    if key and not re.fullmatch("([0-9a-f]{2})+", key):
        raise InputError("The field 'fingerprint' must be in hex.")
    if fingerprint := bytes.fromhex(key):
        partition = frontier.partition_holding(fingerprint)
        return await retry_failures(frontier, await partition.failures([fingerprint]))
    domain, reason = field(body, "domain", str, ""), OUTCOMES.get(field(body, "list", str, ""))
    of = reason or (domain and domain_named(domain))
    return await retry_failures(frontier, await newest_failures(frontier, None, of))


async def add(control: Control, body: _Body) -> object:
    """The text is read like a seed list. `lines` has the line of each URL that is rejected."""
    seeds = Seeds([PastedText(field(body, "urls", str), "The list")])
    priority = None if body.get("priority") is None else field(body, "priority", int)
    try:
        lines = await asyncio.to_thread(lambda: {url: n for url, _, n in seeds.with_places()})
        added = await control.add(seeds, priority=priority, force=field(body, "force", bool))
    except InputError as error:
        raise InputError(f"Nothing was added. {error}") from None
    return {"added": added, "lines": [lines.get(each.url) for each in added.rejections]}


def _cause(error: Exception) -> str:
    return str(error).rstrip(".") or "Redis does not answer"
