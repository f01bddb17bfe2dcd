"""Loops over `streamspider.crawl`, in this process."""

import asyncio
import json
import logging
import socket
import threading
import time
from itertools import islice
from pathlib import Path

import pytest

import streamspider
from streamspider import Crawl, InputError, ServerError
from tests.control.operating import Operator
from tests.support.servers import RedisServer, wait_until

FAST = {"limitation": -1, "parallelism": 4}


def warnings_in(caplog):
    return [record.message for record in caplog.records if record.levelno >= logging.WARNING]


def test_a_slow_loop_holds_the_crawl_back_and_gets_each_page_once(
    home, site, tmp_path, monkeypatch, caplog
):
    paths = site.tree(200, fanout=199)
    site.page("/page/9", text="绿茶 " * 300_000)  # more than a socket holds
    with RedisServer(tmp_path / "redis") as redis, socket.create_server(("127.0.0.1", 0)) as broker:
        monkeypatch.setenv("REDIS_URL", redis.url)
        monkeypatch.setenv("RABBITMQ_URL", f"amqp://127.0.0.1:{broker.getsockname()[1]}")
        pages = []
        for page in streamspider.crawl(
            site.url(), limitation=-1, parallelism=200, address_parallelism=-1, lease=1
        ):
            pages.append(page)
            if len(pages) == 2:
                time.sleep(3)
                fetched_meanwhile = len(site.page_requests)
        broker.setblocking(False)
        with pytest.raises(BlockingIOError):
            broker.accept()
        assert redis.ask("DBSIZE") == 0

    assert fetched_meanwhile <= 100
    assert sorted(page["url"] for page in pages) == sorted(map(site.url, paths))
    assert sorted(site.page_requests) == sorted(paths)
    assert {page["html"].count("绿茶") for page in pages} == {0, 300_000}
    assert home.is_clean() and warnings_in(caplog) == []


def test_a_named_crawl_goes_on_however_its_loops_are_left(home, site, crawl, caplog):
    paths, done = site.tree(60), []

    def start():
        return streamspider.crawl(site.url(), name="shop", data_dir=crawl.data, **FAST)

    pages = start()
    for page in pages:
        done.append(page["url"])
        if len(done) == 5:
            break
    assert home.has_no_process()
    with pytest.raises(InputError, match="Call crawl"):
        iter(pages)

    with pytest.raises(KeyError), start() as pages:
        done += [page["url"] for page in islice(pages, 3)]
        for page in pages:
            done.append(page["no such field"])

    async def break_and_go_on():
        async for page in start():
            done.append(page["url"])
            break
        async for page in streamspider.crawl(name="shop", data_dir=crawl.data, max_pages=7):
            await asyncio.sleep(0.05)
            done.append(page["url"])

    asyncio.run(break_and_go_on())
    assert len(done) == 5 + 3 + 1 + 7
    with Crawl("shop", data_dir=crawl.data) as stored:
        assert stored.rules()["outputs"] is None
        with pytest.raises(InputError, match="only to a loop"):
            stored.pages()

    Operator(crawl).start("crawl", "--name", "shop", "--set", "max_pages=-1").wait()
    assert sorted(done + crawl.urls) == sorted(map(site.url, paths))
    assert warnings_in(caplog) == []
    assert list(start()) == []
    [warning] = warnings_in(caplog)
    assert "gave no page. Earlier runs have had all" in warning


def test_waiting_for_a_page_blocks_no_task_and_cancelling_stops_the_crawl(home, site):
    site.tree(3)
    pages, has_run = [], []

    def robots(hit):
        wait_until(lambda: has_run, "another task to run")
        return site.fallback

    site.serve("/robots.txt", robots)

    async def take():
        async for page in streamspider.crawl(site.url(), limitation=2, outputs=["jsonl"]):
            pages.append(page)

    async def main():
        taking = asyncio.create_task(take())
        while not site.hits:
            await asyncio.sleep(0.01)
        has_run.append(True)
        while not pages:
            await asyncio.sleep(0.01)
        taking.cancel()
        await asyncio.wait([taking])
        assert taking.cancelled() and home.has_no_process()

    asyncio.run(main())
    [file] = (path for path in home.folder.rglob("*") if path.is_file())
    assert [json.loads(file.read_bytes())] == pages
    assert list(home.temporary.iterdir()) == []


def test_another_thread_can_end_a_loop_that_is_waiting(home, site):
    site.tree(3)
    pages = streamspider.crawl(site.url(), mode="continuous", limitation=2)
    assert next(pages)["url"] == site.url()
    loop, closing = iter(pages), threading.Timer(0.1, pages.close)
    closing.start()
    assert list(loop) == []
    closing.join()
    assert home.is_clean()


def test_a_killed_worker_costs_no_page(home, site, caplog):
    paths, urls = site.tree(40), []
    for page in streamspider.crawl(site.url(), lease=1, **FAST):
        urls.append(page["url"])
        if len(urls) == 4:
            [worker] = home.processes("scrapy_glue.child")
            worker.kill()
    assert set(urls) == set(map(site.url, paths))
    assert "Worker 1 was killed by signal 9" in warnings_in(caplog)[0]


def test_a_seed_that_gives_no_page_is_told(home, site, caplog):
    assert list(streamspider.crawl(site.url("/missing"))) == []
    assert warnings_in(caplog) == [
        f"The seed {site.url('/missing')} failed: HTTP 404 Not Found",
        "The crawl 127.0.0.1 gave no page. Its URLs: 1 http_error.",
    ]


def test_a_crawl_that_reaches_no_seed_raises_the_cause(home):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/"
        with pytest.raises(ServerError, match=r"No seed could be reached.*Connection refused"):
            list(streamspider.crawl(url, give_up=0, backoff=0.05))
    assert home.is_clean()


def test_a_crawl_that_cannot_start_raises_once_and_fetches_nothing(home, site, caplog):
    with pytest.raises(InputError, match=r"ITEM_PIPELINES: cannot load mine\.Missing"):
        next(streamspider.crawl(site.url(), settings={"ITEM_PIPELINES": {"mine.Missing": 1}}))
    with pytest.raises(InputError, match="There is no crawl"):
        next(streamspider.crawl(name="other"))
    assert home.is_clean()
    Path("file").touch()
    with pytest.raises(ServerError, match="Pages cannot be written to"):
        next(streamspider.crawl(site.url(), outputs=["jsonl"], data_dir="file"))
    assert site.requests == [] and warnings_in(caplog) == []
