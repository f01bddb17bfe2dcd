import socket

import pytest

from streamspider.dashboard import serve
from streamspider.errors import InputError
from streamspider.servers.deployment import Deployment
from tests.dashboard.serving import TOKEN, Dashboard

pytestmark = pytest.mark.xdist_group("dashboard")


@pytest.mark.parametrize(
    "path", ["/metrics", "/api/overview", "/api/sites", "/api/rules", "/api/urls?list=pages"]
)
@pytest.mark.parametrize("given", [None, "Bearer", "Bearer wrong", "Bearer é", f"Basic {TOKEN}"])
def test_data_needs_the_token(live, path, given):
    assert live.dashboard.ask(path, Authorization=given).status == 401
    assert live.dashboard.ask(path).status == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": None}, 401),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec_Fetch_Site": "same-site"}, 403),
        ({"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Mode": "navigate"}, 403),
        ({"Host": "other.test"}, 403),
        ({"Host": "localhost.other.test", "Origin": "http://localhost.other.test"}, 403),
        ({"Host": "other.test@localhost"}, 403),
        ({"Content_Type": "text/plain"}, 415),
    ],
)
def test_a_refused_request_changes_nothing(live, headers, status):
    domain = live.sites[6].address
    assert live.dashboard.ask("/api/pause", {"domain": domain}, **headers).status == status
    assert not live.dashboard.site(domain)["paused"]


@pytest.mark.parametrize("host", ["localhost:9000", "dashboard:8780", "192.0.2.7", "[::1]:80"])
def test_with_a_token_it_works_behind_a_port_mapping(live, host):
    assert live.dashboard.ask("/api/rules", Host=host, Origin=f"http://{host}").status == 200


def test_without_a_token_only_loopback_and_listed_hosts_are_expected(crawl):
    crawl.env["STREAMSPIDER_DASHBOARD_HOSTS"] = "https://Crawl.test/, wall.test:8443"
    dashboard = Dashboard(crawl)
    for host in ("localhost:1", "127.0.0.1", "[::1]:8780", "crawl.test", "WALL.test."):
        assert dashboard.ask("/metrics", Host=host).status == 200, host
    for host in ("dashboard", "192.0.2.7", "other.test", "127.0.0.1.other.test", ""):
        assert dashboard.ask("/", Host=host).status == 403, host
    dashboard.process.stop()
    assert not crawl.data.exists()


def test_a_link_from_another_site_opens_the_page_under_a_strict_policy(live):
    response = live.dashboard.ask(
        "/", Authorization=None, Sec_Fetch_Site="cross-site", Sec_Fetch_Mode="navigate"
    )
    policy = response.headers["Content-Security-Policy"]
    assert response.status == 200
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert live.dashboard.ask("/static/..%2Fguard.py").status == 404


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/api/pause", b"\xff", 400, "JSON object"),
        ("/api/pause", {"domain": 7}, 400, "'domain'"),
        ("/api/pause", {"domain": "no such thing"}, 400, "not a domain"),
        ("/api/limits", {"domain": "a.test", "limits": {"clear": 1}}, 400, "parallelism"),
        ("/api/add", {"urls": " ", "force": False}, 400, "holds no URL"),
        ("/api/add", {"urls": "./README.md", "force": False}, 400, "README.md"),
        pytest.param("/api/add", b" " * (2**20 + 1), 413, "1 MiB", id="large"),
        ("/api/sites?offset=-1", None, 400, "whole number"),
        ("/api/urls?list=../x", None, 400, "no list named"),
        ("/api/page", {"url": "http://a.test/"}, 400, "not among the latest"),
        ("/api/sites?crawl=other", None, 503, "no crawl named 'other'"),
        ("/api/overview?span=2h", None, 400, "5m, 1h, 24h"),
    ],
)
def test_bad_input_is_named(live, path, body, status, words):
    response = live.dashboard.ask(path, body)
    assert (response.status, response.headers.get_content_type()) == (status, "text/plain")
    assert words in response.text


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"host": "0.0.0.0"}, "needs a token"),
        ({"host": "", "token": " "}, "needs a token"),
        ({"token": "two words"}, "no spaces"),
        ({"port": 65536}, "0 to 65535"),
    ],
)
def test_it_refuses_to_start_wrongly(tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        serve(Deployment(data_dir=tmp_path), None, **{"port": 0, **options})


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(InputError, match=f"Port {port} is taken"):
            serve(Deployment(data_dir=tmp_path), None, port=port)
