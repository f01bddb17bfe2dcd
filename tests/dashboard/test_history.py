import pytest

from streamspider.dashboard.history import SPANS, History, Sample

pytestmark = pytest.mark.quick


def history_of(*moments):
    """Each moment is a second and the pages so far."""
    history = History()
    for second, pages in moments:
        history.record(Sample(1000 * second, pages, pages, 0, 0, queued=7, retrying=0))
    return history


def rates(history, span="5m"):
    return [point.get("pages") for point in history.points(span)]


def test_each_span_stays_small_and_has_the_true_rate():
    history = history_of(*((second, 3 * second) for second in range(0, 100_000, 2)))
    for span, (length, _) in SPANS.items():
        points = history.points(span)
        assert len(points) < 200
        assert 0.95 * length < (points[-1]["time"] - points[0]["time"]) / 1000 <= length
        assert set(rates(history, span)[1:]) == {3}


def test_an_outage_breaks_the_lines():
    history = history_of((0, 0), (4, 4), (100, 100), (104, 104))
    assert rates(history) == [None, 1, None, None, 1]
    assert [point.get("queued") for point in history.points("5m")] == [7, 7, None, 7, 7]


def test_a_reset_gives_no_negative_rate():
    assert rates(history_of((0, 100), (4, 104), (8, 0), (12, 8))) == [None, 1, None, 2]


def test_a_clock_that_is_set_back_does_not_stop_the_plots():
    assert rates(history_of((4000, 0), (4004, 4), (400, 8), (404, 16))) == [None, 2]


def test_a_long_span_shows_a_young_crawl():
    assert rates(history_of((0, 0), (10, 20)), "24h") == [None, 2]
