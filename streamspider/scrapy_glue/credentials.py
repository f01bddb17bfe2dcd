"""Secrets, cookies and signatures, which a request has only while its download handler runs.

Middlewares copy requests into Redis, into caches and to other hosts, so none gets to see them.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from streamspider.processing.sending.headers import credentials
from streamspider.scrapy_glue.context import RequestContext
from streamspider.scrapy_glue.internals import replace_body
from streamspider.transports.signing import Sign


@contextmanager
def credentials_on(context: RequestContext, sign: Sign | None) -> Iterator[None]:
    request, headers = context.request, context.request.headers
    added = credentials(context, request.url, headers.getlist, sign)
    if secret_body := context.side.body if context.side and context.side.is_login else b"":
        replace_body(request, secret_body)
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
