"""Users' own middlewares, pipelines and signal handlers, beside the generic spider."""

import pytest

from tests.support.scene import any_page, scene_fixture
from tests.support.site import Answer

pytestmark = pytest.mark.xdist_group("components")

REFUSAL = Answer(status=401)
COMPONENTS = """
import logging
from scrapy import Request, signals
from scrapy.exceptions import DropItem, IgnoreRequest

class Downloading:
    def process_request(self, request):
        request.headers["User-Agent"] = "Mine"
        request.headers["X-Token"] = "a\\r\\nX-Smuggled: 1" if "smuggle" in request.url else "t"
        if request.url.endswith("/ignored"):
            raise IgnoreRequest
        if request.url.endswith("/signed") and "X-Signature" not in request.headers:
            return request.replace(headers={"X-Signature": "s"})

    def process_response(self, request, response):
        if response.status == 401:
            return request.replace(headers={"Authorization": "Bearer b"})
        return response.replace(body=response.body.replace(b"All about", b"Rewritten"))

class Scraping:
    async def process_spider_output(self, response, result):
        async for item in result:
            yield item
        if response.url.endswith("/more"):
            yield Request(response.urljoin("/unlinked"))

class Pipeline:
    @classmethod
    def from_crawler(cls, crawler):
        self = cls()
        self.crawler = crawler
        crawler.signals.connect(self.scraped, signals.item_scraped)
        crawler.signals.connect(self.closed, signals.spider_closed)
        return self

    def closed(self):
        stats = self.crawler.stats.get_stats()
        logging.warning("%(item_scraped_count)d items, %(response_received_count)d replies.", stats)

    def scraped(self, item):
        logging.warning("Signalled %s.", item["url"])

    async def process_item(self, item):
        if item["url"].endswith("/dropped"):
            raise DropItem("unwanted")
        try:
            extra = await self.crawler.engine.download_async(Request(item["url"] + "?extra"))
        except IgnoreRequest as refusal:
            return {**item, "extra": str(refusal)}
        return {**item, "extra": extra.status}
"""


@scene_fixture
def web(web):
    site = web.site = web.new_site(latency=0.02)
    site.page("/", "/ignored", "/dropped", "/smuggle", "/more", "/plain", "/signed", "/secret")
    site.serve("/secret", lambda hit: any_page(hit) if hit.headers["Authorization"] else REFUSAL)
    site.page("/dropped", "/behind")
    site.robots("User-agent: *\nDisallow: /plain?extra\n")
    site.fallback = any_page
    settings = web.add_components(COMPONENTS)
    defaults = {"delay": 0.1, "retries": 0, "user_agents": ["Listed"]}
    web.run(settings, seeds=[site.url()], defaults=defaults)


def test_a_middleware_has_the_last_word_on_headers(web):
    sent = {(hit.headers["User-Agent"], hit.headers["X-Token"]) for hit in web.site.hits}
    assert sent == {("Mine", "t")}


def test_a_header_with_a_line_break_is_not_sent(web):
    assert "/smuggle" not in web.site.requests
    assert "the X-Token header has a line break" in web.log


def test_components_may_ignore_drop_rewrite_and_add(web):
    assert web.paths(web.site) == [
        "/",
        "/behind",
        "/more",
        "/plain",
        "/secret",
        "/signed",
        "/unlinked",
    ]
    assert "/ignored" not in web.site.requests
    assert all("Rewritten" in page["html"] for page in web.crawl.pages)


def test_a_middlewares_changed_copy_of_a_request_is_sent_in_its_place(web):
    signatures = [hit.headers["X-Signature"] for hit in web.site.hits if hit.path == "/signed"]
    assert signatures == ["s"]
    assert web.site.requests.count("/secret") == 2


def test_signals_are_sent(web):
    assert [web.log.count(f"Signalled {url}.") for url in web.crawl.urls] == [1] * 7


def test_scrapys_stats_count_signals_whether_or_not_anyone_listens(web):
    replies = len(web.site.hits) - 1  # the middleware answered one with a request
    assert f"7 items, {replies} replies." in web.log


def test_a_pipelines_download_waits_for_a_permit_and_obeys_robots_txt(web):
    assert web.crawl.page(web.site.url("/more"))["extra"] == 200
    assert web.crawl.page(web.site.url("/plain"))["extra"] == "disallowed by robots.txt"
    assert web.site.most_open() == 1
    assert min(web.site.gaps()) >= 0.1
