"""The ways to start a crawl, to resume it and to change it."""

import json

import pytest

from tests.support.servers import free_port, wait_until


def test_seeds_alone_crawl_their_own_hosts(site, new_site, crawl):
    other = new_site("127.0.0.1")
    site.page("/", "/a", other.url("/x"), "mailto:desk@example.org", "/report.zip")
    site.page("/a", "/")
    worker = crawl(seeds=site.url())
    assert site.requests == ["/robots.txt", "/", "/a"]
    assert other.requests == []
    assert crawl.paths(site) == ["/", "/a"]
    assert f"2 pages to {crawl.data}/127.0.0.1/pages" in worker.log
    assert all(f"1 {reason}" in worker.log for reason in ("whitelist", "not_http", "binary"))
    assert len(worker.log.splitlines()) <= 5


@pytest.mark.quick
def test_a_message_has_the_documented_fields(site, crawl):
    site.page("/", "/a")
    site.serve("/a", "<p>中文</p>".encode("gbk"), type="text/html; charset=gb2312")
    crawl(seeds=site.url(), name="news")
    page = crawl.page(site.url("/a"))
    assert site.times("/a")[0] * 1000 - 1 <= page.pop("time") < site.times("/a")[0] * 1000 + 60_000
    assert page.pop("id") != crawl.page(site.url())["id"]
    assert len(page.pop("digest")) == 16
    assert page == {
        "url": site.url("/a"),
        "html": "<p>中文</p>",
        "charset": "gbk",
        "content_type": "text/html",
        "event": "new",
        "status": 200,
        "crawl": "news",
        "depth": 1,
        "found_on": site.url(),
    }


def test_the_first_matching_pattern_decides(site, crawl):
    site.page("/", "/a/1", "/a/2?sort=up", "/b/1", "/a/deep")
    site.page("/a/1")
    site.page("/a/deep", "/a/deeper")
    patterns = [{"deny": r".*\?sort=.*"}, {"match": site.pattern("/(a/.*)?"), "max_depth": 1}]
    worker = crawl(config=crawl.file(seeds=[site.url()], patterns=patterns))
    assert site.page_requests == ["/", "/a/1", "/a/deep"]
    assert "2 whitelist, 1 depth" in worker.log


def test_pages_go_by_priority_and_then_breadth_first(site, crawl):
    site.page("/", "/low", "/a", "/b", "/high")
    site.page("/a", "/a/1")
    for path in ("/low", "/b", "/high", "/a/1"):
        site.page(path)
    patterns = [
        {"match": site.pattern("/high"), "priority": 5},
        {"match": site.pattern("/low"), "priority": -5},
        {"match": site.pattern()},
    ]
    crawl(config=crawl.file(seeds=[site.url()], patterns=patterns), delay=0.3)
    assert site.page_requests == ["/", "/high", "/a", "/b", "/a/1", "/low"]


@pytest.mark.quick
def test_a_stopped_crawl_resumes_by_its_name(site, crawl):
    paths = site.tree(30)
    first = crawl.start(seeds=site.url(), name="mine", delay=0.1)
    site.await_request("/page/3")
    first.stop()
    assert "Left for the next run" in first.log
    assert len(crawl.pages) < 30
    crawl(name="mine")
    assert sorted(site.page_requests) == crawl.paths(site) == sorted(paths)


def test_a_second_run_says_why_it_has_nothing_to_do(site, crawl):
    site.page("/")
    crawl(seeds=site.url())
    again = crawl(seeds=site.url())
    assert site.requests == ["/robots.txt", "/"]
    assert "have been crawled, and do not expire for 7d" in again.log
    assert "-a expire=0" in again.log
    assert "streamspider reset --name 127.0.0.1" in again.log


def test_a_seed_that_is_no_page_is_not_answered_with_advice_to_start_over(site, crawl):
    log = crawl(seeds=site.url("/report.pdf")).log
    assert "gives no page: not an HTML page" in log
    assert "reset" not in log


def test_running_workers_follow_a_change_and_a_stale_file_is_not_applied(site, crawl):
    site.page("/", *(f"/{kind}/{n}" for n in range(200) for kind in ("keep", "drop")))

    def start(name, *patterns):
        patterns = [*patterns, {"match": site.pattern()}]
        file = crawl.file(name, seeds=[site.url()], patterns=patterns, defaults={"delay": 0.1})
        return crawl.start(config=file, name="news")

    first = start("old")
    site.await_request("/drop/1")
    start("new", {"deny": ".*/drop/.*"}).await_log("Dropped")
    first.await_log("Rules changed")
    since = len(site.hits) + 1
    start("old").await_log("not applied again")
    enough = len(site.hits) + 5
    wait_until(lambda: len(site.hits) > enough, "more requests")
    assert all(path.startswith("/keep/") for path in site.requests[since:])


def test_scrapys_feed_export_works(site, crawl, tmp_path):
    paths = site.tree(4)
    crawl(seeds=site.url(), options=["-O", str(tmp_path / "out.json")])
    exported = json.loads((tmp_path / "out.json").read_text())
    assert sorted(page["url"] for page in exported) == sorted(map(site.url, paths))


def test_an_unreachable_seed_is_reported_at_once_and_in_the_exit_status(crawl):
    seed = f"http://127.0.0.1:{free_port()}/"
    worker = crawl.start(seeds=seed, backoff=1, give_up=3)
    worker.await_log("Cannot reach")
    assert worker.is_running
    worker.wait(status=1)
    assert "No seed could be reached" in worker.log
    assert "parked" in worker.log


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"paralelism": 2}, "parallelism"),
        ({"match": "(unclosed"}, "unclosed"),
        ({"interval": "soon"}, "interval"),
        ({"seeds": "http://[oops"}, "oops"),
        ({"match": "https://elsewhere/.*"}, "pattern"),
        ({"strategy": "no.such.Strategy"}, "no.such"),
        ({"outputs": "rabbitmq"}, "RABBITMQ_URL"),
    ],
)
def test_bad_input_gives_one_message_and_stores_nothing(
    site, crawl, redis_server, arguments, message
):
    worker = crawl(status=1, **{"seeds": site.url(), **arguments})
    [line] = worker.log.splitlines()
    assert message in line
    assert redis_server.client().dbsize() == 0
    assert site.requests == []


def test_an_error_in_a_file_names_its_line(crawl):
    file = crawl.folder / "bad.toml"
    file.write_text('seeds = ["http://127.0.0.1:1/"]\n\n[defaults]\nexpire = "often"\n')
    [line] = crawl(config=file, status=1).log.splitlines()
    assert "bad.toml" in line
    assert "4" in line.partition("bad.toml")[2][:10]


@pytest.mark.parametrize(("setting", "scheme"), [("REDIS_URL", "redis"), ("RABBITMQ_URL", "amqp")])
def test_a_server_that_is_down_at_the_start_gives_one_message(site, crawl, setting, scheme):
    port = free_port()
    crawl.env[setting] = f"{scheme}://user:hunter2@127.0.0.1:{port}"
    [line] = crawl(seeds=site.url(), status=1).log.splitlines()
    assert f"127.0.0.1:{port}" in line
    assert "hunter2" not in line
    assert site.requests == []


def test_joining_an_unknown_crawl_lists_the_known_ones(site, crawl):
    site.page("/")
    crawl(seeds=site.url(), name="news")
    assert "It has: news" in crawl(name="nwes", status=1).log
