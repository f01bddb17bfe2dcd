"""Which of a project spider's requests are put to the frontier."""

from collections import Counter
from types import SimpleNamespace

import pytest
from scrapy import Request, Spider
from scrapy.settings import Settings
from scrapy.utils.request import RequestFingerprinter

from streamspider.addon.queue import RequestQueue
from tests.processing.bench import SITE, Bench

pytestmark = pytest.mark.quick


class ByLanguage(RequestFingerprinter):
    def fingerprint(self, request):
        return super().fingerprint(request) + request.headers.get("Accept-Language", b"")


class Queueing:
    def __init__(self, folder, fingerprinter=RequestFingerprinter):
        self.bench, self.stats = Bench(folder), Counter()
        crawler = SimpleNamespace(
            spider=Spider("own"),
            settings=Settings(),
            request_fingerprinter=fingerprinter(),
            stats=SimpleNamespace(inc_value=lambda name: self.stats.update([name])),
        )
        self.queue = RequestQueue(crawler, self.bench.client, self.bench.processor.link_cache, 1)

    def offers(self, **request):
        async def put():
            return self.queue.put(Request(SITE + "/a", **request), None, None)

        return self.bench.run(put())


def test_a_duplicate_that_redis_has_answered_is_filtered_in_the_worker(tmp_path):
    worker = Queueing(tmp_path)
    assert [worker.offers(), worker.offers()] == [True, False]
    assert worker.stats == {"scheduler/enqueued": 1, "dupefilter/filtered": 1}


@pytest.mark.parametrize("other", [{"dont_filter": True}, {"method": "POST"}, {"body": "x"}])
def test_a_request_that_scrapy_would_not_filter_is_offered(tmp_path, other):
    worker = Queueing(tmp_path)
    assert [worker.offers(), worker.offers(**other)] == [True, True]


def test_a_projects_own_fingerprinter_says_what_a_duplicate_is(tmp_path):
    worker = Queueing(tmp_path, ByLanguage)
    offered = [worker.offers(headers={"Accept-Language": each}) for each in ("en", "zh", "en")]
    assert offered == [True, True, False]


def test_a_duplicate_is_offered_again_after_an_outage_and_in_a_later_run(tmp_path):
    worker = Queueing(tmp_path)
    worker.offers()
    worker.bench.client.redis_generation += 1
    assert worker.offers()
    worker.queue.run += 1
    assert worker.offers()
