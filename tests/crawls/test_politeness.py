"""Limits as the site sees them."""

import itertools

from tests.support.servers import wait_until
from tests.support.site import Answer, html


def test_three_workers_share_one_allowance_and_use_it(new_site, crawl):
    sites = [new_site(latency=0.05) for _ in range(3)]
    for site in sites:
        paths = site.tree(60, fanout=30)
    seeds = [site.url() for site in sites]
    workers = [crawl.start(seeds=seeds, limitation=10, interval=2, parallelism=2) for _ in range(3)]
    for worker in workers:
        worker.wait()
    for site in sites:
        assert sorted(site.requests) == sorted([*paths, "/robots.txt"])
        assert crawl.paths(site) == sorted(paths)
        assert site.most_open() == 2
        assert site.most_within(2) == 10


def test_the_delay_holds_across_workers(site, crawl):
    site.tree(15)
    for worker in [crawl.start(seeds=site.url(), delay=0.3) for _ in range(3)]:
        worker.wait()
    assert len(site.hits) == 16
    assert min(site.gaps()) >= 0.3


def test_a_waiting_domain_does_not_delay_another(new_site, crawl):
    slow, quick = new_site(), new_site()
    seeds = [slow.url(f"/{n}") for n in range(200)] + [quick.url()]
    paths = quick.tree(30)
    patterns = [{"match": slow.pattern(), "delay": "10m"}, {"match": quick.pattern()}]
    file = crawl.file(seeds=seeds, patterns=patterns)
    worker = crawl.start(config=file, settings={"CONCURRENT_REQUESTS": 2})
    wait_until(lambda: crawl.paths(quick) == sorted(paths), "the quick site's pages")
    assert slow.requests == ["/robots.txt"]
    worker.await_log("lower `delay`")


def test_a_crawl_that_waits_on_a_limit_names_it(site, crawl):
    site.tree(10)
    worker = crawl.start(seeds=site.url(), limitation=3, interval="1h")
    worker.await_log("127.0.0.1 is at its limitation of 3 per 1h")
    assert "-a limitation=" in worker.log
    assert len(site.hits) == 3


def test_two_patterns_on_a_domain_do_not_add_up(site, crawl):
    site.page("/", *(f"/{kind}/{n}" for n in range(6) for kind in "ab"))
    limit = {"limitation": 4, "interval": 1, "parallelism": 4}
    patterns = [{"match": site.pattern("/a/.*"), **limit}, {"match": site.pattern(), **limit}]
    crawl(config=crawl.file(seeds=[site.url()], patterns=patterns))
    assert len(site.hits) == 14
    assert site.most_within(1) == 4


def test_redirects_retries_and_robots_all_count(site, crawl):
    site.redirect("/robots.txt", "/rules.txt")
    site.redirect("/", "/1")
    site.redirect("/1", "/2")
    site.in_turn("/2", Answer(status=500), Answer(status=500), Answer(html("at last")))
    crawl(seeds=site.url(), limitation=2, interval=0.8, backoff=0.01, parallelism=4)
    assert site.requests == ["/robots.txt", "/rules.txt", "/", "/1", "/2", "/2", "/2"]
    assert site.most_within(0.8) == 2


def test_origins_of_one_domain_share_its_parallelism(new_site, crawl):
    first, second = new_site("127.0.0.1", latency=0.03), new_site("127.0.0.1", latency=0.03)
    first.tree(10), second.tree(10)
    crawl(seeds=[first.url(), second.url()])
    hits = sorted(first.hits + second.hits, key=lambda hit: hit.start)
    assert len(hits) == 22
    assert all(a.end <= b.start for a, b in itertools.pairwise(hits))


def test_the_limit_outlasts_a_restart(site, crawl):
    site.tree(10)
    arguments = {"seeds": site.url(), "limitation": 4, "interval": "1h"}
    first = crawl.start(**arguments)
    wait_until(lambda: len(site.hits) == 4, "the allowance to be used")
    first.stop()
    crawl.start(**arguments).await_log("is at its limitation")
    assert len(site.hits) == 4


def test_robots_txt_is_fetched_once_and_obeyed_by_all_workers(site, crawl):
    site.serve("/robots.txt", "User-agent: *\nDisallow: /no\n", type="text/plain", delay=1)
    seeds = [site.url(f"/{kind}{n}") for n in range(5) for kind in ("no", "yes")]
    for worker in [crawl.start(seeds=seeds, parallelism=8) for _ in range(2)]:
        worker.wait()
    assert sorted(site.requests) == ["/robots.txt", *(f"/yes{n}" for n in range(5))]
    assert site.hits[0].end <= site.hits[1].start
