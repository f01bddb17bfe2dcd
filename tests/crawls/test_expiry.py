"""When a URL that has been seen is fetched again."""

import time

from tests.support.scene import any_page
from tests.support.site import Answer, html


def test_each_url_expires_by_itself_even_if_it_failed(site, crawl):
    site.in_turn("/p", Answer(html("v1")), Answer(html("v2")))
    site.in_turn("/t", Answer(status=500), any_page)
    site.page("/kept")
    patterns = [{"match": site.pattern("/kept"), "expire": -1}, {"match": site.pattern()}]
    seeds = [site.url(path) for path in ("/p", "/t", "/kept")]
    file = crawl.file(seeds=seeds, patterns=patterns, defaults={"retries": 0})
    crawl(config=file, expire="1h")
    crawl(config=file, expire="1h")
    assert site.page_requests == ["/p", "/t", "/kept"]
    time.sleep(0.5)
    crawl(config=file, expire=0.5)
    assert site.page_requests[3:] == ["/p", "/t"]
    assert [page["event"] for page in crawl.pages if page["url"] == seeds[0]] == ["new", "changed"]
    assert crawl.paths(site) == ["/kept", "/p", "/p", "/t"]


def test_one_run_fetches_a_page_once_however_soon_it_expires(site, crawl):
    site.page("/", "/a", "/back")
    site.page("/a", "/", "/b")
    site.page("/b", "/", "/a")
    site.redirect("/back", "/")
    for runs in (1, 2):
        crawl.start(seeds=site.url(), expire=0).wait(timeout=60)
        assert sorted(site.page_requests) == sorted(["/", "/a", "/b", "/back"] * runs)
