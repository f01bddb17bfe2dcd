"""`#/` and `#!` routes, and which of a browser's requests are sent."""

import pytest

from streamspider.web.actions import is_action
from streamspider.web.resources import acts, is_needed
from streamspider.web.urls import canonical, resolve_route

APP = "https://example.org/app/"


@pytest.mark.parametrize(
    ("href", "route"),
    [
        ("#/guide", "#/guide"),
        ("#!/guide?page=2", "#!/guide?page=2"),
        ("#!guide", "#!guide"),
        ("#/指南 一", "#/%E6%8C%87%E5%8D%97%20%E4%B8%80"),
        ("#/a/../guide#usage", "#/guide"),
        ("#//guide", "#//guide"),
        *((href, "") for href in ("#", "#/", "#!", "#!/", "#/?", "#top", "#top/2", "#/#top")),
    ],
)
def test_a_link_keeps_a_route_and_no_other_fragment(href, route):
    assert resolve_route(href, APP + "#/here") == APP + route


def test_routes_differ_as_paths_do():
    routes = ["", "#/a", "#!/a", "#!a", "#/b", "#/a?page=2", "?page=2#/a"]
    assert len({canonical(APP + route) for route in routes}) == len(routes)
    assert canonical(APP + "?utm_source=x#/a?b=1&a=2&spm=3") == canonical(APP + "#/a?a=2&b=1")


@pytest.mark.parametrize("route", ["#/logout", "#!/posts/12/delete", "?do=logout#/home"])
def test_a_route_may_act(route):
    assert is_action(APP + route)


@pytest.mark.parametrize("route", ["#/docs/logout", "#/guide/delete-files", "#/login"])
def test_a_route_about_an_action_does_not(route):
    assert not is_action(APP + route)


@pytest.mark.parametrize(
    ("url", "kind"),
    [
        ("https://hm.baidu.com/hm.js?1", "Script"),
        ("https://www.google-analytics.com/g/collect", "Fetch"),
        (APP + "clip.mp4?t=1", "XHR"),
        (APP + "socket.io/?EIO=4&transport=polling", "XHR"),
        (APP + "a", "Ping"),
    ],
)
def test_counters_media_and_live_channels_are_not_needed(url, kind):
    assert not is_needed(url, kind, {})


@pytest.mark.parametrize(
    ("url", "kind"),
    [
        ("https://api.map.baidu.com/api", "Script"),
        ("https://not-cnzz.com/app.js", "Script"),
        (APP + "socket.io/socket.io.js", "Script"),
        (APP + "info?file=a.png", "XHR"),
        (APP + "analytics/report.json", "Fetch"),
    ],
)
def test_their_look_alikes_are(url, kind):
    assert is_needed(url, kind, {"Accept": "*/*"})


@pytest.mark.parametrize(
    ("path", "kind", "method", "body", "expected"),
    [
        ("api/items/1", "Fetch", "PUT", b"", True),
        ("cart/add?id=1", "XHR", "POST", b"", True),
        ("graphql", "Fetch", "POST", b'{"query":"\\n mutation Like { like }"}', True),
        ("sso?action=logout", "Script", "GET", b"", True),
        ("comment", "Document", "POST", b"", True),
        ("graphql", "Fetch", "POST", b'{"query":"{ gene { mutation } }"}', False),
        ("api/search", "XHR", "POST", b'{"query":"mutation rate in mice"}', False),
        ("js/logout.js", "Script", "GET", b"", False),
        ("api/list", "XHR", "POST", b"page=2", False),
    ],
)
def test_a_request_that_changes_something_is_told_from_one_that_reads(
    path, kind, method, body, expected
):
    assert acts("https://example.org/" + path, kind, method, body) == expected
