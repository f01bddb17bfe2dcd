"""The calls through which the page reads a crawl."""

import time
from collections.abc import Awaitable, Callable

from aiohttp import web

from streamspider.control import Control
from streamspider.control.browsing.domain import view_domain
from streamspider.control.browsing.pages import database_here, search_pages, view_page
from streamspider.control.browsing.urls import list_urls
from streamspider.control.status import domain_named, sites_named
from streamspider.dashboard.bodies import field, read_body, respond
from streamspider.dashboard.history import SPANS
from streamspider.dashboard.monitor import Monitors
from streamspider.reasons import Reason
from streamspider.rules.values import integer_in, one_of

_GLOSSARY = {reason.label: {"state": reason.state, "meaning": reason.meaning} for reason in Reason}
_MOST_SITES = 200
_View = Callable[[Control, web.Request], Awaitable[object]]


class Views:
    """Each takes the crawl's name in its query."""

    def __init__(self, monitors: Monitors) -> None:
        self._monitors, self._deployment = monitors, monitors.deployment

    def routes(self) -> list[web.RouteDef]:
        gets = (self.sites, self.rules, self.urls, self.domain, self.search)
        # These change nothing, but a long URL does not fit in a query.
        posts = (self.why, self.page)
        return [
            web.get("/api/overview", self.overview),
            *(self._route("GET", view) for view in gets),
            *(self._route("POST", view) for view in posts),
        ]

    async def overview(self, request: web.Request) -> web.Response:
        """From memory, so that it comes at once whatever Redis does."""
        span = one_of(*SPANS)(request.query.get("span", "5m"))
        monitor = self._monitors.named(request.query.get("crawl", ""))
        crawls = [
            {"name": each.name, "health": each.health, "pages": each.status.pages}
            for each in self._monitors
            if each.status
        ]
        return respond(
            {
                "now": int(time.time() * 1000),
                "crawls": crawls,
                "health": monitor.health,
                "is_current": monitor.is_current,
                "status": monitor.status,
                "points": monitor.history.points(span),
                "reasons": _GLOSSARY,
            }
        )

    async def sites(self, control: Control, request: web.Request) -> object:
        """Those that are `named`, or else a page of those that a search finds."""
        if named := request.query.getall("named", [])[:_MOST_SITES]:
            return await sites_named(await control.frontier(), named)
        limit = integer_in(1, _MOST_SITES)(request.query.get("limit", 50))
        offset = integer_in(0, 10**9)(request.query.get("offset", 0))
        return await control.sites(request.query.get("search", ""), limit, offset)

    async def rules(self, control: Control, request: web.Request) -> object:
        database = database_here(self._deployment, (await control.frontier()).rules)
        return {"rules": await control.rules(), "can_search": bool(database)}

    async def urls(self, control: Control, request: web.Request) -> object:
        name, domain = request.query.get("list", ""), request.query.get("domain", "")
        return await list_urls(await control.frontier(), name, domain and domain_named(domain))

    async def domain(self, control: Control, request: web.Request) -> object:
        domain = domain_named(request.query.get("domain", ""))
        return await view_domain(await control.frontier(), domain)

    async def search(self, control: Control, request: web.Request) -> object:
        rules = (await control.frontier()).rules
        return await search_pages(self._deployment, rules, request.query.get("words", ""))

    async def why(self, control: Control, request: web.Request) -> object:
        return await control.why(field(await read_body(request), "url", str))

    async def page(self, control: Control, request: web.Request) -> object:
        url = field(await read_body(request), "url", str)
        return await view_page(self._deployment, await control.frontier(), url)

    def _route(self, method: str, view: _View) -> web.RouteDef:
        async def handle(request: web.Request) -> web.Response:
            control = self._monitors.named(request.query.get("crawl", "")).control
            return respond(await view(control, request))

        return web.route(method, f"/api/{view.__name__}", handle)
