"""What `inspect` says of a page is what a real crawl of the same file does."""

import pytest

from tests.control.operating import Operator
from tests.support.document_files import pdf, pdf_lines
from tests.support.members import PASSWORD, Members
from tests.support.scene import any_page, scene_fixture
from tests.support.scripted import data, scripted, shell
from tests.support.site import html, prose
from tests.support.system import require_program

pytestmark = pytest.mark.xdist_group(__name__)

NOINDEX = "<meta name=robots content=noindex>"
OUTCOMES = {
    "/hidden": "noindex",
    "/lost": "soft_404",
    "/missing": "http_error",
    "/guarded": "challenge",
    "/reserved": "opted_out",
    "/unlisted": "unpublished",
    "/huge": "too_big",
    "/picture": "binary",
    "/away": "redirected",
    "/loop": "redirect_loop",
    "/inward": "private",
    "/secret/page": "robots",
}


@scene_fixture
def scene(scene):
    require_program("chromium")
    site = scene.site = scene.new_site()
    scene.other, scene.inner, app = scene.new_site(), scene.new_site(), scene.new_site()
    site.fallback = any_page
    site.robots("User-agent: *\nDisallow: /secret/")
    site.serve("/.well-known/tdmrep.json", '[{"location": "/reserved", "tdm-reservation": 1}]')
    links = ["/item/1", "/item/1?utm_source=x", "/secret/a", "/admin/", "/logo.png", "/logout"]
    links += [
        "/a/b/" * 12,
        "/s?q=苹果",
        "/新闻/",
        scene.other.url("/"),
        "mailto:a@example.org",
        "/",
    ]
    feed = '<link rel=alternate type="application/rss+xml" href=/feed>'
    front = html("今天的新闻", *links).replace("utf-8", "gbk") + feed + '<i data-src="/more">'
    site.serve("/", front.encode("gbk"))
    site.serve(
        "/feed", f"<rss><channel><item><link>{site.url('/fed')}</link></item></channel></rss>"
    )
    product = "<title>Pears</title><link rel=canonical href=/item/2><h1>Pears</h1><b>3 元</b>"
    site.serve("/item/2", html(prose("pears")) + product)
    site.serve("/closed", "<meta name=robots content=nofollow>" + html(prose("closed"), "/never"))
    site.serve("/report.pdf", pdf(pdf_lines("The yearly report")), type="application/pdf")
    site.redirect("/old", "/older", 301, **{"Set-Cookie": "gate=1"})
    site.serve("/older", '<meta http-equiv=refresh content="0; url=/new">')

    site.serve("/hidden", NOINDEX + html(prose("hidden"), "/behind"))
    site.serve("/lost", "<title>404 Not Found</title><h1>Page not found</h1>")
    site.serve("/missing", status=404)
    site.serve("/guarded", status=403, headers={"Cf-Mitigated": "challenge"})
    site.page("/huge", text="word " * 5000)
    site.serve("/picture", b"\x89PNG", type="image/png")
    site.redirect("/away", scene.other.url("/"))
    site.redirect("/loop", "/loop")
    site.redirect("/inward", scene.inner.url("/"))

    scripted(app, "/", "/made")
    app.serve("/data", shell("get('/api').then(say)"))
    data(app, "/api", "Words that only the script has fetched")
    app.page("/made")
    scene.members = Members(scene.new_site(), {"/": ["/page"], "/page": []})
    scene.crawl.env |= {"PASSWORD": PASSWORD, "TOKEN": "t0ken"}

    paths = ("/", "/item/2", "/closed", "/report.pdf", "/old")
    scene.pages = [*map(site.url, paths), app.url("/"), app.url("/data"), scene.members.site.url()]
    defaults = {"retries": 0, "max_size": 20_000, "types": ["html", "pdf"]}
    defaults |= {"headers": {"X-Token": {"env": "TOKEN"}}, "user_agents": ["Tester/1"]}
    fields = {"name": "css:h1", "price": "css:b"}
    scene.file = scene.crawl.file(
        seeds=[*scene.pages, *map(site.url, OUTCOMES)],
        purpose="ai-train",
        defaults=defaults,
        login=[scene.members.table()],
        patterns=[
            {"deny": site.pattern("/admin/.*")},
            {"match": site.pattern("/item/.*"), "fields": fields, "markdown": True, "html": False},
            {"match": site.pattern("/unlisted"), "publish": False},
            {"match": site.pattern(), "follow": ["css:i::attr(data-src)"]},
            {"match": app.pattern(), "render": True, "text": True},
            {"match": scene.members.site.pattern(), "metadata": True},
            {"match": scene.inner.pattern()},
        ],
    )
    scene.crawl(config=scene.file)
    scene.crawled, scene.operator = list(site.hits), Operator(scene.crawl)
    scene.found = {url: scene.operator.json("inspect", url, scene.file) for url in scene.pages}


def test_the_message_is_the_one_that_the_crawl_published(scene):
    for url in scene.pages:
        message = scene.found[url]["message"]
        published = scene.crawl.page(message["url"])
        assert message | {"time": 0} == published | {"time": 0}
        assert list(message) == list(published)
    assert scene.found[scene.site.url("/old")]["message"]["url"] == scene.site.url("/new")
    assert "only the script" in scene.found[scene.pages[-2]]["message"]["text"]


def test_a_link_is_followed_only_if_the_crawl_followed_it_and_else_for_the_same_reason(scene):
    links = [link for found in scene.found.values() for link in found["links"]]
    assert {link["reason"] for link in links} == {
        *(None, "seen", "robots", "whitelist", "binary", "action", "trap", "not_http", "nofollow")
    }
    for link in links:
        why = scene.operator.json("why", link["url"])
        assert why["pattern"] == link["pattern"], link
        if link["followed"] or link["reason"] == "seen":
            assert why["state"] == "done", link
        else:
            assert (why["state"], why["reason"]) == ("rejected", link["reason"]), link


def test_the_crawl_requested_no_link_that_inspect_leaves_out(scene):
    site, feed = scene.site, scene.operator.json("inspect", scene.site.url("/feed"), scene.file)
    links = [link for found in (*scene.found.values(), feed) for link in found["links"]]
    followed = {link["url"] for link in links if link["followed"]}
    others = ("/robots.txt", "/.well-known/tdmrep.json", "/older", "/new", "/behind", *OUTCOMES)
    requested = {site.url(hit.path) for hit in scene.crawled if hit.path not in others}
    assert requested - set(scene.pages) == {url for url in followed if url.startswith(site.origin)}
    assert {site.url("/s?q=%C6%BB%B9%FB"), site.url("/more"), site.url("/fed")} <= followed


@pytest.mark.parametrize(("path", "reason"), OUTCOMES.items())
def test_a_url_that_gives_no_page_ends_as_in_the_crawl(scene, path, reason):
    found = scene.operator.json(
        "inspect", scene.site.url(path), scene.file, status=int(path == "/huge")
    )
    assert (found["reason"], found["message"]) == (reason, None)
    assert scene.operator.verdict(found["url"]) == (found["state"], reason)
    assert "/secret/page" not in scene.site.requests
    assert scene.other.requests == scene.inner.requests == []


@pytest.mark.parametrize("path", ["/robots.txt", "/item/2", "/new"])
def test_the_site_gets_the_same_request_from_both(scene, path):
    crawled, *inspected = (hit.headers.items() for hit in scene.site.hits if hit.path == path)
    assert inspected[0] == crawled
    assert ("X-Token", "t0ken") in crawled
