"""What an error costs a URL, and what it says about its site."""

import pytest

from streamspider.frontier.entries import Flag, Health, Verdict
from streamspider.processing.health import judge_fault, judge_response, without_backoff
from streamspider.reasons import Reason
from streamspider.transports.base import Fault
from tests.support.site import html, prose


def test_a_server_error_is_retried_ever_later_and_then_given_up(bench):
    lease, waits = bench.rules(retries=2, backoff=10).lease(), []
    for _ in range(2):
        bench.read(lease, status=500)
        assert lease.outcome.verdict == Verdict.RETRY
        waits.append(lease.outcome.wait)
        lease = bench.again(lease)
    bench.read(lease, status=500)
    assert waits == [10_000, 20_000]
    assert (lease.reason, lease.outcome.error) == (
        Reason.HTTP_ERROR,
        "HTTP 500 Internal Server Error",
    )


def test_a_missing_page_is_not_retried(bench):
    bench.read(lease := bench.lease(), status=404)
    assert lease.reason is Reason.HTTP_ERROR


@pytest.mark.parametrize(("health", "wait"), [(Health.FAILED, 90_000), (Health.THROTTLED, 0)])
def test_retry_after_holds_the_url_unless_it_holds_the_whole_site(bench, health, wait):
    bench.read(lease := bench.lease(), status=500, retry_after="90", health=health)
    assert (lease.outcome.verdict, lease.outcome.wait) == (Verdict.RETRY, wait)


@pytest.mark.parametrize(("span", "is_page"), [("0-99/100", True), ("0-49/100", False)])
def test_a_206_is_a_page_only_if_it_is_whole(bench, span, is_page):
    message = bench.read(bench.lease(), html(prose("a")), 206, content_range=f"bytes {span}")
    assert bool(message) == is_page


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (Fault.TIMEOUT, Reason.TIMEOUT),
        (Fault.CUT_OFF, Reason.BAD_RESPONSE),
        (Fault.TOO_BIG, Reason.TOO_BIG),
        (Fault.PRIVATE, Reason.PRIVATE),
        (None, Reason.ERROR),
    ],
)
def test_each_fault_has_its_reason(bench, fault, reason):
    bench.fail(lease := bench.rules(retries=0).lease(), fault)
    assert lease.reason is reason


def test_a_url_keeps_its_attempts_while_its_site_is_down(bench):
    bench.fail(lease := bench.rules(retries=0).lease(), Fault.CONNECT, Health.DOWN)
    assert (lease.outcome.verdict, bench.again(lease).entry.attempts) == (Verdict.RETURN, 0)


def test_an_answer_that_every_proxy_gets_as_a_ban_is_never_published(bench):
    lease = bench.lease(banned=True)
    assert bench.read(lease, html("prove that you are human"), proxy="http://p.test:1") is None
    assert lease.outcome.verdict == Verdict.RETRY


def test_a_pipelines_error_after_publishing_has_the_page_sent_again(bench):
    bench.read(lease := bench.lease(), html(prose("a")))
    lease.is_published = True
    bench.handler(lease).fail_locally(lease, "a pipeline raised")
    assert bench.again(lease).entry.flags & Flag.DIRTY


def test_a_page_that_an_output_cannot_take_fails_at_once(bench):
    bench.read(lease := bench.lease(), html(prose("a")))
    bench.handler(lease).fail_locally(lease, "too large", Reason.OUTPUT)
    assert (lease.reason, lease.outcome.record) == (Reason.OUTPUT, b"")


@pytest.mark.parametrize(
    ("site", "backing_off", "not_backing_off"),
    [
        (judge_response(404, {}, False), (Health.GOOD, -1), (Health.GOOD, -1)),
        (judge_response(500, {}, False), (Health.FAILED, -1), (Health.FAILED_AGAIN, 0)),
        (judge_response(500, {}, True), (Health.FAILED_AGAIN, -1), (Health.FAILED_AGAIN, 0)),
        (judge_response(429, {}, False), (Health.THROTTLED, -1), (Health.THROTTLED, 1000)),
        (
            judge_response(503, {b"Retry-After": [b"7"]}, False),
            (Health.THROTTLED, 7000),
            (Health.THROTTLED, 7000),
        ),
        (judge_fault(Fault.DNS, "", False), (Health.DOWN, -1), (Health.FAILED_AGAIN, 0)),
        (judge_fault(Fault.LOCAL, "", False), (Health.UNSENT, 1000), (Health.UNSENT, 1000)),
    ],
)
def test_a_sites_health_with_and_without_back_off(site, backing_off, not_backing_off):
    assert (site[::2], without_backoff(site, 1000)[::2]) == (backing_off, not_backing_off)
