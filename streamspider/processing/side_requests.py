"""Requests that are made for a page and have no entry of their own: a browser's, and a login's."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Protocol

from streamspider.frontier.fingerprints import domain_of
from streamspider.processing.fetched import Fetched
from streamspider.reasons import Reason
from streamspider.rules import Rule, Rules
from streamspider.rules.seed_hosts import site_hash
from streamspider.web.http import Headers
from streamspider.web.urls import split


@dataclass(slots=True)
class SideRequest:
    """It passes the same middlewares as a page's, and waits there for a permit."""

    url: str
    rule: Rule  # its key gives the limits, and its policy all else
    jar: str = ""  # the session whose cookies go with it
    is_patient: bool = True  # whether it waits for an origin that is failing
    is_login: bool = False  # its body is secret
    precedes_session: bool = False  # it is sent though the session is not open yet
    proxy_rule: str = ""  # the key of the rule whose proxies it takes, and so does its robots.txt
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    body: bytes = field(default=b"", repr=False)
    obeys_robots: bool = True
    wants_body: Callable[[int, Headers], bool] | None = None
    has_permit: bool = False


class NotSent(Exception):
    """A side request has been refused, or its site cannot be asked now."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason.meaning)
        self.reason = reason


class Fetcher(Protocol):
    async def fetch(self, request: SideRequest) -> Fetched:
        """Follows no redirect. Raises `NotSent`, `FetchError` or `Abandoned`."""


@dataclass(frozen=True)
class Initiator:
    """The page that side requests are made for. Its secrets go only to its own site."""

    rules: Rules
    url: str
    rule: Rule
    jar: str = ""
    precedes_session: bool = False

    def is_near(self, url: str) -> bool:
        return domain_of(url) == domain_of(self.url)

    def request(self, url: str, with_secrets: bool = True, is_login: bool = False) -> SideRequest:
        """Unless a pattern names it, it has the page's limits on its domain, else the defaults."""
        own, is_near, named = self.rule.policy, self.is_near(url), self.rules.match(url)
        if named and named.deny:
            named = None
        rule = named or (self.rule if is_near else self.rules.default)
        proxied_by = named if named and named.policy.proxies else self.rule
        is_downgrade = url.startswith("http:") and self.url.startswith("https:")
        is_trusted = is_near and (named or site_hash(url) == site_hash(self.url))
        policy = replace(
            rule.policy,
            headers=rule.policy.headers if with_secrets and is_trusted and not is_downgrade else {},
            proxies=proxied_by.policy.proxies,
            max_size=(named or self.rule).policy.max_size,
            user_agents=own.user_agents,
        )
        jar = self.jar if with_secrets and (is_near or is_login) else ""
        is_patient = is_login or split(url)[0] == split(self.url)[0]
        return SideRequest(
            url,
            replace(rule, policy=policy),
            jar,
            is_patient,
            is_login,
            self.precedes_session,
            proxied_by.key,
        )
