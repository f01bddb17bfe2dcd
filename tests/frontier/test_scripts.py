"""The frontier's scripts, on a clock that the tests move."""

import random

import pytest

from streamspider.frontier.batch import Batch
from streamspider.frontier.entries import Entry, Flag, Health, Kind, Release, RobotsReport, Verdict
from streamspider.reasons import Reason
from tests.frontier.driving import outcome_of, url_of
from tests.support.testweb import most_at_once

DAY = 86_400_000


def pages(count, host="a.com"):
    return [f"http://{host}/{n}" for n in range(count)]


def test_urls_come_by_priority_and_then_in_order(driver):
    driver.create().offer(*pages(3))
    driver.offer("http://a.com/urgent", priority=5)
    assert driver.drain() == ["http://a.com/urgent", *pages(3)]


def test_a_request_holds_its_place_until_an_interval_after_its_end(driver, clock):
    driver.create(limitation=1, interval=1).offer(*pages(2))
    [claim] = driver.claim()
    clock.advance(5000)
    assert driver.claim() == []
    driver.finish(claim)
    clock.advance(1000)
    claimed = driver.claimed()
    assert (claimed.claims, claimed.wait) == ([], 0.001)
    clock.advance(1)
    assert len(driver.claim()) == 1


def test_an_unsent_request_gives_its_place_back(driver):
    driver.create(limitation=1, interval=60).offer(*pages(1))
    driver.finish(*driver.claim(), health=Health.UNSENT, verdict=Verdict.RETURN)
    assert len(driver.claim()) == 1


@pytest.mark.parametrize("limitation", [3, 150])
def test_no_window_holds_more_than_the_limit_and_the_limit_is_used(driver, clock, limitation):
    driver.create(limitation=limitation, interval=1, parallelism=8).offer(*pages(limitation * 4))
    rng, arrivals, start = random.Random(1), [], clock.now
    while len(arrivals) < limitation * 4:
        claimed = driver.claimed()
        clock.advance(rng.randrange(20) if claimed.claims else round(claimed.wait * 1000))
        for claim in claimed.claims:
            arrivals.append(clock.now)
            driver.finish(claim)
    assert most_at_once([(at, at + 1000) for at in arrivals]) == limitation
    assert clock.now - start < 4000


def test_hosts_of_one_domain_share_its_parallelism(driver):
    driver.create(parallelism=2).offer(*pages(3, "x.a.com"), *pages(3, "y.a.com"), "http://b.com/")
    assert sorted(claim.domain for claim in driver.claim()) == ["a.com", "a.com", "b.com"]


def test_no_url_is_claimed_before_its_robots_txt_is_known(driver):
    driver.create(parallelism=4).offer(*pages(2))
    [robots] = driver.claim(robots=True)
    assert Entry.unpack(robots.entry).kind == Kind.ROBOTS
    driver.send(Batch(robots=[RobotsReport(*robots[1:3], 0, Health.GOOD, lifetime=DAY)]))
    assert list(map(url_of, driver.claim(robots=True))) == pages(2)


def test_the_seen_set_stays_compact_and_exact_as_it_grows(driver, client):
    urls = pages(6000)
    assert set(driver.create().offer(*urls)) == {Reason.QUEUED}
    assert set(driver.offer(*urls)) == {0}
    buckets = client.keys("*:seen:*")
    assert len(buckets) == 6000 // 80
    assert {client.object("encoding", key) for key in buckets} == {b"listpack"}
    assert sum(map(client.hlen, buckets)) == driver.census.seen == 6000


def test_a_batch_that_is_sent_twice_changes_nothing_more(driver, client):
    def stored():
        keys = set(client.keys("ss:*")) - {f"{driver.partition.prefix}state".encode()}
        return driver.census, {
            key: client.hgetall(key) if client.type(key) == b"hash" else client.dump(key)
            for key in keys
        }

    driver.create(limitation=9, parallelism=4).offer(*pages(4))
    claims = driver.claim()
    batch = Batch(
        releases=[Release(claim.token, Health.GOOD) for claim in claims],
        offers=[(driver.offers(*pages(6)), b"")],
        contents=[(b"12345678", "http://a.com/" + "long" * 40)],
        outcomes=[outcome_of(c, verdict) for c, verdict in zip(claims, Verdict, strict=True)],
    )
    first, before = driver.send(batch), stored()
    assert driver.send(batch).owners == first.owners == ["http://a.com/" + "long" * 40]
    assert stored() == before


def test_a_lease_lasts_while_it_is_renewed(driver, clock):
    driver.create(lease=3).offer(*pages(1))
    driver.claim("a")
    for _ in range(3):
        clock.advance(2000)
        assert driver.claim("b") == driver.claim("a") == []
    clock.advance(3001)
    [claim] = driver.claim("b")
    assert Entry.unpack(claim.entry).flags & Flag.DIRTY


def test_only_crashes_alone_count_past_the_second(driver, clock):
    driver.create(lease=3).offer(*pages(1))
    crashes = []
    for worker in "abcdef":
        [claim] = driver.claim(worker)
        crashes.append(Entry.unpack(claim.entry).crashes)
        if worker in "de":
            driver.send(Batch(alone=[claim.token]), worker)
        clock.advance(3001)
    assert crashes == [0, 1, 2, 2, 3, 4]


def test_a_leaving_worker_returns_more_than_one_script_takes_back(driver):
    driver.create(parallelism=600).offer(*pages(600))
    assert len(driver.claim(most=600)) == 600
    driver.run(driver.partition.reconcile("a", ()))
    assert (driver.census.queued, driver.census.fetching) == (600, 0)


def test_reconciling_spares_what_was_granted_meanwhile(driver):
    driver.create(parallelism=2).offer(*pages(2))
    first, second = driver.claim()
    assert driver.run(driver.partition.reconcile("a", [0], last_token=first.token)) == [0]
    assert list(map(url_of, driver.claim())) == [url_of(first)]
    assert driver.run(driver.partition.reconcile("a", [second.token])) == []


def test_a_retry_keeps_the_crawl_open_and_a_future_url_does_not(driver, clock):
    driver.create().offer("http://a.com/later", at=clock.now + DAY)
    assert driver.is_finished
    driver.offer("http://a.com/now")
    driver.finish(*driver.claim(), verdict=Verdict.RETRY, wait=500)
    assert (driver.is_finished, driver.claim()) == (False, [])
    clock.advance(501)
    assert driver.drain() == ["http://a.com/now"]
    assert driver.is_finished


def test_a_crawl_that_redis_has_lost_is_not_finished(driver, client, clock):
    epoch = driver.run(driver.create().frontier.catalog.pulse()).epoch
    assert driver.run(driver.frontier.is_finished(epoch=epoch))
    client.flushall()
    clock.advance(1)
    assert not driver.run(driver.frontier.is_finished(epoch=epoch))


def test_a_page_whose_links_were_refused_is_refetched_when_there_is_room(driver):
    driver.create(max_queued=2)
    [answers] = driver.send(Batch(offers=[(driver.offers(*pages(3)), b"source")])).answers
    assert [answer.reason for answer in answers] == [Reason.QUEUED, Reason.QUEUED, Reason.CAP]
    for _ in range(2):
        claimed = driver.claimed()
        assert claimed.refetches == []
        driver.finish(*claimed.claims)
    [refetch] = driver.claimed().refetches
    assert (refetch.source, driver.is_finished) == (b"source", False)
    assert driver.offer(pages(3)[2]) == [Reason.QUEUED]


def test_a_full_redis_refuses_new_urls_unseen_and_fetching_goes_on(driver, client):
    driver.create().offer(*pages(2))
    client.config_set("maxmemory", 1)
    assert driver.offer("http://a.com/new") == [Reason.MEMORY]
    assert driver.drain() == pages(2)
    client.config_set("maxmemory", 0)
    assert driver.offer("http://a.com/new") == [Reason.QUEUED]


def test_the_sweep_reclaims_expired_urls_and_idle_domains_only(driver, clock, client):
    def sweep():
        while driver.run(driver.partition.sweep(DAY / 1000, 0)):
            pass
        return driver.census.seen, driver.census.domains

    driver.create(expire="7d").offer(*(f"http://site{n}.com/" for n in range(200)))
    driver.drain()
    driver.offer("http://busy.com/")
    assert sweep() == (201, 201)
    clock.advance(2 * DAY)
    assert sweep() == (201, 1)
    clock.advance(6 * DAY)
    assert sweep() == (1, 1)
    assert client.hkeys(driver.partition.prefix + "origins") == [b"http://busy.com"]
    assert driver.drain() == ["http://busy.com/"]


def test_workers_find_work_where_access_rules_forbid_channels(driver, client):
    client.execute_command("ACL", "SETUSER", "default", "resetchannels")
    try:
        driver.create().offer(*pages(1))
        assert driver.drain() == pages(1)
    finally:
        client.execute_command("ACL", "SETUSER", "default", "allchannels")
