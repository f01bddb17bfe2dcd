"""Crawling through proxies: a real program, and sites that play one where it must misbehave."""

from base64 import b64encode

import pytest

from tests.support.proxy import RealProxy
from tests.support.scene import any_page, scene_fixture
from tests.support.servers import wait_until
from tests.support.site import Answer, html
from tests.support.tls import Authority

pytestmark = pytest.mark.xdist_group("proxies")

QUICK = {"ROTATING_PROXY_BACKOFF_BASE": 0.1, "ROTATING_PROXY_BACKOFF_CAP": 0.2}
CREDENTIALS = {"u1:p%40ss%3Aw%23rd": b"u1:p@ss:w#rd", "u1:p@ss": b"u1:p@ss", "key:": b"key:"}
empty = scene_fixture()


def played_proxy(scene, answer=any_page):
    """It gets whole URLs as paths, and forwards nothing."""
    proxy = scene.new_site()
    proxy.fallback = answer
    return proxy


def members_only(hit):
    """The site wall.test refuses everyone, and club.test only at /members."""
    if hit.path == "http://club.test/":
        return Answer(html("club", *(f"/members/{n}" for n in range(10)), "/open"))
    if hit.path == "http://wall.test/":
        return Answer(html("wall", *(f"/members/{n}" for n in range(100))))
    return Answer("no entry", 403) if "/members" in hit.path else any_page(hit)


@scene_fixture
def web(web):
    authority = Authority(web.folder)
    web.crawl.env["SSL_CERT_FILE"] = authority.cert_file
    real = web.real = web.enter_context(RealProxy("user", "hunter2"))
    seeds, patterns = [], []

    def crawl_through(origin, *proxies, **keys):
        seeds.append(origin + "/")
        patterns.append({"match": origin + "/.*", "proxies": list(proxies), **keys})

    web.site = web.new_site(latency=0.01)
    web.site_paths = web.site.tree(20)
    web.site.page("/page/19", "/missing")
    web.refusing, silent = web.dead_origin(), web.dead_origin(listening=True)
    web.wrong = real.url.replace("hunter2", "hunter3")
    crawl_through(web.site.origin, web.refusing, silent, real.url, timeout=1.5, parallelism=2)
    web.secure = web.new_site("127.0.3.1", tls=authority.server_context("127.0.3.1"))
    web.secure.tree(3)
    crawl_through(web.secure.origin, web.wrong, real.url)
    web.dead = [web.dead_origin(), web.dead_origin().replace("http", "https")]
    for origin in web.dead:
        crawl_through(origin, real.url)

    web.asking = {}
    for number, written in enumerate(CREDENTIALS):
        proxy = web.asking[written] = played_proxy(web)
        moved = Answer(status=302, headers={"Location": "/there"})
        proxy.in_turn(f"http://site{number}.test/", Answer(status=503), moved)
        crawl_through(f"http://site{number}.test", proxy.origin.replace("//", f"//{written}@"))

    web.healthy = [played_proxy(web, members_only) for _ in range(2)]
    crawl_through("http://club.test", *(proxy.origin for proxy in web.healthy))
    crawl_through("http://wall.test", *(proxy.origin for proxy in web.healthy), backoff=1)
    web.banned, good = played_proxy(web, Answer("banned", 403)), played_proxy(web)
    good.page("http://strict.test/", *(f"/{n}" for n in range(10)))
    crawl_through("http://strict.test", web.banned.origin, good.origin)
    web.filter = played_proxy(web, Answer("filtered", 403, {"Server": "tinyproxy"}))
    crawl_through("http://filtered.test", web.filter.origin)

    settings = {"LOG_LEVEL": "DEBUG", "ROTATING_PROXY_BACKOFF_BASE": 300}
    defaults = {"backoff": 0.1, "give_up": 2, "retries": 1}
    web.run(settings, seeds=seeds, patterns=patterns, defaults=defaults)


def test_every_page_arrives_past_dead_proxies_and_none_goes_direct(web):
    assert web.paths(web.site) == sorted(web.site_paths)
    assert all("Via" in hit.headers for hit in web.site.hits)
    assert web.site.requests.count("/missing") == 1
    assert web.site.most_open() <= 2
    assert (
        f"Resting a proxy, to try it again later: could not connect to the proxy {web.refusing}"
        in web.log
    )


def test_https_goes_through_a_tunnel(web):
    assert len(web.paths(web.secure)) == 3
    assert ("CONNECT", web.secure.origin.removeprefix("https://")) in web.real.requests


def test_dead_sites_are_parked_and_no_error_page_is_published(web):
    for origin in web.dead:
        assert f"Cannot reach {origin}" in web.log
    assert all(
        "All about" in page["html"] or "<p>club" in page["html"] or "<p>wall" in page["html"]
        for page in web.crawl.pages
    )


@pytest.mark.parametrize("written", CREDENTIALS)
def test_credentials_go_with_every_retry_and_hop(web, written):
    sent = [hit.headers["Proxy-Authorization"] for hit in web.asking[written].hits]
    assert sent == ["Basic " + b64encode(CREDENTIALS[written]).decode()] * 4


def test_passwords_reach_no_log_page_or_site(web):
    heads = [str(hit.headers) for hit in web.site.hits + web.secure.hits]
    text = "".join([web.log, str(web.crawl.pages), *heads])
    assert "DEBUG" in web.log
    for secret in ("hunter", "p@ss", "p%40ss", "key:@", b64encode(b"user:hunter2").decode()):
        assert secret not in text


def test_no_name_is_looked_up(web):
    assert "http://site0.test/there" in web.crawl.urls
    assert web.dns.queries == []


def test_a_sites_own_refusals_rest_no_proxy(web):
    assert "http://club.test/open" in web.crawl.urls
    asked = [proxy.requests.count("http://club.test/members/9") for proxy in web.healthy]
    assert min(asked) >= 1
    assert sum(asked) == 3


def test_urls_wait_while_a_site_bans_every_proxy(web):
    asked = {path for proxy in web.healthy for path in proxy.requests if "wall.test/m" in path}
    assert 25 <= len(asked) < 40
    assert "Cannot reach http://wall.test: HTTP 403 Forbidden through every proxy" in web.log


def test_a_proxys_own_refusal_is_not_blamed_on_the_site(web):
    assert f"robots.txt: HTTP 403 Forbidden from the proxy {web.filter.origin}" in web.log


def test_a_banned_proxy_rests_once_another_gets_the_page(web):
    assert len(web.banned.hits) == 1
    assert sum("strict.test" in url for url in web.crawl.urls) == 11


def test_a_proxys_refusal_of_robots_txt_is_no_leave_to_crawl(web):
    assert set(web.filter.requests) == {"http://filtered.test/robots.txt"}


def test_urls_wait_for_a_proxy_to_come_back(empty):
    site, proxy = empty.new_site(), empty.enter_context(RealProxy())
    paths = site.tree(5)
    proxy.stop()
    settings = {**QUICK, "ROTATING_PROXY_LIST": proxy.address}
    worker = empty.crawl.start(seeds=site.url(), settings=settings, retries=0, give_up=0.1)
    worker.await_log("Resting a proxy")
    assert not site.hits
    proxy.start()
    worker.wait()
    assert empty.paths(site) == sorted(paths)


def test_a_running_worker_takes_up_new_proxies(empty):
    def once_the_worker_knows(hit):
        """Or the second worker could finish the crawl before the first hears of the change."""
        worker.await_log("Rules changed")
        return any_page(hit)

    old, new = empty.dead_origin(), played_proxy(empty, once_the_worker_knows)
    values = {"seeds": ["http://site.test/"], "proxies": [old.replace("//", "//u:hunter2@")]}
    debug = {"LOG_LEVEL": "DEBUG"}
    worker = empty.crawl.start(config=empty.crawl.file(**values), settings=debug)
    worker.await_log("Resting a proxy")
    proxies = new.origin.replace("//", "//u:hunter3@")
    changer = empty.crawl(name="test", proxies=proxies, settings=debug)
    wait_until(lambda: not worker.is_running, "the first worker's end")
    assert empty.crawl.urls == ["http://site.test/"]
    assert "proxies" in worker.wait().log
    assert "hunter" not in worker.log + changer.log


class CaptchaPolicy:
    def response_is_ban(self, request, response):
        return b"captcha" in response.body

    def exception_is_ban(self, request, exception):
        return False


def test_a_users_ban_policy_keeps_its_pages_out_of_the_output(empty):
    proxies = [played_proxy(empty) for _ in range(3)]
    for proxy in proxies:
        proxy.serve("http://site.test/hard", html("captcha"))
    (empty.folder / "proxies.txt").write_text("".join(f"{p.origin}\n" for p in proxies))
    settings = {
        "ROTATING_PROXY_LIST_PATH": str(empty.folder / "proxies.txt"),
        "ROTATING_PROXY_BAN_POLICY": "tests.crawls.test_proxies.CaptchaPolicy",
        "ROTATING_PROXY_PAGE_RETRY_TIMES": 1,
    }
    empty.crawl(seeds=["http://site.test/hard", "http://site.test/"], retries=0, settings=settings)
    assert empty.crawl.urls == ["http://site.test/"]
    assert sum(proxy.requests.count("http://site.test/hard") for proxy in proxies) == 2


def test_an_empty_list_is_an_error_and_not_a_direct_crawl(site, crawl):
    worker = crawl(seeds=site.url(), settings={"ROTATING_PROXY_LIST": ""}, status=1)
    assert "ROTATING_PROXY_LIST" in worker.log
    assert not site.hits


def test_a_seed_sitemap_that_no_pattern_names_does_not_go_direct(site, crawl):
    site.serve("/sitemap.xml", f"<urlset><url><loc>{site.url('/a')}</loc></url></urlset>")
    site.page("/a")
    with RealProxy() as proxy:
        patterns = [{"match": site.pattern("/a"), "proxies": [proxy.url]}]
        crawl(config=crawl.file(seeds=[site.url("/sitemap.xml")], patterns=patterns))
        wait_until(lambda: len(proxy.requests) >= 3, "the proxy's log")
        assert len(proxy.requests) == len(site.requests) == 3
