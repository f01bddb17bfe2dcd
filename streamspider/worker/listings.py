"""Reading a sitemap or a feed, a few hundred entries at a time."""

import asyncio
from collections.abc import Iterator

from streamspider.frontier.batch import MAX_OFFERS
from streamspider.frontier.entries import Offer
from streamspider.frontier.offers import screen
from streamspider.frontier.records import Record
from streamspider.reasons import Reason
from streamspider.web import sitemaps
from streamspider.web.sitemaps import Listed, SitemapError
from streamspider.worker.fetching import Fetched
from streamspider.worker.links import Links
from streamspider.worker.notices import Notices
from streamspider.worker.offerer import Offerer
from streamspider.worker.revisits import finish_visit, validators_of
from streamspider.worker.scoring import Scoring
from streamspider.worker.tasks import Task

MAX_INDEX_NESTING = 3


class Listings:
    def __init__(
        self, links: Links, scoring: Scoring | None, offerer: Offerer, notices: Notices
    ) -> None:
        self._notices = notices
        self._links, self._scoring, self._offerer = links, scoring, offerer

    async def read(self, task: Task, fetched: Fetched) -> None:
        found = 0
        try:
            for entries in _in_batches(sitemaps.read(fetched.body, task.url, fetched.content_type)):
                if entries:
                    found += len(entries)
                    await self._offerer.offer(self._offers(task, entries), task, refetchable=True)
                await asyncio.sleep(0)
        except SitemapError as error:
            if not found:
                self._notices.seed_skipped(task, f"it is no HTML page; {error}")
                return finish_visit(task, Reason.BINARY, task.record, again=False, error=str(error))
            self._notices.partly_read(task, found, str(error))
        validators = validators_of(fetched.headers)
        return finish_visit(task, Reason.SITEMAP, Record(), validators=validators, waste=-1)

    def _offers(self, task: Task, entries: list[Listed]) -> list[Offer]:
        nesting, offers = task.entry.payload.get("nesting", 0) + 1, []
        pages: dict[str, int] = {}
        for url, is_sitemap, modified in entries:
            stamp = max(int((modified or 0) * 1000), 0)
            if not is_sitemap:
                pages[url] = stamp
            elif nesting > MAX_INDEX_NESTING:
                self._offerer.skip(task, url, Reason.TRAP)
            elif offer := self._links.sitemap_offer(
                task, url, payload={"nesting": nesting}, modified=stamp
            ):
                offers.append(offer)
        if self._scoring:
            scored, _ = self._scoring.offers(task, [(url, "") for url in pages])
            return offers + [o._replace(modified=pages[u]) for u, o in scored.items()]
        for url, stamp in pages.items():
            rule = screen(self._links.versioned_rules.rules, url, task.entry.depth + 1)
            if isinstance(rule, Reason):
                self._offerer.skip(task, url, rule)
            else:
                offers.append(self._links.link_offer(task, url, rule, None, modified=stamp))
        return offers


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
