from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.revisits import simulate
from streamspider.strategies.revisit import next_visit


def gaps(observations, expire=10, max_expire=1000):
    gap, history = next_visit(b"", False, 0, expire, max_expire)
    yield gap
    for changed in observations:
        gap, history = next_visit(history, changed, gap, expire, max_expire)
        yield gap


def test_without_max_expire_the_gap_is_expire():
    assert set(gaps([False, True, False], max_expire=None)) == {10}


def test_never_again_stays_never_again():
    assert set(gaps([False, True], expire=-1)) == {-1}


def test_a_quiet_page_is_visited_ever_less_often():
    assert list(gaps([False] * 8)) == [10, 20, 40, 80, 160, 320, 640, 1000, 1000]


def test_a_quiet_page_that_turns_busy_returns_to_the_shortest_gap():
    assert list(gaps([False] * 50 + [True] * 60))[-1] == 10


def test_an_expire_of_zero_can_still_adapt():
    assert next_visit(b"", False, 0.5, 0, 60)[0] == 1


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.booleans(), st.floats(-1, 1e10))))
def test_the_gap_keeps_its_bounds_and_the_history_its_size(visits):
    history = b""
    for changed, elapsed in visits:
        gap, history = next_visit(history, changed, elapsed, 2, 86400)
        assert 2 <= gap <= 86400
        assert len(history) <= 8


def test_adapting_catches_more_changes_than_a_fixed_interval():
    outcomes = simulate(page_count=200, seed=1)
    assert outcomes["adaptive"].fetches == outcomes["fixed"].fetches
    assert outcomes["adaptive"].caught >= 1.3 * outcomes["fixed"].caught
