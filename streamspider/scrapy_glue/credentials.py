"""Secrets, cookies and signatures, which a request has only while its download handler runs.

Middlewares copy requests into Redis, into caches and to other hosts, so none gets to see them.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from streamspider.errors import InputError
from streamspider.frontier.permit import Abandoned
from streamspider.rules.secrets import read_header
from streamspider.scrapy_glue.context import RequestContext
from streamspider.scrapy_glue.internals import replace_body
from streamspider.web import cookies

Sign = Callable[[str, bytes | None], dict[str, str]]
"""From a request's URL and its own Host header, if it has one, to the headers that sign it."""


def signer_in(setting: Callable[[str], Any]) -> Sign | None:
    """Raises an `InputError` if the settings ask for signatures that cannot be made."""
    key, agent = (
        str(setting(name) or "").strip()
        for name in ("STREAMSPIDER_SIGNING_KEY", "STREAMSPIDER_SIGNATURE_AGENT")
    )
    if not (key or agent):
        return None
    from streamspider.transports.signing.requests import RequestSigner

    return RequestSigner.from_settings(key, agent).headers_for


@contextmanager
def credentials_on(context: RequestContext, sign: Sign | None) -> Iterator[None]:
    request, headers = context.request, context.request.headers
    added: dict[str, Any] = {}
    for name, variable in context.secret_headers.items():
        try:
            stand_in, secret = str(variable).encode(), read_header(variable).encode()
        except InputError:
            raise Abandoned from None  # new rules, for which this worker is about to stop
        added[name] = [value.replace(stand_in, secret, 1) for value in headers.getlist(name)]
    if context.jar and (kept := cookies.header(context.jar.cookies, request.url)):
        own = b"; ".join(added.get("Cookie") or headers.getlist("Cookie")).decode("latin-1")
        # A redirect's cookies are meant for this very request. A browser's may be out of date.
        both = (kept, own) if context.side else (own, kept)
        added["Cookie"] = cookies.merged(*both).encode("latin-1")
    if secret_body := context.side.body if context.side and context.side.is_login else b"":
        replace_body(request, secret_body)
    if sign and request.url[:4].lower() == "http":
        added |= sign(request.url, headers.get("Host"))
    before = {name: headers.getlist(name) for name in added if name in headers}
    headers.update(added)
    try:
        yield
    finally:
        for name in added:
            headers.pop(name, None)
        headers.update(before)
        if secret_body:
            replace_body(request, b"")
