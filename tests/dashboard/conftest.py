from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.dashboard.serving import MARKUP, TOKEN, Dashboard
from tests.support.crawling import Crawling
from tests.support.servers import RedisServer, wait_until
from tests.support.site import Site
from tests.support.system import require_program


@pytest.fixture(scope="package")
def live(tmp_path_factory):
    """A continuous crawl of twelve sites, with its worker, and a dashboard that has a token."""
    folder = tmp_path_factory.mktemp("dashboard")
    with ExitStack() as stack:
        sites = [Site(f"127.0.1.{n}") for n in range(101, 113)]
        for site in sites:
            stack.callback(site.stop)
            site.page("/")
        sites[0].page("/", "/a", "/b", "/missing", "/?sort=up")
        sites[0].page("/a")
        sites[0].page("/b")
        crawling = Crawling(folder)
        crawling.env["REDIS_URL"] = stack.enter_context(RedisServer(folder / "redis")).url
        stack.callback(crawling.close)
        config = crawling.file(
            "news",
            seeds=[site.url() for site in sites],
            mode="continuous",
            defaults={"retries": 0, "poll": "1d", "headers": {"X-Key": "hush-hush"}},
            patterns=[{"deny": r".*\?sort=.*"}, {"deny": MARKUP}, {"match": r"http://127\..*"}],
        )
        middlewares = {"tests.dashboard.serving.QuotingMiddleware": 500}
        crawling.start(config=config, settings={"DOWNLOADER_MIDDLEWARES": middlewares})
        dashboard = Dashboard(crawling, TOKEN)
        wait_until(lambda: (dashboard.metric("pages_total") or 0) >= 14, "the first pages")
        wait_until(lambda: dashboard.metric("urls", state="failed"), "the missing page")
        yield SimpleNamespace(dashboard=dashboard, sites=sites, crawling=crawling)
        dashboard.process.stop()


@pytest.fixture(scope="module")
def browser():
    """Not for longer: while Playwright is open, no other event loop can run in this thread."""
    program = require_program("chromium", "chromium-browser")
    expect.set_options(timeout=60_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=["--disable-gpu"]) as chromium,
    ):
        yield chromium
