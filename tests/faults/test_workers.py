"""Workers that freeze, crash, or find more than they may queue."""

import signal
import threading
import time

import pytest

from tests.support.servers import wait_until
from tests.support.site import Answer, html


@pytest.mark.parametrize("sites", [1, 4])
def test_max_queued_loses_no_page_and_repeats_no_message(crawl, new_web, sites):
    web = new_web(sites, 200, fanout=30)
    worker = crawl(config=crawl.file(**web.rules(limitation=-1, max_queued=5)))
    assert crawl.urls == web.urls
    assert web.served > web.pages, worker.log


def test_a_frozen_worker_is_relieved_and_carries_on_when_it_thaws(crawl, new_web):
    web = new_web(8, 240, latency=0.1)
    file = crawl.file(lease=2, **web.rules(limitation=4, interval=1))
    frozen = crawl.start(config=file)
    web.await_served(20)
    frozen.send(signal.SIGSTOP)
    other = crawl.start(config=file)
    web.await_served(150)
    frozen.send(signal.SIGCONT)
    frozen.wait()
    other.wait()
    assert sorted(set(crawl.urls)) == web.urls
    assert len(crawl.urls) <= web.pages + 2 * web.sites
    assert web.most_open() == 1
    assert web.most_within(1) <= 4


def test_a_url_that_kills_workers_fails_and_takes_no_other_with_it(redis_server, site, crawl):
    def kill(hit):
        time.sleep(0.2)
        crawl.processes[-1].kill()

    bystanders = [f"/{n}" for n in range(3)]
    site.page("/", "/poison", *bystanders)
    site.serve("/poison", kill)
    for path in bystanders:
        site.page(path, delay=0.6)
    for _ in range(4):
        worker = crawl.start(seeds=site.url(), parallelism=4, lease=2)
        wait_until(lambda worker=worker: not worker.is_running, "the worker to die")
    log = crawl(seeds=site.url(), parallelism=4, lease=2).log
    assert sorted(set(crawl.paths(site))) == ["/", *bystanders]
    assert site.requests.count("/poison") == 4
    assert f"Giving up {site.url('/poison')}" in log


def test_a_worker_that_cannot_renew_drops_its_downloads(redis_server, site, crawl):
    dropped = threading.Event()

    def hang(hit):
        hit.wire.recv(1)
        dropped.set()

    site.in_turn("/", hang, Answer(html("at last")))
    worker = crawl.start(seeds=site.url(), lease=2, timeout="1h", retries=0)
    site.await_request("/")
    redis_server.stop()
    assert dropped.wait(60)
    redis_server.start()
    worker.wait()
    assert crawl.paths(site) == ["/"]
