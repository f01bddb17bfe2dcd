"""From the links of a page or a sitemap to offers."""

import asyncio
from collections.abc import Sequence
from time import monotonic
from typing import Any

from streamspider.frontier.batch import MAX_OFFERS
from streamspider.frontier.entries import Answer, Flag, Kind, Mode, Offer
from streamspider.frontier.offers import make_offer, screen, screen_sitemap
from streamspider.frontier.rulebook import Rulebook
from streamspider.reasons import Reason
from streamspider.rules import Rule
from streamspider.web.document import Document
from streamspider.web.novelty import Novelty
from streamspider.web.traps import lineage
from streamspider.web.urls import host_of, resolve
from streamspider.worker.fetching import leads_away
from streamspider.worker.link_cache import LONGEST_MEMORY, LinkCache
from streamspider.worker.offerer import Offerer
from streamspider.worker.tasks import Task

_MOST_NOTED = 200  # links of one nofollow page that `why` is told of
_RUN_STARTED = monotonic()


def once_a_run(book: Rulebook, offer: Offer) -> Offer:
    """In mode `once`, what this run fetched does not expire, or a circle of links never ends."""
    age = int((monotonic() - _RUN_STARTED) * 1000)
    return (
        offer._replace(expire=age)
        if 0 <= offer.expire < age and book.rules.mode == "once"
        else offer
    )


class Links:
    """What is cached holds under one version of the rules, so each version gets its own `Links`."""

    def __init__(self, book: Rulebook, offerer: Offerer, novelty: Novelty) -> None:
        self.book, self._offerer, self._novelty = book, offerer, novelty
        self._cache = LinkCache()
        self._asked: dict[int, asyncio.Future[None]] = {}  # by key, the links on their way to Redis

    async def follow(self, task: Task, document: Document, fruitful: bool) -> None:
        """Offer the page's links. This is the hot path: most of them are settled already."""
        cache, asked = self._cache, self._asked
        links = cache.unsettled(document, monotonic())
        # Pages that come together share links. Redis's answer for the first page settles those.
        shared = [link for link in links if link[0] in asked]
        answers = {asked[key] for key, _ in shared}
        await self._follow(
            task, document, fruitful, [link for link in links if link[0] not in asked]
        )
        for answer in answers:
            if not answer.done():
                await asyncio.shield(answer)
        now = monotonic()
        if left := [link for link in shared if cache.settled_until(link[0]) <= now]:
            await self._follow(task, document, fruitful, left)

    async def _follow(
        self, task: Task, document: Document, fruitful: bool, links: list[tuple[int, str]]
    ) -> None:
        cache, now, depth = self._cache, monotonic(), task.entry.depth + 1
        for start in range(0, len(links), MAX_OFFERS):
            offers: dict[str, Offer] = {}
            keys: dict[bytes, list[int]] = {}
            for key, href in links[start : start + MAX_OFFERS]:
                url = resolve(href, document.base, document.charset)
                if url and (until := cache.settled_until(hash(url))) > now:
                    cache.settle(key, until)
                    continue
                rule = screen(self.book.rules, url, depth) if url else Reason.NOT_HTTP
                if isinstance(rule, Reason):
                    self._offerer.skip(task, url, rule)
                    if rule is not Reason.DEPTH:
                        cache.settle(key, now + LONGEST_MEMORY)
                        cache.settle(hash(url), now + LONGEST_MEMORY)
                elif url:
                    if url not in offers:
                        offers[url] = self.link_offer(task, url, rule, fruitful)
                    keys.setdefault(offers[url].fingerprint, []).extend((key, hash(url)))
            stored = self._offer(task, list(offers.values()), keys) if offers else None
            if start + MAX_OFFERS < len(links):
                await (asyncio.shield(stored) if stored else asyncio.sleep(0))

    def link_offer(
        self, task: Task, url: str, rule: Rule, fruitful: bool | None, mode: int = 0, **options: Any
    ) -> Offer:
        """`fruitful` is None for a sitemap or a feed: the site's own list is never a trap."""
        doubt = 0
        if fruitful is not None and rule.policy.traps and "survey" not in task.entry.payload:
            fruitful = fruitful and not self._novelty.is_repeat(url)
            doubt = lineage(task.url, task.claim.lineage, fruitful, url)
        # What is new on a page that was fetched before is news, and must not wait for a backlog.
        if task.entry.flags & Flag.REVISIT and not doubt:
            mode |= Mode.FRONT
        depth = task.entry.depth + 1
        offer = make_offer(self.book, url, rule, depth, mode=mode, lineage=doubt, **options)
        return once_a_run(self.book, offer)

    def follow_feeds(self, task: Task, document: Document) -> None:
        urls = (resolve(href, document.base, document.charset) for href in document.feeds)
        self.follow_sitemaps(task, [url for url in urls if url])

    def follow_sitemaps(self, task: Task, urls: Sequence[str], *, any_host: bool = False) -> None:
        offers, keys = [], {}
        for url in urls:
            key = hash(("sitemap", url))
            if self._cache.settled_until(key) <= monotonic() and (
                offer := self.sitemap_offer(task, url, any_host=any_host)
            ):
                offers.append(offer)
                keys[offer.fingerprint] = [key]
        self._offer(task, offers, keys)

    def sitemap_offer(
        self, task: Task, url: str, *, any_host: bool = False, **options: Any
    ) -> Offer | None:
        """A sitemap or feed needs no pattern if it is on the host that named it, or on a seed's."""
        rules = self.book.rules
        near = any_host or host_of(url) == host_of(task.url) or rules.is_seed_host(url)
        inherited = self.book.rule_numbered(task.entry.rule) or rules.default
        rule = screen_sitemap(rules, url, inherited if near else None)
        if isinstance(rule, Reason):
            self._offerer.skip(task, url, rule)
            return None
        flags = Flag.POLL if rules.mode == "continuous" else 0
        depth = 0 if task.entry.kind == Kind.ROBOTS else task.entry.depth
        if leads_away(task, url):
            options["payload"] = {**options.get("payload", {}), "away": True}
        offer = make_offer(
            self.book,
            url,
            rule,
            depth,
            kind=Kind.SITEMAP,
            flags=flags,
            mode=Mode.UNCAPPED,
            **options,
        )
        return once_a_run(self.book, offer)

    def refuse(self, task: Task, document: Document, reason: Reason) -> None:
        self._offerer.skip(task, None, reason, max(len(document.hrefs) - _MOST_NOTED, 0))
        for href in document.hrefs[:_MOST_NOTED]:
            self._offerer.skip(task, resolve(href, document.base, document.charset), reason)

    def is_new(self, key: str) -> bool:
        return self._cache.settled_until(hash(key)) <= monotonic()

    def offer_once(self, task: Task, key: str, offer: Offer) -> None:
        self._offer(task, [offer], {offer.fingerprint: [hash(key)]})

    def _offer(
        self, task: Task, offers: list[Offer], keys: dict[bytes, list[int]]
    ) -> "asyncio.Future[None]":
        sent = monotonic()

        def settle(offer: Offer, answer: Answer) -> None:
            # A doubtful link is offered again, as it may be trusted on another page.
            if not offer.lineage:
                until = sent + min(answer.settled_for / 1000, LONGEST_MEMORY)
                for key in keys[offer.fingerprint]:
                    self._asked.pop(key, None)
                    if answer.settled_for:
                        self._cache.settle(key, until)

        refetchable = task.entry.kind != Kind.ROBOTS
        stored = self._offerer.offer(offers, task, settle, refetchable=refetchable)
        for offer in offers if refetchable else ():
            if not offer.lineage:
                self._asked.update(dict.fromkeys(keys[offer.fingerprint], stored))
        return stored
