"""Changes that reach a worker which is already running."""

import sys
import time

from streamspider.servers.embedded import EmbeddedServer
from tests.support.proxy import RealProxy
from tests.support.servers import wait_until
from tests.support.site import Answer, html


def test_reset_has_a_running_worker_start_over(site, crawl, operator):
    paths = site.tree(8)
    worker = crawl.start(seeds=[site.url()], mode="continuous", limitation=-1)
    site.await_request("/")
    operator("wait", "--timeout", 60)
    why = operator.json("why", site.url())
    assert (why["state"], why["next_due"]) == ("done", why["last_fetch"] + 300_000)
    assert "Stop its workers" in operator("reset", "--delete", "--yes", status=2).stderr
    operator("reset", "--yes")
    site.await_request("/", times=2)
    assert operator.json("wait", "--timeout", 60)["pages"] == len(paths)
    worker.stop()
    assert sorted(site.page_requests) == sorted(paths * 2)


def test_failures_are_retried_and_a_parked_site_is_resumed(new_site, crawl, operator):
    site, down = new_site(), new_site()
    site.in_turn("/", Answer(status=404), Answer(html("Welcome")))
    down.page("/")
    down.in_turn("/robots.txt", Answer(status=503, headers={"Retry-After": 3000}), down.fallback)
    with RealProxy("user", "hunter2") as proxy:
        worker = crawl.start(seeds=[site.url(), down.url()], mode="continuous", proxies=proxy.url)
        site.await_request("/")
        wait_until(lambda: operator.json("failed"), "the failure")
        assert operator.json("failed", "--retry")["queued"] == 1
        wait_until(lambda: operator.verdict(site.url()) == ("done", "fetched"), "the retry")
        assert operator.json("failed") == []

        wait_until(lambda: operator.verdict(down.url()) == ("queued", "parked"), "the parking")
        assert operator.site(down)["next_request"] > (time.time() + 2000) * 1000
        operator("site", "resume", down.address)
        down.await_request("/")

        wait_until(lambda: operator.json("status")["proxies"], "the proxy's health")
        shown = operator("status").stdout
        assert proxy.address in shown
        assert "hunter2" not in shown
        worker.stop()


def test_status_points_to_the_override_that_a_site_waits_for(site, crawl, operator):
    site.tree(3)
    operator("apply", crawl.file(seeds=[site.url()]))
    operator("site", "set", site.address, "--limitation", 1, "--interval", "1h")
    worker = operator.start("crawl")
    advice = f"streamspider site set {site.address} --clear"
    wait_until(lambda: advice in operator.json("status")["waiting"], "the advice")
    worker.stop()


def test_added_urls_go_by_priority_before_the_queue(site, crawl, operator):
    for path in ("/seed", "/added", "/urgent", "/last"):
        site.page(path)
    operator("apply", crawl.file(seeds=[site.url("/seed")]))
    operator("add", site.url("/last"), "--priority", -1)
    operator("add", site.url("/added"))
    operator("add", site.url("/urgent"), "--priority", 5)
    operator.start("crawl").wait()
    assert site.page_requests == ["/urgent", "/added", "/seed", "/last"]


def test_adding_a_private_url_allows_its_address_after_a_link_was_refused(
    new_site, crawl, operator
):
    seed, private = new_site(), new_site()
    seed.page("/", private.url())
    private.page("/")
    patterns = [{"match": seed.pattern()}, {"match": private.pattern()}]
    worker = crawl.start(
        config=crawl.file(seeds=[seed.url()], mode="continuous", patterns=patterns)
    )
    seed.await_request("/")
    operator("wait", "--timeout", 60)
    assert operator.verdict(private.url()) == ("rejected", "private")
    assert private.requests == []
    assert operator.json("add", private.url())["queued"] == 1
    operator("wait", "--timeout", 60)
    worker.stop()
    assert private.page_requests == ["/"]


def test_scheduled_revisits_follow_a_change_of_expire(site, crawl, operator):
    paths = ["/sooner", "/later", "/never", "/adaptive"]
    site.page("/", *paths, "/missing")
    for path in paths:
        site.page(path)

    def rules(**policies):
        patterns = [{"match": site.pattern(f"/{name}"), **own} for name, own in policies.items()]
        patterns.append({"match": site.pattern()})
        return crawl.file(seeds=[site.url()], mode="continuous", patterns=patterns)

    def gap(path):
        why = operator.json("why", site.url(path))
        return why["next_due"] and (why["next_due"] - why["last_fetch"]) / 86_400_000

    worker = crawl.start(config=rules())
    site.await_request("/")
    operator("wait", "--timeout", 60)
    assert "no revisit" in operator.json("why", site.url("/missing"))["explanation"]
    operator("add", site.url("/planned"), "--at", "2099-01-01T00:00Z")
    changed = rules(
        sooner={"expire": 0.2},
        later={"expire": "30d"},
        never={"expire": -1},
        adaptive={"expire": "1h", "max_expire": "10d"},
        planned={"expire": 0.2},
    )
    operator("apply", changed)
    site.await_request("/sooner", times=2)
    assert [gap(path) for path in paths[1:]] == [30, None, 7]
    assert operator.json("why", site.url("/planned"))["next_due"] == 4070908800_000
    worker.stop()


SPIDER = """
import scrapy

class Shop(scrapy.Spider):
    name = "shop"
    custom_settings = {"ADDONS": {"streamspider.Addon": 0}, "RETRY_ENABLED": False}

    async def start(self):
        if self.url:
            options = {"method": "POST", "body": "q=1", "cb_kwargs": {"shelf": (1, b"x")}}
            yield scrapy.Request(self.url, self.found, priority=7, **options)

    def found(self, response, shelf):
        print("Found", shelf, response.request.priority)
"""


def test_a_projects_failed_request_is_retried_whole_and_only_by_its_spider(site, crawl, operator):
    site.in_turn("/", Answer(status=404), Answer(html("Stock")))
    (file := crawl.folder / "shop.py").write_text(SPIDER)

    def run(url):
        command = [sys.executable, "-m", "scrapy", "runspider", file, "-a", f"url={url}"]
        return crawl.spawn(command, cwd=crawl.folder).wait().log

    with EmbeddedServer(crawl.data):
        run(site.url())
        assert operator.json("failed", "--retry")["queued"] == 1
        assert operator.json("failed") == []
        assert "`scrapy crawl`" in operator.json("status")["waiting"]
        assert "`scrapy crawl`" in operator("crawl", status=2).stderr
        assert "cannot be looked up" in operator.json("why", site.url())["explanation"]
        assert "Found (1, b'x') 7" in run("")
    assert [(hit.method, hit.body) for hit in site.hits if hit.path == "/"] == [
        ("POST", b"q=1")
    ] * 2
