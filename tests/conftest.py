import itertools
from pathlib import Path

import hypothesis
import pytest

from tests.support.crawling import Crawling
from tests.support.servers import RedisServer
from tests.support.site import Site

# Hypothesis picks its profile by the variable CI. This one is repeatable and has no time limits.
hypothesis.settings.load_profile("ci")

# These folders run whole programs, so only their tests that are marked `quick` are. Any other
# folder has unit tests, which are quick unless they are marked `slow` or use Hypothesis.
END_TO_END = (
    *("addon", "applications", "control", "crawls", "dashboard", "faults", "packaging"),
    *("api", "logins", "rendering"),
)


def pytest_itemcollected(item):
    folder = item.path.relative_to(Path(__file__).parent).parts[0]
    is_slow = item.get_closest_marker("slow") or hypothesis.is_hypothesis_test(item.obj)
    if folder not in END_TO_END and not is_slow:
        item.add_marker("quick")


@pytest.fixture
def new_site():
    """Makes sites, each on a loopback address of its own unless one is given."""
    sites, addresses = [], (f"127.0.1.{n}" for n in itertools.count(1))

    def make(address=None, **options):
        sites.append(Site(address or next(addresses), **options))
        return sites[-1]

    yield make
    for site in sites:
        site.stop()


@pytest.fixture
def site(new_site):
    return new_site("127.0.0.1")


@pytest.fixture
def crawl(tmp_path):
    crawling = Crawling(tmp_path)
    yield crawling
    crawling.close()
    for process in crawling.processes:
        print(process.log)


@pytest.fixture
def redis_server(tmp_path, crawl):
    """A Redis of the test's own, which `crawl` then uses."""
    with RedisServer(tmp_path / "redis") as server:
        crawl.env["REDIS_URL"] = server.url
        yield server
