"""Users' components that end a page in ways of which no Scrapy signal tells."""

import pytest

from tests.control.operating import Operator
from tests.support.scene import any_page, scene_fixture

pytestmark = pytest.mark.xdist_group("unruly components")

COMPONENTS = """
from scrapy.exceptions import CloseSpider
from tests.support.cancelled import await_cancelled

class Downloading:
    async def process_request(self, request):
        if request.url.endswith("/cancelled/request"):
            await await_cancelled()

class Scraping:
    async def process_spider_output(self, response, result):
        async for item in result:
            if response.url.endswith("/last"):
                raise CloseSpider
            if not response.url.endswith("/filtered"):
                yield item

class Pipeline:
    async def process_item(self, item):
        if item["url"].endswith("/cancelled/item"):
            await await_cancelled()
        return item
"""

scene = scene_fixture()


@scene_fixture
def web(web):
    site = web.site = web.new_site()
    site.page("/", "/cancelled/request", "/cancelled/item", "/filtered")
    site.fallback = any_page
    settings = web.add_components(COMPONENTS) | {"LOG_FILE": str(web.folder / "tracebacks.log")}
    web.run(settings, seeds=[site.url()], defaults={"retries": 0})


def reason_of(web, path):
    return Operator(web.crawl).json("why", web.site.url(path))["reason"]


@pytest.mark.parametrize("path", ["/cancelled/request", "/cancelled/item"])
def test_a_component_that_awaits_a_cancelled_future_fails_only_its_url(web, path):
    assert reason_of(web, path) == "error"


def test_a_page_that_a_spider_middleware_leaves_out_counts_as_dropped(web):
    assert web.paths(web.site) == ["/"]
    assert reason_of(web, "/filtered") == "dropped"


def test_a_page_cut_short_by_close_spider_is_published_in_the_next_run(scene):
    site = scene.new_site()
    site.page("/", "/last")
    site.fallback = any_page
    scene.add_components(COMPONENTS)
    scene.run({"SPIDER_MIDDLEWARES": {"mine.Scraping": 543}}, seeds=[site.url()])
    assert scene.paths(site) == ["/"]
    scene.run(seeds=[site.url()])
    assert scene.paths(site) == ["/", "/last"]
