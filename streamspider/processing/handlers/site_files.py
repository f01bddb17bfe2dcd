"""What robots.txt and tdmrep.json have in common: an origin's URLs wait until they are known."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from streamspider.frontier.entries import Health, RobotsReport
from streamspider.frontier.lease import Lease
from streamspider.processing.fetched import Fetched
from streamspider.processing.handlers.base import Handler
from streamspider.processing.health import SiteHealth
from streamspider.reasons import Reason
from streamspider.transports.proxies import is_proxy_error, redact
from streamspider.web.html.document import parse
from streamspider.web.http import (
    MAX_REDIRECTS,
    REDIRECTS,
    describe_status,
    is_transient,
    retry_after,
)
from streamspider.web.media import sniff_html
from streamspider.web.stand_ins import is_firewall
from streamspider.web.urls import resolve_location


class SiteFileHandler(Handler):
    """Follows the file's redirects, and tells all workers how its fetch ended."""

    truncates = True
    name: ClassVar[str]

    async def read(self, lease: Lease, fetched: Fetched) -> None:
        status, banned = fetched.status, lease.payload.banned
        proxy = fetched.proxy if is_proxy_error(lease.url, status, fetched.headers) else None
        if is_transient(status) or (banned and status < 400) or proxy or fetched.is_challenge:
            # This leaves it open what the file says, or whether there is one.
            source = f" from the proxy {redact(proxy)}" if proxy else ""
            source += ", a challenge" * fetched.is_challenge
            error = f"{self.name}: {describe_status(status)}{source}"
            health = Health.THROTTLED if status in (429, 503) else Health.DOWN
            self._unanswered(lease, SiteHealth(health, error, retry_after(fetched.headers)))
        elif not (status in REDIRECTS and self._follow(lease, fetched)):
            self._read_body(lease, fetched)

    @abstractmethod
    def _read_file(self, lease: Lease, body: bytes) -> None:
        """`body` is empty if there is no such file."""

    @abstractmethod
    def _unanswered(self, lease: Lease, site: SiteHealth) -> None:
        """The server has sent an error or a challenge, which may pass."""

    @abstractmethod
    def _origins(self, lease: Lease) -> Sequence[Sequence[str]]:
        """Each origin, with its domain, that the answer is for."""

    def _is_page(self, body: bytes) -> bool:
        return sniff_html(body)

    def _read_body(self, lease: Lease, fetched: Fetched) -> None:
        body = fetched.body[: self.size_limit(lease)] if 200 <= fetched.status < 300 else b""
        if self._is_page(body):
            document = parse(body, lease.url, fetched.content_type)
            if lease.rule.policy.soft_errors and is_firewall(document):
                error = f"{self.name}: a challenge or a ban in its place (see soft_errors)"
                self._unanswered(lease, SiteHealth(Health.DOWN, error))
                return
            body = b""  # an error page, not worth storing
        self._read_file(lease, body)

    def _unreachable(self, lease: Lease, site: SiteHealth) -> None:
        """The origin's URLs wait, and the file is asked for again after a pause."""
        self._notices.unreachable(lease, site.health, site.error)
        self._report(lease, *site)

    def _is_under_own_rule(self, lease: Lease) -> bool:
        return not (lease.entry.depth or lease.payload.chain)

    def _follow(self, lease: Lease, fetched: Fetched) -> bool:
        locations = fetched.headers.get(b"Location")
        url = resolve_location(locations[-1], lease.url) if locations else None
        if not url or len(lease.payload.chain) >= MAX_REDIRECTS:
            return False
        lease.entry.payload = lease.payload._replace(origins=self._origins(lease))
        if self._follow_redirect(lease, fetched, url):
            return False
        if not lease.outcome:
            lease.finish(Reason.REDIRECTED)
        return True

    def _report(self, lease: Lease, *health: Any, **facts: Any) -> None:
        lease.finish(Reason.FETCHED)
        facts["tdmrep"] = lease.payload.tdmrep
        for origin, domain in self._origins(lease):
            report = RobotsReport(origin, domain, lease.entry.rule, *health, **facts)
            self._client.report_robots(lease, report)
