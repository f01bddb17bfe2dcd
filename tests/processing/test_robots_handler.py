"""What all workers are told of a robots.txt."""

import pytest

from streamspider.frontier.entries import Health, Kind
from streamspider.frontier.robots_cache import PRIVATE
from streamspider.transports.base import Fault
from tests.processing.bench import SITE

DAY = 24 * 3600 * 1000
TEXT = "User-agent: *\nCrawl-delay: 2\nSitemap: https://cdn.test/map.xml\n"


@pytest.fixture
def lease(bench):
    return bench.lease("/robots.txt", Kind.ROBOTS, depth=0)


def test_the_text_and_its_delay_are_reported_and_its_sitemaps_offered(bench, lease):
    bench.read(lease, TEXT, type="text/plain")
    [report] = bench.client.reports
    assert (report.origin, report.body) == (SITE, TEXT.encode())
    assert (report.health, report.crawl_delay, report.lifetime) == (Health.GOOD, 2000, DAY)
    assert bench.offered == ["https://cdn.test/map.xml"]


def test_a_host_that_only_serves_a_sitemap_has_its_own_left_alone(bench):
    bench.read(bench.lease("https://cdn.test/robots.txt", Kind.ROBOTS, depth=1), TEXT)
    assert (len(bench.client.reports), bench.offered) == (1, [])


@pytest.mark.parametrize(
    ("status", "body", "health"),
    [
        (404, TEXT, Health.GOOD),
        (200, "<html>Not found</html>", Health.GOOD),
        (500, TEXT, Health.DOWN),
        (429, TEXT, Health.THROTTLED),
    ],
)
def test_a_missing_file_has_no_rules_and_a_failing_one_holds_its_site(
    bench, lease, status, body, health
):
    bench.read(lease, body, status)
    assert [(report.health, report.body) for report in bench.client.reports] == [(health, b"")]


@pytest.mark.parametrize(
    ("proxy", "health"), [("http://p.test:1", Health.DOWN), (None, Health.GOOD)]
)
def test_a_refusal_signed_by_our_proxy_says_nothing_of_the_file(bench, proxy, health):
    lease = bench.lease("http://example.org/robots.txt", Kind.ROBOTS, depth=0)
    bench.read(lease, status=403, server="tinyproxy", proxy=proxy)
    assert bench.client.reports[0].health == health


def test_a_redirected_file_answers_for_every_origin_on_its_way(bench, lease):
    bench.read(lease, status=301, location="https://www.example.org/robots.txt")
    assert bench.client.reports == []
    bench.read(bench.follow(), "User-agent: *\nDisallow: /x\n")
    assert [report.origin for report in bench.client.reports] == [SITE, "https://www.example.org"]


def test_a_private_address_closes_the_origin_but_not_one_that_redirects_there(bench, lease):
    bench.fail(lease, Fault.PRIVATE, Health.UNSENT)
    bench.read(bench.lease("/robots.txt", Kind.ROBOTS, 0), status=302, location="http://10.0.0.1/x")
    bench.fail(bench.follow(), Fault.PRIVATE, Health.UNSENT)
    assert [report.version for report in bench.client.reports] == [PRIVATE, b""]
