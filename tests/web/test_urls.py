from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from w3lib.url import canonicalize_url

from streamspider.web.domains import registered_domain
from streamspider.web.urls import (
    canonical,
    host_of,
    possible_sessions,
    resolve,
    resolve_in_full,
    resolve_location,
    split,
)

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=300)
PIECES = [*"/\\?#@:;%&=[]. \t\0a中\ud800", "http://", "%2F", "%D0", "%2e", "xn--", "::1", "%00"]


@pytest.mark.parametrize(
    ("href", "url"),
    [
        ("\n  http://h/a.html\n", "http://h/a.html"),
        (" /b\t.ht\r\nml ", "http://h/b.html"),
        ("/c d.html#top", "http://h/c%20d.html"),
        ("..\\x", "http://h/x"),
        ("//u:p@ss@H:80/@me", "http://h/@me"),
        ("http://例子.test/", "http://xn--fsqu00a.test/"),
        ("https://my_blog.test", "https://my_blog.test/"),
        ("http://ab--c.test/", "http://ab--c.test/"),
        ("http://[your-site]/", None),
        ("http://127.0.0.1]/", None),
        ("http://127.0.0.1:99999/", None),
        ("http://127.0.0.1:80x/", None),
        ("javascript:void(0)", None),
        ("mailto:a@b.test", None),
        pytest.param("http://" + "中" * 100_000, None, id="endless host"),
    ],
)
def test_links_resolve_as_in_a_browser(href, url):
    assert resolve(href, "http://h/d/p.html") == url


@pytest.mark.parametrize(
    "target", ["/i.php?/board/7/", "/j?flag", "/k?z=1&a=2", "/m/A%252FB", "/n/A%2FB", "/o?"]
)
def test_a_link_is_requested_as_written(target):
    assert split(resolve(target, "https://h:8443/")) == ("https://h:8443", target)


@pytest.mark.parametrize(
    ("href", "charset", "target"),
    [
        ("/新闻?q=北京", "gbk", "/%E6%96%B0%E9%97%BB?q=%B1%B1%BE%A9"),
        ("/s?q=%B1%B1%BE%A9", "gbk", "/s?q=%B1%B1%BE%A9"),
        ("/s?q=€😀 \n", "gbk", "/s?q=%80%26%23128512%3B"),
        ("/s?q=😀", "gb18030", "/s?q=%949%FC6"),
        ("/s?q=十", "big5", "/s?q=%A4Q"),
        ("/s?q=é", "utf-16le", "/s?q=%C3%A9"),
        ("/s#?北", "gbk", "/s"),
    ],
)
def test_a_query_is_in_the_pages_charset(href, charset, target):
    assert resolve(href, "http://h/", charset) == "http://h" + target


def test_a_location_is_escaped_without_guessing_its_charset():
    assert resolve_location("/新闻".encode(), "http://h/") == "http://h/%E6%96%B0%E9%97%BB"
    assert resolve_location("/新闻".encode("gbk"), "http://h/") == "http://h/%D0%C2%CE%C5"
    assert resolve_location("//例子.test".encode(), "http://h/") == "http://xn--fsqu00a.test/"


def test_a_host_has_no_port_or_brackets():
    assert host_of("http://[::1]:81/a:b") == "::1"
    assert host_of("https://a.test:81") == "a.test"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("/?b=2&a=1", "/?a=1&b=2"),
        ("/%7e%d0%c2%2b", "/~%D0%C2%2B"),
        ("/a?utm_source=x&id=1&gclid=2&spm=a.b", "/a?id=1"),
        ("/a?PHPSESSID=abc", "/a"),
        ("/a;jsessionid=1A2B.node1?x=1", "/a?x=1"),
        ("/(X(1)S(lit3py55t21z5v55vlm25s55))/a.aspx", "/a.aspx"),
        ("/a?sid=0123456789abcdef0123456789abcdef", "/a"),
    ],
)
def test_spellings_of_one_url_share_a_key(one, other):
    assert canonical("http://h" + one) == canonical("http://h" + other)


@pytest.mark.parametrize(
    ("target", "ignore", "keep", "key"),
    [
        ("/a?Ref=x&id=1", ["ref"], [], "/a?id=1"),
        ("/a?pk_a=1&pk_b=2&pk=3", ["pk_*"], [], "/a?pk=3"),
        ("/a?%E6%9D%A5%E6%BA%90=1", ["来源"], [], "/a"),
        ("/a?z=1&id=2&utm_id=3", ["*"], ["id"], "/a?id=2"),
        ("/a?spm=1&utm_id=3", [], ["spm"], "/a?spm=1"),
        ("/a;jsessionid=1A", [], ["jsessionid"], "/a;jsessionid=1A"),
    ],
)
def test_a_pattern_says_which_parameters_count(target, ignore, keep, key):
    assert canonical("http://h" + target, ignore, keep) == "http://h" + key


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("sid=0123456789abcdef0123&x=1", ["sid"]),
        ("cfid=17", ["cfid"]),
        ("CFID=17&CFTOKEN=4711", []),
        ("PHPSESSID=0123456789abcdef0123", []),
        ("sid=17", []),
    ],
)
def test_only_some_parameters_are_dropped_on_a_guess(query, names):
    assert possible_sessions(f"http://h/a?{query}") == names
    assert possible_sessions(f"http://h/a?{query}", keep=names) == []


@SEEDED
@given(st.text("aZ0_.~/-"), st.text("aZ0_.~-=&+,"))
def test_the_fast_path_for_queries_agrees_with_w3lib(path, query):
    url = resolve(f"http://h.test:81/{path}?{query}")
    assert canonical(url) == canonicalize_url(url)


def test_urls_that_may_differ_keep_their_own_keys():
    targets = [
        "/a",
        "/a/",
        "/A",
        "/a/b",
        "/a//b",
        "/a%2Fb",
        "/a%252Fb",
        "/c++",
        "/c%2B%2B",
        "/c%252B%252B",
        "/%D0%C2",
        "/%CE%C5",
        "/a?q=%B1%B1",
        "/a?q=%BE%A9",
        "/a?sid=1",
        "/a?sid=12345678901234567890",
        "/a?session=spring-2024-plenary",
        "/a?ref=main",
        "/a?x=1%262",
        "/a?x=1&2",
        "/a%3Fb",
        "/a?b",
        "/a%23",
        "/a%0A",
        "/a%20",
        "/(S(x))/a",
    ]
    assert len({canonical("http://h" + target) for target in targets}) == len(targets)


@SEEDED
@given(st.text("aZ0_.~/,=+:@!$&*-;'()|^[]"))
def test_the_fast_path_agrees_with_w3lib(path):
    url = resolve("http://h.test:81/" + path)
    assert canonical(url) == canonicalize_url(url)


@SEEDED
@given(
    st.lists(st.sampled_from(PIECES)).map("".join),
    st.sampled_from(["utf-8", "gbk", "gb18030", "iso-2022-jp", "replacement", "nonsense"]),
)
def test_any_link_gives_a_stable_ascii_url_or_none(href, charset):
    url = resolve(href, "http://h/d/", charset)
    if url is not None:
        assert url.isascii() and "#" not in url and "@" not in split(url)[0]
        assert resolve(url) == url
        assert host_of(canonical(url)) == host_of(url)


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("news.sina.com.cn", "sina.com.cn"),
        ("www.example.org.", "example.org"),
        ("b.a.github.io", "a.github.io"),
        ("a.b.test.", "a.b.test"),
        ("localhost", "localhost"),
        ("127.0.0.2", "127.0.0.2"),
        ("::1", "::1"),
        ("com.cn", "com.cn"),
    ],
)
def test_hosts_are_grouped_by_registered_domain(host, domain):
    assert registered_domain(host) == domain


def test_a_link_that_needs_no_parser_leads_where_the_parser_says():
    pieces = ["a", "b.c", "/", "../", ".", "%2E", "?", "#", ":", "@", "'", "\\", "http://H:80/"]
    for base in (None, "http://h/d/e/p?q/r#s"):
        for href in map("".join, product(pieces, repeat=4)):
            in_full = resolve_in_full(href, base)
            expected = in_full and resolve(" " + in_full)  # the space sends it to the parser
            assert resolve(href, base) == expected, href
