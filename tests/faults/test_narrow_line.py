"""A line to Redis that takes links more slowly than a worker finds them."""

from threading import Barrier

from tests.control.operating import Operator
from tests.support.relay import Relay
from tests.support.servers import wait_until
from tests.support.site import Answer

SITES, LINKS = 16, 250


def test_status_says_so_and_every_link_arrives(crawl, redis_server, new_site):
    def front_page(_):
        together.wait(60)
        return Answer("".join(f'<a href="/page/{n}">a page</a>' for n in range(LINKS)))

    operator, sites = Operator(crawl), [new_site() for _ in range(SITES)]
    for site in sites:
        site.serve("/", front_page)
    operator("apply", crawl.file(seeds=[site.url() for site in sites], max_pages=SITES))
    with Relay(redis_server.port) as relay:
        together = Barrier(SITES, lambda: setattr(relay, "bytes_a_second", 20_000))
        crawl.env["REDIS_URL"] = f"redis://127.0.0.1:{relay.port}/0"
        worker = operator.start("crawl")
        crawl.env["REDIS_URL"] = redis_server.url
        advice = "finds links faster than Redis, or the line to it, takes them"
        wait_until(lambda: advice in operator.json("status")["waiting"], "the advice")
        relay.bytes_a_second = None
        assert worker.popen.wait(60) == 0, worker.log
    assert operator.json("status")["queued"] == SITES * LINKS
    assert all([hit.path for hit in site.hits] == ["/robots.txt", "/"] for site in sites)
