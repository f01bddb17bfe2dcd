"""A lane's news and its claim share one round trip."""

import pytest

from streamspider.frontier import connection
from streamspider.frontier.batch import Batch, Wish, in_parts
from streamspider.frontier.entries import BrowserRoom, Health, Release
from streamspider.frontier.redis_pool import Pool
from streamspider.frontier.robots_cache import RobotsCache
from streamspider.worker.lane import Lane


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


def test_thousands_of_links_go_together_and_a_lane_knows_when_it_is_behind(driver, round_trips):
    async def exchange():
        lane.gather_news(rules, 1)
        was_behind = lane.is_behind
        await lane.exchange(rules, print, lane.wish(0, False, BrowserRoom()))
        return was_behind

    driver.create().offer("http://a.test/")
    driver.claim(most=0)
    lane = Lane("a", driver.partition, RobotsCache("bot"), obey_robots=False)
    rules, answers = driver.frontier.versioned_rules, []
    for _, part in in_parts(driver.offers(*(f"http://a.test/{n}" for n in range(10_250))), 1):
        lane.offer(part, b"", (), answers.extend)
    round_trips.clear()
    assert [driver.run(exchange()) for _ in range(2)] == [True, False]
    assert (len(answers), round_trips) == (10_250, [41, 2])
