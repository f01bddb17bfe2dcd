"""The page, in a real Chromium, against a real crawl."""

import itertools
import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.serving import MARKUP, TOKEN
from tests.dashboard.steps import add, command, row_of, why
from tests.support.servers import wait_until

pytestmark = pytest.mark.xdist_group("dashboard")


def test_it_shows_the_crawl_its_worker_and_its_rules(page, live):
    expect(page.locator("h1")).to_have_text("news")
    expect(page.locator("#totals [data-key=domains] strong")).to_have_text("12")
    expect(page.locator("#totals [data-key=pages] strong")).to_have_text(
        str(len(live.crawling.pages))
    )
    expect(page.locator("#workers tbody tr")).to_have_count(1)
    expect(page.locator("#outcomes [data-key=whitelist] .number")).to_have_text("1")
    expect(page.locator("#crawl-note")).to_have_text("All is well.")
    expect(page.locator(".patterns li").first).to_contain_text(r".*\?sort=.*")
    assert "X-Key" in page.content()
    assert "hush-hush" not in page.content()
    assert TOKEN not in page.url


def test_a_reload_keeps_the_plots(page, live):
    wait_until(lambda: len(live.dashboard.json("/api/overview")["points"]) >= 3, "history")
    page.reload()
    for plot in ("throughput", "queue", "errors"):
        assert "L" in page.locator(f"#{plot} path.line").last.get_attribute("d")
        labels = page.locator(f"#{plot} svg text").all_text_contents()
        assert "0" in labels
        assert any(re.match(r"\d\d:\d\d", label) for label in labels)
    page.locator("#queue .plot").hover()
    expect(page.locator("#queue .readout")).to_contain_text("queued")


def test_domains_come_in_pages_and_can_be_searched(page, live):
    search, rows = page.get_by_label("Search domains"), page.locator("#sites tbody tr")
    search.fill("")
    expect(rows).to_have_count(10)
    page.get_by_role("button", name="Next").click()
    expect(rows).to_have_count(2)
    row_of(page, live.sites[3])
    search.fill(MARKUP)
    expect(page.locator("#sites .empty")).to_have_text(f"No domain matches “{MARKUP}”.")


def test_why_names_the_state_and_marks_the_deciding_pattern(page, live):
    site = live.sites[0]
    expect(why(page, site.url("/never-seen?sort=down")).locator(".badge")).to_have_text("rejected")
    expect(page.locator(".deciding code")).to_have_text(r".*\?sort=.*")
    expect(why(page, site.url("/missing"))).to_contain_text("404")
    expect(page.locator(".deciding code")).to_have_text(r"http://127\..*")


def test_urls_errors_and_patterns_stay_text_on_the_page_and_in_the_terminal(page, live):
    site = live.sites[5]
    site.serve("/odd", f"{MARKUP} \x1b[2J \x9b2J".encode())
    expect(add(page, site.url("/odd"))).to_contain_text("1 queued")
    question = {"url": site.url("/odd")}
    wait_until(lambda: live.dashboard.json("/api/why", question)["error"], "the failure")
    expect(why(page, site.url("/odd"))).to_contain_text(MARKUP)
    expect(why(page, f"javascript:{MARKUP}")).to_contain_text(f"javascript:{MARKUP}")
    expect(add(page, f"ftp://{MARKUP}")).to_contain_text(MARKUP)
    expect(page.locator(".patterns")).to_contain_text(MARKUP)
    assert page.locator("main img").count() == 0
    assert page.evaluate("window.injected") is None
    for words in (["failed"], ["why", site.url("/odd")], ["failed", "--json"]):
        shown = command(live.crawling, *words)
        assert shown.count("2J") == 2
        assert shown.replace("\n", "").isprintable()


def test_what_is_said_of_workers_proxies_and_domains_stays_text(page):
    def with_markup(route):
        answer = route.fetch().json()
        if isinstance(answer, list):
            answer[0] |= {"error": MARKUP, "state": "failing"}
        else:
            proxy = {"name": MARKUP, "state": "dead", "requests": 3, "failures": 2}
            answer["status"] |= {"proxies": [proxy], "waiting": MARKUP}
            answer["health"]["summary"] = MARKUP
            answer["status"]["workers"][0]["trouble"] = MARKUP
        route.fulfill(json=answer)

    page.get_by_label("Search domains").fill("")
    page.route(re.compile("api/(overview|sites)"), with_markup)
    for panel in ("#proxies", "#workers", "#sites tbody", "#crawl-note"):
        expect(page.locator(panel)).to_contain_text(MARKUP)
    page.unroute_all(behavior="wait")
    assert page.locator("img[onerror]").count() == 0


def test_it_asks_for_the_token(page):
    expect(page.locator("h1")).to_have_text("news")
    page.evaluate("localStorage.clear()")
    page.reload()
    box = page.get_by_label("Token")
    box.fill("错误")
    box.press("Enter")
    expect(page.locator("#sign-in output")).to_have_text("That token is wrong.")
    expect(page.locator("main")).to_be_hidden()
    box.fill(TOKEN)
    box.press("Enter")
    expect(page.locator("h1")).to_have_text("news")


def test_a_slow_crawls_note_stays_and_nothing_moves(page):
    notes = itertools.cycle(["Waiting for 3s: a.test is at its `limitation`. " * 9, ""])

    def blinking(route):
        answer = route.fetch().json()
        answer["status"]["waiting"] = answer["health"]["summary"] = next(notes)
        answer["status"]["health"]["state"] = "crawling"
        route.fulfill(json=answer)

    expect(page.locator("#sites tbody tr")).to_have_count(10)
    place = page.locator("#search-box").bounding_box()
    page.route(re.compile("api/overview"), blinking)
    expect(page.locator("#pace code").first).to_have_text("limitation")
    assert page.locator("#search-box").bounding_box() == place
    expect(page.locator("#crawl-note")).to_be_empty()
    assert page.locator("#pace").inner_text().startswith("a.test is at its limitation.")
    assert page.locator("#search-box").bounding_box() == place
    page.unroute_all(behavior="wait")
