"""The verdict, from both sides: what must alarm, and what only looks like it."""

import pytest

from streamspider.control.browsing.domain import view_domain
from streamspider.control.browsing.urls import list_urls
from streamspider.control.status import read_sites, read_status
from streamspider.frontier.batch import Batch
from streamspider.frontier.entries import Health, Release, Verdict
from streamspider.reasons import Reason
from tests.control.operating import Operator
from tests.frontier.driving import Driver, outcome_of
from tests.support import traps
from tests.support.servers import RedisServer
from tests.support.site import Answer

pytestmark = pytest.mark.xdist_group("health")
WORKER = {"id": "a", "started": 0, "pages": 0, "downloads": 0, "trouble": "", "seeding": False}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def driver(server):
    server.ask("FLUSHALL")
    with Driver(server.url) as driver:
        yield driver.create(backoff=60)


def answer(driver, origin, *statuses):
    """A new URL of the origin for each status. 0 stands for a refused connection."""
    for status in statuses:
        driver.offer(f"http://{origin}/{driver.census.seen}")
        [claim] = driver.claim()
        release, outcome = Release(claim.token, Health.GOOD), outcome_of(claim)
        if not status:
            release = Release(claim.token, Health.DOWN, error="refused")
            outcome = outcome_of(claim, Verdict.RETURN)
        elif status != 200:
            outcome = outcome_of(claim, reason=Reason.HTTP_ERROR, error=f"HTTP {status}")
        driver.send(Batch([release], outcomes=[outcome]))


def health(driver, requests=30, faults=0, has_succeeded=True):
    recent = {
        "requests": requests,
        "faults": faults,
        "fault": "Boom",
        "has_succeeded": has_succeeded,
    }
    driver.run(driver.frontier.catalog.beat(WORKER | {"recent": recent, "seeding": True}))
    return driver.run(read_status(driver.frontier)).health


@pytest.mark.parametrize(
    ("statuses", "is_blocking"),
    [
        ([403], True),
        ([200, *[403] * 5], True),
        ([*[200] * 60, *[429] * 50], True),
        ([200, *[403] * 4], False),
        ([*[200] * 30, *[403] * 20], False),  # a section for members
        ([*[403] * 9, 200], False),
        ([404] * 9, False),
        ([401] * 9, False),
    ],
)
def test_a_run_of_refusals_is_taken_for_blocking(driver, statuses, is_blocking):
    answer(driver, "a.test", *statuses)
    [site] = driver.run(read_sites(driver.frontier, "", 9, 0))
    assert (site.blocking, site.failed) == (is_blocking, len(statuses) - statuses.count(200))
    assert ("blocking us" in health(driver).summary) == is_blocking


def test_a_few_dead_sites_in_a_broad_crawl_are_named_but_no_alarm(driver):
    for n in range(20):
        answer(driver, f"site{n}.test", 200)
    answer(driver, "dead.test", 0)
    verdict = health(driver)
    assert (verdict.state, verdict.summary) == (
        "crawling",
        "1 of 21 domains is failing: dead.test (refused).",
    )
    assert health(driver, has_succeeded=False).state == "failing"  # as nothing else is left


def test_a_dead_subdomain_of_a_slow_site_is_only_a_warning(driver):
    answer(driver, "old.example.org", 0)
    answer(driver, "www.example.org", 200)
    assert health(driver, has_succeeded=False).state == "degraded"
    answer(driver, "www.example.org", 0)
    assert health(driver, has_succeeded=False).state == "failing"


@pytest.mark.parametrize(
    ("requests", "faults", "state"),
    [(30, 0, "crawling"), (3, 3, "crawling"), (30, 12, "degraded"), (30, 29, "failing")],
)
def test_only_recent_requests_count(driver, requests, faults, state):
    answer(driver, "a.test", *[404] * 20, 200)
    verdict = health(driver, requests, faults)
    assert (verdict.state, "Boom" in verdict.summary) == (state, state != "crawling")


def test_what_a_dead_worker_holds_is_not_being_fetched(driver):
    driver.offer("http://a.test/")
    driver.claim()
    [site] = driver.run(read_sites(driver.frontier, "", 9, 0))
    assert (site.state, site.open, site.waiting_for) == ("waiting", 0, "no_worker")
    assert [row.url for row in driver.run(list_urls(driver.frontier, "fetching"))] == [
        "http://a.test/"
    ]


def test_a_domain_that_is_named_whole_comes_first(driver):
    answer(driver, "ba.test", 0)
    answer(driver, "a.test", 200)
    found = driver.run(read_sites(driver.frontier, "a.test", 9, 0))
    assert [site.domain for site in found] == ["a.test", "ba.test"]


def test_a_real_crawl_tells_of_a_block_and_of_a_trap(crawl, redis_server, new_site):
    def calendar(hit):
        status, kind, body = answer_to(hit.path)
        return Answer(body, status, type=kind)

    closed, trapped = new_site(), new_site()
    answer_to, _ = traps.beside_real_pages(*traps.months("/agenda?y={y}&m={m}"), 5, 0)
    closed.fallback, trapped.fallback = Answer("No", 403), calendar
    crawl(config=crawl.file(seeds=[closed.url(), trapped.url()], defaults={"limitation": -1}))
    shown = Operator(crawl)("status").stdout
    assert f"{closed.address} seems to be blocking us (HTTP 403 Forbidden)" in shown
    assert "0 errors and 1 failed URL" in shown
    assert Operator(crawl).json("sites")[0]["domain"] == closed.address
    with Driver(redis_server.url) as driver:
        frontier = driver.join("test").frontier
        [cut] = driver.run(view_domain(frontier, trapped.address)).origins[0].cuts
        rows = driver.run(list_urls(frontier, "trap"))
    assert (cut.cause, cut.example.startswith(trapped.url("/agenda"))) == ("a trap", True)
    assert cut.urls and cut.samples
    assert all(row.found_on.startswith(trapped.url("/agenda")) for row in rows) and rows
