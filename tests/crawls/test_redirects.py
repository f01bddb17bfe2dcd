"""Redirects, and the cookies of their chains."""

import pytest

from tests.support.scene import any_page, scene_fixture
from tests.support.site import Answer

pytestmark = [pytest.mark.xdist_group("redirects"), pytest.mark.quick]


def moved(to, **headers):
    return Answer(status=302, headers={"Location": to, **headers})


def needs_cookie(otherwise):
    return lambda hit: any_page(hit) if "k=1" in hit.headers.get("Cookie", "") else otherwise


@scene_fixture
def web(web):
    site, other = web.site, web.other = web.new_site(), web.new_site()
    site.redirect("/r1", "/t", 301)
    site.in_turn("/r2", Answer(status=503), moved("/t"))
    site.serve("/c", needs_cookie(moved("/c", **{"Set-Cookie": "k=1"})))
    site.serve("/member", needs_cookie(moved("/gate")))
    site.redirect("/gate", "/member", **{"Set-Cookie": "k=1"})
    site.redirect("/q?b=2&a=1", "/q?a=1&b=2", 301)
    for source, target in {"/a": "/a", "/x": "/y", "/y": "/x", "/in": "/no/y"}.items():
        site.redirect(source, target)
    for number in range(30):
        site.redirect(f"/n/{number}", f"/n/{number + 1}")
    for status in (303, 307, 308):
        site.redirect(f"/s{status}", f"/after{status}#part", status)
    site.redirect("/out", other.url("/x"))
    site.redirect("/utf8", "/新闻".encode())
    site.redirect("/gbk", "/新闻".encode("gbk"))
    site.redirect("/ftp", "ftp://files.test/\x1b[2J")
    site.serve("/nowhere", status=302)
    site.redirect("/sneak", "/secret")
    site.page("/refresh", headers={"Refresh": "0; url=/refreshed"})
    reached = {"/gate", "/y", *(f"/n/{number}" for number in range(1, 30))}
    site.page("/", "/t", *(path for path in site.routes if path not in reached), "/last")
    site.robots("User-agent: *\nDisallow: /secret\n")
    site.fallback = any_page
    web.run(
        seeds=[site.url()],
        defaults={"backoff": 0.05, "max_depth": 2, "headers": {"Cookie": "own=1"}},
        patterns=[{"deny": site.pattern("/no/.*")}],
    )


def test_a_target_is_fetched_once_even_after_a_retry(web):
    assert web.site.requests.count("/t") == 1
    assert web.site.requests.count("/r2") == 2
    assert web.paths(web.site, "/t") == ["/t"]
    assert not {"/r1", "/r2"} & set(web.paths(web.site))


@pytest.mark.parametrize("path", ["/c", "/member", "/q?a=1&b=2"])
def test_a_chain_is_no_duplicate_of_itself(web, path):
    assert web.paths(web.site).count(path) == 1


def test_cookies_add_to_the_patterns_and_end_with_their_chain(web):
    cookies = [(hit.path, hit.headers["Cookie"]) for hit in web.site.hits]
    assert [pair for pair in cookies if pair[1] != "own=1"] == [
        ("/c", "own=1; k=1"),
        ("/member", "own=1; k=1"),
    ]


@pytest.mark.parametrize("prefixes", [("/a",), ("/x", "/y"), ("/n/",)])
def test_a_loop_ends_after_ten_hops_with_a_logged_failure(web, prefixes):
    hops = [path for path in web.site.requests if path.startswith(prefixes) and "after" not in path]
    assert len(hops) == 11
    assert f"Gave up {web.site.url(hops[-1])}: more than 10 redirects" in web.log
    assert "/last" in web.paths(web.site)


def test_a_target_passes_the_whitelist_and_robots_txt(web):
    assert {"/out", "/in", "/sneak"} <= set(web.site.requests)
    assert not {"/no/y", "/secret"} & set(web.site.requests)
    assert not web.other.hits


def test_the_bytes_of_a_location_are_escaped_once(web):
    assert web.paths(web.site, "/%") == ["/%D0%C2%CE%C5", "/%E6%96%B0%E9%97%BB"]


@pytest.mark.parametrize("status", [303, 307, 308])
def test_a_target_keeps_the_depth_of_its_source(web, status):
    assert web.crawl.page(web.site.url(f"/after{status}"))["depth"] == 1


def test_a_redirect_to_nothing_usable_fails_alone(web):
    assert f"Gave up {web.site.url('/ftp')}: redirects to no valid" in web.log
    assert f"Gave up {web.site.url('/nowhere')}: HTTP 302" in web.log
    assert "\x1b" not in web.log


def test_a_refresh_header_is_a_link(web):
    assert web.paths(web.site, "/refresh") == ["/refresh", "/refreshed"]
