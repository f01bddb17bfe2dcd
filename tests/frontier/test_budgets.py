"""`max_pages` and `max_domain_pages`, in the frontier's scripts."""

import random
from collections import Counter

import pytest

from streamspider.frontier.budget import begin_run, share_out
from streamspider.frontier.entries import Kind
from streamspider.frontier.frontier import Frontier
from streamspider.reasons import Reason
from streamspider.rules import load
from tests.frontier.driving import url_of


def pages(site, count, folder=""):
    return [f"https://{site}/{folder}{n}" for n in range(count)]


def publish_all(driver, run=1):
    """Returns the URLs, each of which gives one message."""
    urls = []
    for _ in range(20):  # more than it takes for a share to reach any partition
        driver.run(share_out(driver.frontier, run))
        while claims := driver.claim():
            for claim in claims:
                driver.finish(claim, messages=1)
            urls += map(url_of, claims)
    return urls


def test_no_url_is_handed_out_that_the_run_could_not_publish(driver):
    driver.create(max_pages=3, parallelism=10).offer(*pages("a.com", 10))
    driver.run(begin_run(driver.frontier, 1))
    claimed = driver.claimed()
    assert (len(claimed.claims), claimed.more) == (3, False)

    driver.finish(claimed.claims[0], reason=Reason.HTTP_ERROR)
    [in_its_place] = driver.claim()
    for claim in (*claimed.claims[1:], in_its_place):
        assert not driver.is_finished
        driver.finish(claim, messages=1)
    assert driver.claim() == [] and driver.is_finished

    driver.run(begin_run(driver.frontier, 2))
    assert not driver.is_finished
    assert publish_all(driver, run=2) == pages("a.com", 10)[4:7]


def test_a_page_that_holds_the_last_of_the_budget_still_gets_a_robots_txt(driver):
    driver.create(max_pages=1).offer("https://a.com/", "https://b.com/")
    driver.run(begin_run(driver.frontier, 1))
    assert len(driver.claim()) == 1
    driver.run(
        driver.partition.permit(
            driver.frontier.versioned_rules,
            worker="a",
            token=10**9,
            origin="https://cdn.com",
            domain="cdn.com",
            rule=0,
            obey_robots=True,
        )
    )
    [claim] = driver.claim()
    assert (url_of(claim), claim.entry[4]) == ("https://cdn.com/robots.txt", Kind.ROBOTS)


@pytest.mark.parametrize("seed", range(4))
def test_it_is_exact_over_partitions_whatever_fails(driver, seed):
    chance, published, held = random.Random(seed), 0, []
    driver.create(partitions=5, max_pages=37, parallelism=3)
    for site in range(chance.randint(1, 12)):
        driver.offer(*pages(f"site{site}.com", 120 if site == 0 else chance.randint(1, 9)))
    for _ in range(2000):
        driver.run(share_out(driver.frontier, 1))
        held += driver.claim(most=chance.randint(1, 5))
        assert published + len(held) <= 37
        if chance.random() < 0.05:  # the worker dies
            held = []
            for partition in driver.frontier.partitions:
                driver.run(partition.reconcile("a", ()))
        chance.shuffle(held)
        for claim in [held.pop() for _ in range(chance.randint(0, len(held)))]:
            driver.finish(claim, messages=(messages := int(chance.random() < 0.7)))
            published += messages
        if driver.is_finished:
            break
    assert published == 37 and driver.is_finished


def test_a_limit_that_changes_during_a_run_counts_what_the_run_has_published(driver):
    driver.create(partitions=3).offer(*pages("a.com", 4))
    driver.run(begin_run(driver.frontier, 1))
    assert len(publish_all(driver)) == 4
    driver.change(max_pages=50).offer(*pages("b.com", 30), *pages("c.com", 30))
    driver.run(share_out(driver.frontier, 1))
    assert len(publish_all(driver.change(max_pages=10))) == 6
    assert len(publish_all(driver.change(max_pages=12))) == 2


def test_each_domain_gives_its_pages_in_each_run(driver):
    driver.create(max_domain_pages=2, parallelism=5, per="host")
    driver.offer(*pages("www.a.com", 3), *pages("news.a.com", 2), *pages("b.com", 1))
    driver.run(begin_run(driver.frontier, 1))
    for run, expected in ((1, [2, 1]), (2, [2]), (3, [1])):
        driver.run(begin_run(driver.frontier, run))
        counts = Counter(url.split("/")[2][-5:] for url in publish_all(driver, run))
        assert [counts[name] for name in sorted(counts)] == expected
        assert driver.is_finished
    assert driver.census.queued == 0


def test_a_pattern_that_has_spent_its_own_budget_holds_up_no_other(driver, tmp_path):
    (file := tmp_path / "test.toml").write_text(
        "[defaults]\nlimitation = -1\nmax_queued = 33\n"
        "[[pattern]]\nmatch = '.*/forum/.*'\nmax_domain_pages = 2\n[[pattern]]\nmatch = '.*'\n"
    )
    rules = load({"config": file}).rules
    driver.frontier, _ = driver.run(Frontier.apply(driver.connection, "test", lambda _: rules))
    forum, others = pages("a.com", 30, "forum/"), pages("a.com", 3)
    driver.offer(*forum, *others)
    driver.run(begin_run(driver.frontier, 1))
    assert publish_all(driver) == forum[:2] + others
    assert driver.is_finished and driver.census.queued == 28
    assert driver.offer(*pages("a.com", 6, "forum/more"))[-2:] == [Reason.QUEUED, Reason.CAP]

    driver.run(begin_run(driver.frontier, 2))
    assert publish_all(driver, run=2) == forum[2:4]


def test_workers_that_were_started_together_are_of_one_run(driver):
    catalog = driver.create().frontier.catalog

    def run_of(worker, age):
        return driver.run(catalog.beat({"id": worker}, age=age)).run

    first = run_of("a", age=0)
    assert run_of("b", age=0) == first
    for worker in "ab":
        driver.run(catalog.sign_off(worker))
    assert run_of("slow to start", age=600) == first
    driver.run(catalog.sign_off("slow to start"))
    assert run_of("started afterwards", age=-1) > first
