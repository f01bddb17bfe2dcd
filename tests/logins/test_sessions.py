"""Two workers on sites behind logins, each of which ends its session midway in its own way."""

import gzip
import sys

import pytest

from tests.support.members import LOGOUT, PASSWORD, Members, tree
from tests.support.scene import scene_fixture
from tests.support.scripted import shell
from tests.support.site import Answer, html, prose
from tests.support.system import require_program

pytestmark = pytest.mark.xdist_group(__name__)

PAGES = tree(25)
WAYS = {
    "redirect": lambda members: members.to_login(),
    "form": lambda members: members.form(),
    "forbidden": lambda members: Answer("no", 403),
    "hidden": lambda members: Answer("not found", 404),
    "teaser": lambda members: Answer(html("Join us to read the rest of this page.")),
    "json": lambda members: Answer('{"code": 401}', type="application/json"),
}


@scene_fixture
def scene(scene):
    require_program("chromium")
    scene.ways = {}
    for name, way in WAYS.items():
        members = scene.ways[name] = Members(scene.new_site(latency=0.01), PAGES, charset="gbk")
        members.turn_away, members.lapse_at = (lambda hit, m=members, w=way: w(m)), (12,)

    odd = {"/": ["/bare", "/admin", "/missing", "/bye", "/page"], "/page": []}
    scene.odd = Members(scene.new_site(), odd)
    scene.odd.site.serve("/bare", scene.odd.guarded(lambda hit: Answer(html("No menu here."))))
    scene.odd.site.serve("/admin", "no", status=403)
    scene.bye = Members(scene.new_site(), {"/": ["/bye", "/page"], "/page": []})
    scene.bye.site.serve("/bye", lambda hit: scene.bye.sessions.clear() or scene.bye.form())

    scene.app = app = Members(scene.new_site(), {}, lambda hit: Answer("", 401))
    script = f"""fetch('/api' + location.pathname).then(async answer => {{
        if (!answer.ok) return say('Something went wrong');
        app.innerHTML = '{LOGOUT}'; say(await answer.text()); say('[' + document.cookie + ']');
        link('/1'); link('/2');
    }})"""

    def api(hit):
        if hit.path == "/api/1" and len(app.issued) == 1:
            app.sessions.clear()
            return Answer("", 401)
        return Answer(prose(hit.path))

    for path in ("/", "/1", "/2"):
        app.site.serve(path, shell(script))
        app.site.serve(f"/api{path}", app.guarded(api))

    scene.portal = portal = Members(scene.new_site(), {})

    def text(hit):
        if hit.path == "/api/1" and len(portal.issued) == 1:
            portal.sessions.clear()
            return Answer("Please sign in again")
        return Answer(prose(hit.path))

    for path in ("/", "/1"):
        page = shell("get('/api' + location.pathname).then(say); link('/1')", body=LOGOUT)
        portal.site.serve(path, portal.guarded(lambda hit, page=page: Answer(page)))
        portal.site.serve(f"/api{path}", portal.guarded(text))

    scene.counter = counter = scene.new_site()

    def count(hit):
        seen = int((hit.headers["Cookie"] or "n=0")[2:])
        headers = {"Set-Cookie": f"n={seen + 1}; Path=/"}
        return Answer(html(prose(hit.path), *PAGES.get(hit.path, ())), headers=headers)

    counter.fallback = count
    counter.robots("")

    scene.all = everyone = [*scene.ways.values(), scene.odd, scene.bye, portal, app]
    scene.crawl.env["PASSWORD"] = PASSWORD
    file = scene.crawl.file(
        seeds=[counter.url(), *(members.site.url() for members in everyone)],
        outputs=["jsonl", "warc"],
        user_agents=["First/1", "Second/2"],
        login=[members.table() for members in everyone],
        defaults={"limitation": -1, "parallelism": 2, "retries": 1, "backoff": 0.2, "text": True},
        patterns=[
            {"match": counter.pattern(), "cookies": True, "parallelism": 1},
            {"match": app.site.pattern(r"/\d?"), "render": True, "parallelism": 1},
            {"match": portal.site.pattern(r"/\d?"), "render": True},
            *({"match": each.site.pattern("/[a-z/0-9]*")} for each in everyone[:-2]),
        ],
    )
    workers = [scene.crawl.start(config=file, settings={"LOG_LEVEL": "DEBUG"}) for _ in "12"]
    scene.log = "".join(worker.wait().log for worker in workers)


@pytest.mark.parametrize("way", WAYS)
def test_every_page_is_published_once_across_a_lapse(scene, way):
    site = scene.ways[way].site
    assert scene.crawl.paths(site) == sorted(PAGES)
    for path in PAGES:
        assert prose(path) in scene.crawl.page(site.url(path))["text"]


@pytest.mark.parametrize("way", WAYS)
def test_one_worker_logs_in_for_all_and_within_the_limits(scene, way):
    members = scene.ways[way]
    assert len(members.posts) == len(members.issued) == 2
    assert members.site.most_open() <= 2
    assert len({hit.headers["User-Agent"] for hit in members.site.hits[1:]}) == 1
    assert "/logout" not in members.site.requests


def test_an_answer_without_success_is_believed_while_the_session_holds(scene):
    assert scene.crawl.paths(scene.odd.site) == ["/", "/bare", "/page"]
    assert len(scene.odd.posts) == 1
    assert [scene.odd.site.requests.count(path) for path in ("/admin", "/missing")] == [1, 1]


def test_a_link_that_logs_out_unannounced_fails_alone(scene):
    assert scene.crawl.paths(scene.bye.site) == ["/", "/page"]
    assert "/bye: the session ends each time that it is fetched" in scene.log
    assert len(scene.bye.posts) <= 6


def test_the_browser_shares_the_session_and_scripts_do_not_see_it(scene):
    for path in ("/", "/1", "/2"):
        text = scene.crawl.page(scene.app.site.url(path))["text"]
        assert prose(f"/api{path}") in text
        assert "[]" in text
    assert len(scene.app.posts) == 2


def test_a_lapse_between_a_page_and_its_data_is_noticed(scene):
    assert prose("/api/1") in scene.crawl.page(scene.portal.site.url("/1"))["text"]


def test_cookies_are_kept_for_all_workers(scene):
    sent = [hit.headers["Cookie"] for hit in scene.counter.hits[1:]]
    assert sent == [None, *(f"n={n}" for n in range(1, 25))]


def test_no_password_or_cookie_is_written_anywhere(scene):
    export = scene.folder / "crawl.gz"
    shown = [
        scene.crawl.spawn([sys.executable, "-m", "streamspider", *words]).wait().log.encode()
        for words in (["status", "--json"], ["sites"], ["export", export])
    ]
    files = [export, *scene.crawl.data.glob("*/pages/*")]
    written = [
        gzip.decompress(f.read_bytes()) if f.suffix == ".gz" else f.read_bytes() for f in files
    ]
    everything = b"".join([scene.log.encode(), *shown, *written])
    assert b"WARC/1.1" in everything and b"PASSWORD" in everything
    for secret in ("s3cret", "n=7;", *(each for m in scene.all for each in m.issued)):
        assert secret.encode() not in everything
