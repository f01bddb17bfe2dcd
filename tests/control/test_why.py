"""One finished crawl of a site with a URL of each fate, and what the operator is told of it."""

from types import SimpleNamespace

import pytest

from streamspider.servers.embedded import EmbeddedServer
from tests.control.operating import Operator
from tests.support.crawling import Crawling
from tests.support.site import Site

pytestmark = pytest.mark.xdist_group("why")
TRAP = "/a/b" * 12


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    site, dead = Site("127.0.1.1"), Site("127.0.1.2")
    crawl = Crawling(tmp_path_factory.mktemp("why"))
    dead.stop()
    site.robots("User-agent: *\nDisallow: /secret")
    site.page("/", "/中文", "/secret", "/x.zip", "/ads/1", "/missing", "/moved", "/one", TRAP)
    site.page("/%E4%B8%AD%E6%96%87")
    site.page("/one", "/two")
    site.redirect("/moved", to="/one")
    defaults = {"limitation": -1, "max_depth": 1, "backoff": 0.1, "give_up": 0.2}
    patterns = [
        {"deny": ".*/ads/.*"},
        {"match": site.pattern()},
        {"match": r"http://127\.0\.1\..*"},
    ]
    file = crawl.file(seeds=[site.url(), dead.url()], defaults=defaults, patterns=patterns)
    with EmbeddedServer(crawl.data):
        crawl(config=file)
        yield SimpleNamespace(site=site, dead=dead, operator=Operator(crawl), crawl=crawl)
    site.stop()


@pytest.mark.parametrize(
    ("path", "state", "reason"),
    [
        ("/", "done", "fetched"),
        ("/#top", "done", "fetched"),
        ("/中文", "done", "fetched"),
        ("/moved", "done", "redirected"),
        ("/missing", "failed", "http_error"),
        ("/secret", "rejected", "robots"),
        ("/x.zip", "rejected", "binary"),
        ("/ads/1", "rejected", "whitelist"),
        ("/two", "rejected", "depth"),
        (TRAP, "rejected", "trap"),
        ("/secret/never-linked", "rejected", "robots"),
        ("/never-linked.pdf", "rejected", "binary"),
        ("/never-linked", "unknown", None),
        pytest.param("/" + "long" * 5000, "rejected", "too_long", id="long"),
    ],
)
def test_each_url_has_its_reason(world, path, state, reason):
    assert world.operator.verdict(world.site.url(path)) == (state, reason)


def test_urls_off_the_site_have_reasons_too(world):
    assert world.operator.verdict("https://elsewhere.example/") == ("rejected", "whitelist")
    assert world.operator.verdict("mailto:a@b.example") == ("rejected", "not_http")
    assert world.operator.verdict("http://127.0.1.3/") == ("rejected", "private")


def test_a_fetched_page_has_its_pattern_and_its_times(world):
    why = world.operator.json("why", world.site.url("/one"))
    assert (why["pattern"], why["depth"]) == (world.site.pattern(), 1)
    assert why["last_fetch"] >= int(world.site.times("/one")[0] * 1000)
    assert why["next_due"] == why["last_fetch"] + 7 * 86_400_000
    assert "Due again" in world.operator("why", world.site.url("/one")).stdout


def test_a_failure_has_its_error(world):
    assert "404" in world.operator.json("why", world.site.url("/missing"))["error"]
    [failure] = world.operator.json("failed")
    assert (failure["url"], failure["reason"]) == (world.site.url("/missing"), "http_error")
    assert "404" in world.operator("failed").stdout


def test_a_dead_site_is_parked_and_listed_first(world):
    why = world.operator.json("why", world.dead.url())
    assert why["state"] == "queued"
    assert "connect" in why["error"]
    dead, alive = world.operator.json("sites")
    assert (dead["domain"], dead["queued"]) == (world.dead.address, 1)
    assert dead["state"] in ("parked", "failing")
    assert dead["errors"] == dead["requests"] > 0
    assert (alive["state"], alive["requests"]) == ("idle", len(world.site.requests))
    assert world.dead.address in world.operator("sites").stdout.splitlines()[1]


def test_status_counts_what_was_published_and_skipped(world):
    status = world.operator.json("status")
    assert status["pages"] == len(world.crawl.pages) == 3
    assert (status["queued"], status["failed"], status["workers"]) == (1, 1, [])
    assert status["reasons"].items() >= {"robots": 1, "binary": 1, "whitelist": 1}.items()
    assert "1 robots" in world.operator("status").stdout


@pytest.mark.parametrize("text", ["no url", "\x1b[2J", "https://user:hunter2@a.example/"])
def test_text_that_is_no_url_is_refused_and_not_echoed_raw(world, text):
    output = world.operator("why", text, status=2).output
    assert "\x1b" not in output
    assert "hunter2" not in output


def test_robots_txt_is_read_for_the_token_that_the_workers_use(crawl, site):
    site.robots("User-agent: *\nDisallow: /others\nUser-agent: labbot\nDisallow: /lab")
    site.page("/")
    crawl(seeds=site.url(), settings={"ROBOTSTXT_USER_AGENT": "LabBot/1.0"})
    operator = Operator(crawl)
    assert operator.verdict(site.url("/lab")) == ("rejected", "robots")
    assert operator.verdict(site.url("/others")) == ("unknown", None)
