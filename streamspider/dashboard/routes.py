"""The page, its files and `/metrics`, and what is done around every request."""

from importlib.resources import files
from pathlib import PurePath

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client.exposition import choose_encoder

from streamspider.dashboard.actions import Actions
from streamspider.dashboard.guard import Guard
from streamspider.dashboard.metrics import StatusCollector
from streamspider.dashboard.monitor import Monitors
from streamspider.dashboard.views import Views
from streamspider.errors import InputError, StreamSpiderError

_LARGEST_BODY = 2**20
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def make_application(monitors: Monitors, guard: Guard) -> web.Application:
    static = {
        file.name: (file.read_bytes(), _TYPES[suffix])
        for file in (files("streamspider.dashboard") / "static").iterdir()
        if (suffix := PurePath(file.name).suffix) in _TYPES
    }

    async def static_file(request: web.Request) -> web.Response:
        if (name := request.match_info.get("name", "index.html")) not in static:
            raise web.HTTPNotFound
        body, kind = static[name]
        return web.Response(body=body, content_type=kind, charset="utf-8")

    async def metrics(request: web.Request) -> web.Response:
        collector = StatusCollector(list(monitors))
        encode, kind = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(collector), headers={"Content-Type": kind})

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        guard.check(request, is_static=(is_static := request.match_info.handler is static_file))
        if not is_static:
            await monitors.has_looked.wait()
        try:
            return await handler(request)
        except StreamSpiderError as error:
            status = 400 if isinstance(error, InputError) else 503
            return web.Response(status=status, text=str(error))

    application = web.Application(middlewares=[guarded], client_max_size=_LARGEST_BODY)
    application.on_response_prepare.append(_add_headers)
    application.router.add_get("/", static_file)
    application.router.add_get("/static/{name}", static_file)
    application.router.add_get("/metrics", metrics)
    application.add_routes([*Views(monitors).routes(), *Actions(monitors).routes()])
    return application


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
