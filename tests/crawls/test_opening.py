"""A worker has joined its crawl, but Scrapy's engine is still opening, or is paused."""

import signal

import pytest

from tests.addon.running import Project
from tests.support.servers import RedisServer
from tests.support.site import Answer

COMPONENTS = """
import asyncio
import logging
from pathlib import Path

from scrapy import Request, signals
from scrapy.exceptions import IgnoreRequest

logger = logging.getLogger("mine")

async def held():
    logger.warning("Held.")
    while not Path("go").exists():
        await asyncio.sleep(0.02)

class Component:
    def __init__(self, crawler):
        self.crawler = crawler

    @classmethod
    def from_crawler(cls, crawler):
        component = cls(crawler)
        crawler.signals.connect(component.opened, signals.spider_opened)
        crawler.signals.connect(component.started, signals.engine_started)
        return component

    async def opened(self):
        pass

    async def started(self):
        pass

    def process_item(self, item):
        return item

    async def download(self, path):
        try:
            request = Request(self.crawler.settings["ORIGIN"] + path)
            response = await self.crawler.engine.download_async(request)
        except IgnoreRequest:
            logger.warning("Refused %s.", path)
        else:
            logger.warning("Got %s.", response.text)

class HeldBeforeScraper(Component):
    def __init__(self, crawler):
        super().__init__(crawler)
        from scrapy.core.scraper import Scraper

        async def open_late(scraper, proceed=Scraper.open_spider_async):
            await held()
            await proceed(scraper)

        Scraper.open_spider_async = open_late

class HeldInPipeline(Component):
    async def open_spider(self):
        await held()

class HeldInEngineStarted(Component):
    async def started(self):
        await held()

class DownloadsInPipeline(Component):
    async def open_spider(self):
        await self.download("/private")
        await self.download("/token")

class DownloadsInSpiderOpened(Component):
    async def opened(self):
        await self.download("/private")
        await self.download("/token")

class HeldAfterDownload(Component):
    async def open_spider(self):
        await self.download("/token")
        await held()

class HeldInPause(Component):
    has_paused = False

    async def process_item(self, item):
        if not self.has_paused:
            self.has_paused = True
            self.crawler.engine.pause()
            await self.download("/token")
            await held()
            self.crawler.engine.unpause()
        return item

class DownloadsInMiddleware(Component):
    async def process_request(self, request):
        if "/page/" in request.url:
            await self.download("/token")

class Broken(Component):
    def open_spider(self):
        raise RuntimeError("no database")
"""
HELD = ["HeldBeforeScraper", "HeldInPipeline", "HeldInEngineStarted"]


class Workers(Project):
    """Of the generic spider or of a project's own."""

    def __init__(self, folder, site, spider):
        super().__init__(folder, site)
        self._site, self.spider = site, spider
        (folder / "mine.py").write_text(COMPONENTS)
        if spider == "generic":
            (folder / "scrapy.cfg").write_text("[settings]\ndefault = streamspider.settings\n")

    def launch(self, component=None, kind="ITEM_PIPELINES", downloads_from=None):
        settings = {kind: {f"mine.{component}": 300}} if component else {}
        settings |= {"ORIGIN": (downloads_from or self._site).origin}
        words = ["crawl", self.spider]
        if self.spider == "generic":
            limits = {"limitation": -1, "parallelism": 1, "backoff": 0.5}
            file = self.file(
                seeds=[self._site.url()], defaults=limits, allow_networks=["127.0.1.0/24"]
            )
            words += ["-a", f"config={file}"]
        return self.scrapy(*words, CONCURRENT_REQUESTS_PER_DOMAIN=1, **settings)

    def launch_held(self, component, **options):
        worker = self.launch(component, **options)
        worker.await_log("Held.")
        return worker

    def let_go(self):
        (self.folder / "go").touch()


@pytest.fixture(params=["generic", "links"])
def workers(request, tmp_path, site):
    with RedisServer(tmp_path / "redis") as server:
        workers = Workers(tmp_path, site, request.param)
        workers.env["REDIS_URL"] = server.url
        yield workers
        workers.close()
    for process in workers.processes:
        print(process.log)


def assert_another_fetches_all(workers, slow, site, paths):
    other = workers.launch()
    for path in paths:
        site.await_request(path)
    workers.let_go()
    slow.wait()
    other.wait()
    assert sorted(site.page_requests) == sorted(paths)


@pytest.mark.parametrize("component", HELD)
def test_a_worker_that_is_slow_to_open_holds_up_no_other(workers, site, component):
    paths = site.tree(6)
    slow = workers.launch_held(component)
    assert_another_fetches_all(workers, slow, site, paths)


@pytest.mark.parametrize("component", ["HeldAfterDownload", "HeldInPause"])
def test_a_download_in_such_a_wait_leaves_no_url_held(workers, site, new_site, component):
    paths, login = site.tree(6), new_site()
    login.in_turn("/robots.txt", Answer(status=500), Answer(status=404))
    login.serve("/token", b"secret")
    slow = workers.launch_held(component, downloads_from=login)
    assert "Got secret." in slow.log
    assert_another_fetches_all(workers, slow, site, paths)


def test_a_worker_goes_on_by_itself_after_a_pause(workers, site):
    paths = site.tree(6)
    site.serve("/token", b"secret")
    workers.let_go()
    assert "Got secret." in workers.launch("HeldInPause").wait(timeout=60).log
    assert sorted(site.page_requests) == sorted([*paths, "/token"])


def test_a_middleware_can_download_from_the_site_whose_only_permit_it_has(workers, site):
    paths = site.tree(3)
    site.serve("/token", b"secret")
    workers.launch("DownloadsInMiddleware", "DOWNLOADER_MIDDLEWARES").wait(timeout=60)
    assert sorted(site.page_requests) == sorted([*paths, "/token", "/token"])
    assert site.most_open() == 1


@pytest.mark.parametrize("workers", ["generic"], indirect=True)
def test_a_stop_ends_the_wait_for_a_download_while_opening(workers, site):
    site.serve("/robots.txt", status=503, headers={"Retry-After": "600"})
    worker = workers.launch("DownloadsInSpiderOpened")
    site.await_request("/robots.txt")
    worker.send(signal.SIGTERM)
    assert worker.popen.wait(30) == 0
    assert site.page_requests == []


@pytest.mark.parametrize("component", HELD[1:])
def test_a_stop_while_opening_is_obeyed(workers, site, component):
    site.tree(6)
    worker = workers.launch_held(component)
    worker.send(signal.SIGTERM)
    worker.await_log("Received SIGTERM")
    workers.let_go()
    worker.wait(timeout=30)
    assert site.requests == []
    if workers.spider == "generic":  # under Twisted's reactor, Scrapy exits without closing
        assert "Stopped" in worker.log


@pytest.mark.parametrize("component", ["DownloadsInPipeline", "DownloadsInSpiderOpened"])
def test_a_component_can_download_while_opening(workers, site, component):
    paths = site.tree(6)
    site.robots("User-agent: *\nDisallow: /private\n")
    site.serve("/token", b"secret")
    log = workers.launch(component).wait(timeout=30).log
    assert "Refused /private." in log
    assert "Got secret." in log
    assert site.requests[:2] == ["/robots.txt", "/token"]
    assert sorted(site.page_requests) == sorted([*paths, "/token"])


def test_a_pipeline_that_cannot_open_leaves_the_crawl_to_the_next_worker(workers, site):
    paths = site.tree(6)
    broken = workers.launch("Broken")
    assert broken.popen.wait(30) == 1
    assert "no database" in broken.log
    assert site.requests == []
    workers.launch().wait()
    assert sorted(site.page_requests) == sorted(paths)
