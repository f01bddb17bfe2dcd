"""A redirect's target goes through the frontier, with what its chain has gathered."""

import pytest

from streamspider.frontier.entries import Kind, Mode, Verdict
from streamspider.reasons import Reason
from tests.processing.bench import SITE
from tests.support.site import html, prose


def test_the_target_goes_first_at_the_same_depth_with_the_chains_cookies(bench):
    lease = bench.lease(depth=4)
    bench.read(lease, status=302, location="/there", set_cookie="id=7")
    target = bench.follow()
    assert (lease.reason, target.url, target.entry.depth) == (Reason.REDIRECTED, SITE + "/there", 4)
    assert bench.client.offers[0].mode & Mode.FRONT
    assert bench.handler(target).entry_headers(target) == {"Cookie": b"id=7"}


def test_a_redirect_cannot_leave_the_whitelist(bench):
    lease = bench.lease()
    bench.read(lease, status=302, location="https://other.test/")
    assert (lease.reason, bench.offered) == (Reason.REDIRECTED, [])
    assert bench.client.skipped == {Reason.WHITELIST: 1}


def test_a_redirect_to_itself_goes_back_to_the_queue_with_its_cookie(bench):
    lease = bench.lease()
    bench.read(lease, status=302, location="/page", set_cookie="checked=1")
    assert (lease.outcome.verdict, bench.offered) == (Verdict.RETURN, [])
    again = bench.again(lease)
    assert bench.handler(again).entry_headers(again) == {"Cookie": b"checked=1"}


def test_only_a_redirect_back_into_its_chain_skips_the_seen_test(bench):
    bench.read(bench.lease(), status=302, location="/login")
    bench.read(bench.follow(), status=302, location="/page")
    assert [bool(offer.mode & Mode.AGAIN) for offer in bench.client.offers] == [False, True]


def test_a_chain_ends_after_ten_redirects(bench):
    lease = bench.lease()
    for hop in range(11):
        bench.read(last := lease, status=302, location=f"/hop{hop}")
        lease = bench.follow()
    assert (len(bench.offered), last.reason) == (10, Reason.REDIRECT_LOOP)


@pytest.mark.parametrize(("status", "moved_to"), [(301, SITE + "/new"), (302, None)])
def test_only_a_permanent_redirect_moves_a_published_page(bench, status, moved_to):
    first = bench.rules(mode="continuous", events=["new", "moved"]).lease()
    bench.read(first, html(prose("story")))
    message = bench.read(bench.again(first), status=status, location="/new")
    assert (message and message["moved_to"]) == moved_to


@pytest.mark.parametrize("kind", [Kind.SITEMAP, Kind.ROBOTS, Kind.EXAMPLE])
def test_a_patterns_headers_do_not_follow_a_redirect_to_another_host(bench, kind):
    bench.rules(headers={"Authorization": "secret"})
    lease = bench.lease("/robots.txt", kind, depth=0)
    assert bench.handler(lease).pattern_headers(lease) == {"Authorization": "secret"}
    bench.read(lease, status=302, location="https://cdn.example.org/file")
    target = bench.follow()
    assert target.url == "https://cdn.example.org/file"
    assert bench.handler(target).pattern_headers(target) == {}
