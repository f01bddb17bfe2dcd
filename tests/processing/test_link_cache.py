from hypothesis import given, settings
from hypothesis import strategies as st

from streamspider.processing.link_cache import LinkCache
from streamspider.web.html.document import Document, parse
from streamspider.web.urls import resolve

PIECES = [
    "a",
    "b",
    "/",
    "//",
    "..",
    "../",
    "./",
    "?",
    "#",
    " ",
    "\t",
    "\\",
    ":",
    "%2e",
    "中",
    "http:",
]
TEXTS = st.lists(st.sampled_from([*PIECES, "http://a/"]), min_size=1, max_size=5).map("".join)
BASES = [
    "http://a/",
    "http://a/a/",
    "http://a/a/b",
    "http://a/a/b/?a/b",
    "http://a//",
    "https://a/",
]
LINKS = st.tuples(TEXTS, st.sampled_from(BASES), st.sampled_from(["utf-8", "gbk"]))


def page_with(href, base, charset):
    return Document(base, "", charset, base, [href], 0, [], False, False, "", "", b"")


@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(st.lists(LINKS, min_size=150, max_size=150))
def test_links_with_one_key_lead_to_one_url(links):
    urls = {}
    for link in links:
        url = resolve(*link)
        if url:
            assert urls.setdefault(hash(url), url) == url
        for key, _ in LinkCache().unsettled(page_with(*link), now=1):
            assert urls.setdefault(key, url) == url, link


def test_a_settled_url_is_known_from_another_folder_until_its_time():
    cache = LinkCache()
    cache.settle(hash("http://a/x/1.html"), until=10)
    page = parse(b"<a href=../x/1.html></a><a href=http://a/x/1.html></a><a href=2>", "http://a/y/")
    assert [href for _, href in cache.unsettled(page, now=5)] == ["2"]
    assert len(cache.unsettled(page, now=11)) == 2


@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(st.lists(LINKS, min_size=150, max_size=150))
def test_a_link_is_passed_over_only_if_its_url_is_settled(links):
    cache, settled = LinkCache(), {None}
    for link in links:
        url, unsettled = resolve(*link), cache.unsettled(page_with(*link), now=1)
        assert unsettled or url in settled or url == link[1], link
        for key, _ in unsettled:
            settled.add(url)
            cache.settle(key, until=2)
            cache.settle(hash(url), until=2)
