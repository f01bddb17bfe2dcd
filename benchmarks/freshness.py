"""How soon an idle cluster of two workers requests an added URL, and publishes a feed's article."""

import asyncio
import random
import statistics
import time

from streamspider.frontier.connection import Connection
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.offers import seed_offer
from tests.support.servers import RedisCluster, RedisServer, wait_until
from tests.support.site import Answer, html, prose
from tests.support.stage import Stage

ADDED_URLS, ARTICLES, SITES = 40, 12, 8
EXPIRE = 2


async def time_added_urls(redis_url, sites):
    connection, delays = Connection(redis_url), []
    await connection.open()
    try:
        frontier = await Frontier.join(connection, "test")
        for n in range(ADDED_URLS):
            await asyncio.sleep(random.uniform(0.2, 0.4))
            site, path = sites[n % len(sites)], f"/added/{n}"
            added = time.time()
            await frontier.offer([seed_offer(frontier.versioned_rules, site.url(path))])
            await asyncio.to_thread(site.await_request, path)
            delays.append(site.times(path)[0] - added)
    finally:
        await connection.close()
    return delays


def time_articles(crawl, site, articles):
    """From the change of the feed until the message can be read from the page file."""
    delays = []
    for n in range(ARTICLES):
        time.sleep(random.uniform(0, EXPIRE))
        url, added = site.url(f"/article/{n}"), time.time()
        articles.append(url)
        wait_until(lambda url=url: url in crawl.urls, url)
        delays.append(time.time() - added)
    return delays


def measure(name, server):
    with Stage() as stage, server(stage.crawl.folder / "redis") as redis:
        sites, articles = [stage.site(n) for n in range(SITES)], []
        for site in sites:
            site.serve("/robots.txt", status=404)
            site.fallback = lambda hit: Answer(html(prose(hit.path)))

        def feed(hit):
            items = "".join(f"<item><link>{url}</link></item>" for url in articles)
            return Answer(f"<rss><channel>{items}</channel></rss>", type="application/rss+xml")

        crawl, news = stage.crawl, sites[0]
        news.serve("/feed.xml", feed)
        crawl.env["REDIS_URL"] = redis.url
        seeds = [site.url() for site in sites]
        patterns = [{"match": news.pattern(r"/feed\.xml"), "expire": EXPIRE}]
        patterns += [{"match": site.pattern()} for site in sites]
        config = crawl.file(seeds=seeds, mode="continuous", patterns=patterns)
        for worker in [crawl.start(config=config) for _ in range(2)]:
            worker.await_log("Crawling")
        wait_until(lambda: len(crawl.urls) == SITES, "the seeds")
        report(f"{name}: added URL requested", asyncio.run(time_added_urls(redis.url, sites)))

        # Only now, so that no poll of the feed kept the workers awake above.
        config = crawl.file(seeds=[news.url("/feed.xml")], mode="continuous", patterns=patterns)
        crawl.processes[0].stop()
        crawl.start(config=config)
        news.await_request("/feed.xml")
        report(f"{name}: feed article published", time_articles(crawl, news, articles))


def report(what, delays):
    median, worst = statistics.median(delays) * 1000, max(delays) * 1000
    print(f"{what:<44} median {median:6.0f} ms, worst {worst:6.0f} ms of {len(delays)}", flush=True)


def main():
    random.seed(0)
    measure("one Redis", RedisServer)
    measure("three-node cluster", RedisCluster)


if __name__ == "__main__":
    main()
