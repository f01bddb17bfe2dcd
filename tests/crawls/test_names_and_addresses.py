"""DNS, TLS and private addresses. Every name leads to a server of the test's own."""

from datetime import datetime

import pytest

from tests.support.scene import any_page, scene_fixture
from tests.support.servers import wait_until
from tests.support.tls import Authority

pytestmark = pytest.mark.xdist_group("names")

ODD_HOSTS = [f"{label}.site.test" for label in ("例子", "xn--fsqu00a", "my_blog", "ab--c")]
SENT_HOSTS = ODD_HOSTS[1:]


@scene_fixture
def web(web):
    authority = Authority(web.folder)
    web.crawl.env["SSL_CERT_FILE"] = authority.cert_file
    expired = authority.server_context("*.tls.test", not_after=datetime(2020, 1, 1))
    web.plain = web.new_site()
    web.secure = web.new_site(web.plain.address, tls=authority.server_context("*.site.test"))
    web.dns.records |= dict.fromkeys(SENT_HOSTS, web.plain.address)
    sites = web.sites = {
        "expired": web.new_site(host="expired.tls.test", tls=expired),
        "excused": web.new_site(host="excused.tls.test", tls=expired),
        "misnamed": web.new_site(host="misnamed.test", tls=authority.server_context("other.test")),
        "allowed": web.new_site("127.0.3.1", host="allowed.test"),
        "linked": web.new_site(),
        "named": web.new_site(host="inside.test"),
        "redirected": web.new_site(),
        "mapped": web.new_site(),
        "sitemap": web.new_site(),
    }
    for site in (web.plain, web.secure, *sites.values()):
        site.fallback = any_page
    home, mapped = web.plain, sites["mapped"]
    home.robots(f"Sitemap: {sites['sitemap'].url('/sitemap.xml')}\n")
    home.redirect("/out", sites["redirected"].url())
    home.page(
        "/start",
        *(f"http://{host}:{home.port}/page" for host in ODD_HOSTS),
        *(f"https://{host}:{web.secure.port}/page" for host in ODD_HOSTS),
        *(sites[name].url() for name in ("allowed", "linked", "named")),
        f"http://[::ffff:{mapped.address}]:{mapped.port}/",
        "/out",
    )
    web.run(
        seeds=[home.url("/start"), *(sites[n].url() for n in ("expired", "excused", "misnamed"))],
        allow_networks=["127.0.3.0/24"],
        patterns=[{"match": sites["excused"].pattern(), "verify_tls": False}, {"match": ".*"}],
    )


@pytest.mark.parametrize("name", ["plain", "secure"])
def test_odd_host_names_are_fetched_and_an_idn_is_one_host(web, name):
    site = getattr(web, name)
    hosts = [hit.headers["Host"] for hit in site.hits if hit.path == "/page"]
    assert sorted(hosts) == sorted(f"{host}:{site.port}" for host in SENT_HOSTS)


def test_a_name_is_looked_up_once(web):
    assert web.dns.queries.count(("allowed.test", "A")) == 1
    assert web.sites["allowed"].requests == ["/robots.txt", "/"]


@pytest.mark.parametrize(("name", "reason"), [("expired", "has expired"), ("misnamed", "mismatch")])
def test_a_bad_certificate_is_refused_with_its_reason(web, name, reason):
    assert not web.sites[name].hits
    line = next(line for line in web.log.splitlines() if web.sites[name].origin in line)
    assert reason in line
    assert "parked" in line and "verify_tls" in line


def test_a_pattern_may_excuse_a_certificate(web):
    assert web.paths(web.sites["excused"]) == ["/"]


@pytest.mark.parametrize("name", ["linked", "named", "redirected", "mapped", "sitemap"])
def test_a_private_address_that_is_no_seeds_is_refused(web, name):
    assert not web.sites[name].hits
    assert "private" in web.log


empty = scene_fixture()


def test_a_thousand_dead_names_do_not_hold_up_a_live_site(empty):
    live = empty.new_site(host="live.test")
    paths = live.tree(20)
    empty.dns.silent.add("*.silent.test")
    dead = [f"http://{kind}{n}.{kind}.test/" for n in range(500) for kind in ("silent", "missing")]
    file = empty.crawl.file(
        seeds=[*dead, live.url()], defaults={"timeout": "10m", "backoff": "10m"}
    )
    worker = empty.crawl.start(config=file)
    wait_until(lambda: empty.paths(live) == sorted(paths), "the live site's pages")
    worker.await_log("Cannot reach http://missing")
    assert worker.stop().log.count("Cannot reach") <= 20


def test_a_name_may_have_only_an_ipv6_address(empty):
    try:
        site = empty.new_site("::1", host="six.test")
    except OSError:
        pytest.skip("needs IPv6 on loopback")
    site.page("/")
    empty.crawl(seeds=site.url())
    assert empty.paths(site) == ["/"]
