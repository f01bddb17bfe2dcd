"""Queueing URLs from outside a worker: new ones, a file's seeds, and failed ones again."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import filterfalse, islice

from streamspider.control.results import MOST_LISTED, Added, Rejection
from streamspider.control.why import is_evidently_private, refusal_in_words
from streamspider.frontier.admin.steering import forget_failures, forget_robots, second_chance
from streamspider.frontier.batch import MAX_OFFERS
from streamspider.frontier.entries import Entry, Offer
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.partition import Failure, Partition
from streamspider.frontier.robots_cache import read_stored
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.reasons import Reason
from streamspider.rules import Rules
from streamspider.web.media import is_binary_url, looks_like_sitemap
from streamspider.web.urls import split


class _Tally:
    """Offers URLs and counts what becomes of them."""

    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._counts: Counter[int] = Counter()
        self._rejected = 0
        self._rejections: list[Rejection] = []

    async def offer(self, candidates: Iterable[tuple[str, Offer | Reason]]) -> set[bytes]:
        """Returns the fingerprints of those that the frontier now holds."""
        offers, held = [], set()
        for url, offer in candidates:
            if isinstance(offer, Reason):
                self._reject(url, offer)
            else:
                offers.append(offer)
        for offer, answer in await self._frontier.offer(offers):
            if answer.reason and Reason(answer.reason).state == "rejected":
                self._reject(offer.origin + Entry.unpack(offer.entry).target, Reason(answer.reason))
            else:
                self._counts[answer.reason] += 1
                held.add(offer.fingerprint)
        return held

    def result(self, warnings: Iterable[str] = ()) -> Added:
        queued, scheduled, seen = (self._counts[r] for r in (Reason.QUEUED, Reason.SCHEDULED, 0))
        return Added(queued, scheduled, seen, self._rejected, self._rejections, list(warnings))

    def _reject(self, url: str, reason: Reason) -> None:
        self._rejected += 1
        if self._rejected <= MOST_LISTED:
            words = refusal_in_words(self._frontier.rules, url, reason)
            if reason is Reason.MEMORY:
                words = "Redis is nearly full; add it again when there is room"
            self._rejections.append(Rejection(url, reason.label, words))


async def offer_urls(
    frontier: Frontier,
    urls: Iterable[str],
    offer_for: Callable[[VersionedRules, str], Offer | Reason],
    warnings: Iterable[str] = (),
    asks_robots: bool = False,
) -> Added:
    """With `asks_robots`, what a stored robots.txt forbids is rejected now, and not in its turn."""
    tally, remaining = _Tally(frontier), iter(urls)
    agent = (await frontier.catalog.robots_agent() or "") if asks_robots else ""
    while part := list(islice(remaining, MAX_OFFERS)):
        offers = {url: offer_for(frontier.versioned_rules, url) for url in part}
        for url in await _forbidden(frontier, offers, agent) if asks_robots else ():
            offers[url] = Reason.ROBOTS
        await tally.offer((url, offers[url]) for url in part)
    return tally.result(warnings)


async def _forbidden(
    frontier: Frontier, offers: Mapping[str, Offer | Reason], agent: str
) -> list[str]:
    """A copy that has expired does not count: it is read again before any request."""
    origins: defaultdict[Partition, dict[str, list[str]]] = defaultdict(dict)
    for url, offer in offers.items():
        if isinstance(offer, Offer):
            origins[frontier.partition_of(offer.domain)].setdefault(offer.origin, []).append(url)
    forbidden: list[str] = []
    for partition, urls in origins.items():
        for origin, text in (await partition.current_robots(list(urls))).items():
            forbidden += filterfalse(read_stored(text, b"", agent).allows, urls[origin])
    return forbidden


async def retry_failures(frontier: Frontier, failures: Sequence[Failure]) -> Added:
    """A URL that the rules no longer allow stays on the list."""
    tally, failures = _Tally(frontier), sorted(failures, key=lambda failure: failure.time)
    for start in range(0, len(failures), MAX_OFFERS):
        part = failures[start : start + MAX_OFFERS]
        held = await tally.offer(
            (f.origin + f.entry.target, second_chance(frontier.versioned_rules, f)) for f in part
        )
        await forget_failures(frontier, [f for f in part if f.fingerprint in held])
    return tally.result()


async def admit_hosts(frontier: Frontier, urls: Iterable[str]) -> tuple[Frontier, list[str]]:
    """Make the URLs' hosts count as seeds' hosts, where they could not be crawled otherwise.

    Also returns the first of those by which that has widened the whitelist.
    """
    private: set[str] = set()
    hosts: dict[str, None] = {}

    def noted(rules: Rules, urls: Iterable[str]) -> Iterator[str]:
        for url in urls:
            if len(hosts) < MOST_LISTED and not (rules.match(url) or rules.is_seed_host(url)):
                hosts[split(url)[0].partition("//")[2]] = None
            yield url

    def with_hosts(stored: Rules | None) -> Rules:
        rules = stored or frontier.rules
        return rules.with_added(noted(rules, _needing_their_hosts(rules, urls, private)))

    changed, _ = await Frontier.apply(frontier.connection, frontier.name, with_hosts)
    for origin in private:
        # A refusal of its address is stored in place of its robots.txt.
        await forget_robots(changed, origin)
    return changed, list(hosts) if changed.rules.whitelists_seed_hosts else []


def _needing_their_hosts(rules: Rules, urls: Iterable[str], private: set[str]) -> Iterator[str]:
    """Also notes in `private` the origins whose address is refused so far."""
    for url in map(rules.page_url, urls):
        rule, is_sitemap = rules.match(url), looks_like_sitemap(url)
        types = (rule or rules.default).policy.types
        if (rule and rule.deny) or (is_binary_url(url, types) and not is_sitemap):
            continue
        if not (rule or is_sitemap or rules.whitelists_seed_hosts):
            continue
        if is_private := is_evidently_private(rules, url):
            private.add(split(url)[0])
        if is_private or rules.whitelists_seed_hosts:
            yield url
