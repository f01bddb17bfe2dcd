"""The JSON calls that the page makes. They change with the page, and are not public."""

from typing import Any, TypeVar

import orjson
from aiohttp import web

from streamspider.control.control import LIMITS, Control
from streamspider.dashboard.history import SPANS
from streamspider.dashboard.monitor import Monitor
from streamspider.errors import InputError
from streamspider.reasons import Reason
from streamspider.rules.seed_urls import SEED_SEPARATOR
from streamspider.rules.values import integer_in, one_of

Value = TypeVar("Value")

_GLOSSARY = {reason.label: {"state": reason.state, "meaning": reason.meaning} for reason in Reason}


class Calls:
    """The handlers under `/api/`, through which the page reads and steers the crawl."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    def routes(self) -> list[web.RouteDef]:
        reads = (self.overview, self.sites, self.rules)
        # `why` changes nothing, but a long URL does not fit in a query.
        posts = (self.why, self.add, self.pause, self.resume, self.limits)
        return [
            *(web.get(f"/api/{call.__name__}", call) for call in reads),
            *(web.post(f"/api/{call.__name__}", call) for call in posts),
        ]

    async def overview(self, request: web.Request) -> web.Response:
        span, monitor = one_of(*SPANS)(request.query.get("span", "5m")), self._monitor
        await monitor.has_looked.wait()
        return _json(
            {
                "status": monitor.status,
                "problem": monitor.problem,
                "points": monitor.history.points(span),
                "reasons": _GLOSSARY,
            }
        )

    async def sites(self, request: web.Request) -> web.Response:
        limit = integer_in(1, 200)(request.query.get("limit", 50))
        offset = integer_in(0, 10**9)(request.query.get("offset", 0))
        return await self._call(Control.sites, request.query.get("search", ""), limit, offset)

    async def rules(self, request: web.Request) -> web.Response:
        return await self._call(Control.rules)

    async def why(self, request: web.Request) -> web.Response:
        return await self._call(Control.why, _field(await _body(request), "url", str))

    async def add(self, request: web.Request) -> web.Response:
        body = await _body(request)
        urls = [url for url in SEED_SEPARATOR.split(_field(body, "urls", str)) if url]
        priority = None if body.get("priority") is None else _field(body, "priority", int)
        force = _field(body, "force", bool)
        return await self._call(Control.add_urls, urls, priority=priority, force=force)

    async def pause(self, request: web.Request) -> web.Response:
        return await self._call(Control.pause, _field(await _body(request), "domain", str))

    async def resume(self, request: web.Request) -> web.Response:
        return await self._call(Control.resume, _field(await _body(request), "domain", str))

    async def limits(self, request: web.Request) -> web.Response:
        """Replace all of a domain's own limits."""
        body = await _body(request)
        domain, limits = _field(body, "domain", str), _field(body, "limits", dict)
        if not set(limits) <= set(LIMITS):
            raise InputError(f"A domain's limits are {', '.join(LIMITS)}.")
        return await self._call(Control.set_limits, domain, clear=True, **limits)

    async def _call(self, method: Any, *arguments: Any, **keywords: Any) -> web.Response:
        return _json(await method(await self._monitor.control(), *arguments, **keywords))


async def _body(request: web.Request) -> dict[str, Any]:
    # Another site's form cannot send this type, even from a browser that sends no Origin.
    if request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="The body must be application/json.")
    try:
        body = orjson.loads(await request.read())
    except orjson.JSONDecodeError:
        body = None
    except web.HTTPRequestEntityTooLarge as refusal:
        refusal.text = "That is over 1 MiB. Put the URLs in a file: streamspider add FILE"
        raise
    if not isinstance(body, dict):
        raise InputError("The body must be a JSON object, in UTF-8.")
    return body


def _field(body: dict[str, Any], name: str, kind: type[Value]) -> Value:
    if not isinstance(value := body.get(name), kind):
        raise InputError(f"The field {name!r} is missing, or is no {kind.__name__}.")
    return value


def _json(value: object) -> web.Response:
    return web.Response(body=orjson.dumps(value), content_type="application/json")
