"""Actions on the page do what was meant, once, and say so."""

import re
import time

import pytest
from playwright.sync_api import expect

from tests.dashboard.steps import add, await_poll, command, row_of, why

pytestmark = pytest.mark.xdist_group("dashboard")


def test_a_paused_domain_is_left_alone_until_it_is_resumed(page, live):
    site, other = live.sites[1], live.sites[6]
    site.page("/later")
    other.page("/meanwhile")
    row = row_of(page, site)
    row.get_by_role("button", name="Pause").click()
    expect(row.locator(".badge")).to_have_text("paused")
    expect(add(page, site.url("/later"))).to_contain_text("1 queued")
    expect(why(page, site.url("/later"))).to_contain_text("paused")
    add(page, other.url("/meanwhile"))
    other.await_request("/meanwhile")
    await_poll(page)
    assert "/later" not in site.requests
    row.get_by_role("button", name="Resume").click()
    site.await_request("/later")


def test_a_seen_url_is_fetched_again_only_by_force(page, live):
    site = live.sites[0]
    expect(add(page, site.url("/a"))).to_contain_text("1 already seen")
    page.get_by_label("Fetch again").check()
    output = add(page, f"{site.url('/a')}\n\n{site.url('/?sort=x')}\n")
    expect(output.locator(".badge")).to_have_text(["1 queued", "1 rejected"])
    site.await_request("/a", times=2)


def test_polling_keeps_what_is_being_typed(page, live):
    row = row_of(page, live.sites[4])
    page.get_by_label("URLs to add").fill("http://half")
    row.get_by_role("button", name="Limits").click()
    expect(page.locator("[name=limitation]")).to_be_focused()
    page.keyboard.type("12")
    await_poll(page)
    page.keyboard.type("3")
    expect(page.locator("[name=limitation]")).to_have_value("123")
    page.keyboard.press("Escape")
    expect(page.get_by_label("URLs to add")).to_have_value("http://half")


def open_limits(row):
    row.get_by_role("button", name="Limits").click()
    dialog = row.page.get_by_role("dialog")
    expect(dialog).to_contain_text("In force")
    return dialog


def hold_back(page, call):
    """Requests for the call wait in the list, until the test lets them go on."""
    held = []
    page.route(re.compile(f"api/{call}"), lambda route: held.append(route))
    return held


def test_a_double_click_pauses_once_and_shows_that_it_is_pending(page, live):
    site, held = live.sites[7], hold_back(page, "(pause|resume)")
    row = row_of(page, site)
    row.get_by_role("button", name="Pause").dblclick()
    expect(page.get_by_role("log")).to_contain_text(f"Pausing {site.address}…")
    held.pop().continue_()
    expect(page.get_by_role("log")).to_contain_text(f"Paused {site.address}.")
    assert not held
    page.unroute_all()
    row.get_by_role("button", name="Resume").dblclick(delay=150)
    expect(row.get_by_role("button", name="Pause")).to_be_enabled()
    assert not live.dashboard.site(site.address)["paused"]


def test_on_a_phone_rows_keep_their_places_and_go_on_updating(open_page, live):
    page = open_page(live.dashboard.address(), phone=True)
    rows = page.locator("#sites tbody tr")
    expect(rows).to_have_count(10)
    tapped, other = (rows.nth(n).get_attribute("data-key") for n in (5, 4))
    button = rows.nth(5).get_by_role("button").first
    button.scroll_into_view_if_needed()
    place = button.bounding_box()
    assert min(place["width"], place["height"]) >= 44
    spot = place["x"] + 10, place["y"] + 10
    page.touchscreen.tap(*spot)
    expect(page.get_by_role("log")).to_contain_text(f"Paused {tapped}")
    expect(page.get_by_role("log").locator("p")).to_be_in_viewport(ratio=0.99)

    limits = ("--limitation=99", "--interval=90s", "--parallelism=3", "--delay=10ms")
    command(live.crawling, "site", "set", other, *limits)
    expect(rows.nth(4)).to_contain_text("interval 1m30s")
    expect(button).to_be_enabled()
    assert button.bounding_box() == place
    page.touchscreen.tap(*spot)
    expect(page.get_by_role("log")).to_contain_text(f"Resumed {tapped}")
    command(live.crawling, "site", "set", other, "--clear")


def test_limits_show_what_is_in_force_and_change_only_what_was_edited(page, live):
    site = live.sites[2]
    row = row_of(page, site)
    dialog = open_limits(row)
    expect(dialog).to_contain_text("In force: at most 1,000 requests in 2m")
    dialog.locator("[name=interval]").fill("30s")
    expect(dialog).to_contain_text("That is 4 times faster")
    dialog.locator("[name=interval]").fill("5m")
    command(live.crawling, "site", "set", site.address, "--parallelism=1")
    dialog.get_by_role("button", name="Save").click()
    expect(row).to_contain_text("interval 5m")
    assert live.dashboard.site(site.address)["overrides"] == {"interval": 300, "parallelism": 1}

    expect(open_limits(row).locator("[name=interval]")).to_have_value("5m")
    dialog.locator("[name=interval]").fill("")
    dialog.get_by_label("Delay").fill("soon")
    dialog.get_by_role("button", name="Save").click()
    expect(dialog.locator("output")).to_contain_text("'soon' is not a duration")
    assert live.dashboard.site(site.address)["overrides"] == {"interval": 300, "parallelism": 1}
    dialog.get_by_label("Delay").fill("")
    dialog.get_by_role("button", name="Save").click()
    expect(dialog).to_be_hidden()
    assert live.dashboard.site(site.address)["overrides"] == {"parallelism": 1}

    held = hold_back(page, "limits")
    open_limits(row).get_by_role("button", name="Clear").click()
    dialog.get_by_role("button", name="Cancel").click()
    open_limits(row)
    held.pop().continue_()
    expect(row).not_to_contain_text("parallelism")
    expect(dialog).to_be_visible()
    assert live.dashboard.site(site.address)["overrides"] == {}


def test_seeds_are_read_like_a_file_and_reported_by_line(page, live):
    site = live.sites[8]
    for path in ("/one", "/two"):
        site.page(path)
    lines = [
        "# 新闻",
        site.url("/one"),
        "not a URL",
        f"{site.url('/two')} # 2",
        site.url("/?sort=a"),
    ]
    page.get_by_label("URLs to add").fill("\n".join(lines))
    page.get_by_role("button", name="Add", exact=True).dblclick(delay=150)
    output = page.locator("#add output")
    expect(output.locator("li")).to_have_text(
        [re.compile("^Line 3: "), re.compile("^Line 5: .*deny")]
    )
    expect(page.get_by_role("button", name="Add", exact=True)).to_be_enabled()
    assert output.locator(".badge").all_inner_texts() == ["2 queued", "1 rejected"]
    site.await_request("/two")
    expect(add(page, f"title,url\nOne,{site.url('/one')}")).to_contain_text("1 already seen")
    expect(add(page, "\nno URL here")).to_contain_text(re.compile("Nothing was added.*line 2"))


def test_an_action_that_arrives_after_its_deadline_is_not_done(live):
    domain = live.sites[9].address
    late = live.dashboard.ask("/api/pause", {"domain": domain, "deadline": int(time.time() * 1000)})
    assert (late.status, live.dashboard.site(domain)["paused"]) == (503, False)
