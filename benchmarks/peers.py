"""The crawlers to compare with: `python -m benchmarks.peers NAME SEEDS_FILE [REDIS_URL]`.

Each is set up for a broad crawl. None pays for output: those in Python turn every page into JSON,
which they drop.
"""

import asyncio
import gc
import json
import sys
import time
from collections.abc import Mapping
from pathlib import Path

OPEN_REQUESTS = 256
WITH_REDIS = ("scrapy-redis", "scrapy + add-on")
SCRAPY = {
    "CONCURRENT_REQUESTS": OPEN_REQUESTS,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 4,
    "COOKIES_ENABLED": False,
    "DOWNLOAD_DELAY": 0,
    "LOG_LEVEL": "WARNING",
    "REACTOR_THREADPOOL_MAXSIZE": 20,
    "REMOTE_CONTROL_ENABLED": False,
    "ROBOTSTXT_OBEY": True,
    "TELNETCONSOLE_ENABLED": False,
}


def command_of(name: str, seeds: Path, env: Mapping[str, str]) -> list[str]:
    if name != "wget2":
        return [sys.executable, "-m", "benchmarks.peers", name, str(seeds), env["REDIS_URL"]]
    options = ["--recursive", "--level=0", f"--input-file={seeds}", "--delete-after", "--quiet"]
    options += ["--filter-urls", r"--accept-regex=\.html|/robots\.txt", "--compression=gzip"]
    options += [f"--max-threads={min(OPEN_REQUESTS, 4 * len(seeds.read_text().split()))}"]
    options += [f"--directory-prefix={seeds.parent / 'wget2'}"]
    options += ["--no-proxy", "--no-ocsp", "--no-ocsp-stapling", "--no-hsts", "--no-hpkp"]
    options += [f"--ca-certificate={env['SSL_CERT_FILE']}"] if "SSL_CERT_FILE" in env else []
    return ["wget2", *options]


def serialise(url, html):
    json.dumps({"url": url, "html": html, "charset": "utf-8", "time": int(time.time() * 1000)})


def with_trafilatura(**options):
    import trafilatura

    return lambda url, html: serialise(url, trafilatura.extract(html, url, fast=True, **options))


def scrapy_with(seeds, settings, serialise=serialise):
    from scrapy import Request, Spider
    from scrapy.crawler import CrawlerProcess
    from scrapy.http import HtmlResponse
    from scrapy.linkextractors import LinkExtractor

    extractor = LinkExtractor(allow=r"^https?://127\.")

    class Broad(Spider):
        name = "broad"

        async def start(self):
            for seed in seeds:
                yield Request(seed)

        def parse(self, response):
            if isinstance(response, HtmlResponse):
                serialise(response.url, response.text)
                yield from response.follow_all(extractor.extract_links(response))

    process = CrawlerProcess(SCRAPY | settings)
    process.crawl(Broad)
    process.start()


async def crawlee(seeds):
    from crawlee import ConcurrencySettings
    from crawlee.crawlers import ParselCrawler
    from crawlee.storage_clients import MemoryStorageClient

    crawler = ParselCrawler(
        concurrency_settings=ConcurrencySettings(
            min_concurrency=64, desired_concurrency=64, max_concurrency=OPEN_REQUESTS
        ),
        configure_logging=False,
        respect_robots_txt_file=True,
        storage_client=MemoryStorageClient(),
        use_session_pool=False,
    )

    @crawler.router.default_handler
    async def handle(context):
        serialise(context.request.url, (await context.http_response.read()).decode())
        await context.enqueue_links(selector='a[href$=".html"]', strategy="all")

    await crawler.run(seeds)


async def crawlberg(seeds):
    """It always makes Markdown and metadata."""
    from crawlberg import CrawlConfig, SsrfPolicy, crawl, create_engine

    config = CrawlConfig(
        max_concurrent=4,
        rate_limit_ms=0,
        respect_robots_txt=True,
        stay_on_domain=True,
        include_paths=[r"\.html$"],
        max_links_per_page=50_000,
        ssrf=SsrfPolicy(deny_private=False),
    )
    engine = create_engine(config)

    async def crawl_site(seed: str) -> None:
        for page in (await crawl(engine, seed)).pages:
            serialise(page.url, page.markdown and page.markdown.content)

    await asyncio.gather(*map(crawl_site, seeds))


async def bare_loop(seeds: list[str]) -> None:
    """Only what no crawler can leave out, with the fastest libraries that Python has for it.

    It builds no tree, and has no robots.txt, no limit for a site and no state outside itself.
    """
    import aiohttp
    import can_ada
    import frostwork
    import orjson

    anchors = frostwork.Page().field_all("links", "a::attr(href)")
    known, places = set(seeds), asyncio.Semaphore(OPEN_REQUESTS)

    async def visit(url: str) -> None:
        async with places, client.get(url) as answer:
            html = await answer.read()
        orjson.dumps({"url": url, "html": html.decode(), "time": int(time.time() * 1000)})
        here = can_ada.parse(url)
        for href in anchors.extract(html, encoding="utf-8").to_dict()["links"]:
            if not href.endswith(".html") or (link := str(here + href)) in known:
                continue
            known.add(link)
            if link.startswith(("http://127.", "https://127.")):
                visits.create_task(visit(link))

    gc.set_threshold(50_000, 20, 100)
    connector = aiohttp.TCPConnector(limit=OPEN_REQUESTS)
    async with aiohttp.ClientSession(connector=connector) as client, asyncio.TaskGroup() as visits:
        for seed in seeds:
            visits.create_task(visit(seed))


def main(name, seeds_file, redis_url=None):
    seeds = Path(seeds_file).read_text().split()
    if name == "crawlee":
        asyncio.run(crawlee(seeds))
    elif name == "crawlberg":
        asyncio.run(crawlberg(seeds))
    elif name == "bare loop":
        import uvloop

        uvloop.run(bare_loop(seeds))
    elif name == "scrapy + add-on":
        scrapy_with(seeds, {"ADDONS": {"streamspider.Addon": 0}, "REDIS_URL": redis_url})
    elif name == "scrapy + trafilatura":
        scrapy_with(seeds, {}, with_trafilatura())
    elif name == "scrapy + trafilatura's Markdown":
        wanted = dict.fromkeys(("with_metadata", "include_links", "include_images"), True)
        scrapy_with(seeds, {}, with_trafilatura(output_format="markdown", **wanted))
    elif name == "scrapy":
        queue = "scrapy.pqueues.DownloaderAwarePriorityQueue"
        scrapy_with(seeds, {"SCHEDULER_PRIORITY_QUEUE": queue})
    elif name == "scrapy-redis":
        shared = {
            "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
            "REDIS_URL": redis_url,
            "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
            "SCHEDULER_PERSIST": True,
        }
        scrapy_with(seeds, shared)
    else:
        sys.exit(f"There is no peer named {name}")


if __name__ == "__main__":
    main(*sys.argv[1:])
