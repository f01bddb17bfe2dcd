"""Memory of Redis and of a worker, at size. It exits with status 1 if a figure misses its bound.

python -m benchmarks.memory [redis] [page] [worker] [large] [patterns]
"""

import argparse
import asyncio
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks import memory_redis
from streamspider.rules import load
from tests.support.crawling import Crawling
from tests.support.servers import RedisServer, valkey_program
from tests.support.tree_web import TreeWeb

MOST_WORKER_MB = 300
MOST_WORKER_MB_WITH_LARGE_PAGES = 400
missed = []


def bounded(name, value, most, unit):
    if value > most:
        missed.append(f"{name}: {value:,.1f} {unit}, over {most:,.1f}")
    return f"{name} {value:,.1f} {unit}"


def redis(options):
    for domains in options.domains:
        first = None
        for urls in options.urls:
            cost = asyncio.run(memory_redis.frontier_costs(options.server, urls, domains))
            seeds = asyncio.run(memory_redis.frontier_costs(options.server, urls, domains, False))
            first = first or cost
            figures = [
                bounded("seen", cost["seen"], 32, "B"),
                f"of which fetched pages' records {cost['records in seen']:.1f} B",
                bounded("seen without found_on", seeds["seen"], 32, "B"),
                bounded("found_on", cost["queued"] - seeds["queued"], 16, "B"),
                bounded("queued", cost["queued"], 170, "B"),
                bounded("domain", cost["domain"], 1500, "B"),
                bounded("claim", cost["claim"], 1.5 * first["claim"], "µs"),
                bounded("finish", cost["finish"], 1.5 * first["finish"], "µs"),
                bounded(f"longest script ({cost['longest'][1]})", cost["longest"][0], 50, "ms"),
            ]
            print(f"{urls:,} URLs, {domains:,} domains: {', '.join(figures)}", flush=True)


def page(options):
    parts = asyncio.run(memory_redis.fetched_page_costs(options.server))
    listed = ", ".join(f"{part} {size:.0f}" for part, size in parts.items())
    whole = sum(parts.values())
    print(
        bounded("A fetched page:", whole - parts["revisit"], 130, "B") + ",",
        bounded("with its revisit", whole, 300, "B"),
        f"({listed})",
    )
    expired = asyncio.run(memory_redis.expired_page_cost(options.server))
    print(f"Once it has left the seen set: {expired:.0f} B", flush=True)
    for what, values in (("a price", [b'"129.00"']), ("100 bytes", [b"1" * 100])):
        parts = asyncio.run(memory_redis.fetched_page_costs(options.server, values))
        size = sum(parts.values()) - parts["revisit"]
        print(f"A fetched page, if {what} is watched: {size:.0f} B", flush=True)


def watch_worker(options, web, **defaults):
    """Crawl the whole web. Returns (pages served, megabytes resident) as it went."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(RedisServer(folder / "redis", program=options.server))
        stack.enter_context(web)
        crawl = Crawling(folder)
        stack.callback(crawl.close)
        crawl.env["REDIS_URL"] = server.url
        rules = web.rules(limitation=-1, **defaults)
        worker, samples = crawl.start(config=crawl.file(**rules)), []
        process = psutil.Process(worker.pid)
        while worker.is_running:
            samples.append((web.served, process.memory_info().rss / 1e6))
            time.sleep(0.02)
        worker.wait()
        published = sum(1 for file in crawl.data.glob("*/pages/*.jsonl") for _ in file.open("rb"))
        if published != web.pages:
            sys.exit(f"{published:,} of {web.pages:,} pages were published:\n{worker.log}")
        return samples


def worker(options):
    pages = options.pages
    samples = watch_worker(options, TreeWeb(200, pages, keep_spans=False), parallelism=4)
    peaks = [max(size for n, size in samples if n <= pages * fifth / 5) for fifth in range(1, 5)]
    peaks.append(max(size for _, size in samples))
    print(
        f"Worker over {pages:,} pages: {bounded('peak', peaks[-1], MOST_WORKER_MB, 'MB')};",
        f"by fifths {', '.join(f'{peak:.0f}' for peak in peaks)};",
        bounded("growth in the last two", peaks[-1] - peaks[2], 0.1 * peaks[2], "MB"),
        flush=True,
    )


def large(options):
    for sites in (100, 400):
        web = TreeWeb(sites, sites, fanout=sites, size=10_000_000 - 100 * sites, keep_spans=False)
        most = max(size for _, size in watch_worker(options, web, timeout="10m"))
        peak = bounded("peak", most, MOST_WORKER_MB_WITH_LARGE_PAGES, "MB")
        print(f"Worker with {sites} pages of 10 MB due at once: {peak}", flush=True)


def patterns(_):
    def cost(sources, urls):
        with tempfile.TemporaryDirectory() as folder:
            file = Crawling(Path(folder)).file(patterns=[{"match": each} for each in sources])
            match = load({"config": str(file)}).rules.match
        for url in urls[:: len(urls) // 10]:
            match(url)
        start = time.process_time()
        for url in urls:
            match(url)
        return (time.process_time() - start) / len(urls) * 1e6

    def for_sites(count):
        sources = [rf"https://www\.site-{n:06}\.com/news/\d+/.*" for n in range(count)]
        offers = (memory_redis.offer_for(n, n % count) for n in range(200_000))
        return cost(sources, [offer.origin + offer.entry[8:].decode() for offer in offers])

    few, many = for_sites(5), for_sites(5000)
    print(f"Matching a URL: 5 patterns {few:.1f} µs,", bounded("5,000", many, 2 * few, "µs"))
    stalling = cost(
        [r"https://a\.com/(a+)+b", r".*(.*a){20}b"], ["https://a.com/" + "a" * 2000] * 100
    )
    print(bounded("A URL built to make two patterns backtrack:", stalling, 1000, "µs"))


def main():
    parts = {part.__name__: part for part in (redis, page, worker, large, patterns)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", help=f"default: {' '.join(parts)}")
    parser.add_argument("--server", help="a Redis or Valkey program; default: Valkey")
    parser.add_argument("--urls", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--domains", type=int, nargs="+", default=[1000, 100_000])
    parser.add_argument("--pages", type=int, default=500_000, help="that the worker crawls")
    options = parser.parse_args()
    options.server = options.server or valkey_program()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in options.parts or parts:
        parts[name](options)
    for miss in missed:
        print(f"MISSED: {miss}")
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
