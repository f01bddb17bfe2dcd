"""From the links of a page or a sitemap to offers."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from time import monotonic
from typing import NamedTuple

from streamspider.frontier.batch import MAX_OFFERS
from streamspider.frontier.entries import Answer, Flag, Kind, Mode, Offer, Payload
from streamspider.frontier.lease import Lease
from streamspider.frontier.offers import make_offer, screen, screen_sitemap
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.processing.client import FrontierClient
from streamspider.processing.link_cache import LONGEST_MEMORY, LinkCache
from streamspider.reasons import Reason
from streamspider.rules import Rule
from streamspider.web.html.document import Document
from streamspider.web.traps.ledger import Doubt, Ledger, Referrer, account_id, doubt_of, lineage
from streamspider.web.traps.novelty import Novelty
from streamspider.web.urls import host_of, is_named, possible_sessions, resolve, resolve_route

_MOST_NOTED = 200  # links of one nofollow page that `why` is told of
_SESSION_SAMPLE = 256  # one in so many links with a proven session id is put to the test again
_Link = tuple[int, str]  # its key in the cache, and its text


class _Source(NamedTuple):
    """What a link needs of its page, which may have been published and let go by then."""

    lease: Lease
    base: str
    charset: str
    referrer: Referrer
    salt: int  # of its keys in the cache


def leads_away(lease: Lease, url: str) -> bool:
    """Whether `url` is on another host than the one whose rule it may inherit from the lease."""
    host, own = host_of(url), host_of(lease.url)
    return lease.payload.away or host.removeprefix("www.") != own.removeprefix("www.")


def once_a_run(client: FrontierClient, offer: Offer) -> Offer:
    """In mode `once`, what this run fetched does not expire, or a circle of links never ends."""
    age = int(client.run_age * 1000)
    return offer._replace(expire=age) if 0 <= offer.expire < age else offer


def _ledger_for(lease: Lease, url: str) -> Ledger:
    """A claim brings only that of its own origin."""
    return Ledger(lease.claim.ledger if url.startswith(f"{lease.claim.origin}/") else b"")


class Links:
    """Screens links and offers them, but not those that Redis has lately answered.

    What it caches holds under one version of the rules, so each version gets its own `Links`.
    """

    def __init__(
        self, versioned: VersionedRules, client: FrontierClient, novelty: Novelty, cache: LinkCache
    ) -> None:
        self._versioned, self._client, self._novelty = versioned, client, novelty
        self._rules, self._cache = versioned.rules, cache
        self.resolve = self._resolve_route if self._rules.renders else resolve
        self._asked: dict[int, asyncio.Future[None]] = {}  # by key, the links on their way to Redis

    def _resolve_route(self, href: str, base: str | None, charset: str) -> str | None:
        return (url := resolve_route(href, base, charset)) and self._rules.page_url(url)

    def screen(self, lease: Lease, url: str | None) -> Rule | Reason:
        """The rule for a link from the lease's page. One that has none is accounted for."""
        rule = screen(self._rules, url, lease.entry.depth + 1) if url else Reason.NOT_HTTP
        if isinstance(rule, Reason):
            self._client.skip(lease, url, rule)
        return rule

    async def follow(self, lease: Lease, document: Document, referrer: Referrer) -> None:
        """Offer the page's links. This is the hot path: most of them are settled already."""
        # Where depth is limited, a link that is settled from a deep page is not from a shallow one.
        salt = hash((lease.entry.depth,)) if self._rules.limits_depth else 0
        source = _Source(lease, document.base, document.charset, referrer, salt)
        by_answer: defaultdict[asyncio.Future[None] | None, list[_Link]] = defaultdict(list)
        for link in self._cache.unsettled(document, monotonic(), salt, self._rules.renders):
            by_answer[self._asked.get(link[0])].append(link)
        own = by_answer.pop(None, [])
        # Pages that come together share links, and Redis's answer for the first one settles those.
        for answer, shared in by_answer.items():
            assert answer
            lease.retain()
            answer.add_done_callback(partial(self._follow_shared, source, shared))
        for start in range(0, len(own), MAX_OFFERS):
            stored = self._follow(source, own[start : start + MAX_OFFERS])
            if start + MAX_OFFERS < len(own):
                await (asyncio.shield(stored) if stored else asyncio.sleep(0))

    def _follow_shared(self, source: _Source, links: list[_Link], _answer: object) -> None:
        now = monotonic()
        try:
            if left := [link for link in links if self._cache.settled_until(link[0]) <= now]:
                self._follow(source, left)
        finally:
            source.lease.release()

    def _follow(self, source: _Source, links: list[_Link]) -> asyncio.Future[None] | None:
        (lease, base, charset, referrer, salt), cache, now = source, self._cache, monotonic()
        offers: dict[str, Offer] = {}
        keys: dict[bytes, list[int]] = {}
        for key, href in links:
            url = self.resolve(href, base, charset)
            url_key = salt ^ hash(url)
            if url and (until := cache.settled_until(url_key)) > now:
                cache.settle(key, until)
                continue
            if isinstance(rule := self.screen(lease, url), Reason):
                if rule is not Reason.DEPTH:
                    cache.settle(key, now + LONGEST_MEMORY)
                    cache.settle(url_key, now + LONGEST_MEMORY)
            elif url and (offer := offers.get(url) or self.link_offer(lease, url, rule, referrer)):
                offers[url] = offer
                keys.setdefault(offer.fingerprint, []).extend((key, url_key))
        return self._offer(lease, list(offers.values()), keys) if offers else None

    def link_offer(
        self,
        lease: Lease,
        url: str,
        rule: Rule,
        referrer: Referrer | None,
        mode: int = 0,
        *,
        score: float = 0.0,
        modified: int = 0,
    ) -> Offer | None:
        """A sitemap or a feed is no `referrer`: the site's own list is never a trap.

        None if the link has been seen with another token, in a parameter that changes nothing.
        """
        policy, entry, inherited = rule.policy, lease.entry, 0
        sessions = "?" in url and possible_sessions(url, *policy.params)
        if not referrer:
            ledger = _ledger_for(lease, url)
            if ledger.is_always_hidden(url, 0) or ledger.idle_parameters(url):
                inherited = lineage(Doubt.CLEARED)
        elif sessions and (
            referrer.carries_session
            or (
                _ledger_for(lease, url).are_sessions(url, sessions)
                and account_id(url) % _SESSION_SAMPLE
            )
        ):
            mode |= Mode.SESSION
        if referrer and policy.traps and not entry.payload.survey:
            is_repeat = not sessions and self._novelty.is_repeat(url)
            if is_repeat and any(
                not is_named(name, policy.keep_params)
                for name in _ledger_for(lease, url).idle_parameters(url)
            ):
                self._client.skip(lease, url, Reason.SAME_PAGE)
                return None
            inherited = referrer.lineage_of(url, is_repeat)
        if inherited and doubt_of(inherited) is not None:
            lease.has_doubtful_links = True
        elif entry.flags & Flag.REVISIT:
            mode |= Mode.FRONT  # news on a page that was fetched before must not wait for a backlog
        if self._rules.limits_depth:
            mode |= Mode.NEAREST
        offer = make_offer(
            self._versioned,
            url,
            rule,
            entry.depth + 1,
            mode=mode,
            score=score,
            lineage=inherited,
            modified=modified,
        )
        return once_a_run(self._client, offer)

    def follow_feeds(self, lease: Lease, document: Document) -> None:
        urls = (resolve(href, document.base, document.charset) for href in document.feeds)
        self.follow_sitemaps(lease, [url for url in urls if url])

    def follow_sitemaps(self, lease: Lease, urls: Sequence[str], in_robots: bool = False) -> None:
        offers, keys = [], {}
        for url in urls:
            key = hash(("sitemap", url, in_robots or not lease.entry.depth))
            if self._cache.settled_until(key) <= monotonic() and (
                offer := self.sitemap_offer(lease, url, in_robots)
            ):
                offers.append(offer)
                keys[offer.fingerprint] = [key]
        self._offer(lease, offers, keys, refetchable=not in_robots)

    def sitemap_offer(
        self, lease: Lease, url: str, in_robots: bool = False, nesting: int = 0, modified: int = 0
    ) -> Offer | None:
        """A sitemap or feed needs no pattern if it is on the host that named it, or on a seed's."""
        rules = self._rules
        near = in_robots or host_of(url) == host_of(lease.url) or rules.is_seed_host(url)
        inherited = self._versioned.rule_or_default(lease.entry.rule)
        rule = screen_sitemap(rules, url, inherited if near else None)
        if isinstance(rule, Reason):
            self._client.skip(lease, url, rule)
            return None
        depth = 0 if in_robots else lease.entry.depth
        flags = Flag.POLL if rules.mode == "continuous" and not (depth or nesting) else 0
        offer = make_offer(
            self._versioned,
            url,
            rule,
            depth,
            kind=Kind.SITEMAP,
            flags=flags,
            mode=Mode.UNCAPPED,
            payload=Payload(nesting=nesting, away=leads_away(lease, url)),
            modified=modified,
        )
        return once_a_run(self._client, offer)

    def refuse(self, lease: Lease, document: Document, hrefs: list[str], reason: Reason) -> None:
        self._client.skip(lease, None, reason, max(len(hrefs) - _MOST_NOTED, 0))
        for href in hrefs[:_MOST_NOTED]:
            self._client.skip(lease, self.resolve(href, document.base, document.charset), reason)

    def is_new(self, key: str) -> bool:
        return self._cache.settled_until(hash(key)) <= monotonic()

    def offer_once(self, lease: Lease, key: str, offer: Offer) -> None:
        self._offer(lease, [offer], {offer.fingerprint: [hash(key)]})

    def _offer(
        self,
        lease: Lease,
        offers: list[Offer],
        keys: dict[bytes, list[int]],
        refetchable: bool = True,
    ) -> asyncio.Future[None]:
        sent, asked, cache = monotonic(), self._asked, self._cache

        def settle(offer: Offer, answer: Answer) -> None:
            # A barren page's link is offered again, as a real page may give it more rights.
            if not offer.lineage or offer.lineage >= lineage(Doubt.VARIES):
                seconds = answer.settled_for / 1000
                until = sent + (seconds if seconds < LONGEST_MEMORY else LONGEST_MEMORY)
                for key in keys[offer.fingerprint]:
                    asked.pop(key, None)
                    if seconds:
                        cache.settle(key, until)

        stored = self._client.offer(offers, lease, settle, refetchable=refetchable)
        for offer in offers if refetchable else ():
            if not offer.lineage:
                for key in keys[offer.fingerprint]:
                    asked[key] = stored
        return stored
