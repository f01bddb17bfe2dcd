"""What a browser's pages can and cannot send, going by the servers' logs."""

import socket
from functools import partial

import pytest

from tests.support.proxy import RealProxy
from tests.support.scene import scene_fixture
from tests.support.scripted import data, javascript, scripted, shell
from tests.support.site import Answer
from tests.support.system import require_program

pytestmark = pytest.mark.xdist_group(__name__)

# Each way to make a request, as a script that asks for the URL `u`.
WAYS = {
    "script": "document.head.append(Object.assign(document.createElement('script'), {src: u}))",
    "module": "import(u).catch(() => {})",
    "style": "app.insertAdjacentHTML('beforeend', `<link rel=stylesheet href=${u}>`)",
    "fetch": "fetch(u).catch(() => {})",
    "xhr": "const x = new XMLHttpRequest(); x.open('GET', u); x.send()",
    "frame": "app.insertAdjacentHTML('beforeend', `<iframe src=${u}></iframe>`)",
    "redirect": "fetch('/hop' + u).catch(() => {})",
    "worker": "new Worker('/worker.js?' + u)",
    "shared": "new SharedWorker('/worker.js?' + u)",
}
NEVER = {
    "image": "new Image().src = u; app.insertAdjacentHTML('beforeend', `<img src=${u}>`)",
    "video": "app.insertAdjacentHTML('beforeend', `<video src=${u} autoplay muted></video>`)",
    "font": "new FontFace('f', `url(${u})`).load().catch(() => {})",
    "beacon": "navigator.sendBeacon(u, 'x')",
    "prefetch": "app.insertAdjacentHTML('beforeend', `<link rel=prefetch href=${u}>`)",
    "speculation": "document.head.append(Object.assign(document.createElement('script'), {"
    "type: 'speculationrules', textContent: JSON.stringify({prefetch: [{urls: [u]}], "
    "prerender: [{urls: [u + '2']}]})}))",
    "socket": "new WebSocket(location.origin.replace('http', 'ws') + u)",
    "events": "new EventSource(u)",
    "service": "navigator.serviceWorker.register(u).catch(() => {})",
    "popup": "window.open(u)",
    "delete": "fetch(u, {method: 'DELETE'}).catch(() => {})",
    "logout": "fetch(u + '?action=logout').catch(() => {})",
    "mutation": "fetch(u, {method: 'POST', body: JSON.stringify({query: 'mutation { a }'})})",
}


def all_ways(ways, folder):
    return "".join(f"{{ const u = '{folder}/{name}'; {code}; }}\n" for name, code in ways.items())


def answer(hit):
    if hit.path.startswith("/hop/"):
        return Answer(status=302, headers={"Location": hit.path.removeprefix("/hop")})
    if hit.path.startswith("/worker.js"):
        return Answer("fetch(location.search.slice(1)).catch(() => {})", type="text/javascript")
    return Answer("", type="text/plain")


@partial(scene_fixture, params=["chromium", "chromium-headless-shell"])
def scene(scene):
    scene.crawl.env["STREAMSPIDER_BROWSER"] = require_program(scene.param)
    scene.busy = busy = scene.new_site(latency=0.01)
    busy.robots("User-agent: *\nDisallow: /closed/")
    busy.fallback = answer
    script = "".join(all_ways(WAYS, folder) for folder in ("/open", "/closed", "/denied"))
    busy.serve("/", shell(f"say('all done'); {script} {all_ways(NEVER, '/never')}"))

    scene.udp = udp = scene.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    udp.bind(("127.0.0.1", 0))
    scene.private = private = scene.new_site()
    scene.cdn = cdn = scene.new_site(host="cdn.test")
    scene.own = own = scene.new_site(host="www.shop.test")
    scene.other = other = scene.new_site()
    scripted(other, "/")
    data(other, "/theirs", "of another seed")
    javascript(cdn, "/lib.js", "window.lib = 'from the library'")
    unnamed = f"<meta name=referrer content=no-referrer><script src={own.url('/a.js')}></script>"
    cdn.serve("/frame", shell(f"get('{own.url('/api?for=frame')}')", unnamed))
    data(own, "/api", "from the API")
    own.serve("/search", lambda hit: Answer(f"found {hit.body.decode()}"))
    own.serve("/big", "x" * 60_000)
    calls = f"""
        say(lib); get('/api').then(say); get('/search', {{method: 'POST', body: 'tea'}}).then(say);
        get('/big').catch(() => say('too big')); get('{other.url("/theirs")}').then(say);
        get('{private.url()}').catch(() => say('no way in'));
        get('{scene.dead_origin()}/').catch(() => {{}});
        const frame = app.appendChild(document.createElement('iframe')).contentWindow;
        const Peer = window.RTCPeerConnection || frame.RTCPeerConnection;
        if (Peer) {{
          const urls = 'stun:127.0.0.1:{udp.getsockname()[1]}';
          const peer = new Peer({{iceServers: [{{urls}}]}});
          peer.createDataChannel(''); peer.setLocalDescription();
        }}
        app.insertAdjacentHTML('beforeend', '<iframe src={cdn.url("/frame")}></iframe>');
    """
    head = (
        f"<script src={cdn.url('/lib.js')}></script><script src=http://nowhere.test/a.js></script>"
    )
    own.serve("/", shell(calls, head), headers={"Set-Cookie": "visit=1; HttpOnly"})

    scene.many = many = scene.new_site()
    javascript(
        many, "/app.js", "say('page ' + location.pathname)", headers={"Cache-Control": "no-cache"}
    )
    many.serve("/app.css", "p {}", type="text/css")
    scene.pages = ["/", *(f"/{n}" for n in range(7))]
    for path in scene.pages:
        script = f"{scene.pages}.forEach(link)</script><script src=/app.js>"
        many.serve(path, shell(script, "<link rel=stylesheet href=/app.css>"))

    scene.ailing = ailing = scene.new_site(host="www.ailing.test")
    ailing.fallback = Answer("", 500)
    ailing.robots("")
    script = "for (const u of [1, 2, 3, 4, 5, 'http://dead.ailing.test/']) fetch(u).catch(() => {})"
    scripted(ailing, "/", script=script)

    scene.greedy = greedy = scene.new_site()
    greedy.fallback = Answer("")
    scripted(greedy, "/", script="for (let n = 0; n < 100; n++) fetch('/item/' + n)")

    scene.slow = slow = scene.new_site()
    data(slow, "/1", "first")
    data(slow, "/2", "second")
    script = "['/1', '/2'].forEach(u => get(u, {signal: AbortSignal.timeout(900)}).then(say))"
    slow.serve("/", shell(script))

    scene.crawl.env["TOKEN"] = "hush"
    scene.run(
        seeds=[site.url() for site in (busy, own, other, many, ailing, greedy, slow)],
        allow_networks=[cdn.address],
        defaults={"render": True, "text": True, "limitation": -1, "headers": {"X-All": "1"}},
        patterns=[
            {"deny": ".*/denied/[a-z]+"},
            {"match": busy.pattern("/")},
            {
                "match": own.pattern("/"),
                "headers": {"X-Token": {"env": "TOKEN"}},
                "max_size": 50_000,
                "cookies": True,
            },
            {"match": other.pattern(), "headers": {"X-Other": "1"}},
            {"match": many.pattern(r"/\d?"), "parallelism": 3},
            {"match": ailing.pattern("/"), "retries": 1, "backoff": 0.1},
            {"match": greedy.pattern("/"), "render_requests": 10},
            {"match": slow.pattern("/"), "limitation": 1, "interval": 6, "render_timeout": 10},
        ],
    )


def text_of(scene, site):
    return scene.crawl.page(site.url())["text"]


@pytest.mark.parametrize("way", WAYS)
def test_a_request_obeys_robots_txt_and_deny_and_needs_no_match(scene, way):
    assert scene.busy.requests.count(f"/open/{way}") >= 1
    assert not {f"/closed/{way}", f"/denied/{way}"} & set(scene.busy.requests)


def test_what_is_not_content_or_may_change_something_is_never_requested(scene):
    assert [path for path in scene.busy.requests if "/never" in path or "favicon" in path] == []
    assert "all done" in text_of(scene, scene.busy)


def test_parallelism_holds_for_all_that_a_page_asks_for_at_once(scene):
    assert scene.busy.most_open() == 1
    assert {hit.headers["User-Agent"][:13] for hit in scene.busy.hits} == {"StreamSpider/"}


def test_webrtc_sends_nothing(scene):
    scene.udp.setblocking(False)
    with pytest.raises(BlockingIOError):
        scene.udp.recv(100)


def test_scripts_and_data_of_any_site_make_the_page(scene):
    for words in ("from the library", "from the API", "found tea", "of another seed"):
        assert words in text_of(scene, scene.own)
    assert scene.cdn.requests[0] == "/robots.txt"


def test_private_addresses_and_max_size_hold(scene):
    assert scene.private.requests == []
    assert "no way in" in text_of(scene, scene.own)
    assert "too big" in text_of(scene, scene.own)


def test_another_site_that_is_dead_holds_up_no_page_and_no_crawl(scene):
    assert scene.own.requests.count("/") == 1
    assert "Finished" in scene.log


def test_a_page_whose_own_domain_always_fails_it_is_published_after_its_retries(scene):
    assert scene.ailing.requests.count("/") == 2
    assert scene.crawl.paths(scene.ailing) == ["/"]


def test_headers_and_cookies_go_only_to_the_pages_own_site(scene):
    def secrets(site, path):
        hit = next(hit for hit in site.hits if hit.path == path)
        return [hit.headers[name] for name in ("X-Token", "X-All", "X-Other", "Cookie")]

    assert secrets(scene.own, "/api") == ["hush", "1", None, "visit=1"]
    for site, path in [
        *((scene.cdn, path) for path in scene.cdn.requests),
        (scene.other, "/theirs"),
        (scene.own, "/api?for=frame"),
        (scene.own, "/a.js"),
    ]:
        assert secrets(site, path) == [None] * 4


def test_each_page_and_each_script_is_fetched_once(scene):
    assert sorted(scene.many.page_requests) == sorted([*scene.pages, "/app.js", "/app.css"])
    for path in scene.pages:
        assert scene.crawl.page(scene.many.url(path))["text"] == f"page {path}"


def test_a_page_has_only_so_many_requests(scene):
    assert len(scene.greedy.page_requests) == 1 + 10
    assert scene.crawl.paths(scene.greedy) == ["/"]
    assert "render_requests" in scene.log


def test_waiting_for_a_permit_costs_a_page_none_of_its_time(scene):
    assert scene.slow.most_within(5.9) == 1
    assert scene.slow.page_requests == ["/", "/1", "/2"]
    assert text_of(scene, scene.slow).split() == ["first", "second"]


def test_a_pages_resources_and_their_robots_txt_go_the_way_that_the_page_goes(new_site, crawl):
    (proxied, its_cdn), (direct, near_cdn) = pairs = [(new_site(), new_site()) for _ in "12"]
    for site, cdn in pairs:
        javascript(cdn, "/lib.js", "")
        site.serve("/", shell("say('here')", f"<script src={cdn.url('/lib.js')}></script>"))
    with RealProxy() as proxy:
        file = crawl.file(
            seeds=[proxied.url(), direct.url()],
            allow_networks=[its_cdn.address, near_cdn.address],
            defaults={"render": True},
            patterns=[
                {"match": proxied.pattern(), "proxies": [proxy.url]},
                {"match": direct.pattern()},
            ],
        )
        crawl(config=file)
        assert its_cdn.requests == near_cdn.requests == ["/robots.txt", "/lib.js"]
        expected = {("GET", site.url(path)) for site in pairs[0] for path in site.requests}
        assert set(proxy.requests) == expected
