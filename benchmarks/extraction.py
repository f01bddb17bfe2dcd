"""What extraction costs a crawl. It exits with status 1 if a figure misses its bound.

uv run --group benchmarks python -m benchmarks.extraction [cost] [peers] [memory] [huge]
"""

import argparse
import re
import signal
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from benchmarks.harness import PRODUCT, measure
from benchmarks.harness_web import Web
from tests.support.crawling import Crawling
from tests.support.documentation import python_docs
from tests.support.servers import RedisServer
from tests.support.site import Answer, Site
from tests.support.tree_web import TreeWeb

TEXT, ALL = ("text=true",), ("text=true", "markdown=true", "metadata=true")
MOST_TIMES = {TEXT: 2.5, ALL: 3.5}
MOST_WORKER_MB = 300
MOST_DELAY = 1.25
HUGE_SIZE = 8_000_000
missed = []


def docs_on(hosts):
    return Web(hosts=hosts, pages=526, folder=str(python_docs()))


def milliseconds(crawler, web, keys=()):
    return 1000 / measure(crawler, web, keys=keys).per_cpu_second


def bounded(name, value, most):
    if value > most:
        missed.append(f"{name}: {value:,.2f}, over {most:,.2f}")
    return value


def cost(options):
    """A machine's speed drifts, so each round has a plain crawl before and after it."""
    web, times = docs_on(5), {keys: [] for keys in MOST_TIMES}
    before = milliseconds(PRODUCT, web)
    for _ in range(options.rounds):
        spent = {keys: milliseconds(PRODUCT, web, keys) for keys in times}
        after = milliseconds(PRODUCT, web)
        for keys in times:
            times[keys].append(2 * spent[keys] / (before + after))
        before = after
    print(f"A plain crawl: {before:.1f} ms of CPU a page")
    for keys, ratios in times.items():
        name = " ".join(keys)
        median = bounded(name, statistics.median(ratios), MOST_TIMES[keys])
        print(f"{name}: {median:.2f} times that ({', '.join(f'{r:.2f}' for r in ratios)})")


def peers(_):
    print("| Crawler | Makes | CPU ms a page |\n|---|---|---|")
    for crawler, makes, keys in (
        (PRODUCT, "HTML", ()),
        (PRODUCT, "text", TEXT),
        (PRODUCT, "text, Markdown and metadata", ALL),
        ("scrapy", "HTML", ()),
        ("scrapy + trafilatura", "text", ()),
        ("scrapy + trafilatura's Markdown", "Markdown and metadata", ()),
        ("crawlberg", "Markdown and metadata", ()),
    ):
        print(
            f"| {crawler} | {makes} | {milliseconds(crawler, docs_on(1), keys):.1f} |", flush=True
        )


def peak_of(pid):
    with suppress(OSError, TypeError):
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    return 0


def run_worker(until, **rules):
    """Returns the peak megabytes of the worker, and of all its children together."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        crawl = Crawling(folder)
        crawl.env["REDIS_URL"] = stack.enter_context(RedisServer(folder / "redis")).url
        stack.callback(crawl.close)
        keys = dict.fromkeys(("text", "markdown", "metadata"), True)
        worker = crawl.start(config=crawl.file(**rules), limitation=-1, **keys)
        process, own, others = psutil.Process(worker.pid), 0, 0
        while worker.is_running and not until():
            with suppress(psutil.NoSuchProcess):
                own = max(own, peak_of(worker.pid))
                others = max(others, sum(each.memory_info().rss for each in process.children()))
            time.sleep(0.5)  # listing processes is slow, and this one also serves the sites
        worker.send(signal.SIGTERM)
        worker.popen.wait()
        if " unreadable" in worker.log or "ERROR" in worker.log:
            sys.exit(worker.log)
        return own / 1e6, others / 1e6


def told(name, own, others):
    own = bounded(f"the worker's MB with {name}", own, MOST_WORKER_MB)
    print(f"With {name}: the worker {own:.0f} MB, its children {others:.0f} MB", flush=True)


def memory(_):
    sites = [Site(f"127.0.1.{n}") for n in range(1, 6)]
    for site in sites:
        site.folder(python_docs())
    seeds = [site.url("/index.html") for site in sites]
    peaks = run_worker(lambda: False, seeds=seeds, defaults={"parallelism": 4})
    told("the Python docs on 5 hosts", *peaks)
    for site in sites:
        site.stop()


def huge_site(number):
    """Its pages are the largest page of the Python docs' library, many times over."""
    real = (python_docs() / "library/stdtypes.html").read_text()
    body = re.sub(r' href="[^"]*"', "", real[real.index("<section") : real.rindex("</section>")])
    site, paths = Site(f"127.0.2.{number}"), [f"/huge/{n}" for n in range(500)]
    filling = (body * (HUGE_SIZE // len(body.encode()))).encode()
    site.page("/", *paths)
    site.fallback = lambda hit: Answer(b"<h1>%b</h1>%b" % (hit.path.encode(), filling))
    site.robots("")
    return site


def huge(options):
    """Times 20 other sites, which answer in 50 ms, with and without sites of huge pages."""

    def crawl(count):
        bigs = [huge_site(number + 1) for number in range(count)]
        with TreeWeb(20, 4000, latency=0.05) as web:
            rules = web.rules()
            rules["seeds"] += [big.url() for big in bigs]
            rules["patterns"] += [{"match": r"http://127\.0\.2\..*", "parallelism": 4}]
            peaks = run_worker(lambda: web.served >= web.pages, **rules)
            starts = [start for spans in web.spans.values() for start, _ in spans]
        for big in bigs:
            big.stop()
        return max(starts) - min(starts), sum(len(big.page_requests) - 1 for big in bigs), peaks

    for count in (1, 20):
        ratios = []
        for _ in range(options.rounds):
            (alone, *_), (beside, fetched, peaks) = crawl(0), crawl(count)
            ratios.append(beside / alone)
            print(f"Other sites: {alone:.1f} s alone, {beside:.1f} s beside {fetched} huge pages")
            told(f"huge pages on {count} sites", *peaks)
        median = bounded(f"the delay by {count} sites", statistics.median(ratios), MOST_DELAY)
        print(f"Median: {median:.2f} times as long", flush=True)


def main():
    parts = {part.__name__: part for part in (cost, peers, memory, huge)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.parts) - parts.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in options.parts or parts:
        parts[name](options)
    sys.exit("\n".join(["Missed:", *missed]) if missed else 0)


if __name__ == "__main__":
    main()
