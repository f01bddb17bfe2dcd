"""JSON in and out, for the calls under `/api/`. They change with the page, and are not public."""

from typing import Any, TypeVar

import orjson
from aiohttp import web

from streamspider.errors import InputError

Value = TypeVar("Value")


async def read_body(request: web.Request) -> dict[str, Any]:
    # Another site's form cannot send this type, even from a browser that sends no Origin.
    if request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="The body must be application/json.")
    try:
        body = orjson.loads(await request.read())
    except orjson.JSONDecodeError:
        body = None
    except web.HTTPRequestEntityTooLarge as refusal:
        refusal.text = "That is over 1 MiB. Put the URLs in a file: `streamspider add FILE`"
        raise
    if not isinstance(body, dict):
        raise InputError("The body must be a JSON object, in UTF-8.")
    return body


def field(
    body: dict[str, Any], name: str, kind: type[Value], default: Value | None = None
) -> Value:
    if not isinstance(value := body.get(name, default), kind):
        raise InputError(f"The field {name!r} is missing, or is no {kind.__name__}.")
    return value


def respond(value: object) -> web.Response:
    return web.Response(body=orjson.dumps(value), content_type="application/json")
