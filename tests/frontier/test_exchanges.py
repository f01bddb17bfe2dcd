"""A lane's news and its claim share one round trip."""

import pytest

from streamspider.frontier import connection
from streamspider.frontier.batch import Batch, Wish
from streamspider.frontier.entries import BrowserRoom, Health, Release
from streamspider.frontier.redis_pool import Pool
from streamspider.frontier.robots_cache import RobotsCache
from streamspider.worker import lane as lanes
from streamspider.worker.lane import Lane
from streamspider.worker.outbox import Outbox


@pytest.fixture
def round_trips(monkeypatch):
    """How many scripts each has carried."""
    sizes, evaluate = [], Pool._evaluate

    def counting(pool, commands, waits):
        sizes.append(len(commands))
        return evaluate(pool, commands, waits)

    monkeypatch.setattr(Pool, "_evaluate", counting)
    return sizes


def test_a_release_and_the_next_claim_take_one_round_trip(driver, round_trips):
    driver.create(parallelism=1).offer("http://a.test/1", "http://a.test/2")
    [first], rules = driver.claim(), driver.frontier.versioned_rules
    round_trips.clear()
    news = [Batch([Release(first.token, Health.GOOD)])]
    _, claimed = driver.run(driver.partition.exchange(rules, "a", news, Wish(9, 5000, False)))
    assert (len(claimed.claims), round_trips) == (1, [2])


def test_only_the_script_that_redis_has_forgotten_is_run_again(driver, client):
    driver.create().offer("http://a.test/")
    client.script_flush()
    client.script_load(connection.script("finish").source)
    news, rules = [Batch(counts={"messages": 1})], driver.frontier.versioned_rules
    _, claimed = driver.run(driver.partition.exchange(rules, "a", news, Wish(9, 1, False)))
    assert (len(claimed.claims), driver.census.totals["messages"]) == (1, 1)


def test_ever_more_links_go_together_and_a_lane_knows_when_it_is_behind(
    driver, round_trips, monkeypatch
):
    async def exchange():
        lane.gather_news(rules, 1)
        state = lane.backlog, lane.is_behind
        await lane.exchange(rules, print, lane.wish(0, False, BrowserRoom()))
        return state

    monkeypatch.setattr(lanes, "_LONGEST_EXCHANGE", 3600)
    driver.create(lease=3600.0).offer("http://a.test/")
    driver.claim(most=0)
    lane = Lane("a", driver.partition, RobotsCache("bot"), obey_robots=False)
    rules, answers = driver.frontier.versioned_rules, []
    for page in range(150):
        offers = driver.offers(*(f"http://a.test/{page}/{n}" for n in range(50)))
        lane.offer(offers, b"", (), answers.extend)
    round_trips.clear()
    states = [driver.run(exchange()) for _ in range(4)]
    assert states == [(7000, True), (6000, True), (4000, False), (0, False)]
    assert (len(answers), round_trips) == (7500, [3, 5, 9, 17])


@pytest.mark.parametrize(
    ("seconds_a_batch", "expected"),
    [(0.001, [2, 4, 8, 16, 32, 40, 40]), (0.1, [2, 4, 8, 8, 8, 8, 8]), (0.8, [2] + [1] * 6)],
)
def test_a_round_trip_carries_no_more_than_the_line_takes_in_time(seconds_a_batch, expected):
    outbox, sizes = Outbox(), []
    outbox.offers += [([None] * 250, b"", (), print)] * 200
    for _ in expected:
        sizes.append(len(outbox.take()))
        outbox.adapt(sizes[-1], sizes[-1] * seconds_a_batch, longest=1)
    assert sizes == expected
