import itertools
import re
import threading

import pytest

from tests.addon.running import PLAIN, REACTORLESS, paths_of
from tests.support.proxy import RealProxy
from tests.support.servers import wait_until
from tests.support.site import Answer
from tests.support.system import require_program


def serve_shop(site):
    paths = site.tree(31)
    locations = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in paths)
    site.robots(f"Sitemap: {site.url('/sitemap.xml')}")
    site.serve("/sitemap.xml", f"<urlset>{locations}</urlset>", type="text/xml")
    return paths


def hold(site, path):
    """Keep the answer back until the returned event is set."""
    answer, gate = site.routes[path], threading.Event()
    site.serve(path, lambda hit: gate.wait(60) and answer)
    return gate


@pytest.mark.parametrize(
    ("spider", "settings"), [("links", {}), ("map", REACTORLESS), ("pager", {})]
)
def test_the_items_are_scrapys_although_a_worker_is_killed(project, site, redis, spider, settings):
    serve_shop(site)
    expected = project.items_of(project.worker(spider, **PLAIN).wait())
    assert len(expected) >= 30
    site.hits.clear()
    gate, settings = (
        hold(site, "/page/3"),
        {**settings, "STREAMSPIDER_CONFIG": project.file(lease=3)},
    )
    doomed = project.worker(spider, **settings)
    site.await_request("/page/3")
    survivor = project.worker(spider, **settings)
    survivor.await_log(f"Crawling {spider}")
    doomed.kill()
    gate.set()
    items = project.items_of(doomed, survivor.wait())
    assert [item for item, _ in itertools.groupby(items)] == expected
    assert site.requests.count("/page/3") == 2


def test_workers_share_the_work_and_the_limits_and_a_finished_crawl_runs_again(
    project, site, redis
):
    paths = serve_shop(site)
    gate = hold(site, "/")
    workers = [
        project.worker("links", DOWNLOAD_DELAY=0.05, CONCURRENT_REQUESTS_PER_DOMAIN=1) for _ in "ab"
    ]
    for worker in workers:
        worker.await_log("Crawling links")
    gate.set()
    assert paths_of(project.items_of(*(worker.wait() for worker in workers))) == sorted(paths[1:])
    assert sorted(site.page_requests) == sorted(paths)
    assert site.most_open() == 1
    assert min(site.gaps()) >= 0.05
    counts = (re.search(r"Finished links in \S+ (\d+) request", worker.log) for worker in workers)
    assert sum(int(count[1]) for count in counts) == len(paths)

    assert paths_of(project.items_of(project.worker("links").wait())) == sorted(paths[1:])


@pytest.mark.quick
def test_with_scheduler_persist_a_second_run_fetches_only_what_is_new(project, site):
    site.page("/", "/old")
    site.page("/old")
    site.page("/new")
    project.worker("links", SCHEDULER_PERSIST=True, ROBOTSTXT_OBEY=False).wait()
    site.page("/", "/old", "/new")
    project.worker("links", SCHEDULER_PERSIST=True, ROBOTSTXT_OBEY=False).wait()
    assert site.requests == ["/", "/old", "/", "/new"]


def test_a_worker_stopped_in_its_start_hands_requests_back_and_the_run_resumes(project, site):
    for path in ("/first", "/held", "/second"):
        site.page(path)
    gate, project.env["STALL"] = hold(site, "/held"), "1"
    first = project.worker("slow_start")
    site.await_request("/held")
    wait_until(lambda: project.items_of(first), "the first item")
    first.stop()
    gate.set()
    assert "ERROR" not in first.log
    assert "retry/count" not in first.log
    del project.env["STALL"]
    assert paths_of(project.items_of(project.worker("slow_start").wait())) == ["/held", "/second"]
    assert sorted(site.page_requests) == ["/first", "/held", "/held", "/second"]


def test_one_worker_logs_in_and_another_has_the_cookies_of_each_jar(project, site):
    for user in ("ann", "bob"):
        site.redirect(f"/login?{user}", f"/welcome?{user}", **{"Set-Cookie": f"user={user}"})
    site.fallback = lambda hit: Answer(hit.headers["Cookie"] or "none")
    assert project.items_of(project.worker("members").wait()) == []
    items = project.items_of(project.worker("members").wait())
    assert {item["path"]: item["cookie"] for item in items} == {
        "/account?ann": "user=ann",
        "/account?bob": "user=bob",
        "/account?eve": "none",
    }
    assert site.requests.count("/login?ann") == 1


def test_an_endless_start_is_held_back(project, site):
    site.fallback = Answer("a page", delay=0.02)
    worker = project.worker(
        "endless",
        STREAMSPIDER_START_BACKLOG=10,
        CLOSESPIDER_ITEMCOUNT=60,
        DOWNLOAD_SLOTS={"127.0.0.1": {"concurrency": 2}},
    ).wait()
    items = project.items_of(worker)
    assert len(items) >= 60
    assert max(item["ahead"] for item in items) < 50
    assert site.most_open() == 2


def test_what_cannot_be_stored_or_lacks_robots_txt_is_named_and_fails(project, site, new_site):
    site.tree(4)
    broken = new_site()
    broken.serve("/robots.txt", status=500)
    project.env["BROKEN"] = broken.url()
    worker = project.worker("careless", RETRY_TIMES=1).wait()
    assert broken.requests == ["/robots.txt"] * 2
    assert "so its site's requests fail: HTTP 500" in worker.log
    assert "Left for the next run" not in worker.log
    assert (
        f"<GET {site.url('/page/1')}>: callback is Careless.parse.<locals>.<lambda>" in worker.log
    )
    assert f"<GET {site.url('/page/2')}>: meta['deep'][0] is a _thread.lock" in worker.log
    assert "'streamspider/error': 1" in worker.log
    assert paths_of(project.items_of(worker)) == ["/page/3"]


def test_the_projects_rotating_proxies_and_a_crawl_files_patterns_work_together(project, site):
    # proxy.py adds Via only to the first request of a connection.
    require_program("tinyproxy", package="tinyproxy-bin")
    site.tree(4)
    config = project.file(patterns=[{"deny": ".*/2"}], defaults={"headers": {"X-Key": "k"}})
    with RealProxy() as proxy:
        worker = project.worker(
            "links",
            STREAMSPIDER_CONFIG=config,
            STREAMSPIDER_NAME="other",
            ROTATING_PROXY_LIST=proxy.address,
            DOWNLOADER_MIDDLEWARES={
                "rotating_proxies.middlewares.RotatingProxyMiddleware": 610,
                "rotating_proxies.middlewares.BanDetectionMiddleware": 620,
            },
        ).wait()
    assert sorted(site.requests) == ["/", "/page/1", "/page/3", "/robots.txt"]
    assert all(hit.headers["Via"] and hit.headers["X-Key"] == "k" for hit in site.hits)
    assert "Crawling other" in worker.log
    assert "bans/" not in worker.log


def test_a_reactor_without_asyncio_gets_a_clear_error(project):
    reactor = "twisted.internet.selectreactor.SelectReactor"
    assert "needs asyncio" in project.worker("links", TWISTED_REACTOR=reactor).wait(1).log


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("shell --spider links URL -c response.status+1000", "1200"),
        ("parse --spider links -c parse_page URL", "'path': '/'"),
        ("check links", "Ran 1 contract"),
    ],
)
def test_scrapys_tools_run_without_the_frontier(project, site, words, expected):
    site.page("/")
    assert expected in project.scrapy(*words.replace("URL", site.url()).split()).wait().log
    assert not project.data.exists()


def test_a_run_that_redis_has_lost_does_not_pass_for_finished(project, site, redis):
    paths = site.tree(6)
    gate = hold(site, paths[1])
    worker = project.worker("links")
    wait_until(lambda: len(project.items_of(worker)) == 4, "all but the held page")
    redis.flushall()
    worker.await_log("Run the spider again")
    gate.set()
    worker.wait(1)
    again = project.worker("links").wait()
    assert set(paths_of(project.items_of(worker, again))) == set(paths[1:])
