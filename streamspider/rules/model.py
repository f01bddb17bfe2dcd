"""A crawl's rules, as workers and operators use them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from itertools import takewhile
from operator import attrgetter
from typing import Any

from streamspider.rules.crawl_keys import MIRRORED_EVENTS, safe_name
from streamspider.rules.error_text import printable
from streamspider.rules.logins import Login
from streamspider.rules.output_names import MIRRORS, output_kinds
from streamspider.rules.patterns.matcher import Matcher, compile_patterns
from streamspider.rules.policy import Policy, derive, parse_policy_keys
from streamspider.rules.prefixes import Prefixes
from streamspider.rules.seed_hosts import HostSet, any_port_hashes, hashes_of, site_hash
from streamspider.web.domains import registered_domain
from streamspider.web.urls import host_of, without_route


@dataclass(frozen=True, slots=True)
class Focus:
    """A crawl's topic, from `[focus]`, by which a strategy judges pages and links."""

    keywords: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    threshold: float = 0.0


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    """A URL pattern, and how the URLs that it matches are fetched.

    `own_keys` are those it sets rather than inherits, so that it can follow changed defaults.
    """

    pattern: str
    deny: bool
    policy: Policy
    key: str
    label: str
    own_keys: Mapping[str, Any] = field(default_factory=dict, repr=False)


def default_rule(policy: Policy) -> Rule:
    return Rule("", False, policy, "", "the seeds' hosts")


def pattern_rule(pattern: str, deny: bool, own_keys: Mapping[str, Any], base: Policy) -> Rule:
    key = f"{'deny' if deny else 'match'} {pattern}"
    return Rule(pattern, deny, derive(base, own_keys), key, printable(key), own_keys)


@dataclass(frozen=True, eq=False)
class Rules:
    """Everything that a crawl file says.

    Its seeds are reduced to their hosts and a digest, since every worker holds a copy.
    """

    name: str
    mode: str = "once"
    strategy: str = "breadth-first"
    focus: Focus = field(default_factory=Focus)
    events: frozenset[str] = frozenset({"new", "changed"})
    purpose: str | None = None
    max_pages: int = -1
    under: tuple[str, ...] = ()
    lease: float = 30.0
    address_parallelism: int = 16
    allow_networks: tuple[IPv4Network | IPv6Network, ...] = ()
    outputs: tuple[str, ...] | None = None
    default: Rule = field(default_factory=lambda: default_rule(Policy()))
    patterns: tuple[Rule, ...] = ()
    logins: tuple[Login, ...] = ()
    seed_count: int = 0
    seeds_digest: str = ""
    seed_hosts: HostSet = field(default_factory=HostSet, repr=False)
    added_hosts: HostSet = field(default_factory=HostSet, repr=False)
    unrestricted: bool = False
    """Every host counts as a seed's host."""

    @classmethod
    def for_spider(cls, name: str, **policy_keys: Any) -> "Rules":
        """Rules for another project's spider: any URL and any address may be fetched."""
        policy = derive(Policy(), parse_policy_keys(policy_keys))
        default = replace(default_rule(policy), label="any URL")
        return cls(safe_name(name), default=default, unrestricted=True)

    @cached_property
    def _matcher(self) -> Matcher:
        return compile_patterns(tuple(rule.pattern for rule in self.patterns))

    @cached_property
    def whitelists_seed_hosts(self) -> bool:
        return all(rule.deny for rule in self.patterns)

    @cached_property
    def _policies(self) -> list[Policy]:
        return [rule.policy for rule in (self.default, *self.patterns) if not rule.deny]

    @cached_property
    def tracked_events(self) -> frozenset[str]:
        """Those that make a message: `events`, and what an output that mirrors the site needs."""
        has_mirror = not MIRRORS.isdisjoint(output_kinds(self.outputs))
        return self.events | MIRRORED_EVENTS if has_mirror else self.events

    @cached_property
    def is_for_ai(self) -> bool:
        """Whether TDMRep and `noai` concern its purpose. Neither is meant for search engines."""
        return self.purpose in ("ai-input", "ai-train")

    @cached_property
    def limits_depth(self) -> bool:
        return any(policy.max_depth >= 0 for policy in self._policies)

    @cached_property
    def caps_domains(self) -> bool:
        return any(policy.max_domain_pages >= 0 for policy in self._policies)

    @cached_property
    def has_budget(self) -> bool:
        return self.max_pages >= 0 or self.caps_domains

    @cached_property
    def _prefixes(self) -> Prefixes:
        return Prefixes(self.under)

    @cached_property
    def renders(self) -> bool:
        return any(policy.render for policy in self._policies)

    @cached_property
    def keeps_cookies(self) -> bool:
        return bool(self.logins) or any(policy.cookies for policy in self._policies)

    @cached_property
    def _logins_by_domain(self) -> dict[str, list[Login]]:
        found: dict[str, list[Login]] = {}
        for login in self.logins:
            found.setdefault(login.domain, []).append(login)
        return found

    @cached_property
    def shortest_expire(self) -> float:
        return min(policy.expire for policy in self._policies)

    def match(self, url: str) -> Rule | None:
        """The rule that decides a resolved URL, which may be a deny rule. None: not whitelisted."""
        if self.patterns and (found := self._matcher(url.encode())):
            return self.patterns[min(found)]
        if self.whitelists_seed_hosts and self.is_seed_host(url):
            return self.default
        return None

    def is_outside(self, url: str) -> bool:
        """Whether `under` leaves out a resolved URL."""
        return bool(self.under) and url not in self._prefixes

    def page_url(self, url: str) -> str:
        """A URL keeps its `#/` or `#!` route only where that is rendered, or denied."""
        if "#" not in url:
            return url
        rule = self.match(url) if self.renders else None
        return url if rule and (rule.deny or rule.policy.render) else without_route(url)

    def login_for(self, url: str) -> Login | None:
        """Of several for the URL's domain, the one whose own URL begins most like it."""
        if not (self.logins and (found := self._logins_by_domain.get(_domain_of(url)))):
            return None
        return max(found, key=lambda login: _likeness(login.url, url))

    def _has_host(self, value: int) -> bool:
        return self.unrestricted or value in self.seed_hosts or value in self.added_hosts

    def is_seed_host(self, url: str) -> bool:
        """Whether a seed has this host and non-default port, whatever the scheme and `www.`."""
        return self._has_host(site_hash(url))

    def may_connect(self, host: str, address: IPv4Address | IPv6Address) -> bool:
        """Whether `host` may be fetched at `address`, which is not a public one."""
        if any(map(self._has_host, any_port_hashes(host))):
            return True
        return any(
            any(each in network for network in self.allow_networks)
            or any(map(self._has_host, any_port_hashes(str(each))))
            for each in {address, getattr(address, "ipv4_mapped", None) or address}
        )

    def with_added(self, urls: Iterable[str]) -> "Rules":
        """Count the hosts of these resolved URLs as seeds' hosts. Returns self if they all are."""
        return self._adding(value for value in hashes_of(urls) if not self._has_host(value))

    def keeping_added(self, old: "Rules") -> "Rules":
        """These rules, with the hosts that were added to `old`."""
        return self._adding(old.added_hosts)

    def _adding(self, hashes: Iterable[int]) -> "Rules":
        added = self.added_hosts.union(hashes)
        return self if added == self.added_hosts else replace(self, added_hosts=added)

    def admits_like(self, old: "Rules") -> bool:
        """Whether every URL queued under `old` keeps its rule key and its priority."""
        if self._admission() != old._admission():
            return False
        return all(
            before == now or all(map(self._has_host, before))
            for before, now in (
                (old.seed_hosts, self.seed_hosts),
                (old.added_hosts, self.added_hosts),
            )
        )

    def _admission(self) -> tuple[object, ...]:
        keys = attrgetter("priority", "max_depth", "actions", "traps", "types", "render")
        return (
            self.unrestricted,
            self.under,
            [
                rule.key if rule.deny else (rule.key, keys(rule.policy))
                for rule in (self.default, *self.patterns)
            ],
        )


def _domain_of(url: str) -> str:
    return registered_domain(host_of(url))


def _likeness(one: str, other: str) -> int:
    """For how many parts they agree: the host, and then the folders."""
    pairs = zip(one.split("/")[2:], other.split("/")[2:], strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
