"""Crawls into a RabbitMQ that restarts, blocks, loses its queue, or refuses a page."""

from urllib.parse import urlsplit

import pytest

from tests.dashboard.serving import Dashboard
from tests.faults.heartbeats import await_heartbeats
from tests.support.relay import Relay
from tests.support.servers import RabbitServer, wait_until
from tests.support.site import Answer, html

pytestmark = pytest.mark.xdist_group("crawls into a broker")


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("broker")
    with RabbitServer(folder, tls=True, config="max_message_size = 100000") as broker:
        yield broker


@pytest.fixture
def queue(request, broker, crawl, redis_server):
    crawl.env |= {"RABBITMQ_URL": broker.url, "RABBITMQ_QUEUE": request.node.name}
    return request.node.name


def urls_in(broker, queue):
    return sorted(message["url"] for message in broker.drain(queue))


def test_a_quorum_queue_gets_every_page_across_a_restart(broker, queue, crawl, new_web):
    with broker.channel() as channel:
        channel.queue_declare(queue, durable=True, arguments={"x-queue-type": "quorum"})
    web = new_web(5, 200, latency=0.1)
    worker = crawl.start(config=crawl.file(lease=3, **web.rules()))
    web.await_served(30)
    broker.stop()
    broker.start()
    worker.wait()
    assert sorted(set(urls_in(broker, queue))) == web.urls
    assert web.served == web.pages
    assert worker.log.count("Pages wait") == 1


def test_a_blocked_broker_pauses_the_crawl(broker, queue, redis_server, crawl, new_web):
    web = new_web(5, 100, latency=0.02)
    broker.block()
    try:
        worker = crawl.start(config=crawl.file(**web.rules()))
        worker.await_log("blocking publishers")
        worker.await_log("Crawling")
        served = web.served
        await_heartbeats(redis_server, 3)
        assert web.served <= served + web.sites < web.pages
    finally:
        broker.unblock()
    worker.wait()
    assert urls_in(broker, queue) == web.urls
    assert worker.log.count("WARNING") == 1


@pytest.mark.parametrize("fault", [Relay.cut, Relay.silence])
def test_a_worker_that_is_cut_off_hands_its_urls_back(broker, queue, crawl, site, fault):
    def home(hit):
        if site.requests.count("/") == 1:
            fault(relay)
        return Answer(html("home", *paths[1:6]))

    paths = site.tree(30)
    site.serve("/", home)
    file = crawl.file(lease=2, seeds=[site.url()], defaults={"parallelism": 8})
    port = urlsplit(broker.plain_url).port
    with Relay(port) as relay:
        url = broker.plain_url.replace(str(port), str(relay.port)) + "?heartbeat=1"
        cut_off = crawl.start(config=file, settings={"RABBITMQ_URL": url})
        cut_off.await_log("Pages wait")
        crawl(config=file)
        assert "Handing" in cut_off.wait().log
    messages = broker.drain(queue)
    assert sorted(each["url"] for each in messages) == sorted(map(site.url, paths))
    assert {each["event"] for each in messages} == {"new"}
    assert max(map(site.requests.count, paths)) == 2


def test_a_deleted_queue_and_an_oversize_page_cost_no_other_page(broker, queue, crawl, site):
    def delete_the_queue(hit):
        with broker.channel() as channel:
            wait_until(lambda: channel.basic_get(queue, auto_ack=True)[2], "the first page")
            channel.queue_delete(queue)
        return Answer(html("after", "/huge", "/last"))

    site.page("/", "/after")
    site.serve("/after", delete_the_queue)
    site.page("/huge", "/below", text="word " * 40_000)
    site.page("/last")
    site.page("/below")
    log = crawl(seeds=site.url()).log
    assert urls_in(broker, queue) == [site.url(path) for path in ("/after", "/below", "/last")]
    assert "will be declared again" in log
    assert site.url("/huge") in log
    assert "1 output" in log


def test_the_dashboard_says_that_the_broker_is_out_of_reach(broker, queue, crawl, site):
    def home(hit):
        relay.cut()
        return Answer(html("home"))

    def health():
        return dashboard.json("/api/overview")["health"]

    site.serve("/", home)
    port, dashboard = urlsplit(broker.plain_url).port, Dashboard(crawl)
    with Relay(port) as relay:
        crawl.env["RABBITMQ_URL"] = broker.plain_url.replace(str(port), str(relay.port))
        crawl.start(config=crawl.file(seeds=[site.url()], mode="continuous"))
        wait_until(lambda: health()["state"] == "held_up", "the verdict")
        assert "RabbitMQ" in health()["summary"]
        assert "guest:guest" not in health()["summary"]
        assert (dashboard.metric("up"), dashboard.metric("severity")) == (1, 2)
        assert dashboard.json("/api/urls?list=pages") == []
        relay.mend()
        wait_until(lambda: health()["level"] == "good", "the recovery")
        wait_until(lambda: dashboard.json("/api/urls?list=pages"), "the page in the list")
    assert urls_in(broker, queue) == [site.url()]
