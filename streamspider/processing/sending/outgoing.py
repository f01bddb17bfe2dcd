"""What is known of one request, and what the transport and the handlers are told of it."""

import time
from collections.abc import Mapping
from functools import partial
from ipaddress import IPv4Address, IPv6Address

from streamspider.frontier.entries import Entry
from streamspider.frontier.lease import Lease
from streamspider.frontier.permit import Permit
from streamspider.processing.fetched import Fetched
from streamspider.processing.handlers.base import Handler
from streamspider.processing.jars import Jar, jar_name
from streamspider.processing.side_requests import SideRequest
from streamspider.reasons import Reason
from streamspider.rules import Rule, Rules
from streamspider.rules.env import Env
from streamspider.transports.base import Fetch
from streamspider.web.http import Headers, Reply, header
from streamspider.web.urls import host_of


class Outgoing:
    """One request's lease, permit, rule and reply."""

    lease: Lease | None = None
    permit: Permit | None = None
    reply: Reply | None = None
    side: SideRequest | None = None  # if it is a browser's or a login's
    jar: Jar | None = None  # the shared cookies that it was sent with
    ended = 0  # when its download did, in epoch milliseconds
    proxy: str | None = None  # the one that we chose
    proxies: tuple[str, ...] = ()  # that it was chosen from
    proxy_failed = False
    secret_headers: Mapping[str, Env] = {}  # until it is sent, each holds the variable's name

    def __init__(self, url: str, rules: Rules, rule: Rule, entry: Entry) -> None:
        self.rules, self.rule, self.entry = rules, rule, entry
        self.url = url  # what its limits and robots.txt go by; empty if it needs no network

    @property
    def jar_name(self) -> str:
        """robots.txt has no jar, as it comes before any login."""
        if self.side:
            return self.side.jar
        if self.lease and self.lease.is_robots:
            return ""
        return jar_name(self.rules, self.rule, self.url)

    def robots_refusal(self, obeys_rules: bool = True) -> Reason | None:
        """Why the fetch of its origin's robots.txt, which its permit brings, forbids it."""
        lease, permit = self.lease, self.permit
        if not (self.url and permit) or (lease and lease.is_robots and not lease.payload.tdmrep):
            return None
        if permit.robots is None:
            return Reason.PRIVATE
        return Reason.ROBOTS if obeys_rules and not permit.robots.allows(self.url) else None

    def fetch(
        self,
        url: str,
        headers: list[tuple[bytes, bytes]],
        method: str,
        body: bytes,
        proxy: str | None,
        handler: Handler | None,
    ) -> Fetch:
        """The request with the limits of its rule, and of its lease's `handler`."""
        policy = self.rule.policy
        fetch = Fetch(
            url,
            headers,
            method,
            body,
            timeout=policy.timeout,
            max_size=policy.max_size,
            verify_tls=policy.verify_tls,
            legacy_tls=policy.legacy_tls,
            proxy=proxy,
            may_connect=partial(_may_connect, self.rules, url),
            before_send=self.permit.use if self.permit else None,
        )
        if handler and (lease := self.lease):
            fetch.max_size, fetch.truncate = handler.size_limit(lease), handler.truncates
            fetch.wants_body = partial(_wants_body, handler, lease, bool(proxy))
        elif self.side:
            fetch.wants_body = self.side.wants_body
        return fetch

    def fetched(self, status: int, headers: Headers, body: bytes, sent: Headers) -> Fetched:
        """Its response. `sent` are its own headers."""
        fetched = Fetched(status, headers, body, self.ended or time.time_ns() // 1_000_000)
        fetched.proxy, fetched.jar = self.proxy, self.jar
        if self.rules.renders:
            if self.reply:
                fetched.on_rendering = partial(setattr, self.reply, "rendered")
            if "User-Agent" not in self.secret_headers:
                fetched.agent = (sent.get(b"User-Agent") or [b""])[-1].decode("latin-1")
        return fetched


def _wants_body(
    handler: Handler, lease: Lease, is_proxied: bool, status: int, headers: Headers
) -> bool:
    if 200 <= status < 300:
        return handler.wants_body(lease, header(headers, b"Content-Type"))
    return is_proxied and status >= 400  # a ban policy may want to read the page


def _may_connect(rules: Rules, url: str, address: IPv4Address | IPv6Address) -> bool:
    host = host_of(url)
    return rules.may_connect(host, address) or host in map(host_of, rules.focus.examples)
