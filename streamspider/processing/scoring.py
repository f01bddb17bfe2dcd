"""Runs a scoring strategy over a page's links, and shares its example pages between workers."""

import asyncio
import logging
from collections.abc import Iterable
from time import monotonic

from streamspider.frontier.batch import MAX_OFFERS
from streamspider.frontier.entries import MAX_PRIORITY, Flag, Kind, Mode, Offer, Payload
from streamspider.frontier.lease import Lease
from streamspider.frontier.offers import make_offer
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.processing.client import FrontierClient
from streamspider.processing.links import Links
from streamspider.reasons import Reason
from streamspider.rules import Rule
from streamspider.strategies import Link, Page, Scores, Strategy
from streamspider.web.html.document import Document
from streamspider.web.traps.ledger import Referrer

logger = logging.getLogger(__name__)

_EXAMPLE_EXPIRE = 60_000


class Scoring:
    """Stands between a page and `Links` in a crawl whose strategy scores links."""

    def __init__(self, strategy: Strategy, links: Links, client: FrontierClient) -> None:
        self._strategy, self._links, self._client = strategy, links, client
        self._versioned = client.versioned_rules
        self._missing = set(self._versioned.rules.focus.examples)
        self._patience = monotonic() + self._versioned.rules.default.policy.give_up
        self._examples_read = -1
        self._has_warned = False

    @property
    def needs_link_text(self) -> bool:
        return self._strategy.needs_link_text

    @property
    def awaits_examples(self) -> bool:
        return bool(self._missing) and monotonic() < self._patience

    async def catch_up(self, examples_stored: int) -> None:
        """Learn the example pages that any worker has summarised, and ask for the others."""
        if self._missing and examples_stored != self._examples_read:
            stored, wanted = await self._client.examples(), self._versioned.rules.focus.examples
            self._missing = set(wanted) - stored.keys()
            self._strategy.learn([stored[url] for url in wanted if stored.get(url)])
            if self._examples_read < 0:
                self._client.offer([_example_offer(self._versioned, url) for url in self._missing])
            self._examples_read = examples_stored

    async def store_example(self, lease: Lease, document: Document | None) -> None:
        """Without a document, the example could not be read, and nobody waits for it any longer."""
        url = lease.payload.example
        if document:
            page = Page(lease.url, document.title, document.text, 0, 1.0, ())
            summary = self._strategy.summarise(page)
        else:
            logger.warning("The example page %s could not be read; going on without it", url)
            summary = {}
        await self._client.store_example(url, summary)

    async def follow(self, lease: Lease, document: Document, referrer: Referrer) -> float | None:
        """Offer the page's links with their scores, and return the page's relevance."""
        if document.nofollow:
            anchors = []
        elif self.needs_link_text:
            anchors = document.anchors()
        else:
            anchors = [(href, "") for href in dict.fromkeys(document.hrefs)]
        found: list[tuple[str | None, str]] = []
        resolve = self._links.resolve
        for start in range(0, len(anchors), MAX_OFFERS):
            part = anchors[start : start + MAX_OFFERS]
            found += [(resolve(href, document.base, document.charset), text) for href, text in part]
            await asyncio.sleep(0)
        score = self._score_of(lease)
        offers, relevance = self.offers(
            lease, found, document.title, document.text, score, referrer
        )
        self._client.offer(list(offers.values()), lease, refetchable=True)
        return relevance

    def _score_of(self, lease: Lease) -> float:
        """A sum is given away at each fetch. A maximum stays, lest a path given up grow again."""
        entry, score = lease.entry, lease.claim.score
        if self._strategy.combine == "max":
            score = max(score, entry.payload.score)
        elif entry.flags & Flag.REVISIT:
            return score
        return score if score or entry.depth else 1.0

    def offers(
        self,
        lease: Lease,
        found: Iterable[tuple[str | None, str]],
        title: str = "",
        text: str = "",
        score: float = 0.0,
        referrer: Referrer | None = None,
    ) -> tuple[dict[str, Offer], float | None]:
        texts: dict[str | None, list[str]] = {}
        for url, link_text in found:
            texts.setdefault(url, []).append(link_text)
        texts.pop(lease.url, None)
        allowed: list[tuple[Link, Rule]] = []
        for url, parts in texts.items():
            if isinstance(rule := self._links.screen(lease, url), Rule) and url:
                allowed.append((Link(url, " ".join(dict.fromkeys(parts)).strip()), rule))

        links = [link for link, _ in allowed]
        scores = self._score(Page(lease.url, title, text, lease.entry.depth, score, links))
        mode = Mode.SUM if self._strategy.combine == "sum" else 0
        offers = {}
        for (link, rule), wanted in zip(allowed, scores.links, strict=True):
            if wanted is None:
                self._client.skip(lease, link.url, Reason.OFF_TOPIC)
            elif offer := self._links.link_offer(
                lease, link.url, rule, referrer, mode, score=wanted
            ):
                offers[link.url] = offer
        return offers, scores.relevance

    def _score(self, page: Page) -> Scores:
        """With plain floats: a model gives NumPy's, which can be neither packed nor published."""
        name, given = type(self._strategy).__name__, self._strategy.score(page)
        if not isinstance(given, Scores):
            raise TypeError(f"{name}.score must return Scores([...]), not {type(given).__name__}")
        links = [None if score is None else float(score) for score in given.links]
        if len(links) != len(page.links):
            raise ValueError(f"{name} gave {len(links)} scores for {len(page.links)} links")
        if not self._has_warned and not all(score >= 0 for score in links if score):
            self._has_warned = True
            logger.warning("%s gave a score below 0, or NaN. Such links go last, unordered.", name)
        return Scores(links, None if given.relevance is None else float(given.relevance))


def _example_offer(versioned: VersionedRules, url: str) -> Offer:
    return make_offer(
        versioned,
        url,
        versioned.rule_for(url),
        0,
        kind=Kind.EXAMPLE,
        payload=Payload(example=url),
        key=b"example " + url.encode(),
        priority=MAX_PRIORITY + 1,
        mode=Mode.UNCAPPED,
    )._replace(expire=_EXAMPLE_EXPIRE)
