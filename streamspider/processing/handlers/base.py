"""What every kind of entry has in common: its request's headers, and following a redirect."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

from streamspider.frontier.entries import Check, Flag, Mode
from streamspider.frontier.fingerprints import domain_of, fingerprint_of
from streamspider.frontier.lease import Lease
from streamspider.frontier.offers import make_offer
from streamspider.processing.client import FrontierClient
from streamspider.processing.fetched import Fetched
from streamspider.processing.links import leads_away, once_a_run
from streamspider.processing.messages import Message
from streamspider.processing.notices import Notices
from streamspider.processing.validators import is_conditional
from streamspider.reasons import Reason
from streamspider.rules import Rule
from streamspider.rules.env import Env
from streamspider.transports.base import Fault
from streamspider.web import cookies
from streamspider.web.urls import MAX_URL_LENGTH, split

_INHERITED_FLAGS = Flag.POLL | Flag.RELINK | Flag.UNTRACKED


@dataclass
class Handler(ABC):
    """Shapes the request for one kind of entry, and gives its lease an outcome.

    A download ends in `read`, `read_error` or `reject`, unless its lease is simply handed back.
    """

    _client: FrontierClient
    _notices: Notices

    inherits_rule: ClassVar[bool] = True
    """Whether such a URL may go by the rule of the one that led to it, if no pattern names it."""
    needs_examples: ClassVar[bool] = False
    """Whether it waits until a focused crawl has read its example pages."""
    truncates: ClassVar[bool] = False
    """Whether a body over `size_limit` is cut, and not an error."""
    redirect_flags: ClassVar[int] = 0

    def pattern_headers(self, lease: Lease) -> dict[str, str | Env]:
        """A pattern's headers may hold secrets, which must not follow a redirect or a sitemap."""
        rules, own = lease.rules, lease.rule.policy.headers
        if self._is_under_own_rule(lease):
            return own
        if (rule := rules.match(lease.url)) and not rule.deny:
            return rule.policy.headers
        if not rules.is_seed_host(lease.url):
            return {}
        return rules.default.policy.headers if lease.payload.away else own

    def entry_headers(self, lease: Lease) -> dict[str, bytes]:
        """The cookies of its redirect chain, and the validators of its last fetch."""
        payload, headers = lease.payload, dict[str, bytes]()
        if cookie := cookies.header(payload.cookies, lease.url):
            headers["Cookie"] = cookie.encode("latin-1", "replace")
        if is_conditional(lease):
            names = ("If-None-Match", "If-Modified-Since")
            headers |= {n: v for n, v in zip(names, payload.validators, strict=True) if v}
        return headers

    def size_limit(self, lease: Lease) -> int:
        return lease.rule.policy.max_size

    def wants_body(self, lease: Lease, content_type: str) -> bool:
        """Whether a 2xx response of this type is worth downloading."""
        return True

    @abstractmethod
    async def read(self, lease: Lease, fetched: Fetched) -> Message | None:
        """A response has come, of any status."""

    @abstractmethod
    async def read_error(self, lease: Lease, fault: Fault | None, error: str, health: int) -> None:
        """No response has come. `health` is what the frontier has been told of the site."""

    @abstractmethod
    async def reject(self, lease: Lease, reason: Reason) -> Message | None:
        """A middleware, or a change of rules, has refused to send the request."""

    @abstractmethod
    def fail_locally(self, lease: Lease, error: str, reason: Reason = Reason.ERROR) -> None:
        """Something on our side failed after the download. This replaces the lease's outcome."""

    def _is_under_own_rule(self, lease: Lease) -> bool:
        return True

    def _screen_target(self, lease: Lease, url: str) -> Rule | Reason:
        return lease.rule if len(url) <= MAX_URL_LENGTH else Reason.TOO_LONG

    def _follow_redirect(self, lease: Lease, fetched: Fetched, url: str) -> Reason | None:
        """Offer the target like a link, or say why not.

        A redirect to the URL itself gives the lease its outcome.
        """
        entry, old, claim = lease.entry, lease.payload, lease.claim
        rule = self._screen_target(lease, url)
        if isinstance(rule, Reason):
            self._client.skip(lease, url, rule)
            return rule
        sent = fetched.headers.get(b"Set-Cookie", ())
        # A copy of a session's cookies would be exported, and would outlast the session.
        carried = () if fetched.jar and fetched.jar.is_login else sent
        payload = old._replace(
            chain=[*old.chain, lease.fingerprint],
            cookies=cookies.remember(old.cookies, lease.url, [*carried, *fetched.script_cookies]),
            away=self.inherits_rule and leads_away(lease, url),
            validators=(),
            checksum=0,
            check=Check.NOTHING,
            render=False,
        )
        form = rule.policy.params
        fingerprint = fingerprint_of(url, domain_of(url), None, *form)
        if fingerprint == lease.fingerprint or url == lease.url:
            # It keeps its own check, and the fingerprint that its new target might not give.
            payload, target = payload._replace(check=old.check), split(url)[1]
            lease.entry = replace(
                entry, target=target, payload=payload, fingerprint=lease.fingerprint
            )
            lease.hand_back()
            return None
        inherited = Flag.POLL if entry.flags & Flag.PASSAGE else _INHERITED_FLAGS
        flags = entry.flags & inherited | self.redirect_flags
        mode = Mode.FRONT | Mode.UNCAPPED | Mode.ESSENTIAL
        mode |= Mode.PASSAGE * bool(payload.cookies or (sent and not carried))
        mode |= Mode.NEAREST * lease.rules.limits_depth
        offer = make_offer(
            lease.versioned_rules,
            url,
            rule,
            entry.depth,
            kind=entry.kind,
            # A survey must go on even if the target has been seen.
            flags=flags | Flag.UNTRACKED if payload.survey else flags,
            payload=payload,
            priority=claim.priority,
            mode=mode | Mode.AGAIN if fingerprint in payload.chain else mode,
            score=claim.score,
            lineage=claim.lineage,
        )
        self._client.offer([once_a_run(self._client, offer)], lease)
        return None
