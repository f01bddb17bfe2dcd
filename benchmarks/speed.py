"""Pages per CPU-second, beside other crawlers that run in turn with StreamSpider.

    uv run --group benchmarks python -m benchmarks.speed [PART ...] [--quick] [--rounds N]

With `--quick` the usual parts take a quarter of an hour, and without it three times as long.
"""

import argparse
import shutil
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import PRODUCT, measure, spread
from benchmarks.harness_web import Web
from tests.support.documentation import python_docs
from tests.support.testweb import most_at_once

BASELINE = "scrapy-redis"
PEERS = (BASELINE, "scrapy", "crawlee", "crawlberg", "bare loop", "wget2")
SLOW_PEERS = PEERS[:4]
QUICK_SHARE = 5
TEST_WEB = Web()
CONNECTIONS = 1000
PLOT = Path("docs/speed.png")


class Row(NamedTuple):
    title: str
    crawler: str
    web: Web
    rabbitmq: bool = False


class Cost(NamedTuple):
    """CPU seconds for a page, and wall seconds until the first."""

    worker: float
    redis: float
    first_page: float

    @property
    def rate(self) -> float:
        return 1 / (self.worker + self.redis)


@dataclass
class Comparison:
    rounds: int
    is_quick: bool
    peers: Sequence[str]
    bars: dict[str, list[float]] = field(default_factory=dict)

    def run(self, title: str, web: Web, peers: Sequence[str], own: Sequence[Row] = ()) -> None:
        """In each round the baseline runs between two of the product's crawls, then the rest."""
        product, baseline = Row(title, PRODUCT, web), Row(title, BASELINE, web)
        others = [Row(title, peer, web) for peer in peers if peer in self.peers]
        rounds: defaultdict[Row, list[Cost]] = defaultdict(list)
        for _ in range(self.rounds):
            before, slow, after = map(self._cost, (product, baseline, product))
            rounds[baseline].append(slow)
            rounds[product].append(Cost(*map(statistics.mean, zip(before, after, strict=True))))
            for row in (*own, *others):
                rounds[row].append(self._cost(row))
        print("\n| Web | Crawler | Pages per CPU-second | Times scrapy-redis ", end="")
        print("| Worker ms a page | Redis ms a page | First page, s |\n" + "|---" * 7 + "|")
        for row in (baseline, *others, product, *own):
            self._print(row, rounds[row], rounds[baseline])

    def _cost(self, row: Row) -> Cost:
        """A crawl of part of the web is charged only that part of its start-up."""
        share = QUICK_SHARE if self.is_quick and row.crawler in SLOW_PEERS else 1
        web = replace(row.web, hosts=row.web.hosts // share)
        crawl = measure(row.crawler, web, rabbitmq=row.rabbitmq)
        worker = crawl.worker_cpu - crawl.start_up_cpu * (1 - 1 / share)
        return Cost(worker / crawl.pages, crawl.redis_cpu / crawl.pages, crawl.first_page)

    def _print(self, row: Row, costs: list[Cost], baseline: list[Cost]) -> None:
        rates = [cost.rate for cost in costs]
        times = [rate / slow.rate for rate, slow in zip(rates, baseline, strict=True)]
        worker, redis, first_page = map(statistics.median, zip(*costs, strict=True))
        cells = (
            *(row.title, row.crawler, spread(rates, ",.0f")),
            "1.0" if costs is baseline else spread(times, ".1f"),
            *(f"{1000 * worker:.2f}", f"{1000 * redis:.2f}" if redis else "", f"{first_page:.1f}"),
        )
        print(f"| {' | '.join(cells)} |", flush=True)
        self.bars[f"{row.crawler}: {row.title}"] = rates


def test_web(comparison: Comparison) -> None:
    own = (
        Row("test web, into RabbitMQ", PRODUCT, TEST_WEB, rabbitmq=True),
        Row("test web over TLS", PRODUCT, Web(https=True)),
    )
    comparison.run("test web", TEST_WEB, PEERS[1:], own)


def real(comparison: Comparison) -> None:
    web = Web(5, 526, folder=str(python_docs()), https=True, gzip=True)
    comparison.run("real pages", web, ("crawlberg", "bare loop", "wget2"))


def real_plain(comparison: Comparison) -> None:
    comparison.run("real pages, no gzip or TLS", Web(5, 526, folder=str(python_docs())), ())


def scale(comparison: Comparison) -> None:
    """A machine's speed drifts, so each crawl is compared with the test web before and after it."""

    def cost(web: Web = TEST_WEB, workers: int = 1) -> float:
        return 1 / measure(PRODUCT, web, workers=workers).per_cpu_second

    cases = {
        "two workers": (TEST_WEB, 2),
        "ten times the hosts": (Web(hosts=500), 1),
        "ten times the pages": (Web(pages=1000), 1),
    }
    print("\n| Crawl | CPU time a page, relative to the test web |\n|---|---|")
    before = cost()
    for title, case in cases.items():
        ratios = []
        for _ in range(comparison.rounds):
            spent, after = cost(*case), cost()
            ratios.append(2 * spent / (before + after))
            before = after
        print(f"| {title} | {spread(ratios)} |", flush=True)


def connections(_: Comparison) -> None:
    """Many slow sites. Answers come in waves, so the worst spell is given by open requests too."""
    web = Web(hosts=2000, pages=10, latency=4)
    crawl = measure(PRODUCT, web)
    spans = [(hit.asked, hit.answered) for hit in crawl.hits]
    # Leave out the ramp at each end.
    start = min(asked for asked, _ in spans) + 2 * web.latency
    end, spell = max(answered for _, answered in spans) - 3 * web.latency, 2 * web.latency

    def share_of_rate(at: float, seconds: float) -> float:
        answers = sum(at <= answered < at + seconds for _, answered in spans)
        return answers / seconds * web.latency / CONNECTIONS

    def mean_open(at: float) -> float:
        return sum(max(min(last, at + spell) - max(first, at), 0) for first, last in spans) / spell

    starts = [start + second for second in range(int(end - spell - start) + 1)]
    print(
        f"\n2,000 hosts with 4 s of latency: {crawl.per_cpu_second:.0f} pages per CPU-second, "
        f"and {most_at_once(spans):,} requests open at once. Of the rate that {CONNECTIONS:,} "
        f"allow, {share_of_rate(start, end - start):.0%} in all, and "
        f"{min(share_of_rate(at, spell) for at in starts):.0%} in the worst {spell:.0f} s. "
        f"The fewest open, over {spell:.0f} s: {min(map(mean_open, starts)):,.0f} on average.",
        flush=True,
    )


def plot(bars: dict[str, list[float]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 0.9 + 0.3 * len(bars)), layout="constrained")
    axes = figure.subplots()
    for name, rates in bars.items():
        median = statistics.median(rates)
        colour = "#0b6e69" if name.startswith(PRODUCT) else "#9aa3a8"
        whiskers = [[median - min(rates)], [max(rates) - median]]
        bar = axes.barh(name, median, color=colour, xerr=whiskers)
        axes.bar_label(bar, fmt="%.0f", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.08)
    axes.set_xlabel("Pages per CPU-second, worker plus Redis: median and range")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


PARTS: dict[str, Callable[[Comparison], None]] = {
    part.__name__.replace("_", "-"): part
    for part in (test_web, real, connections, real_plain, scale)
}
USUAL_PARTS = ("test-web", "real", "connections")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; default: the first three"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--quick", action="store_true", help="the slow peers crawl a fifth of the hosts"
    )
    parser.add_argument(
        "--peers", nargs="*", choices=PEERS[1:], default=PEERS[1:], help=f"beside {BASELINE}"
    )
    parser.add_argument("--plot", type=Path, help=f"default: {PLOT}, if no part is named")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    if "wget2" in options.peers and not shutil.which("wget2"):
        parser.error("wget2 is not on PATH. Install it, or name the others with --peers.")
    comparison = Comparison(options.rounds, options.quick, options.peers)
    for name in options.parts or USUAL_PARTS:
        PARTS[name](comparison)
    if options.plot or not options.parts:
        plot(comparison.bars, options.plot or PLOT)


if __name__ == "__main__":
    main()
