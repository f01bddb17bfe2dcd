"""Crawls that earlier versions stored. Every later version must open and finish them."""

import json

import pytest

from streamspider.frontier.admin.transfer import import_crawl
from streamspider.frontier.catalog import FORMAT
from streamspider.reasons import Reason
from tests.fixtures.stored_crawl import FOLDER, LEFT, NAME, serve
from tests.frontier.driving import Driver
from tests.support.servers import RedisCluster

# The stored URLs name one address and port.
pytestmark = pytest.mark.xdist_group("stored crawls")
FORMATS = sorted(path.name.partition(".")[0] for path in FOLDER.glob("*.keys.json"))


def finish(crawl, url):
    crawl.env["REDIS_URL"] = url
    with serve() as site:
        crawl(name=NAME)
    assert sorted(site.page_requests) == crawl.paths(site) == sorted(LEFT)
    with Driver(url) as driver:
        census = driver.join(NAME).census
    assert (census.reasons[Reason.FETCHED], census.failed, census.scheduled) == (30, 1, 1)


def test_the_present_format_has_a_stored_crawl():
    assert f"format-{FORMAT}" in FORMATS


@pytest.mark.parametrize("stored", FORMATS)
def test_stored_keys_are_opened_and_finished(redis_server, crawl, stored):
    with redis_server.client() as client:
        for command in json.loads((FOLDER / f"{stored}.keys.json").read_text()):
            client.execute_command(*(word.encode("latin-1") for word in command))
    finish(crawl, redis_server.url)


@pytest.mark.parametrize("stored", FORMATS)
def test_an_export_is_imported_into_a_cluster_and_finished(tmp_path, crawl, stored):
    with RedisCluster(tmp_path / "cluster") as cluster:
        with Driver(cluster.url) as driver:
            driver.run(import_crawl(driver.connection, FOLDER / f"{stored}.export.gz", None, None))
        finish(crawl, cluster.url)
