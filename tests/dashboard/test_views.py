"""From a number to its URLs, a domain and a page; and from one crawl to another."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.serving import Dashboard
from tests.dashboard.steps import command, row_of, why
from tests.support import npm
from tests.support.servers import wait_until

pytestmark = pytest.mark.xdist_group("dashboard")


def listed(page, text):
    return page.locator("#urls li", has_text=text)


def test_an_outcome_opens_its_urls_with_the_page_that_had_the_link(page, live):
    site = live.sites[0]
    page.locator("#outcomes").get_by_role("link", name="whitelist").click()
    page.reload()
    expect(listed(page, "?sort=up")).to_contain_text(f"found on {site.url()}")
    assert "`" not in page.locator("main").inner_text()
    listed(page, "?sort=up").get_by_role("link").click()
    expect(page.locator("#why output")).to_contain_text("refused by the pattern")
    expect(page.locator(".deciding")).to_be_in_viewport()


def test_a_failed_url_is_tried_again_from_its_list(page, live):
    site = live.sites[0]
    page.get_by_role("link", name="Failed URLs").click()
    expect(listed(page, "/missing")).to_contain_text(f"HTTP 404 Not Foundfound on {site.url()}")
    before = site.requests.count("/missing")
    listed(page, "/missing").get_by_role("button", name="Try again").click()
    expect(page.get_by_role("log")).to_contain_text("Queued 1 URL again.")
    site.await_request("/missing", times=before + 1)
    wait_until(lambda: live.dashboard.site(site.address)["failed"] == 1, "it to fail again")


def test_a_domain_shows_its_limits_its_robots_txt_and_its_own_urls(page, live):
    site = live.sites[0]
    row_of(page, site).get_by_role("link", name=site.address).click()
    expect(page.locator("#domain .limits")).to_contain_text("at most 1,000 requests in 2m")
    expect(page.locator(".origin pre")).to_contain_text("Disallow: /secret")
    expect(listed(page, site.url("/b"))).to_contain_text(f"found on {site.url()}")
    assert all(site.origin in text for text in page.locator("#urls li a").all_inner_texts())
    page.get_by_role("link", name="Failed", exact=True).click()
    expect(page.locator("#urls li a")).to_have_text([site.url("/missing")])
    page.go_back()
    page.go_back()
    expect(page.get_by_label("Search domains")).to_have_value(site.address)


def test_a_page_is_found_and_shown_as_text_that_loads_nothing(page, live):
    site, asked = live.sites[0], []
    page.on("request", lambda request: asked.append(request.url))
    expect(page.locator("#pages .badge").first).to_have_text("new")
    page.get_by_label("Search the pages").fill("steamed")
    page.keyboard.press("Enter")
    expect(page.locator("#hits mark")).to_have_text("steamed")
    page.get_by_role("link", name="绿茶 <b>news").click()
    expect(page.locator("#page pre")).to_contain_text('onerror="window.injected=1">')
    page.get_by_text("Markdown", exact=True).click()
    page.reload()
    expect(page.locator("#page pre")).to_contain_text("**steamed**")
    page.get_by_text("Fields", exact=True).click()
    expect(page.locator("#page pre")).to_contain_text('"heading": "Green tea"')
    assert page.evaluate("window.injected") is None
    assert all(url.startswith(live.dashboard.url) for url in asked)
    assert "/loaded" not in site.requests


@pytest.mark.parametrize(("scheme", "phone"), [("light", False), ("dark", False), ("light", True)])
def test_every_view_fits_and_passes_an_accessibility_check(open_page, live, axe, scheme, phone):
    site = live.sites[0]
    page = open_page(live.dashboard.address(why=site.url("/missing")), phone, color_scheme=scheme)
    page.evaluate(axe)

    def check(shown):
        expect(page.locator(shown).first).to_be_visible()
        found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")[
            "violations"
        ]
        assert [(each["id"], each["nodes"][0]["html"]) for each in found] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]

    expect(page.locator("#sites tbody tr")).to_have_count(10)
    check("#why .badge")
    page.get_by_role("button", name="Limits").first.click()
    check("dialog [name=save]:enabled")
    page.keyboard.press("Escape")
    for keys, shown in {
        "view=urls&list=failed": "#urls li",
        f"view=domain&domain={site.address}": ".origin pre",
        f"view=page&url={site.url('/a')}": "#page pre",
        "view=search&words=tea": "#hits li",
    }.items():
        page.goto(f"{live.dashboard.url}#crawl=news&{keys}")
        check(shown)


@pytest.fixture(scope="module")
def axe(tmp_path_factory):
    folder = npm.install(tmp_path_factory.mktemp("axe"), "axe-core@4.10.3")
    return (folder / "axe-core/axe.min.js").read_text(encoding="utf-8")


def test_several_crawls_have_their_own_addresses_and_metrics(open_page, crawl, redis_server, site):
    def apply(name, *patterns):
        fillers = [{"deny": f".*/filler{n}"} for n in range(40)]
        rules = [*fillers, *patterns, {"match": site.pattern()}]
        command(crawl, "apply", crawl.file(name, seeds=[site.url()], patterns=rules))

    apply("news")
    apply("商店")
    dashboard = Dashboard(crawl)
    page = open_page(dashboard.url)
    expect(page.locator("#crawls .badge")).to_have_text(["No workers"] * 2)
    assert [dashboard.metric("urls", crawl=name, state="queued") for name in ("news", "商店")] == [
        1,
        1,
    ]
    page.get_by_role("link", name="商店").click()
    expect(page.locator("#sites tbody tr")).to_contain_text("no worker")
    page.reload()
    expect(page.locator("h1")).to_have_text("商店")
    expect(page.locator("#search-box")).to_be_hidden()

    expect(why(page, site.url("/old"))).to_contain_text("the rules allow it")
    expect(page.locator(".deciding")).to_be_in_viewport()
    apply("商店", {"deny": ".*/old"})
    expect(page.locator("#why output")).to_contain_text("refused by the pattern")
    expect(page.locator(".deciding code")).to_have_text(".*/old")

    page.get_by_role("link", name="All crawls").click()
    page.get_by_role("link", name="news").click()
    expect(page.locator("h1")).to_have_text("news")
