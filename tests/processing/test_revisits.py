"""Revisits that are not read, since nothing has been modified."""

import pytest

from streamspider.reasons import Reason
from tests.processing.bench import HOUR
from tests.support.site import html, prose

PAGE = html(prose("story"), "/a")


@pytest.fixture
def visit(bench):
    """Fetches one URL again and again, an `expire` apart. Tells whether the body was read."""
    bench.rules(mode="continuous", expire=1, events=["new", "changed", "gone"])

    def visit(body=PAGE, **response):
        bench.now = bench.served = bench.now + HOUR
        visit.lease = bench.again(visit.lease) if visit.lease else bench.lease()
        visit.headers = bench.handler(visit.lease).entry_headers(visit.lease)
        bench.client.redis_generation += 1  # so that any link that is read is offered
        bench.client.offers.clear()
        visit.message = bench.read(visit.lease, body, **response)
        return bool(bench.client.offers)

    visit.lease = None
    return visit


def test_the_same_bytes_are_read_only_at_every_fourth_visit_for_their_links(visit):
    assert [visit() for _ in range(6)] == [True, False, False, False, True, False]
    assert (visit.lease.reason, visit.message) == (Reason.UNCHANGED, None)


def test_other_bytes_are_read_at_once(visit):
    visit(), visit()
    assert visit(html(prose("sequel"), "/a"))
    assert visit.message["event"] == "changed"


@pytest.mark.parametrize(
    "headers", [{"x_robots_tag": "noindex"}, {"type": "text/html; charset=gbk"}, {"link": "</b>"}]
)
def test_the_same_bytes_are_read_under_other_headers(visit, headers):
    visit()
    assert visit(**headers)


def test_the_same_bytes_are_read_under_new_rules(bench, visit):
    visit()
    bench.client.versioned_rules.version = bench.now + 1
    assert visit()


def test_the_same_bytes_are_published_again_after_a_crash(visit):
    visit(), visit()
    visit.lease.start_again()
    assert visit()
    assert visit.message["event"] == "changed"


def test_an_unchanged_message_of_the_same_bytes_has_the_page(bench, visit):
    bench.rules(mode="continuous", events=["new", "unchanged"])
    visit(), visit()
    assert (visit.message["event"], visit.message["html"]) == ("unchanged", PAGE)


def test_a_server_whose_validators_never_match_is_judged_by_its_bytes(visit):
    assert [visit(etag=f'"{n}"') for n in range(4)] == [True, True, False, False]
    assert visit.headers == {"If-None-Match": b'"2"'}


@pytest.mark.parametrize("validators", [{}, {"etag": '"v1"'}])
def test_a_page_that_comes_back_as_it_was_is_published_again(visit, validators):
    visit(**validators)
    while not visit.message or visit.message["event"] != "gone":
        visit("", status=404)
    visit(**validators)
    assert (visit.headers, visit.message["event"]) == ({}, "new")
