"""Changes that reach a worker which is already running."""

import time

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
