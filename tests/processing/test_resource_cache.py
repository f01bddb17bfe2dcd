from streamspider.processing.rendering.cache import ResourceCache
from streamspider.transports.browser.model import Resource

SCRIPT = Resource(200, {b"Set-Cookie": [b"a=1"]}, bytes(100_000), lifetime=60)


def test_a_full_cache_drops_what_has_gone_unused_for_longest():
    cache = ResourceCache(250_000)
    for name in "abc":
        cache.put(name, SCRIPT)
        cache.get("a", 60)
    assert [name for name in "abc" if cache.get(name, 60)] == ["a", "c"]


def test_a_page_gets_no_cookie_of_another_and_nothing_older_than_it_allows():
    cache = ResourceCache()
    cache.put("a", SCRIPT)
    assert cache.get("a", 60).headers == {}
    assert cache.get("a", 0) is None
