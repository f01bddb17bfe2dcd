import asyncio
import json
import sys
from pathlib import Path

from streamspider.frontier.connection import Connection
from streamspider.frontier.pushed import PushedKey
from tests.addon.running import paths_of
from tests.support.servers import RedisCluster, wait_until
from tests.support.site import Answer

SCRAPY_REDIS = {
    "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
    "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
}


def test_a_redis_spider_takes_urls_while_it_is_busy_and_closes_when_idle(project, site, redis):
    address = redis.connection_pool.connection_kwargs
    del project.env["REDIS_URL"]
    site.fallback = Answer("a page")
    site.serve("/slow", lambda hit: wait_until(lambda: "/best" in site.requests, "it") and Answer())
    redis.rpush("work:fed", site.url("/slow"), "no URL", '{"meta": {}}')
    worker = project.worker(
        "fed",
        **SCRAPY_REDIS,
        REDIS_HOST=address["host"],
        REDIS_PORT=address["port"],
        MAX_IDLE_TIME_BEFORE_CLOSE=2,
        ITEM_PIPELINES={
            "scrapy_redis.pipelines.RedisPipeline": 1,
            "project.parts.AppendPipeline": 2,
        },
    )
    site.await_request("/slow")
    redis.sadd(
        "work:fed",
        json.dumps({"url": site.url("/form"), "method": "post", "meta": {"job": 7}, "q": "1"}),
    )
    site.await_request("/form")
    redis.zadd("work:fed", {site.url("/best"): 1})
    items = project.items_of(worker.wait())
    assert {item["path"]: item["job"] for item in items} == {
        "/slow": None,
        "/form": 7,
        "/best": None,
    }
    assert [hit.body for hit in site.hits if hit.method == "POST"] == [b"q=1"]
    assert "Skipped b'no URL' from work:fed" in worker.log
    assert redis.keys("*work:fed*") == []
    assert redis.llen("fed:items") == 3


def test_urls_that_a_dying_worker_had_taken_are_not_lost(project, site, redis):
    site.fallback = Answer("a page")
    redis.rpush("work:fed", site.url("/a"), "die", site.url("/a"), site.url("/b"))
    settings = {"STREAMSPIDER_CONFIG": project.file(lease=3), "MAX_IDLE_TIME_BEFORE_CLOSE": 1}
    project.env["FRAGILE"] = "1"
    project.worker("fed", **settings).wait(9)
    assert not redis.exists("work:fed")
    del project.env["FRAGILE"]
    assert paths_of(project.items_of(project.worker("fed", **settings).wait())) == [
        "/a",
        "/a",
        "/b",
        "/die",
    ]


def test_a_batch_is_leased_on_a_cluster_with_or_without_a_hash_tag(tmp_path):
    async def check(url):
        connection = Connection(url)
        await connection.open()
        for name in ("fed:start_urls", "{jobs}:fed"):
            key = PushedKey(connection, name)
            await connection.command("RPUSH", name, "a", "b")
            first = await key.take(lease=0.001)
            await asyncio.sleep(0.01)
            again = await key.take(lease=600)
            assert (again.id, again.items) == (first.id, [b"a", b"b"])
            assert (await key.take(lease=600)).items == []
            assert await key.has_any()
            await key.confirm(again)
            assert not await key.has_any()
        await connection.close()

    with RedisCluster(tmp_path) as cluster:
        asyncio.run(check(cluster.url))


def test_without_a_redis_setting_a_redis_spider_says_so_and_takes_added_urls(project, site):
    # Its own client must not get as far as the default address, should the add-on fail.
    with (project.folder / "project/settings.py").open("a") as settings:
        settings.write(
            "from scrapy_redis import defaults\n"
            "defaults.REDIS_PARAMS['unix_socket_path'] = 'no-such.sock'\n"
        )
    site.page("/")
    worker = project.worker("fed")
    worker.await_log("uses a private server")
    command = [Path(sys.executable).with_name("streamspider"), "add", site.url()]
    project.spawn(command, cwd=project.folder).wait()
    assert paths_of(wait_until(lambda: project.items_of(worker), "the item")) == ["/"]
    worker.stop()


def test_the_generic_spider_takes_urls_from_both_its_keys(crawl, redis_server, site, new_site):
    other = new_site()
    site.page("/")
    site.page("/a")
    other.page("/b", "/c")
    other.page("/c")
    with redis_server.client() as redis:
        redis.rpush("generic:start_urls", site.url("/a"), "ftp://127.0.0.1/", b"\xff")
        redis.rpush("shop:start_urls", json.dumps({"url": other.url("/b")}))
        worker = crawl(name="shop", seeds=site.url())
        assert redis.keys("*start_urls*") == []
        assert crawl.urls == sorted([site.url(), site.url("/a"), other.url("/b"), other.url("/c")])
        assert worker.log.count("from generic:start_urls") == 2

        redis.rpush("generic:start_urls", site.url("/whose"))
        assert "Push to second:start_urls" in crawl(name="second", seeds=site.url()).log
        assert redis.llen("generic:start_urls") == 1


def test_closespider_settings_stop_the_generic_spider(crawl, site):
    site.tree(200, fanout=1)
    worker = crawl(seeds=site.url(), settings={"CLOSESPIDER_ITEMCOUNT": 3})
    assert 3 <= len(crawl.urls) < 20
    assert "Stopped" in worker.log


def test_the_generic_spider_runs_whole_requests_and_keeps_scrapys_stats(project, site):
    site.page("/")
    site.page("/plain")
    site.page("/form")
    site.serve("/api", lambda hit: Answer(hit.body, type="application/json"))
    command = ["crawl", "extended", "-a", f"seeds={site.url()}", "--logfile", "crawl.log"]
    project.spawn([sys.executable, "-m", "scrapy", *command], cwd=project.folder).wait()
    log = (project.folder / "crawl.log").read_text()
    assert project.paths(site) == ["/", "/api", "/form", "/missing", "/plain"], log
    assert project.page(site.url("/api"))["answer"] == "q=2"
    assert project.page(site.url("/api"))["question"] == [1, 2]
    assert project.page(site.url("/missing"))["status"] == 404
    assert sorted(hit.body for hit in site.hits if hit.method == "POST") == [b"q=1", b"q=2"]
    assert "'downloader/request_count': 6" in log
    assert "'downloader/response_status_count/404': 2" in log
    assert "'streamspider/http_error': 1" in log
