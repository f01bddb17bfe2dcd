"""Workers that die, stop or come late."""

import signal
import threading

import psutil
import pytest

from tests.support.servers import wait_until
from tests.support.site import Answer, html


def held_once(site, path):
    """The first request for the path gets no answer until the returned event is set."""
    release = threading.Event()
    site.in_turn(path, lambda hit: release.wait(60) and None, Answer(html("slow", "/below")))
    site.page("/below")
    return release


def test_killing_a_worker_in_a_tree_loses_no_page(new_site, crawl):
    sites = [new_site(latency=0.02) for _ in range(3)]
    for site in sites:
        paths = site.tree(200, fanout=3)
    arguments = {"seeds": [site.url() for site in sites], "parallelism": 4, "lease": 3}
    for enough in (20, 90):
        victim = crawl.start(**arguments)
        wait_until(lambda enough=enough: len(sites[0].hits) > enough, "the crawl to get going")
        victim.kill()
    crawl(**arguments)
    for site in sites:
        assert set(crawl.paths(site)) == set(paths)
        assert site.most_open() <= 4


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_stopped_worker_returns_what_it_holds(site, crawl, number):
    release = held_once(site, "/slow")
    worker = crawl.start(seeds=site.url("/slow"), lease="1h", timeout="1h")
    site.await_request("/slow")
    worker.stop(number)
    release.set()
    crawl(name="127.0.0.1")
    assert crawl.paths(site) == ["/below", "/slow"]


def test_a_running_worker_takes_over_from_a_dead_one(site, crawl):
    release = held_once(site, "/slow")
    victim = crawl.start(seeds=site.url("/slow"), lease=2)
    site.await_request("/slow")
    heir = crawl.start(name="127.0.0.1")
    heir.await_log("Crawling")
    victim.kill()
    heir.wait()
    release.set()
    assert crawl.paths(site) == ["/below", "/slow"]


def test_no_worker_leaves_while_another_holds_a_url(site, crawl):
    both_run, for_two_leases = threading.Event(), Answer(html("slow", "/a"), delay=6)
    site.serve("/", lambda hit: both_run.wait(60) and for_two_leases)
    site.page("/a")
    workers = [crawl.start(seeds=site.url(), lease=3, timeout="2m") for _ in range(2)]
    for worker in workers:
        worker.await_log("Crawling")
    both_run.set()
    wait_until(lambda: not all(worker.is_running for worker in workers), "a worker to leave")
    assert "/a" in site.requests
    for worker in workers:
        worker.wait()
    assert site.requests == ["/robots.txt", "/", "/a"]


def test_a_retry_keeps_the_crawl_open(site, crawl):
    site.in_turn("/", Answer(status=500), Answer(html("back")))
    crawl(seeds=site.url(), backoff=1.5)
    first, second = site.times("/")
    assert second - first >= 1.5
    assert crawl.paths(site) == ["/"]


def test_two_workers_both_get_work(new_site, crawl):
    sites = [new_site(latency=0.1) for _ in range(4)]
    for site in sites:
        site.tree(120)
    seeds = [site.url() for site in sites]
    for worker in [crawl.start(seeds=seeds, parallelism=2) for _ in range(2)]:
        worker.wait()
    assert len(list(crawl.data.glob("*/pages/*.jsonl"))) == 2
    assert len(crawl.urls) == len(set(crawl.urls)) == 480


def test_the_private_server_is_gone_after_the_last_worker(site, crawl):
    def servers():
        folder = str(crawl.data.resolve())
        processes = (each.info for each in psutil.process_iter(["name", "cwd"], ad_value=""))
        return [p for p in processes if "server" in p["name"] and folder in (p["cwd"] or "")]

    counted = threading.Event()
    site.serve("/", lambda hit: counted.wait(60) and Answer(html("Welcome")))
    worker = crawl.start(seeds=site.url())
    site.await_request("/")
    assert len(servers()) == 1
    counted.set()
    worker.wait()
    assert servers() == []
