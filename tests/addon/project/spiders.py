import asyncio
import itertools
import os
import threading
from datetime import date
from decimal import Decimal
from typing import ClassVar

from scrapy import Request, Spider, signals
from scrapy.exceptions import CloseSpider, DontCloseSpider
from scrapy.http import JsonRequest
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule, SitemapSpider
from scrapy_redis.spiders import RedisSpider

from streamspider.spiders.generic import GenericSpider

from .parts import Product, Shelf

SITE = os.environ.get("SITE", "")


def path_of(response):
    return response.url.removeprefix(SITE)


class Links(CrawlSpider):
    name = "links"
    start_urls = (f"{SITE}/",)
    rules = (Rule(LinkExtractor(), callback="parse_page", follow=True),)

    def parse_page(self, response):
        """@url data:,hello
        @returns items 1 1
        """
        yield {"path": path_of(response), "depth": response.meta.get("depth")}


class Map(SitemapSpider):
    name = "map"
    sitemap_urls = (f"{SITE}/robots.txt",)

    def parse(self, response):
        yield {"path": path_of(response)}


class Pager(Spider):
    name = "pager"

    async def start(self):
        for shelf in range(3):
            yield self.page(shelf, 0)

    def page(self, shelf, number):
        arguments = {"shelf": shelf, "number": number}
        url = f"{SITE}/page/{shelf * 10 + number + 1}"
        return Request(url, self.parse_page, cb_kwargs=arguments, dont_filter=True)

    def parse_page(self, response, shelf, number):
        yield {"path": path_of(response), "shelf": shelf, "number": number}
        if number < 9:
            yield self.page(shelf, number + 1)


class Oddities(Spider):
    name = "oddities"
    allowed_domains = ("127.0.0.1",)
    custom_settings: ClassVar = {
        "CONCURRENT_REQUESTS": 2,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
        "RETRY_TIMES": 1,
        "SCRAPER_SLOT_MAX_ACTIVE_SIZE": 3000,
        "DOWNLOADER_MIDDLEWARES": {
            "project.parts.AgentMiddleware": 400,
            "project.parts.TokenMiddleware": 410,
        },
        "ITEM_PIPELINES": {
            "scrapy.pipelines.files.FilesPipeline": 1,
            "project.parts.AppendPipeline": 900,
        },
        "FILES_STORE": f"files-{os.getpid()}",
    }
    has_idled = False

    async def start(self):
        self.crawler.signals.connect(self.idle, signals.spider_idle)
        for _ in range(2):
            yield self.ask("/twice", dont_filter=True)
        yield Request(f"{SITE}/hub", self.hub)
        yield self.ask("/echo?depth", meta={"depth": "top"})

    def ask(self, path, **options):
        url = SITE + path if path.startswith("/") else path
        return Request(url, self.note, errback=self.failed, **options)

    def hub(self, response):
        rich = {
            1: (date(2024, 2, 29), Decimal("1.10")),
            "more": [{b"x"}, Product(name="茶"), Shelf(3)],
        }
        yield self.ask("/echo?rich", meta={"rich": rich}, priority=10**9)
        yield self.ask("/echo", method="POST", body="a=1")
        yield self.ask("/echo", method="POST", body="a=2")
        yield JsonRequest(f"{SITE}/echo", self.note, data={"b": 1})
        yield self.ask("/echo?given", cookies={"given": "1"}, meta={"cookiejar": "own"})
        yield self.ask("/echo?token", meta={"token_url": f"{SITE}/token"})
        for path in (
            "/once",
            "/once",
            "/moved",
            "/flaky",
            "/broken",
            "/missing",
            "/secret",
            "/zipped",
        ):
            yield self.ask(path)
        yield self.ask("/hangs-up")
        yield self.ask("http://127.0.1.1:1/offsite")
        yield self.ask(f"{os.environ['DEAD']}/dead")
        yield self.ask("data:,inline", meta={"allow_offsite": True})
        for number in range(8):
            yield Request(f"{SITE}/gallery?{number}", self.gallery, cb_kwargs={"number": number})

    def gallery(self, response, number):
        yield {"path": f"gallery {number}", "file_urls": [f"{os.environ['FILES']}/{number}.txt"]}

    def note(self, response):
        facts = {"path": path_of(response), "text": response.body.decode()}
        yield facts | {
            "rich": repr(response.meta.get("rich")),
            "type": type(response.request).__name__,
        }

    def failed(self, failure):
        yield {"path": path_of(failure.request), "error": failure.type.__name__}

    def idle(self):
        if not self.has_idled:
            self.has_idled = True
            self.crawler.engine.crawl(self.ask("/late"))
            raise DontCloseSpider


class Members(Spider):
    """Stops after logging in, so that another worker has to go on."""

    name = "members"
    custom_settings: ClassVar = {"CONCURRENT_REQUESTS": 1}

    async def start(self):
        yield self.log_in("ann")

    def log_in(self, user):
        return Request(f"{SITE}/login?{user}", self.logged_in, meta={"cookiejar": ("user", user)})

    def logged_in(self, response):
        if response.meta["cookiejar"][1] == "ann":
            yield self.log_in("bob")
            return
        self.crawler.engine.pause()
        for user in ("ann", "bob", "eve"):
            yield Request(f"{SITE}/account?{user}", meta={"cookiejar": ("user", user)})
        raise CloseSpider("logged in")

    def parse(self, response):
        yield {"path": path_of(response), "cookie": response.text}


class Careless(Spider):
    name = "careless"
    start_urls = (f"{SITE}/",)

    def parse(self, response):
        yield Request(f"{SITE}/page/1", lambda response: None)
        yield Request(f"{SITE}/page/2", meta={"deep": [threading.Lock()]})
        yield Request(f"{SITE}/page/3", self.note)
        yield Request(os.environ["BROKEN"], self.note)

    def note(self, response):
        yield {"path": path_of(response)}


class Endless(Spider):
    name = "endless"

    async def start(self):
        for number in itertools.count():
            self.crawler.stats.set_value("started", number)
            yield Request(f"{SITE}/?{number}")

    def parse(self, response):
        yield {"ahead": self.crawler.stats.get_value("started") - int(response.url.split("?")[1])}


class SlowStart(Spider):
    name = "slow_start"

    async def start(self):
        yield Request(f"{SITE}/first", dont_filter=True)
        yield Request(f"{SITE}/held", dont_filter=True)
        if os.environ.get("STALL"):
            await asyncio.Event().wait()
        yield Request(f"{SITE}/second", dont_filter=True)

    def parse(self, response):
        yield {"path": path_of(response)}


class Fed(RedisSpider):
    name = "fed"
    redis_key = "work:%(name)s"

    def make_request_from_data(self, data):
        if data == b"die" and os.environ.get("FRAGILE"):
            os._exit(9)
        return super().make_request_from_data(f"{SITE}/die" if data == b"die" else data)

    def parse(self, response):
        yield {"path": path_of(response), "job": response.meta.get("job")}


class Extended(GenericSpider):
    name = "extended"
    custom_settings: ClassVar = {"SPIDER_MIDDLEWARES": {"project.spiders.AskingMiddleware": 1}}

    def answered(self, response, question):
        yield {"url": response.url, "question": question, "answer": response.text, "time": 0}

    def refused(self, failure):
        yield {"url": failure.request.url, "status": failure.value.response.status, "time": 0}


class AskingMiddleware:
    @classmethod
    def from_crawler(cls, crawler):
        middleware = cls()
        middleware.spider = crawler.spider
        return middleware

    async def process_spider_output(self, response, result):
        async for output in result:
            yield output
        if path_of(response) == "/":
            spider, asked = self.spider, {"question": (1, 2)}
            yield Request(f"{SITE}/plain")
            yield Request(f"{SITE}/form", method="POST", body="q=1")
            yield Request(
                f"{SITE}/api", spider.answered, method="POST", body="q=2", cb_kwargs=asked
            )
            yield Request(f"{SITE}/missing", spider.answered, errback=spider.refused)
