"""The download handler of the generic spider: Scrapy's requests, on StreamSpider's transport."""

from functools import partial
from time import monotonic

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.http import HtmlResponse, Response

from streamspider.processing.processor import Processor
from streamspider.scrapy_glue.address_gate import AddressGate
from streamspider.scrapy_glue.context import Component, Contexts
from streamspider.transports.base import Transport
from streamspider.web.http import Reply

# Middlewares that rotate proxies take an empty body for a ban.
_NOT_DOWNLOADED = b"(not downloaded)"


class HttpHandler(Component, BaseDownloadHandler):
    """Makes a `Fetch` of the request, its rule and its kind, and a `Response` of the reply."""

    def worker_opened(
        self,
        contexts: Contexts,
        processor: Processor,
        transport: Transport,
        address_gate: AddressGate,
    ) -> None:
        self._contexts, self._processor, self._transport = contexts, processor, transport
        self._gate = address_gate

    async def download_request(self, request: Request) -> Response:
        context = self._contexts[request]
        lease, permit = context.lease, context.permit
        fetch = context.fetch(
            request.url,
            [(name, value) for name, values in dict.items(request.headers) for value in values],
            request.method,
            request.body,
            context.proxy or request.meta.get("proxy") or None,
            self._processor.handler_for(lease) if lease else None,
        )
        if permit and self._gate.applies_to(context, bool(fetch.proxy)):
            fetch.address, fetch.admit = permit.address, partial(self._gate.admit, context)
        started = monotonic()
        reply = context.reply = await self._transport.fetch(fetch)
        request.meta["download_latency"] = monotonic() - started
        if secrets := context.secret_headers:
            reply.request_headers = [
                (name, b"(hidden)" if name.decode().title() in secrets else value)
                for name, value in reply.request_headers
            ]
        is_hollow = fetch.proxy and reply.skipped and reply.status < 300
        response = _response(request, reply, _NOT_DOWNLOADED if is_hollow else reply.body)
        if context.jar and b"Set-Cookie" in reply.headers:
            reply.headers[b"Set-Cookie"] = [b"(hidden)"]
        return response


def _response(request: Request, reply: Reply, body: bytes) -> Response:
    is_html = b"html" in reply.headers.get(b"Content-Type", [b""])[-1].lower()
    response = (HtmlResponse if is_html else Response)(
        request.url, status=reply.status, body=body, protocol=reply.http_version
    )
    # They are in Scrapy's form already. The body's coding has been undone.
    dict.update(response.headers, reply.headers)
    dict.pop(response.headers, b"Content-Encoding", None)
    return response
