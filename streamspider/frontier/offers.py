"""Running the rules on a URL, and turning one that passes into an offer."""

from functools import lru_cache
from typing import Any, TypeGuard

from streamspider.frontier.entries import NO_PAYLOAD, Entry, Flag, Kind, Mode, Offer, Payload
from streamspider.frontier.fingerprints import domain_of, fingerprint_of
from streamspider.frontier.versioned_rules import VersionedRules, milliseconds
from streamspider.reasons import Reason
from streamspider.rules import Policy, Rule, Rules
from streamspider.web.actions import is_action
from streamspider.web.media import is_binary_url, looks_like_sitemap
from streamspider.web.traps.shapes import trap_in_url
from streamspider.web.urls import MAX_URL_LENGTH, possible_sessions, split

# A crawl has few different gaps, and a page's links have few origins.
_milliseconds, _domain_of = lru_cache(256)(milliseconds), lru_cache(1024)(domain_of)


def screen(rules: Rules, url: str, depth: int) -> Rule | Reason:
    """The rule under which a page may be crawled, or the reason why it may not."""
    if len(url) > MAX_URL_LENGTH:
        return Reason.TOO_LONG
    rule = rules.match(url)
    if rule is None or rule.deny or ("#" in url and not rule.policy.render):
        return Reason.WHITELIST
    policy = rule.policy
    if is_binary_url(url, policy.types):
        return Reason.BINARY
    if 0 <= policy.max_depth < depth:
        return Reason.DEPTH
    if depth and not policy.actions and is_action(url):
        return Reason.ACTION
    if depth and policy.traps and trap_in_url(url):
        return Reason.TRAP
    if depth and rules.under and rules.is_outside(url):  # a seed may lead there from outside
        return Reason.OUTSIDE
    return rule


def is_denial(verdict: Rule | Reason) -> TypeGuard[Reason]:
    """Whether a published page is withdrawn for this. `under` only says where to look now."""
    return isinstance(verdict, Reason) and verdict is not Reason.OUTSIDE


def screen_sitemap(rules: Rules, url: str, inherited: Rule | None) -> Rule | Reason:
    """A sitemap or feed that no pattern names goes by the `inherited` rule, if there is one."""
    if len(url) > MAX_URL_LENGTH:
        return Reason.TOO_LONG
    rule = rules.match(url) or inherited
    return Reason.WHITELIST if rule is None or rule.deny else rule


def screen_request(rules: Rules, url: str, depth: int) -> Rule | Reason:
    """A user's own request may be for any kind of file, and is never a trap."""
    rule = rules.match(url)
    if rule is None or rule.deny:
        return Reason.WHITELIST
    return Reason.DEPTH if 0 <= rule.policy.max_depth < depth else rule


def screen_entry(versioned: VersionedRules, url: str, entry: Entry) -> Rule | Reason:
    """Screen an entry of any kind again: it may have been queued under earlier rules."""
    match entry.kind:
        case Kind.PAGE:
            return screen(versioned.rules, url, entry.depth)
        case Kind.SITEMAP:
            return screen_sitemap(versioned.rules, url, versioned.rule_numbered(entry.rule))
        case Kind.REQUEST:
            return screen_request(versioned.rules, url, entry.depth)
    return versioned.rule_or_default(entry.rule)


def priority_for(entry: Entry, rule: Rule, current: int) -> int:
    """Pages and sitemaps take their rule's priority. Other entries bring their own."""
    return rule.policy.priority if entry.kind in (Kind.PAGE, Kind.SITEMAP) else current


def least_gap(rules: Rules, policy: Policy, entry: Entry) -> float:
    """Seconds that must pass between two fetches of a URL."""
    is_listing = rules.mode == "continuous" and entry.kind == Kind.SITEMAP
    return (
        min(policy.poll, policy.expire) if is_listing or entry.flags & Flag.POLL else policy.expire
    )


def make_offer(
    versioned: VersionedRules,
    url: str,
    rule: Rule,
    depth: int,
    *,
    kind: int = Kind.PAGE,
    flags: int = 0,
    payload: Payload = NO_PAYLOAD,
    key: bytes | None = None,
    priority: int | None = None,
    mode: int = 0,
    score: float = 0.0,
    lineage: int = 0,
    at: int = 0,
    modified: int = 0,
) -> Offer:
    """`key`, if given, decides in place of the URL whether it has been seen."""
    (origin, target), policy, former = split(url), rule.policy, b""
    domain, ignore, keep = _domain_of(origin), policy.ignore_params, policy.keep_params
    fingerprint = fingerprint_of(url, domain, key, ignore, keep)
    if "?" in target and kind == Kind.PAGE and not key and possible_sessions(url, ignore, keep):
        mode |= Mode.STEM
    entry = Entry(target, versioned.numbers[rule.key], depth, kind, flags, 0, 0, payload)
    if key or ((ignore or keep) and fingerprint != fingerprint_of(url, domain)):
        entry.fingerprint = fingerprint
        if not key and (unignored := fingerprint_of(url, domain, keep=keep)) != fingerprint:
            former = unignored
    priority = policy.priority if priority is None else priority
    expire = _milliseconds(least_gap(versioned.rules, policy, entry))
    terms = mode, score, lineage, at, modified, former
    return Offer(fingerprint, origin, domain, entry.pack(), priority, expire, *terms)


def seed_offer(
    versioned: VersionedRules, url: str, *, mode: int = 0, **options: Any
) -> Offer | Reason:
    """The offer for a URL that a user gave, which may be a sitemap or a feed."""
    if looks_like_sitemap(url := versioned.rules.page_url(url)):
        kind, rule = (Kind.SITEMAP, screen_sitemap(versioned.rules, url, versioned.rules.default))
    else:
        kind, rule = Kind.PAGE, screen(versioned.rules, url, 0)
    if isinstance(rule, Reason):
        return rule
    return make_offer(versioned, url, rule, 0, kind=kind, mode=mode | Mode.UNCAPPED, **options)


def starting_offer(versioned: VersionedRules, url: str) -> Offer | Reason:
    """The offer for one of the crawl's own seeds."""
    return seed_offer(
        versioned,
        url,
        flags=Flag.POLL if versioned.rules.mode == "continuous" else 0,
        # Unscored URLs go after all scored ones.
        mode=0 if versioned.rules.strategy == "breadth-first" else Mode.FRONT,
        # Sitemaps that nobody gave have depth 0 too, and their faults are not worth a warning.
        payload=Payload(seed=looks_like_sitemap(url)),
    )
