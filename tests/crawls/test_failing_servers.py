"""Servers that are odd, overloaded, slow or dead."""

import itertools
import select
import time
import zlib
from email.utils import formatdate
from gzip import compress

import pytest

from tests.support.scene import any_page, raw, scene_fixture
from tests.support.site import Answer

pytestmark = pytest.mark.xdist_group("failing")

OK = b"<p>ok</p>"
HEAD = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: text/html\r\n"
CODINGS = {
    "raw": ("deflate", zlib.compress(OK, wbits=-15)),
    "wrapped": ("deflate", zlib.compress(OK)),
    "none": ("none", OK),
    "twice": ("gzip, gzip", compress(compress(OK))),
}
HEADS = {
    "stray": HEAD + b"stray words\r\n",
    "reasonless": HEAD.replace(b" OK", b""),
    "lengths": HEAD + b"Content-Length: 9\r\n" * 2,
    "quotes": HEAD + b"\xe2\x80\x98X-A\xe2\x80\x99: 1\r\n",
    "long": HEAD + b"X-A: " + b"a" * 20_000 + b"\r\n",
}


def endless(kind, piece, pause):
    def route(hit):
        hit.wire.sendall(HEAD.replace(b"text/html", kind) + b"\r\n")
        while not select.select([hit.wire], [], [], pause)[0]:
            hit.wire.sendall(piece)

    return route


BAD_BODIES = {
    "drip": (endless(b"text/html", b"x", 0.1), "the answer did not end within 2 s"),
    "flood": (endless(b"text/html", b"x" * 65536, 0), "the body is over 1,000,000 bytes"),
    "bomb": (Answer(compress(bytes(50_000_000)), headers={"Content-Encoding": "gzip"}), "over"),
    "short": (raw(HEAD + b"Content-Length: 99\r\n\r\n" + OK), "closed before the answer ended"),
    "chunks": (raw(HEAD + b"Transfer-Encoding: chunked\r\n\r\n9\r\n" + OK + b"\r\n"), "closed"),
    "gzip": (Answer(compress(OK * 999)[:-20], headers={"Content-Encoding": "gzip"}), ""),
    "silent": (raw(b""), "closed with no answer"),
    "garbage": (raw(b"\x1b[2J\x00 hello\r\n\r\n"), "not HTTP"),
}


def pause_until_a_date(hit):
    """By a clock that is a day slow, and in a format that names no zone."""
    now = int(time.time()) - 86400
    dates = {
        "Date": formatdate(now, usegmt=True),
        "Retry-After": time.asctime(time.gmtime(now + 1)),
    }
    return Answer(status=503, headers=dates)


PAUSES = {"seconds": Answer(status=429, headers={"Retry-After": 1}), "date": pause_until_a_date}


def is_open(wire):
    try:
        return not select.select([wire], [], [], 0)[0]
    except (OSError, ValueError):
        return False


@scene_fixture
def web(web):
    sites = web.sites = {}

    def add(name, *links, **options):
        site = sites[name] = web.new_site(**options)
        site.page("/", *links)
        site.routes["/robots.txt"], site.fallback = Answer(status=404), any_page
        return site

    odd = add("odd", *CODINGS, *HEADS)
    for name, (coding, body) in CODINGS.items():
        odd.serve(f"/{name}", body, headers={"Content-Encoding": coding})
    for name, head in HEADS.items():
        odd.serve(f"/{name}", raw(head + b"\r\n" + OK))
    for name, (route, _) in BAD_BODIES.items():
        add(name, "/bad", "/good").routes["/bad"] = route
    for name, answer in PAUSES.items():
        add(name, "/busy", "/a", "/b").in_turn("/busy", answer, any_page)
    add("for ever", "/busy", "/a").serve("/busy", status=429, headers={"Retry-After": "9" * 400})

    radio, web.overlaps = add("radio", *(f"/{kind}{n}" for n in range(5) for kind in "ap")), []
    for number in range(5):
        radio.serve(f"/a{number}", endless(b"audio/mpeg", b"x" * 65536, 0.1))
        radio.serve(
            f"/p{number}",
            lambda hit: web.overlaps.append(is_open(radio.hits[-2].wire)) or any_page(hit),
        )
    flaky = add("flaky", "/500", "/404", "/mends")
    flaky.serve("/500", status=500), flaky.serve("/404", status=404)
    flaky.in_turn("/mends", Answer(status=502), any_page)
    add("dying", *(f"/{n}" for n in range(200))).fallback = Answer(status=500)

    web.crawl.env["TZ"] = "Asia/Shanghai"
    web.run(
        seeds=[site.url() for site in sites.values()],
        defaults={"backoff": 0.1, "give_up": 2, "retries": 1, "timeout": 2, "max_size": "1MB"},
    )


@pytest.mark.parametrize("name", [*CODINGS, *HEADS])
def test_odd_codings_and_heads_give_a_page(web, name):
    assert web.crawl.page(web.sites["odd"].url(f"/{name}"))["html"] == OK.decode()


@pytest.mark.parametrize("name", BAD_BODIES)
def test_a_bad_body_is_never_published_and_fails_alone(web, name):
    site = web.sites[name]
    assert web.paths(site) == ["/", "/good"]
    [line] = (line for line in web.log.splitlines() if f"Gave up {site.url('/bad')}" in line)
    assert BAD_BODIES[name][1] in line
    assert line.isprintable()


def test_an_unwanted_body_is_dropped_before_the_next_request(web):
    assert web.overlaps == [False] * 5
    assert len(web.sites["radio"].page_requests) == 11


@pytest.mark.parametrize("name", PAUSES)
def test_retry_after_holds_the_whole_site(web, name):
    site = web.sites[name]
    busy, following = site.hits[2:4]
    assert busy.path == "/busy"
    assert following.start - busy.start >= 1
    assert web.paths(site) == ["/", "/a", "/b", "/busy"]


def test_a_pause_longer_than_give_up_is_left_for_the_next_run(web):
    assert web.sites["for ever"].page_requests == ["/", "/busy"]
    assert "Left for the next run" in web.log


def test_only_errors_that_may_pass_are_retried(web):
    site = web.sites["flaky"]
    assert sorted(site.page_requests) == ["/", "/404", "/500", "/500", "/mends", "/mends"]
    assert web.paths(site) == ["/", "/mends"]


def test_a_dead_site_costs_a_few_probes_ever_further_apart(web):
    probes = web.sites["dying"].hits[2:]
    assert 4 <= len(probes) <= 12
    gaps = [b.start - a.start for a, b in itertools.pairwise(probes[2:-1])]
    assert all(gap >= 0.1 * 2**number for number, gap in enumerate(gaps[:3]))


def test_the_next_run_neither_breaks_a_long_pause_nor_waits_for_it(crawl, site):
    site.page("/", "/busy", "/a")
    site.serve("/busy", status=429, headers={"Retry-After": 7200})
    logs = [crawl(seeds=site.url()).log for _ in range(2)]
    assert site.page_requests == ["/", "/busy"]
    assert all("Left for the next run" in log for log in logs)
