"""One spider that does many things, under plain Scrapy and under the add-on."""

import gzip
import socket
from types import SimpleNamespace

import pytest

from tests.addon.running import PLAIN, REACTORLESS, Project
from tests.support.site import Answer, Site


def echo(hit):
    headers = [hit.headers[name] for name in ("User-Agent", "Cookie", "X-Token", "Content-Type")]
    return Answer(f"{hit.method} {hit.body} {headers}")


def crawl_oddities(folder, settings):
    site, files = Site(), Site("127.0.0.1", host="127.0.0.1")
    site.robots("User-agent: *\nDisallow: /secret")
    site.fallback, files.fallback = echo, Answer("a file", type="text/plain")
    site.serve("/token", "t0ken")
    site.serve("/missing", status=404)
    site.serve("/broken", status=500)
    site.serve("/hangs-up", lambda hit: None)
    site.serve("/zipped", gzip.compress(b"unzipped"), headers={"Content-Encoding": "gzip"})
    site.redirect("/moved", "/target")
    site.in_turn("/flaky", Answer(status=503), Answer("at last"))
    project = Project(folder, site)
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        dead_origin = f"http://127.0.0.1:{dead.getsockname()[1]}"
        project.env |= {"DEAD": dead_origin, "FILES": files.origin}
        try:
            worker = project.worker("oddities", **settings)
            assert worker.popen.wait(90) == 0, worker.log
        finally:
            project.close()
            site.stop()
            files.stop()
            print(worker.log)
    items = project.items_of(worker)
    for item in items:
        item["path"] = item["path"].removeprefix(dead_origin)
        if item.pop("file_urls", None):
            item["files"] = [file["checksum"] for file in item["files"]]
        if item.get("error") == "Refused":
            item["error"] = "IgnoreRequest"  # its base class
    return SimpleNamespace(site=site, log=worker.log, items=sorted(items, key=str))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return crawl_oddities(tmp_path_factory.mktemp("plain"), PLAIN)


@pytest.fixture(scope="module", params=[{}, REACTORLESS], ids=["twisted", "reactorless"])
def shared(request, tmp_path_factory):
    return crawl_oddities(tmp_path_factory.mktemp("shared"), request.param)


def test_a_spider_with_many_oddities_behaves_as_under_plain_scrapy(plain, shared):
    assert shared.items == plain.items
    errors = {item["path"]: item["error"] for item in shared.items if "error" in item}
    assert errors == {
        "/dead": "DownloadConnectionRefusedError",
        "/hangs-up": "DownloadFailedError",
        "/secret": "IgnoreRequest",
        "/missing": "HttpError",
        "/broken": "HttpError",
    }
    assert sum(bool(item.get("files")) for item in shared.items) == 8
    assert {"/late", "data:,inline", "/target"} <= {item["path"] for item in shared.items}

    site = shared.site
    assert site.requests[0] == "/robots.txt"
    counts = {"/robots.txt": 1, "/secret": 0, "/once": 1, "/twice": 2, "/broken": 2, "/hangs-up": 2}
    assert {path: site.requests.count(path) for path in counts} == counts
    assert {hit.headers["User-Agent"] for hit in site.hits} == {"Rotated/1.0"}
    assert site.most_open() == 1
    assert site.page_requests[site.page_requests.index("/hub") :].index("/echo?rich") <= 3
    assert "Left for the next run" not in shared.log
    assert "'streamspider/robots': 1" in shared.log
