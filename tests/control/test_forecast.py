from types import SimpleNamespace

import pytest

from streamspider.cli.forecast import Forecast
from streamspider.rules import Policy

pytestmark = pytest.mark.quick


def after(seconds, seen, done, limitation=-1, **more):
    """The estimate for a crawl whose figures are functions of the time."""
    forecast = Forecast()
    for now in range(seconds + 1):
        figures = {"seen": seen(now), "run_pages": done(now), "queued": seen(now) - done(now)}
        figures |= {"fetching": 0, "retrying": 0, "scheduled": 0, "mode": "once", "max_pages": None}
        estimate = forecast.after(
            SimpleNamespace(time=now * 1000, domains=1, **figures | more),
            Policy(limitation=limitation),
        )
    return estimate


def test_the_end_is_known_under_max_pages():
    assert after(10, lambda t: 50 * t, lambda t: 10 * t, max_pages=400) == (0.25, 30)


def test_the_end_is_known_once_no_new_links_turn_up():
    assert after(10, lambda t: 200, lambda t: 10 * t) == (0.5, 10)
    assert after(10, lambda t: 200, lambda t: 10 * t, max_pages=1000) == (0.5, 10)


def test_nothing_is_guessed_of_a_crawl_that_grows_or_waits_or_never_ends():
    assert after(10, lambda t: 50 * t, lambda t: 10 * t) is None
    assert after(10, lambda t: 200, lambda t: 1) is None
    assert after(10, lambda t: 200, lambda t: 10 * t, mode="continuous") is None
    assert after(10, lambda t: 200, lambda t: 1, max_pages=4) == (0.25, None)


def test_the_time_left_allows_for_a_limitation_that_the_crawl_has_yet_to_meet():
    crawl = 10, lambda t: 2000 + t, lambda t: 50 * t
    assert after(*crawl, max_pages=1000, limitation=600) == (0.5, 290)
    assert after(*crawl, max_pages=600, limitation=600).seconds_left == 2
    assert after(*crawl, max_pages=1000, limitation=100).seconds_left == 10  # it is overridden
