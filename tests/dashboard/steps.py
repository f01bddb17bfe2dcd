"""What a user does on the page."""

from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.control.operating import Operator


def row_of(page, site):
    page.get_by_label("Search domains").fill(site.address)
    expect(page.locator("#sites td.name a")).to_have_text([site.address])
    return page.locator("#sites tbody tr")


def add(page, urls):
    page.get_by_label("URLs to add").fill(urls)
    page.get_by_role("button", name="Add", exact=True).click()
    return page.locator("#add output")


def why(page, url):
    page.get_by_label("URL to try").fill(url)
    page.get_by_role("button", name="Why?").click()
    return page.locator("#why output")


def await_poll(page):
    for _ in range(2):
        page.wait_for_event("requestfinished", lambda request: "api/sites" in request.url)


def command(crawling, *words):
    """What it prints. Playwright has this thread's event loop, so it runs in another."""
    with ThreadPoolExecutor() as threads:
        return threads.submit(Operator(crawling), *words).result().stdout
