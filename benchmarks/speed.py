"""Pages per CPU-second, beside the peers in one run.

    uv run --group benchmarks python -m benchmarks.speed [PART ...]

Parts: peers, real, rabbitmq, https, connections, scale. All of them take half an hour.
"""

import argparse
import statistics
from functools import cache
from pathlib import Path

from benchmarks.harness import PRODUCT, measure
from benchmarks.harness_web import Web
from tests.support.documentation import python_docs
from tests.support.testweb import most_at_once

BASELINE = "scrapy-redis"
TEST_WEB = Web()
CONNECTIONS = 1000
SCALE_ROUNDS = 3
PLOT = Path("docs/speed.png")


class Table:
    """Prints each row as it is measured. The product's rows are the median of several crawls."""

    def __init__(self, repeats):
        self.repeats, self.bars = repeats, {}
        self.baseline = cache(lambda web: measure(BASELINE, web))
        print("| Web | Crawler | Pages per CPU-second | Times scrapy-redis ", end="")
        print("| Worker ms a page | Redis ms a page | First page, s |\n" + "|---" * 7 + "|")

    def add(self, title, crawler, web, *, against=None, repeats=None, **options):
        if crawler == BASELINE:
            result = self.baseline(web)
        else:
            repeats = repeats or (self.repeats if crawler == PRODUCT else 1)
            results = [measure(crawler, web, **options) for _ in range(repeats)]
            result = sorted(results, key=lambda each: each.per_cpu_second)[repeats // 2]
        times = result.per_cpu_second / self.baseline(against).per_cpu_second if against else None
        cells = (
            title,
            crawler,
            f"{result.per_cpu_second:.0f}",
            f"{times:.1f}" if times else "",
            f"{1000 * result.worker_cpu / result.pages:.2f}",
            f"{1000 * result.redis_cpu / result.pages:.2f}" if result.redis_cpu else "",
            f"{result.first_page:.1f}",
        )
        print(f"| {' | '.join(cells)} |", flush=True)
        self.bars[f"{crawler}: {title}"] = result.per_cpu_second
        return result


def peers(table):
    for crawler in (BASELINE, "scrapy", "crawlee", PRODUCT):
        table.add("test web", crawler, TEST_WEB, against=TEST_WEB)


def real(table):
    web = Web(hosts=5, pages=526, folder=str(python_docs()))
    for crawler in (BASELINE, PRODUCT):
        table.add("Python docs on 5 hosts", crawler, web, against=web)


def rabbitmq(table):
    table.add("test web, into RabbitMQ", PRODUCT, TEST_WEB, against=TEST_WEB, rabbitmq=True)


def https(table):
    table.add("test web over HTTPS", PRODUCT, Web(https=True))


def scale(_):
    """A machine's speed drifts, so each crawl is compared with the test web before and after it."""

    def cost(web=TEST_WEB, workers=1):
        return 1 / measure(PRODUCT, web, workers=workers).per_cpu_second

    cases = {
        "two workers": (TEST_WEB, 2),
        "ten times the hosts": (Web(hosts=500), 1),
        "ten times the pages": (Web(pages=1000), 1),
    }
    print("\n| Crawl | CPU a page, against the test web | In each round |\n|---|---|---|")
    before = cost()
    for title, case in cases.items():
        ratios = []
        for _round in range(SCALE_ROUNDS):
            spent, after = cost(*case), cost()
            ratios.append(2 * spent / (before + after))
            before = after
        rounds = ", ".join(f"{ratio:.2f}" for ratio in ratios)
        print(f"| {title} | {statistics.median(ratios):.2f} | {rounds} |", flush=True)


def connections(table):
    web = Web(hosts=2000, pages=10, latency=4)
    spans = [hit[:2] for hit in table.add("2,000 hosts, 4 s latency", PRODUCT, web, repeats=1).hits]
    # Leave out the ramp at each end.
    start = min(start for start, _ in spans) + 2 * web.latency
    end, step = max(end for _, end in spans) - 3 * web.latency, 2 * web.latency
    rate = sum(start <= answered < end for _, answered in spans) / (end - start)
    # Answers come in waves, so a short step is judged by its open requests, not by its answers.
    least_open = min(
        sum(max(min(answered, at + step) - max(asked, at), 0) for asked, answered in spans) / step
        for at in (start + n * step for n in range(int((end - start) // step)))
    )
    print(
        f"\n{most_at_once(spans):,} requests open at once, and {least_open:,.0f} on average in the "
        f"worst {step:.0f} s. {rate * web.latency / CONNECTIONS:.0%} of the rate that "
        f"{CONNECTIONS:,} allow."
    )


def plot(bars, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 0.9 + 0.3 * len(bars)), layout="constrained")
    axes = figure.subplots()
    colours = ["#0b6e69" if name.startswith(PRODUCT) else "#9aa3a8" for name in bars]
    axes.bar_label(axes.barh(list(bars), list(bars.values()), color=colours), fmt="%.0f", padding=3)
    axes.invert_yaxis()
    axes.set_xlabel("Pages per CPU-second, worker plus Redis")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main():
    parts = {part.__name__: part for part in (peers, real, rabbitmq, https, connections, scale)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--plot", type=Path, help=f"default: {PLOT}, if every part is run")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - parts.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    table = Table(arguments.repeats)
    for name in arguments.parts or parts:
        parts[name](table)
    if arguments.plot or not arguments.parts:
        plot(table.bars, arguments.plot or PLOT)


if __name__ == "__main__":
    main()
