"""The verdict, from both sides: what must alarm, and what only looks like it."""

from types import SimpleNamespace

import pytest

from streamspider.control.browsing.domain import view_domain
from streamspider.control.browsing.urls import list_urls
from streamspider.control.status import read_sites, read_status
from streamspider.frontier.admin.failures import index_failures
from streamspider.frontier.admin.steering import set_paused
from streamspider.frontier.batch import Batch
from streamspider.frontier.entries import Health, Release, Verdict
from streamspider.reasons import Reason
from streamspider.worker import vitals
from tests.control.operating import Operator
from tests.frontier.driving import Driver, outcome_of
from tests.support import traps
from tests.support.servers import RedisServer
from tests.support.site import Answer

pytestmark = pytest.mark.xdist_group("health")
STALLED = {"succeeded": 30, "failed": [20, 10, 1]}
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


def health(driver, more=(), details=None, **recent):
    recent = {"requests": 30, "faults": 0, "fault": "Boom", "succeeded": 0, "failed": []} | recent
    report = WORKER | {"recent": recent, "seeding": True} | dict(more)
    driver.run(driver.frontier.catalog.beat(report, details))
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
    assert health(driver, **STALLED).state == "degraded"  # as a broad crawl ends


def test_a_dead_subdomain_of_a_slow_site_is_only_a_warning(driver):
    answer(driver, "old.example.org", 0)
    answer(driver, "www.example.org", 200)
    assert health(driver, **STALLED).state == "degraded"
    answer(driver, "www.example.org", 0)
    assert health(driver, succeeded=14, failed=[2]).state == "degraded"  # as after one 429
    assert health(driver, **STALLED).state == "failing"


def test_a_site_that_hangs_is_a_warning_from_its_first_timeout(driver):
    answer(driver, "a.test", 200)
    driver.offer("http://a.test/next")
    assert health(driver, succeeded=31).state == "crawling"
    assert health(driver, succeeded=31, failed=[1]).state == "degraded"


@pytest.mark.parametrize(
    ("statuses", "state"),
    [
        ([200, 404], "finished"),
        ([*[200] * 11, *[403] * 12], "degraded"),
        ([200, *[403] * 12], "failing"),
        ([404], "failing"),
    ],
)
def test_a_crawl_that_has_ended_is_judged_by_what_it_got(driver, statuses, state):
    answer(driver, "a.test", *statuses)
    assert driver.run(read_status(driver.frontier)).health.state == state


@pytest.mark.parametrize(("other", "state"), [("unchecked", "held_up"), ("good", "crawling")])
def test_it_is_held_up_when_no_proxy_works(driver, other, state):
    driver.offer("http://a.test/")
    proxies = [{"name": s, "state": s, "requests": 1, "failures": 1} for s in ("dead", other)]
    assert health(driver, details={"proxies": proxies}).state == state


def test_it_is_held_up_without_a_browser_and_paused_when_only_paused_urls_wait(driver):
    answer(driver, "a.test", 200)
    driver.change(render=True).offer("http://b.test/")
    assert not driver.claim()
    assert health(driver).state == "held_up"
    assert health(driver, {"browser": True}).state == "crawling"
    driver.run(set_paused(driver.frontier, "b.test", True))
    assert health(driver, {"browser": True}).state == "paused"


def test_a_worker_forgets_old_faults_and_takes_a_dead_link_for_none(monkeypatch):
    def note(error, is_robots=False):
        outcome = SimpleNamespace(error=error)
        own.note(
            SimpleNamespace(outcome=outcome, reason=Reason.HTTP_ERROR, is_robots=is_robots), ""
        )

    now = 1.0
    monkeypatch.setattr(vitals, "monotonic", lambda: now)
    own = vitals.Vitals()
    for error in ("HTTP 404 Not Found", "HTTP 500", "HTTP 403"):
        note(error)
    note("refused", is_robots=True)
    for now, counts in ((2, (3, 2)), (200, (3, 2)), (400, (0, 0))):
        report = own.report()
        assert (report["requests"], report["faults"], report["failed"]) == (*counts, [now - 1] * 3)


def test_failures_of_format_1_are_found_by_domain_and_reason_and_then_indexed(driver, server):
    answer(driver, "a.test", 404, 404)
    answer(driver, "b.test", 404)
    server.ask("UNLINK", *server.ask("KEYS", "*:failed:*"))
    for _ in range(2):
        assert len(driver.run(list_urls(driver.frontier, "http_error"))) == 3
        assert len(driver.run(list_urls(driver.frontier, "failed", "a.test"))) == 2
        driver.run(index_failures(driver.partition))
    assert [site.failed for site in driver.run(read_sites(driver.frontier, "", 9, 0))] == [2, 1]


@pytest.mark.parametrize(
    ("requests", "faults", "state"),
    [(30, 0, "crawling"), (3, 3, "crawling"), (30, 12, "degraded"), (30, 29, "failing")],
)
def test_only_recent_requests_count(driver, requests, faults, state):
    answer(driver, "a.test", *[404] * 20, 200)
    verdict = health(driver, requests=requests, faults=faults)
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
