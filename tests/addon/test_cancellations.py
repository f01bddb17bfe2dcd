"""A project's code that awaits a cancelled future. Plain Scrapy loses the item, or hangs."""

import pytest

SPIDER = """
from scrapy import Request, Spider
from .spiders import SITE, path_of
from tests.support.cancelled import await_cancelled

class Pipeline:
    async def process_item(self, item):
        if item["path"] == "/pipeline":
            await await_cancelled()
        return item

class Middleware:
    async def process_request(self, request):
        if request.url.endswith("/robots.txt"):
            await await_cancelled()

class Cancelling(Spider):
    name = "cancelling"

    async def start(self):
        for path in ("/callback", "/pipeline", "/sound"):
            yield Request(SITE + path)
        await await_cancelled()

    async def parse(self, response):
        yield {"path": path_of(response)}
        if path_of(response) == "/callback":
            await await_cancelled()
"""


@pytest.mark.parametrize("items_at_once", [1, 100])
def test_it_is_an_error_like_any_other(project, site, items_at_once):
    for path in ("/callback", "/pipeline", "/sound"):
        site.page(path)
    worker = project.worker_from(
        SPIDER,
        "cancelling",
        ITEM_PIPELINES={"project.cancelling.Pipeline": 1, "project.parts.AppendPipeline": 2},
        CONCURRENT_ITEMS=items_at_once,
    )
    assert worker.popen.wait(60) == 0, worker.log
    assert project.items_of(worker) == [{"path": "/callback"}, {"path": "/sound"}]
    assert "RuntimeError: a callback, middleware or pipeline was cancelled" in worker.log
    assert "Error while reading start items and requests" in worker.log
    assert "'streamspider/error': 2" in worker.log
    assert "'streamspider/fetched': 1" in worker.log


def test_robots_txt_is_not_asked_for_again_without_end(project, site):
    worker = project.worker_from(
        SPIDER,
        "cancelling",
        DOWNLOADER_MIDDLEWARES={"project.cancelling.Middleware": 1},
        RETRY_TIMES=0,
    )
    assert worker.popen.wait(60) == 0, worker.log
    assert "its site's requests fail: a callback, middleware or pipeline was" in worker.log
    assert site.requests == []
