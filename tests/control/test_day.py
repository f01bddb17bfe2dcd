"""The day of docs/operating.md, against two running workers, as the sites' logs show it."""

import itertools
import threading

from tests.support.servers import wait_until
from tests.support.site import Answer, html


def test_an_operators_day(new_site, crawl, operator):
    # One request that stays open keeps a crawl in mode `once` from ending before the evening.
    first, news, evening = new_site(), new_site(), threading.Event()
    first.serve("/", lambda hit: evening.wait(150) and Answer(html("Good night")))
    articles, tags = [f"/article/{n}" for n in range(12)], [f"/tag/{n}" for n in range(5)]
    for path in articles + tags:
        news.page(path)
    slowed = threading.Event()
    news.serve("/", lambda hit: slowed.wait(60) and Answer(html("Front page", *articles, *tags)))
    rules = {"seeds": [first.url()], "defaults": {"limitation": -1, "timeout": "170s"}}
    file = crawl.file("day", **rules)
    supervisor = operator.start("crawl", file, "--workers", 2)
    first.await_request("/")
    wait_until(lambda: len(operator.json("status")["workers"]) == 2, "both workers")

    # Add a site.
    assert operator.verdict(news.url()) == ("rejected", "whitelist")
    assert operator.json("add", news.url())["queued"] == 1
    news.await_request("/")
    assert operator.verdict(news.url())[0] == "fetching"

    # Slow it.
    operator("site", "set", news.address, "--limitation", 1, "--interval", "700ms")
    slowed.set()
    news.await_request(articles[2])
    starts = [hit.start for hit in news.hits[1:]]
    assert min(b - a for a, b in itertools.pairwise(starts)) >= 0.7

    # Pause it.
    assert operator.json("site", "pause", news.url())["domain"] == news.address
    wait_until(lambda: not operator.site(news)["open"], "the open request to end")
    before = news.requests
    assert operator.verdict(news.url(tags[0])) == ("queued", "paused")

    # Change a rule.
    crawl.file("day", **rules, patterns=[{"deny": ".*/tag/.*"}])
    rehearsal = operator.json("apply", file, "--dry-run")
    assert sorted(drop["url"] for drop in rehearsal["drops"]) == list(map(news.url, tags))
    assert operator.verdict(news.url(tags[0])) == ("queued", "paused")
    assert operator.json("apply", file)["dropped"] == len(tags)

    # Ask why.
    why = operator.json("why", news.url(tags[0]))
    assert (why["state"], why["reason"], why["pattern"]) == ("rejected", "whitelist", ".*/tag/.*")

    # Another site, as slow as the paused one, is crawled meanwhile.
    other = new_site()
    others = other.tree(3)
    operator("site", "set", other.address, "--limitation", 1, "--interval", "700ms")
    operator("add", other.url())
    wait_until(lambda: sorted(other.page_requests) == others, "the other site's pages")
    assert news.requests == before

    # Resume it, at its usual pace.
    operator("site", "set", news.address, "--clear")
    operator("site", "resume", news.address)
    wait_until(lambda: operator.verdict(news.url(articles[-1])) == ("done", "fetched"), "the rest")
    wait_until(lambda: operator.verdict(news.url(articles[0]))[0] == "done", "the first")

    # Force a re-fetch.
    assert operator.json("add", news.url(articles[0]))["seen"] == 1
    assert operator.json("add", news.url(articles[0]), "--force")["queued"] == 1
    news.await_request(articles[0], times=2)

    # Wait for the end.
    operator("wait", "--timeout", "200ms", status=3)
    evening.set()
    status = operator.json("wait", "--timeout", "60s")
    supervisor.wait()
    assert status["finished"]
    assert sorted(news.page_requests) == sorted(["/", articles[0], *articles])
    assert status["requests"] == sum(len(site.requests) for site in (first, news, other))
    assert status["pages"] == len(crawl.pages) == len(articles) + len(others) + 2
