"""Where each URL came from and where it leads, and what `why` and `add` say of a waiting crawl."""

import time

import pytest

from streamspider.frontier.fingerprints import shard_of
from streamspider.servers.embedded import EmbeddedServer
from tests.control.operating import Operator
from tests.support.scene import scene_fixture
from tests.support.servers import wait_until
from tests.support.site import html, prose

pytestmark = pytest.mark.xdist_group("trails")
IN_GBK = "/s?q=%D6%D0%CE%C4"


def build(scene):
    """A running crawl that is done with two sites, and has 1,400 URLs waiting on a third."""
    scene.site, scene.other, scene.slow = site, other, slow = [scene.new_site() for _ in range(3)]
    site.robots("User-agent: *\nDisallow: /secret")
    site.page("/", "/新闻", "/old", other.url("/away"), other.url("/gone"))
    news = html(prose("news"), "/missing", "/s?q=中文").encode("gbk")
    site.serve("/%E6%96%B0%E9%97%BB", news, type="text/html; charset=gbk")
    site.page(IN_GBK)
    site.redirect("/old", to="/older", status=301)
    site.redirect("/older", to=other.url("/dead-end"))
    other.redirect("/away", to=site.url("/back"))
    site.page("/back")
    other.page("/")
    slow.page("/", *(f"/{n}" for n in range(1401)))
    patterns = [{"deny": ".*/ads/.*"}]
    file = scene.crawl.file(seeds=[each.url() for each in (site, other, slow)], patterns=patterns)
    scene.crawl.env["STREAMSPIDER_PARTITIONS"] = "7"
    homes = {shard_of(each.address) % 7 for each in (site, other)}
    assert len(homes) == 2, "a trail must lead from one partition to another"
    scene.enter_context(EmbeddedServer(scene.crawl.data))
    scene.operator = operator = Operator(scene.crawl)
    operator("apply", file)
    operator("site", "set", slow.address, "--limitation", 2, "--interval", "10m")
    scene.crawl.start(name="test")
    wait_until(lambda: len(scene.crawl.pages) == 6 and len(operator.json("failed")) == 3, "pages")


scene = scene_fixture(build)


def test_a_message_names_a_page_that_links_to_it_even_through_redirects(scene):
    site = scene.site
    found_on = {page["url"]: page.get("found_on") for page in scene.crawl.pages}
    assert found_on[site.url()] is None
    assert found_on[site.url("/back")] == site.url()
    assert found_on[site.url(IN_GBK)] == site.url("/%E6%96%B0%E9%97%BB")


def test_failed_is_a_report_of_broken_links(scene):
    site, other = scene.site, scene.other
    assert {each["url"]: each["found_on"] for each in scene.operator.json("failed")} == {
        site.url("/missing"): site.url("/%E6%96%B0%E9%97%BB"),
        other.url("/gone"): site.url(),
        other.url("/dead-end"): site.url(),
    }
    assert f"(found on {site.url('/新闻')})" in scene.operator("failed").stdout


def test_why_finds_a_url_that_was_fetched_in_gbk_and_shows_chinese(scene):
    typed = scene.site.url("/s?q=中文")
    why = scene.operator.json("why", typed)
    assert (why["url"], why["reason"]) == (scene.site.url(IN_GBK), "fetched")
    lines = scene.operator("why", typed).stdout.splitlines()
    assert lines[0] == typed
    assert any(line.split() == ["Found", "on", scene.site.url("/新闻")] for line in lines)


def test_why_says_where_a_redirect_leads(scene):
    why = scene.operator.json("why", scene.site.url("/old"))
    assert why["redirects_to"] == scene.site.url("/older")
    assert why["explanation"] == f"redirects to {scene.site.url('/older')}"


def test_why_gives_a_waiting_url_its_place_and_its_own_time(scene):
    first, last = (scene.operator.json("why", scene.slow.url(f"/{n}")) for n in (0, 1400))
    assert (first["ahead"], last["ahead"], last["found_on"]) == (0, 1400, scene.slow.url())
    assert first["next_due"] / 1000 < time.time() + 601
    # Two requests in ten minutes
    assert last["next_due"] - first["next_due"] == pytest.approx(700 * 600_000, rel=0.01)
    assert "behind about 1,400 URLs" in last["explanation"]


def test_add_rejects_what_a_known_robots_txt_forbids(scene):
    urls = scene.site.url("/secret/a"), scene.slow.url("/secret/a")
    added = scene.operator.json("add", *urls, status=1)
    assert [(each["url"], each["reason"]) for each in added["rejections"]] == [(urls[0], "robots")]
    assert (added["queued"], added["hosts"]) == (1, [])


def test_add_says_when_it_has_widened_the_whitelist(scene):
    new = scene.new_site()
    later = ("--at", "2h")
    host = new.origin.removeprefix("http://")
    assert f"whitelist now has all of {host}" in scene.operator("add", new.url(), *later).stdout
    assert "whitelist" not in scene.operator("add", new.url("/more"), *later).stdout
