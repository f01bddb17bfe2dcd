"""From a page's body to its links and its message."""

import pytest

from streamspider.frontier.entries import Entry, Flag, Kind, Mode
from streamspider.reasons import Reason
from tests.processing.bench import SITE
from tests.support.site import html, prose

STORY = prose("story")
ALL_EVENTS = ["new", "changed", "unchanged", "gone", "moved"]


def test_a_page_gives_a_message_and_its_links_one_level_deeper(bench):
    lease = bench.lease(depth=2)
    message = bench.read(lease, html(STORY, "/a", "b#top"))
    assert (message["url"], message["event"], message["depth"]) == (SITE + "/page", "new", 2)
    assert STORY in message["html"]
    assert lease.reason is Reason.FETCHED
    assert bench.offered == ["/a", "/b"]
    assert bench.follow().entry.depth == 3


def test_each_link_that_is_not_offered_has_its_reason(bench):
    links = ("https://other.test/", "/logo.png", "mailto:a@example.org", "/" + "x" * 5000, "/ok")
    bench.read(bench.lease(), html(STORY, *links))
    assert bench.offered == ["/ok"]
    reasons = (Reason.WHITELIST, Reason.BINARY, Reason.NOT_HTTP, Reason.TOO_LONG)
    assert bench.client.skipped == dict.fromkeys(reasons, 1)


def test_a_link_too_deep_from_one_page_is_still_offered_from_a_shallower_one(bench):
    bench.rules(max_depth=2)
    bench.read(bench.lease("/deep", depth=2), html(STORY, "/a"))
    assert (bench.offered, bench.client.skipped) == ([], {Reason.DEPTH: 1})
    bench.read(bench.lease("/shallow", depth=1), html(prose("other"), "/a"))
    assert bench.offered == ["/a"]


def test_a_settled_link_is_offered_again_only_after_an_outage_or_under_new_rules(bench):
    def offers_so_far(path):
        bench.read(bench.lease(path), html(prose(path), "/menu"))
        return len(bench.offered)

    assert (offers_so_far("/first"), offers_so_far("/second")) == (1, 1)
    bench.client.redis_generation += 1
    assert offers_so_far("/third") == 2
    bench.rules(delay=1)
    assert offers_so_far("/fourth") == 3


@pytest.mark.parametrize(
    ("directive", "reason", "offered"),
    [
        ("noindex", Reason.NOINDEX, ["/a"]),
        ("nofollow", Reason.FETCHED, []),
        ("otherbot: noindex", Reason.FETCHED, ["/a"]),
    ],
)
def test_a_robots_header_withholds_the_message_or_the_links(bench, directive, reason, offered):
    lease = bench.lease()
    message = bench.read(lease, html(STORY, "/a"), x_robots_tag=directive)
    assert (lease.reason, bench.offered) == (reason, offered)
    assert bool(message) == (reason is Reason.FETCHED)


def test_a_refresh_header_is_a_link(bench):
    bench.read(bench.lease(), html(STORY), refresh="5; url=/later")
    assert bench.offered == ["/later"]


def test_the_same_content_at_another_url_names_the_first(bench):
    assert "duplicate_of" not in bench.read(bench.lease("/first"), html(STORY))
    assert bench.read(bench.lease("/second"), html(STORY))["duplicate_of"] == SITE + "/first"


def test_a_page_fetched_only_for_its_links_is_not_published(bench):
    lease = bench.lease(flags=Flag.RELINK)
    assert bench.read(lease, html(STORY, "/a")) is None
    assert (lease.reason, bench.offered) == (Reason.UNPUBLISHED, ["/a"])


def test_a_pages_life_gives_one_event_for_each_visit(bench):
    bench.rules(mode="continuous", events=ALL_EVENTS)
    lease, events = bench.lease(), []
    for body, status in ((STORY, 200), (STORY, 200), ("", 304), (prose("edit"), 200), ("", 410)):
        events.append(bench.read(lease, html(body), status, etag='"1"')["event"])
        lease = bench.again(lease)
    assert events == ["new", "unchanged", "unchanged", "changed", "gone"]
    assert bench.read(lease, status=410) is None
    assert (lease.reason, lease.outcome.next_entry) == (Reason.GONE, b"")


def test_a_revisit_is_conditional_unless_consumers_may_lack_the_page(bench):
    bench.rules(mode="continuous")
    first = bench.lease()
    bench.read(first, html(STORY), etag='"v1"')
    revisit = bench.again(first)
    assert bench.handler(revisit).entry_headers(revisit) == {"If-None-Match": b'"v1"'}
    revisit.start_again()
    after_a_crash = bench.again(revisit)
    assert bench.handler(after_a_crash).entry_headers(after_a_crash) == {}
    assert bench.read(after_a_crash, html(STORY))["event"] == "changed"


def test_what_is_new_on_a_revisited_page_goes_first(bench):
    bench.read(bench.lease(flags=Flag.REVISIT), html(STORY, "/news"))
    assert bench.client.offers[0].mode & Mode.FRONT


def test_a_feed_that_a_page_names_is_offered_as_a_sitemap(bench):
    feed = '<link rel="alternate" type="application/rss+xml" href="/feed">'
    bench.read(bench.lease(), feed + html(STORY))
    assert bench.offered == ["/feed"]
    assert Entry.unpack(bench.client.offers[0].entry).kind == Kind.SITEMAP


def test_a_search_form_is_submitted_and_a_failed_query_leads_to_the_next(bench):
    bench.rules(forms=True, form_values={"q": ["tea", "rice"]})
    form = '<form action="/search"><input type="search" name="q"></form>'
    bench.read(bench.lease(), form + html(STORY))
    for _ in range(2):
        bench.read(bench.follow(), status=404)
    assert {"/search?q=tea", "/search?q=rice"} <= set(bench.offered)


@pytest.mark.parametrize("status", [200, 404])
def test_pages_wait_for_a_focused_crawls_example_however_it_ends(bench, status):
    bench.rules(strategy="focused", focus={"examples": [SITE + "/example"]})
    bench.run(bench.processor.learn_examples(0))
    example, page = bench.follow(), bench.lease()
    assert bench.processor.awaits_examples(page)
    assert not bench.processor.awaits_examples(example)
    assert bench.read(example, html("green tea leaves and teapots"), status) is None
    assert bool(bench.client.summaries[SITE + "/example"]) == (status == 200)
    bench.run(bench.processor.learn_examples(1))
    assert not bench.processor.awaits_examples(page)
