"""Reading a sitemap or a feed, a few hundred entries at a time."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar
from zlib import crc32

from streamspider.frontier.batch import MAX_OFFERS
from streamspider.frontier.entries import Offer
from streamspider.frontier.lease import Lease
from streamspider.frontier.records import Record
from streamspider.processing.client import FrontierClient
from streamspider.processing.fetched import Fetched
from streamspider.processing.links import Links
from streamspider.processing.notices import Notices
from streamspider.processing.readers import Reader
from streamspider.processing.revisits import finish_visit, in_vain
from streamspider.processing.scoring import Scoring
from streamspider.processing.validators import after_reading
from streamspider.reasons import Reason
from streamspider.rules import Rule
from streamspider.web import sitemaps
from streamspider.web.media import may_be_listing, media_kind, sniff_html
from streamspider.web.sitemaps import Listed, SitemapError

MAX_INDEX_NESTING = 3
MAX_FEED_PAGES = 100


@dataclass
class ListingReader:
    """Reads a body that shows itself to be a sitemap or a feed, where the pattern wants those."""

    _client: FrontierClient
    _links: Links
    _scoring: Scoring | None
    _notices: Notices
    publishes: ClassVar[bool] = False

    def wants(self, lease: Lease, content_type: str) -> bool:
        return lease.rule.policy.sitemaps and may_be_listing(lease.url, content_type)

    def accepts(self, lease: Lease, fetched: Fetched) -> bool:
        """Feeds and sitemaps are often served as HTML."""
        if not lease.rule.policy.sitemaps or (fetched.is_html and sniff_html(fetched.body)):
            return False
        return bool(fetched.body) and sitemaps.is_listing(fetched.body)

    async def read(self, lease: Lease, fetched: Fetched) -> None:
        found, listed, urls = 0, 0, set[str]()
        try:
            for entries in _in_batches(
                sitemaps.read(fetched.body, lease.url, fetched.content_type)
            ):
                if entries:
                    found += len(entries)
                    listed += sum(crc32(repr(entry).encode()) for entry in entries)
                    urls |= {entry.url for entry in entries} if len(urls) < 2 else set()
                    await self._client.offer(self._offers(lease, entries), lease, refetchable=True)
                await asyncio.sleep(0)
        except SitemapError as error:
            if not found:
                self._notices.seed_skipped(
                    lease, f"it is no HTML page, nor one of `types`; {error}"
                )
                return finish_visit(
                    lease,
                    Reason.BINARY,
                    lease.record,
                    learnt=in_vain(lease),
                    again=False,
                    error=str(error),
                )
            self._notices.partly_read(lease, found, str(error))
        listed, old = 2 * (listed % 2**31) + (len(urls) > 1), lease.payload
        learnt = after_reading(lease, fetched, bool(found))._replace(
            listed=listed, misses=old.misses + 1 if listed == old.listed else 0
        )
        return finish_visit(lease, Reason.SITEMAP, Record(), learnt=learnt)

    def _offers(self, lease: Lease, entries: list[Listed]) -> list[Offer]:
        nesting, offers = lease.payload.nesting + 1, []
        pages: dict[str, int] = {}
        is_index = all(entry.is_sitemap for entry in entries)  # a feed also names its next page
        for url, is_sitemap, modified in entries:
            stamp = max(int((modified or 0) * 1000), 0)
            if not is_sitemap:
                pages[url] = stamp
            elif nesting > (MAX_INDEX_NESTING if is_index else MAX_FEED_PAGES):
                self._client.skip(lease, url, Reason.TRAP)
            elif offer := self._links.sitemap_offer(lease, url, nesting=nesting, modified=stamp):
                offers.append(offer)
        if self._scoring:
            scored, _ = self._scoring.offers(lease, [(url, "") for url in pages])
            return offers + [o._replace(modified=pages[u]) for u, o in scored.items()]
        for url, stamp in pages.items():
            if isinstance(rule := self._links.screen(lease, url), Rule) and (
                offer := self._links.link_offer(lease, url, rule, None, modified=stamp)
            ):
                offers.append(offer)
        return offers


@dataclass
class ExpectedListingReader(ListingReader):
    """For a URL that was given or named as a listing. It also takes what no other reader does."""

    _others: Sequence[Reader]

    def wants(self, lease: Lease, content_type: str) -> bool:
        return media_kind(content_type) != "other"

    def accepts(self, lease: Lease, fetched: Fetched) -> bool:
        is_taken = any(each.publishes and each.accepts(lease, fetched) for each in self._others)
        return bool(fetched.body) and (
            not is_taken or sitemaps.is_listing(fetched.body, or_text=True)
        )


def _in_batches(entries: Iterator[Listed | None]) -> Iterator[list[Listed]]:
    """Empty at each of the reader's pauses, so that others can run. One ends before its error."""
    batch: list[Listed] = []
    try:
        for entry in entries:
            if not entry:
                yield []
                continue
            batch.append(entry)
            if len(batch) == MAX_OFFERS:
                yield batch
                batch = []
    except SitemapError:
        yield batch
        raise
    yield batch
