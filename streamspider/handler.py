"""The download handler of the generic spider: Scrapy's requests, on StreamSpider's HTTP client."""

from functools import cached_property, partial
from ipaddress import IPv4Address, IPv6Address
from time import monotonic

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.http import HtmlResponse, Response

from streamspider.frontier.entries import Kind
from streamspider.rules import Rules
from streamspider.scheduler import Scheduler
from streamspider.transports.base import Fetch
from streamspider.web.http import Reply
from streamspider.web.urls import host_of
from streamspider.worker.fetching import size_limit, wants_body
from streamspider.worker.unqueued import rule_outside_queue


class HttpHandler(BaseDownloadHandler):
    @cached_property
    def _scheduler(self) -> Scheduler:
        return Scheduler.of(self.crawler)

    async def download_request(self, request: Request) -> Response:
        scheduler = self._scheduler
        task, permit = scheduler.tasks.get(request), scheduler.permits[request]
        policy = (task.rule if task else rule_outside_queue(scheduler.worker, request.url)).policy
        fetch = Fetch(
            request.url,
            [(name, value) for name, values in dict.items(request.headers) for value in values],
            request.method,
            request.body,
            timeout=policy.timeout,
            max_size=size_limit(task) if task else policy.max_size,
            truncate=bool(task and task.entry.kind == Kind.ROBOTS),
            verify_tls=policy.verify_tls,
            legacy_tls=policy.legacy_tls,
            proxy=request.meta.get("proxy"),
            may_connect=partial(_may_connect, scheduler.worker.frontier.rules, request.url),
            before_send=permit.use,
            wants_body=partial(wants_body, task) if task else None,
        )
        started = monotonic()
        reply = permit.reply = await scheduler.client.fetch(fetch)
        request.meta["download_latency"] = monotonic() - started
        return _response(request, reply)


def _may_connect(rules: Rules, url: str, address: IPv4Address | IPv6Address) -> bool:
    host = host_of(url)
    return rules.may_connect(host, address) or host in map(host_of, rules.focus.examples)


def _response(request: Request, reply: Reply) -> Response:
    is_html = b"html" in reply.headers.get(b"Content-Type", [b""])[-1].lower()
    response = (HtmlResponse if is_html else Response)(
        request.url, status=reply.status, body=reply.body, protocol=reply.http_version
    )
    # They are in Scrapy's form already. The body's coding has been undone.
    dict.update(response.headers, reply.headers)
    dict.pop(response.headers, b"Content-Encoding", None)
    return response
