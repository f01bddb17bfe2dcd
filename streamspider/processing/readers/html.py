"""Reading an HTML page: its links, whether it has changed, and its message."""

import asyncio
from dataclasses import dataclass
from typing import ClassVar

from streamspider.extract.article import extract
from streamspider.frontier.entries import Flag
from streamspider.frontier.lease import Lease
from streamspider.processing.client import FrontierClient
from streamspider.processing.fetched import Fetched
from streamspider.processing.links import Links
from streamspider.processing.messages import Message, finish_page
from streamspider.processing.scoring import Scoring
from streamspider.processing.surveys import Surveys
from streamspider.reasons import Reason
from streamspider.web.html.directives import refresh_target
from streamspider.web.html.document import Document, parse
from streamspider.web.http import header
from streamspider.web.media import media_kind
from streamspider.web.traps.novelty import Novelty
from streamspider.web.traps.shapes import without_tokens
from streamspider.web.urls import canonical, escape_non_ascii


def parse_page(lease: Lease, fetched: Fetched, robots_token: str) -> Document:
    """The page, with what its headers add: robots directives, and a link to refresh to."""
    tags = [tag.decode("latin-1") for tag in fetched.headers.get(b"X-Robots-Tag", ())]
    document = parse(fetched.body, lease.url, fetched.content_type, tags, robots_token)
    if (refresh := header(fetched.headers, b"Refresh")) and (href := refresh_target(refresh)):
        document.hrefs.append(escape_non_ascii(href.encode("latin-1")))
    return document


@dataclass
class HtmlReader:
    """Reads HTML. A page's links, its digest and its message come from one parse."""

    _client: FrontierClient
    _links: Links
    _scoring: Scoring | None
    _surveys: Surveys
    _novelty: Novelty
    _robots_token: str
    publishes: ClassVar[bool] = True

    def wants(self, lease: Lease, content_type: str) -> bool:
        return media_kind(content_type) in ("html", "unknown")

    def accepts(self, lease: Lease, fetched: Fetched) -> bool:
        return fetched.is_html

    async def read(self, lease: Lease, fetched: Fetched) -> Message | None:
        document = parse_page(lease, fetched, self._robots_token)
        fruitful = not lease.rule.policy.traps or await self._is_fruitful(lease, document)
        relevance = await self._follow(lease, document, fruitful)
        if lease.entry.flags & Flag.RELINK:
            lease.finish(Reason.UNPUBLISHED)
            return None
        if document.digest != lease.record.digest:
            self._client.disown(lease)
        withheld = _withheld(lease, document, relevance)
        again, waste = fruitful or not lease.claim.lineage, -1 if fruitful else 1
        if message := finish_page(lease, fetched, document, withheld, again=again, waste=waste):
            await self._enrich(message, lease, document, relevance)
        return message

    async def _is_fruitful(self, lease: Lease, document: Document) -> bool:
        if not self._novelty.is_worthwhile(document):
            return False
        # Under another session id, another worker may have had this page. Asking delays the
        # page's links, so it is done only where the URL may hold one.
        plain = without_tokens(lease.url)
        if plain == lease.url or _withheld(lease, document, None):
            return True
        first = await self._original(lease, document)
        return first is None or without_tokens(first) != plain

    async def _original(self, lease: Lease, document: Document) -> str | None:
        """The other URL at which this content was first seen, if any."""
        if not document.text:
            return None
        first = await self._client.first_url(document.digest, lease.url)
        return None if first == lease.url or canonical(first) == canonical(lease.url) else first

    async def _follow(self, lease: Lease, document: Document, fruitful: bool) -> float | None:
        policy, relevance = lease.rule.policy, None
        if self._scoring:
            relevance = await self._scoring.follow(lease, document, fruitful)
        self._surveys.advance(lease, document)
        if document.nofollow:
            self._links.refuse(lease, document, Reason.NOFOLLOW)
            return relevance
        if not self._scoring:
            await self._links.follow(lease, document, fruitful)
        if document.links_cut:
            self._client.skip(lease, None, Reason.TOO_MANY_LINKS, document.links_cut)
        if document.feeds and policy.sitemaps and not lease.claim.lineage:
            self._links.follow_feeds(lease, document)
        if policy.forms:
            self._surveys.start(lease, document)
        return relevance

    async def _enrich(
        self, message: Message, lease: Lease, document: Document, relevance: float | None
    ) -> None:
        if relevance is not None:
            message["relevance"] = round(relevance, 4)
        if original := await self._original(lease, document):
            message["duplicate_of"] = original
        if lease.rule.policy.text:
            article = await asyncio.to_thread(extract, document.html, lease.url)
            message |= {"title": article.title, "language": article.language, "text": article.text}


def _withheld(lease: Lease, document: Document, relevance: float | None) -> Reason | None:
    if not lease.rule.policy.publish:
        return Reason.UNPUBLISHED
    if document.noindex:
        return Reason.NOINDEX
    if relevance is not None and relevance < lease.rules.focus.threshold:
        return Reason.IRRELEVANT
    return None
