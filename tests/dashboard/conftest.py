from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.dashboard.serving import ARTICLE, MARKUP, TOKEN, Dashboard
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
        sites[0].robots("User-agent: *\nDisallow: /secret")
        sites[0].serve("/a", ARTICLE.format(site=sites[0].origin))
        sites[0].page("/b")
        crawling = Crawling(folder)
        crawling.env["REDIS_URL"] = stack.enter_context(RedisServer(folder / "redis")).url
        stack.callback(crawling.close)
        config = crawling.file(
            "news",
            seeds=[site.url() for site in sites],
            mode="continuous",
            defaults={
                "retries": 0,
                "poll": "1d",
                "headers": {"X-Key": "hush-hush"},
                "interval": "2m",
                "limitation": 1000,
            },
            outputs=["jsonl", "sqlite"],
            patterns=[
                {"deny": r".*\?sort=.*"},
                {"deny": MARKUP},
                {"match": r"http://127\..*", "fields": {"heading": "css:h1"}},
            ],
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
    arguments = ["--disable-gpu", "--host-resolver-rules=MAP crawl.test 127.0.0.1"]
    expect.set_options(timeout=60_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=arguments) as chromium,
    ):
        yield chromium


@pytest.fixture
def open_page(browser):
    """Opens an address in a new window. A script's error there fails the test."""
    faults = []

    def open_at(address, phone=False, **options):
        size = {"width": 360, "height": 740} if phone else {"width": 1280, "height": 800}
        page = windows.enter_context(
            browser.new_page(viewport=size, has_touch=phone, is_mobile=phone, **options)
        )
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.goto(address)
        return page

    with ExitStack() as windows:
        yield open_at
    assert not faults


@pytest.fixture
def page(open_page, live):
    return open_page(live.dashboard.address())
