"""Queueing a worker's seeds, and telling afterwards what became of them."""

from collections.abc import Iterable
from itertools import islice

from streamspider.frontier.admin.inspection import inspect_url
from streamspider.frontier.batch import MAX_OFFERS
from streamspider.frontier.entries import Answer, Offer
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.offers import starting_offer
from streamspider.reasons import Reason
from streamspider.rules import Plan
from streamspider.worker.notices import Notices
from streamspider.worker.offerer import Offerer

_MOST_EXAMINED = 1000
_UNREACHED = (Reason.QUEUED, Reason.RETRY, Reason.CONNECT, Reason.TIMEOUT, Reason.BAD_RESPONSE)


class Seeding:
    def __init__(self, plan: Plan, frontier: Frontier, offerer: Offerer, notices: Notices) -> None:
        self._plan, self._frontier = plan, frontier
        self._offerer, self._notices = offerer, notices
        self.queued = self.refused = 0
        self.soonest_due: float | None = None  # seconds until a seed that was seen may be fetched

    async def run(self) -> None:
        seeds = self._plan.seeds()
        while urls := list(islice(seeds, MAX_OFFERS)):
            await self._offerer.offer(self._offers(urls), on_answer=self._note)

    async def none_reached(self) -> bool:
        """Whether no seed's site has answered, to this worker or another."""
        urls = list(islice(self._plan.seeds(), _MOST_EXAMINED + 1))
        for url in urls[:_MOST_EXAMINED]:
            facts = await inspect_url(self._frontier, url, 0)
            if facts.reason not in _UNREACHED or facts.obstacle == Reason.PAUSED:
                return False
        return bool(urls)

    def _offers(self, urls: Iterable[str]) -> list[Offer]:
        book, offers = self._frontier.versioned_rules, []
        for url in urls:
            offer = starting_offer(book, url)
            if isinstance(offer, Reason):
                self.refused += 1
                self._notices.seed_refused(url, offer.meaning)
                self._offerer.skip(None, url, offer)
            else:
                offers.append(offer)
        return offers

    def _note(self, _: Offer, answer: Answer) -> None:
        if answer.reason:
            self.queued += 1
        else:
            due = answer.settled_for / 1000
            self.soonest_due = min(due, self.soonest_due or due)
