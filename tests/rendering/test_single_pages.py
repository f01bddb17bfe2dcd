"""Routes, redirects, late content, shadow roots and lazy lists."""

import sys

import pytest

from tests.support.crawling import Crawling
from tests.support.scene import scene_fixture
from tests.support.scripted import data, scripted, shell
from tests.support.site import Answer, html, prose

pytestmark = pytest.mark.xdist_group(__name__)

ROUTER = """
const route = decodeURI(location.hash);
if (route === '#/old') location.replace('#/new');
else {
  say(route ? 'This is the route ' + route : 'This is the front page');
  ['#/a', '#!/b', '#/手册', '#/old', '#/', '#top', '#/a#part', '#/logout'].forEach(link);
}
"""
SHADOWS = """
customElements.define('x-card', class extends HTMLElement {
  constructor() {
    super();
    this.attachShadow({mode: 'open'}).innerHTML =
      '<p>Before the slot, <slot></slot>, after it. <a href=/from-shadow>More</a></p>';
  }
});
app.innerHTML = '<x-card>in the light</x-card>';
"""
ENDLESS = """
let n = 0;
const more = () => get('/rows?' + n).then(() => {
  say('row ' + n); link('/gone-' + n++);
  app.lastChild.style = 'display:block;height:3000px';
  if (n > 2) app.querySelector('a').remove();
});
more().then(() => new IntersectionObserver(([at]) => at.isIntersecting && more()).observe(end));
"""
ARTICLE = "An article that goes on for long enough to be more than a note. " * 6


@scene_fixture
def scene(scene):
    scene.app, scene.site, scene.plain = app, site, plain = [scene.new_site() for _ in range(3)]
    app.serve("/", shell(ROUTER))
    plain.page("/", "/doc#/part", "/doc#!x", app.url("/#/linked"))
    plain.page("/doc")
    site.fallback = lambda hit: Answer("", 404 if hit.path[1] != "r" else 200)
    data(site, "/one", "/two")
    data(site, "/two", "second answer", delay=0.3)
    pages = {
        "/leaves": shell("get('/one').then(() => location.href = '/target')"),
        "/pushes": shell("say('pushed'); history.replaceState(0, '', '/pushed')"),
        "/pushes-unknown": shell("say('still here'); history.replaceState(0, '', '/unknown')"),
        "/stamps": shell("say('stamped'); history.replaceState(0, '', '?t=' + Math.random())"),
        "/leaves-later": shell(f"say('{ARTICLE}'); setTimeout(() => location = '/next', 3000)"),
        "/gate": shell("document.cookie = 'passed=yes'; location = '/behind'"),
        "/late": shell("get('/one').then(get).then(text => setTimeout(say, 2500, text))"),
        "/ticks": shell(
            "say('ticking'); setInterval(() => end.textContent = Date.now(), 10)",
            body="<nav id=end></nav>",
        ),
        "/rewrites": shell("onload = () => document.write('Written anew, and never closed.')"),
        "/slides": shell(
            "say('slides'); let n = 0; setInterval(() => location.hash = '/' + n++, 700)"
        ),
        "/goes-back": shell("say('here'); setTimeout(() => history.back(), 2000)"),
        "/goes-blank": shell("say('here'); setTimeout(() => location = 'about:blank', 2000)"),
        "/wiped": shell(
            "get('/logout').catch(() => document.body.textContent = 'Error')", body=f"<p>{ARTICLE}"
        ),
        "/shadows": shell(SHADOWS),
        "/endless": shell(ENDLESS, body="<div id=end>.</div>"),
        "/awaited": shell(
            "say('soon'); setTimeout(() => app.innerHTML = '<h1>At last</h1>', 12000)"
        ),
        "/awaited-never": shell("say('not what is awaited')", body="<a href=/beyond></a>"),
        "/product": shell(
            "app.innerHTML = '<h1>Tea</h1><p>Green tea, at <b>12</b> a <a href=box>box</a>.'"
        ),
        "/tries-again": shell("fetch('/flaky').then(r => r.ok ? r.text() : 'Sorry').then(say)"),
    }
    pages["/gives-up"] = shell("fetch('/shaky').then(r => r.ok ? say('fine') : location = '/oops')")
    site.in_turn("/shaky", Answer("", 502), Answer(""))
    for path, page in pages.items():
        site.serve(path, page)
    site.in_turn("/flaky", Answer("", 502), Answer("worth the wait"))
    site.serve("/behind", lambda hit: Answer(html(f"The cookie was {hit.headers['Cookie']}")))
    gbk = shell("say('中文' + '内容'); link('/find?q=茶')", "<meta charset=gbk>")
    site.serve("/gbk", gbk.encode("gbk"))
    for path in ("/target", "/pushed", "/next", "/from-shadow", "/beyond"):
        site.page(path)
    scripted(site, "/", *pages, "/gbk")
    defaults = {"limitation": -1, "parallelism": 3, "text": True, "backoff": 0.1, "retries": 1}
    scene.file = scene.crawl.file(
        seeds=[app.url("/#/seed"), app.url(), site.url(), plain.url()],
        outputs=["jsonl", "warc"],
        defaults=defaults | {"render": True, "scrolls": 4},
        patterns=[
            {"match": plain.pattern(), "render": False},
            {"match": site.pattern("/awaited.*"), "wait_for": "h1"},
            {"match": site.pattern("/product"), "markdown": True, "fields": {"price": "css:b"}},
            {"match": site.pattern()},
            {"match": app.pattern()},
        ],
    )
    scene.log = scene.crawl(config=scene.file).log


def page(scene, path):
    return scene.crawl.page(scene.site.url(path))


def command(scene, *words):
    return scene.crawl.spawn([sys.executable, "-m", "streamspider", *words]).wait().log


def test_routes_are_pages_on_a_rendered_site(scene):
    routes = ["#!/b", "#/%E6%89%8B%E5%86%8C", "#/a", "#/linked", "#/new", "#/seed"]
    assert scene.crawl.paths(scene.app) == ["/", *(f"/{route}" for route in routes)]
    assert scene.crawl.page(scene.app.url(f"/{routes[1]}"))["text"] == "This is the route #/手册"
    assert len({message["id"] for message in scene.crawl.pages}) == len(scene.crawl.pages)


def test_routes_share_the_page_that_they_begin_with(scene):
    assert set(scene.app.page_requests) == {"/"}
    assert len(scene.app.page_requests) < 8


def test_a_route_is_no_page_on_a_plain_site(scene):
    assert scene.crawl.paths(scene.plain) == scene.plain.page_requests == ["/", "/doc"]
    assert "rendered" not in scene.crawl.page(scene.plain.url())


def test_a_scripts_redirect_is_a_redirect(scene):
    paths = scene.crawl.paths(scene.site)
    assert {"/target", "/pushed"} <= set(paths)
    assert not {"/leaves", "/pushes", "/gate"} & set(paths)
    assert scene.site.requests.count("/target") == 1
    assert page(scene, "/behind")["text"] == "The cookie was passed=yes"
    assert "redirects" in command(scene, "why", scene.app.url("/#/old"))


def test_a_page_that_only_looks_like_a_redirect_is_published(scene):
    assert page(scene, "/pushes-unknown")["text"] == "still here"
    assert page(scene, "/stamps")["text"] == "stamped"
    assert page(scene, "/leaves-later")["text"] == ARTICLE.strip()
    assert page(scene, "/next")
    assert page(scene, "/slides")["text"] == "slides"
    assert page(scene, "/goes-back")["text"] == page(scene, "/goes-blank")["text"] == "here"


def test_a_page_that_a_refused_request_wipes_out_is_published_as_it_was_sent(scene):
    assert page(scene, "/wiped")["text"] == ARTICLE.strip()


def test_a_page_is_read_when_it_has_settled_though_its_clock_ticks_on(scene):
    assert page(scene, "/late")["text"] == "second answer"
    assert page(scene, "/ticks")["text"] == "ticking"
    assert page(scene, "/rewrites")["text"] == "Written anew, and never closed."
    assert "does not settle" not in scene.log


def test_open_shadow_roots_count(scene):
    assert page(scene, "/shadows")["text"] == "Before the slot, in the light, after it. More"
    assert page(scene, "/from-shadow")


def test_an_endless_list_is_scrolled_so_many_times_and_keeps_its_links(scene):
    assert "row 4" in page(scene, "/endless")["html"]
    assert [p for p in scene.site.requests if "rows" in p] == [f"/rows?{n}" for n in range(5)]
    assert {f"/gone-{n}" for n in range(5)} <= set(scene.site.requests)


def test_a_page_must_come_to_hold_what_is_awaited(scene):
    assert "At last" in page(scene, "/awaited")["html"].partition("<script")[0]
    assert "/awaited-never" not in scene.crawl.paths(scene.site)
    assert "it never holds h1" in scene.log
    assert page(scene, "/beyond")


def test_a_page_whose_data_failed_is_fetched_again(scene):
    assert page(scene, "/tries-again")["text"] == "worth the wait"
    assert page(scene, "/gives-up")["text"] == "fine"


def test_a_rendered_page_has_markdown_and_fields(scene):
    message = page(scene, "/product")
    assert (message["rendered"], message["fields"]) == (True, {"price": "12"})
    assert f"**12** a [box]({scene.site.url('/box')})" in message["markdown"]
    assert page(scene, "/")["text"] == prose("/")


def test_a_legacy_charset_holds_for_scripts_and_for_links(scene):
    assert (page(scene, "/gbk")["text"], page(scene, "/gbk")["charset"]) == ("中文内容", "gbk")
    assert "/find?q=%B2%E8" in scene.site.requests


@pytest.mark.parametrize("files", ["*.jsonl", "*.warc.gz"])
def test_replay_gives_the_rendered_pages(scene, tmp_path, files):
    crawl = Crawling(tmp_path)
    stored = scene.crawl.data.glob(f"*/pages/{files}")
    replay = [sys.executable, "-m", "streamspider", "replay", *stored, "--set", "text=true"]
    crawl.spawn(replay).wait()

    def texts(pages):
        return {each["url"]: (each["text"], each.get("rendered")) for each in pages}

    assert texts(crawl.pages) == texts(scene.crawl.pages)
