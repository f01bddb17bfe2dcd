"""What a project's callback yields."""

import pytest

SPIDER = """
import asyncio
from scrapy import Request, Spider
from scrapy.utils.request import RequestFingerprinter
from .spiders import SITE, path_of

class Pipeline:
    inside = 0

    async def process_item(self, item):
        self.inside += 1
        item["beside"] = self.inside
        await asyncio.sleep(0.05)
        self.inside -= 1
        return item

class Fingerprinter(RequestFingerprinter):
    def fingerprint(self, request):
        if request.url.endswith("/bad"):
            raise KeyError("no fingerprint")
        return super().fingerprint(request)

class Yielding(Spider):
    name = "yielding"
    start_urls = [SITE + "/"]

    def parse(self, response):
        if path_of(response) == "/":
            yield Request(SITE + "/bad")
            yield from ({"number": number} for number in range(10))
            yield from (Request(SITE + "/next") for _ in range(1000))
            yield Request(SITE + "/last")
            raise ValueError("after it all")
"""


@pytest.mark.parametrize("most", [1, 3, 100])
def test_items_go_side_by_side_up_to_the_setting_and_outlast_errors(project, site, most):
    for path in ("/", "/next", "/last"):
        site.page(path)
    worker = project.worker_from(
        SPIDER,
        "yielding",
        ITEM_PIPELINES={"project.yielding.Pipeline": 1, "project.parts.AppendPipeline": 2},
        CONCURRENT_ITEMS=most,
        REQUEST_FINGERPRINTER_CLASS="project.yielding.Fingerprinter",
    )
    assert worker.popen.wait(60) == 0, worker.log
    items = project.items_of(worker)
    assert sorted(item["number"] for item in items) == list(range(10))
    assert max(item["beside"] for item in items) == min(most, 10)
    fetched = sorted(hit.path for hit in site.hits if hit.path != "/robots.txt")
    assert fetched == ["/", "/last", "/next"]
    assert "ValueError: after it all" in worker.log
    assert "KeyError: 'no fingerprint'" in worker.log
