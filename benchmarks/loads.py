"""Speed on what the test web lacks. It exits with status 1 if a figure misses its target.

    uv run python -m benchmarks.loads [LOAD ...] [--rounds N] [KEY=VALUE ...]

Each figure compares crawls that run in turn, since a machine's speed drifts.
"""

import argparse
import statistics
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from benchmarks.harness import PRODUCT, Result, measure, spread
from benchmarks.harness_web import NEW_LINKS, Web

YOUNG = Web(hosts=20, pages=200, young=True)
YOUNG_AND_WIDE, WIDE_DISTANCE = Web(hosts=100, pages=40, young=True), 0.05
ONE_SITE, ONE_SITE_DISTANCE = Web(hosts=1, pages=150), 0.02
OWN_SPIDER = Web(hosts=10)
REVISITED = Web(hosts=20)
REVISITS = 4  # after three 304s in a row, the crawler asks for the whole page


class Figure(NamedTuple):
    name: str
    style: str = ".2f"
    most: float | None = None
    least: float | None = None

    @property
    def target(self) -> str:
        if self.most is not None:
            return f"at most {self.most:{self.style}}"
        return "" if self.least is None else f"at least {self.least:{self.style}}"

    def is_missed_by(self, value: float) -> bool:
        return value > (self.most or value) or value < (self.least or value)


Readings = Iterator[tuple[Figure, float]]


def young(keys: Sequence[str]) -> Readings:
    """Small pages whose links are all new, between two crawls of the test web."""
    before = measure(PRODUCT, Web(), keys=keys)
    crawl = measure(PRODUCT, YOUNG, keys=keys, sampled=True)
    after = measure(PRODUCT, Web(), keys=keys)
    usual = statistics.mean(1 / each.per_cpu_second for each in (before, after))
    yield Figure("Worker ms a page"), 1000 * crawl.worker_cpu / crawl.pages
    yield Figure("Redis ms a page"), 1000 * crawl.redis_cpu / crawl.pages
    cost = Figure("A page's cost, in pages of the test web", most=1.3)
    yield cost, 1 / crawl.per_cpu_second / usual
    yield Figure("Most pages unfinished", ",.0f", most=400), _most_unfinished(crawl)


def distant(keys: Sequence[str]) -> Readings:
    """Such pages on many sites, with Redis near and then far."""
    near, far = (
        measure(PRODUCT, YOUNG_AND_WIDE, keys=keys, sampled=True, distance=distance)
        for distance in (0, WIDE_DISTANCE)
    )
    yield Figure("A round trip to Redis, ms", ".0f"), 1000 * far.round_trip
    yield Figure("Links a second, near", ",.0f"), _links_a_second(near)
    yield Figure("Links a second, far", ",.0f"), _links_a_second(far)
    share = _links_a_second(far) / _links_a_second(near)
    yield Figure("Far, as a share of near", ".0%", least=0.7), share
    yield Figure("Most pages unfinished, far", ",.0f"), _most_unfinished(far)


def one_site(keys: Sequence[str]) -> Readings:
    """How much longer a site waits for each next request when Redis is far.

    The target is one round trip. A tenth more is allowed for the timers of the delay.
    """
    for links, web in (("seen", ONE_SITE), ("new", replace(ONE_SITE, young=True))):
        near, far = (
            measure(PRODUCT, web, keys=keys, parallelism=1, distance=distance)
            for distance in (0, ONE_SITE_DISTANCE)
        )
        trips = (_mean_gap(far) - _mean_gap(near)) / (far.round_trip - near.round_trip)
        yield Figure(f"Round trips a page, with {links} links", most=1.1), trips


def own_spider(_: Sequence[str]) -> Readings:
    """One spider with `LinkExtractor`, under three schedulers. The add-on runs in the middle."""
    crawlers = ("scrapy", "scrapy + add-on", "scrapy", "scrapy-redis")
    before, add_on, after, shared = (measure(each, OWN_SPIDER).per_cpu_second for each in crawlers)
    plain = statistics.mean((before, after))
    for crawler, rate in zip(dict.fromkeys(crawlers), (plain, add_on, shared), strict=True):
        yield Figure(f"Pages per CPU-second: {crawler}", ".1f"), rate
    yield Figure("The add-on's rate, against scrapy's", least=1), add_on / plain
    yield Figure("The add-on's rate, against scrapy-redis's"), add_on / shared


def revisits(keys: Sequence[str]) -> Readings:
    """The later passes of a continuous crawl, against its first. Start-up counts for neither."""
    for answer, etags in (("304", True), ("the same bytes", False)):
        web = replace(REVISITED, etags=etags)
        crawl = measure(PRODUCT, web, keys=["expire=10", *keys], revisits=REVISITS, sampled=True)
        hits = crawl.page_hits
        first, later = hits[: web.size], hits[web.size :]
        if len({(hit.host, hit.path) for hit in first}) < web.size:
            sys.exit("Revisits began before the first pass had ended. Add expire=30.")
        moments = [sample.time for sample in crawl.samples]
        start, turn, rereading = (
            crawl.samples[bisect_left(moments, hit.asked) - 1]
            for hit in (first[0], later[0], later[(REVISITS - 1) * web.size])
        )
        new = (turn.cpu - start.cpu) / len(first)
        again, unread = (
            (end.cpu - turn.cpu) / (sum(hit.asked < end.time for hit in later) - end.unfinished)
            for end in (crawl.samples[-1], rereading)
        )
        if etags:
            share = statistics.mean(hit.status == 304 for hit in later)
            yield Figure("Share of revisits that got a 304", ".0%"), share
        yield Figure(f"CPU ms a revisit, by {answer}"), 1000 * again
        yield Figure(f"A revisit's cost in new pages, by {answer}", most=0.5), again / new
        yield Figure(f"That of the first three alone, by {answer}"), unread / new


def _most_unfinished(crawl: Result) -> int:
    return max(sample.unfinished for sample in crawl.samples)


def _links_a_second(crawl: Result) -> float:
    """From the first page's request until the last page, with its links, is finished."""
    end = max(sample.time for sample in crawl.samples if sample.unfinished)
    return NEW_LINKS * crawl.pages / (end - crawl.page_hits[0].asked)


def _mean_gap(crawl: Result) -> float:
    return statistics.mean(hit.asked - last.answered for last, hit in pairwise(crawl.page_hits))


LOADS: dict[str, Callable[[Sequence[str]], Readings]] = {
    load.__name__.replace("_", "-"): load
    for load in (young, distant, one_site, own_spider, revisits)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("words", nargs="*", metavar="LOAD | KEY=VALUE", help=", ".join(LOADS))
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_intermixed_args()
    keys = [word for word in options.words if "=" in word]
    names = [word for word in options.words if "=" not in word]
    if unknown := set(names) - LOADS.keys():
        parser.error(f"no such load: {', '.join(unknown)}")
    print("| Load | Figure | Median (range) | Target |\n|---|---|---|---|")
    missed = []
    for name in names or LOADS:
        readings = defaultdict(list)
        for _ in range(options.rounds):
            for figure, value in LOADS[name](keys):
                readings[figure].append(value)
        for figure, values in readings.items():
            cells = (name, figure.name, spread(values, figure.style), figure.target)
            print(f"| {' | '.join(cells)} |", flush=True)
            if figure.is_missed_by(statistics.median(values)):
                missed.append(f"{name}: {figure.name}")
    sys.exit("\n".join(["Missed:", *missed]) if missed else 0)


if __name__ == "__main__":
    main()
