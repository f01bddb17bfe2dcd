"""One worker keeps many small sites fresh; each test watches one of them."""

import time
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from tests.control.operating import Operator
from tests.support.servers import wait_until
from tests.support.site import Answer, html, prose
from tests.support.stage import Stage

pytestmark = pytest.mark.xdist_group("continuous")

EVENTS = ["new", "changed", "unchanged", "gone", "moved"]
DATE = "Wed, 01 Jan 2025 00:00:00 GMT"
EXPIRE = 0.3


def says(text, *links, **options):
    return Answer(html(text, *links), **options)


def feed(*urls):
    items = "".join(f"<item><link>{url}</link></item>" for url in urls)
    return Answer(f"<rss><channel>{items}</channel></rss>", type="application/rss+xml")


def sitemap(modified):
    rows = "".join(
        f"<url><loc>{url}</loc><lastmod>{datetime.fromtimestamp(when, UTC).isoformat()}</lastmod>"
        "</url>"
        for url, when in modified.items()
    )
    return Answer(f"<urlset>{rows}</urlset>", type="application/xml")


def validated(hit):
    if hit.headers["If-None-Match"] == '"v1"':
        return Answer(status=304)
    return says("Steady", headers={"ETag": '"v1"', "Last-Modified": DATE})


def restless(hit):
    noise = time.time_ns()
    return Answer(
        f"<title>Calm</title><script>var t = {noise}</script><nav>{noise}</nav><p>Calm text</p>"
        f"<input type=hidden value={noise}><aside>Buy {noise}</aside><footer>{noise}</footer>"
    )


def build_events(site):
    site.in_turn("/edited", says("First"), says("First"), says("Second"))
    site.in_turn("/retitled", Answer("<title>One</title>Text"), Answer("<title>Two</title>Text"))
    site.in_turn("/deleted", says("Doomed"), Answer(status=404))
    site.in_turn("/back", says("Phoenix"), Answer(status=410), says("Phoenix"))
    site.in_turn("/moved", says("Mover"), Answer(status=301, headers={"Location": "/new-home"}))
    site.in_turn("/outage", says("Sturdy"), *[Answer(status=500)] * 2, says("Sturdy"))
    site.in_turn("/menu", says("Same"), Answer(html("Same") + '<nav><a href="/late">Late</a>'))
    site.serve("/validated", validated)
    site.serve("/restless", restless)
    site.in_turn("/", says("Home", *site.routes), says("Home"))
    site.page("/new-home")
    site.page("/late")


def build_news(site):
    head = '<link rel=alternate type="application/rss+xml" href="/feed">'
    site.serve("/", head + html("Front page", "/old"))
    site.in_turn("/feed", feed(), feed(), feed(site.url("/story")))
    site.page("/old")
    site.page("/story")


def build_adaptive(site):
    site.page("/", "/busy", "/quiet")
    site.serve("/busy", lambda hit: says(prose(str(hit.start))))
    site.page("/quiet")


def build_mapped(site):
    site.robots(f"Sitemap: {site.url('/map.xml')}")
    touched, untouched = site.url("/touched"), site.url("/untouched")
    site.serve("/map.xml", lambda hit: sitemap({touched: time.time(), untouched: 10**9}))
    for path in ("/", "/touched", "/untouched"):
        site.page(path)


def build_backlog(site):
    backlog = [f"/old/{n}" for n in range(3000)]
    site.fallback = lambda hit: says(prose(hit.path))
    site.in_turn("/", says("Home", *backlog), says("Home"), says("Home", "/breaking"))


def build_crowded(site):
    chain = [f"/{n}" for n in range(25)]
    for path, following in pairwise(["/", *chain]):
        site.page(path, following)


@pytest.fixture(scope="module")
def live():
    with Stage() as stage:
        for build in (
            build_events,
            build_news,
            build_adaptive,
            build_mapped,
            build_backlog,
            build_crowded,
        ):
            build(stage.site(build.__name__.removeprefix("build_")))
        stage.site("flaky").page("/")
        detour = stage.site("detour")
        detour.redirect("/", to="/front", status=301)
        detour.in_turn("/front", says("Front"), says("Front"), says("Front", "/story"))
        detour.page("/story")

        def pattern(name, path=".*", **policy):
            return {"match": stage[name].pattern(path), **policy}

        config = stage.crawl.file(
            seeds=[site.url() for site in stage.sites.values()],
            mode="continuous",
            events=EVENTS,
            defaults={"limitation": -1, "poll": EXPIRE, "retries": 0, "backoff": 0.1},
            patterns=[
                pattern("events", expire=EXPIRE),
                pattern("flaky"),
                pattern("detour"),
                pattern("news", "/", publish=False),
                pattern("news"),
                pattern("adaptive", expire=0.1, max_expire="1h"),
                pattern("mapped", expire=0.1, max_expire="1h"),
                pattern("backlog", limitation=1, interval=0.05),
                pattern("crowded", limitation=1, interval=0.05, expire=0.1),
            ],
        )
        worker = stage.crawl.start(config=config)
        yield stage
        worker.stop()


def messages(live, name, path, until="new", times=1):
    """The page's messages, once they hold that event so many times."""
    url = live[name].url(path)

    def arrived():
        time.sleep(0.1)
        found = [page for page in live.crawl.pages if page["url"] == url]
        return [page["event"] for page in found].count(until) >= times and found

    return wait_until(arrived, f"{until} of {url}")


def events(*arguments, **options):
    return [message["event"] for message in messages(*arguments, **options)]


def test_a_page_is_revisited_without_a_link_and_never_before_it_expires(live):
    found = messages(live, "events", "/edited", "changed")
    assert [each["event"] for each in found[:3]] == ["new", "unchanged", "changed"]
    assert found[0]["digest"] == found[1]["digest"] != found[2]["digest"]
    assert len({each["id"] for each in found}) == 1
    assert "Second" in found[2]["html"]
    assert all(b - a > EXPIRE - 0.01 for a, b in pairwise(live["events"].times("/edited")))


def test_a_new_title_is_a_change(live):
    assert events(live, "events", "/retitled", "changed")[:2] == ["new", "changed"]


def test_tokens_scripts_and_sidebars_are_no_change(live):
    assert set(events(live, "events", "/restless", "unchanged", 3)) == {"new", "unchanged"}


def test_a_revisit_is_conditional(live):
    found = messages(live, "events", "/validated", "unchanged", 2)
    assert [each["status"] for each in found[:3]] == [200, 304, 304]
    first, *later = (hit.headers for hit in live["events"].hits if hit.path == "/validated")
    assert "If-None-Match" not in first
    assert {(h["If-None-Match"], h["If-Modified-Since"]) for h in later} == {('"v1"', DATE)}


def test_a_deleted_page_is_gone_once(live):
    live["events"].await_request("/deleted", 3)
    assert events(live, "events", "/deleted", "gone") == ["new", "gone"]
    operator, url = Operator(live.crawl), live["events"].url("/deleted")
    wait_until(lambda: "no revisit" in operator.json("why", url)["explanation"], "the last visit")
    assert operator.verdict(url) == ("done", "gone")


def test_a_page_that_comes_back_is_new_again(live):
    assert events(live, "events", "/back", "new", 2)[:3] == ["new", "gone", "new"]


def test_a_permanent_redirect_is_a_move(live):
    assert messages(live, "events", "/moved", "moved")[1]["moved_to"].endswith("/new-home")
    assert events(live, "events", "/new-home")[0] == "new"


def test_server_errors_are_never_gone(live):
    assert events(live, "events", "/outage", "unchanged")[:2] == ["new", "unchanged"]


def test_a_site_that_is_down_is_never_gone(live):
    site = live["flaky"]
    messages(live, "flaky", "/")
    site.stop()
    live.crawl.processes[0].await_log(f"Cannot reach {site.origin}")
    before = events(live, "flaky", "/").count("unchanged")
    site.start()
    assert set(events(live, "flaky", "/", "unchanged", before + 2)) == {"new", "unchanged"}


def test_a_new_link_on_an_unchanged_page_is_followed(live):
    assert events(live, "events", "/late")[0] == "new"
    assert "changed" not in events(live, "events", "/menu", "unchanged")


def test_seeds_and_feeds_are_polled_and_other_pages_wait_for_expire(live):
    assert events(live, "news", "/story") == ["new"]
    live["news"].await_request("/", 4)
    assert live["news"].requests.count("/old") == 1


def test_a_listing_sends_no_message(live):
    messages(live, "news", "/story")
    assert live.crawl.paths(live["news"]) == ["/old", "/story"]


def test_a_seed_that_redirects_is_polled_where_it_leads(live):
    assert events(live, "detour", "/story") == ["new"]


def test_a_quiet_page_is_visited_ever_less_often_than_a_busy_one(live):
    site = live["adaptive"]
    site.await_request("/quiet", 5)
    wait_until(
        lambda: site.requests.count("/busy") >= 2 * site.requests.count("/quiet"), "busy to lead"
    )
    quiet = site.times("/quiet")
    assert quiet[4] - quiet[3] >= 0.7


def test_a_sitemaps_lastmod_brings_a_revisit_forward(live):
    site = live["mapped"]
    site.await_request("/untouched", 5)
    wait_until(
        lambda: site.requests.count("/touched") >= 2 * site.requests.count("/untouched"),
        "the touched page to lead",
    )
    assert "changed" not in events(live, "mapped", "/touched")


def test_news_passes_a_backlog_which_still_moves(live):
    site = live["backlog"]
    site.await_request("/breaking")
    site.await_request("/old/20")
    assert site.requests.index("/breaking") < 1000


def test_revisits_that_could_use_the_whole_allowance_leave_room_for_discovery(live):
    site = live["crowded"]
    site.await_request("/24")
    assert site.requests.count("/0") > 1
    assert site.most_within(0.045) == 1
