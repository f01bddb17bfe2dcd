"""What the page and the metrics say when sites, workers or Redis are out of order."""

import os
import re
import signal

import pytest
import redis
from playwright.sync_api import expect

from tests.dashboard.serving import Dashboard
from tests.dashboard.steps import command, row_of

pytestmark = pytest.mark.xdist_group("dashboard")


def test_it_says_what_is_missing_and_recovers(open_page, crawl, redis_server, site):
    dashboard = Dashboard(crawl)
    page = open_page(dashboard.url)
    state, note = page.locator("#crawl-state"), page.locator("#crawl-note")
    expect(note).to_contain_text("There is no crawl")

    config = crawl.file(seeds=[site.url()])
    command(crawl, "apply", config)
    expect(state).to_have_text("No workers")
    expect(page.locator("#workers .empty")).to_be_visible()

    redis_server.stop()
    expect(state).to_have_text("No Redis")
    assert (dashboard.metric("up"), dashboard.metric("urls")) == (0, None)
    assert dashboard.ask("/api/pause", {"domain": site.address}).status == 503

    redis_server.start()
    expect(state).to_have_text("No workers")
    assert dashboard.metric("urls", state="queued") == 1

    dashboard.ask("/api/pause", {"domain": site.address})
    crawl(config=config)
    expect(state).to_have_text("Paused")
    expect(note).to_contain_text(f"{site.address} is paused, with 1 URL")
    assert (dashboard.metric("left_urls"), dashboard.metric("finished")) == (1, 1)

    dashboard.process.stop(signal.SIGINT)
    expect(note).to_contain_text("does not answer")


def test_a_frozen_private_redis_is_named_and_a_failed_action_stays_undone(open_page, crawl, site):
    site.page("/")
    crawl.start(config=crawl.file(seeds=[site.url()], mode="continuous")).await_log("Crawling")
    dashboard = Dashboard(crawl)
    page = open_page(dashboard.url)
    row, state = row_of(page, site), page.locator("#crawl-state")
    with redis.Redis(unix_socket_path=str(crawl.data / ".redis/redis.sock")) as client:
        server = client.info()["process_id"]
    os.kill(server, signal.SIGSTOP)
    try:
        row.get_by_role("button", name="Pause").click()
        expect(state).to_have_text("No Redis")
        expect(page.locator("#crawl-note")).to_contain_text("does not answer")
        assert (dashboard.metric("up"), dashboard.metric("health", state="no_redis")) == (0, 1)
        expect(page.get_by_role("log")).to_contain_text("failed. Nothing was changed. Redis")
    finally:
        os.kill(server, signal.SIGCONT)
    expect(state).not_to_have_text("No Redis")
    assert not dashboard.site(site.address)["paused"]


def test_dead_sites_are_red_and_their_parked_urls_can_be_tried_again(open_page, crawl, new_site):
    dead, paused = new_site(), new_site()
    dead.page("/")
    dead.stop()
    limits = {"give_up": 0, "backoff": "1h"}
    file = crawl.file(seeds=[dead.url(), paused.url()], mode="continuous", defaults=limits)
    command(crawl, "apply", file)
    command(crawl, "site", "pause", paused.address)
    crawl.start(config=file)
    dashboard = Dashboard(crawl)
    page = open_page(dashboard.address(view="urls", list="parked"))
    expect(page.locator("#crawl-state")).to_have_text("Failing")
    expect(page.locator("#crawl-state")).to_have_attribute("data-tone", "bad")
    cause = re.compile(f"1 of 2 domains is failing: {dead.address} .*refused")
    expect(page.locator("#crawl-note")).to_contain_text(cause)
    assert "resume" not in command(crawl, "status")
    assert (dashboard.metric("severity"), dashboard.metric("troubled_domains", state="down")) == (
        2,
        1,
    )

    dead.start()
    page.get_by_role("button", name="Try now").click()
    expect(page.locator("#crawl-state")).to_have_text("Paused")  # all that is left to wait for
    page.get_by_role("link", name="Errors").click()
    expect(page.locator("#urls li").last).to_contain_text("refused")
    page.get_by_role("link", name="Pages", exact=True).click()
    page.get_by_role("link", name=dead.url(), exact=True).click()
    expect(page.locator("#page pre")).to_contain_text("All about")
