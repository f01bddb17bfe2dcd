"""One crawl that serves all the tests of a module."""

import itertools
import socket
from contextlib import ExitStack

import pytest

from tests.support.crawling import Crawling
from tests.support.dns import StubDns
from tests.support.site import Answer, Site, html, prose


class Scene(ExitStack):
    """Holds servers and the crawl of them. Its workers ask no nameserver but `dns`."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.crawl = folder, Crawling(folder)
        self.dns = self.enter_context(StubDns())
        self.crawl.env["STREAMSPIDER_DNS_SERVERS"] = self.dns.address
        self._addresses = (f"127.0.2.{n}" for n in itertools.count(1))

    def new_site(self, address=None, **options):
        site = Site(address or next(self._addresses), **options)
        self.callback(site.stop)
        if "host" in options:
            self.dns.records[options["host"]] = site.address
        return site

    def dead_origin(self, listening=False):
        """An origin that refuses connections, or accepts them and stays silent."""
        holder = self.enter_context(socket.socket())
        holder.bind((next(self._addresses), 0))
        if listening:
            holder.listen(256)
        return "http://{}:{}".format(*holder.getsockname())

    def run(self, settings=None, **values):
        """Run one worker to its end, on a crawl file with these values."""
        self.log = self.crawl(config=self.crawl.file(**values), settings=settings).log

    def add_components(self, source):
        """Save a user's module where workers find it. Returns the settings that enable it."""
        (self.folder / "mine.py").write_text(source)
        self.crawl.env["PYTHONPATH"] = str(self.folder)
        return {
            "DOWNLOADER_MIDDLEWARES": {"mine.Downloading": 543},
            "SPIDER_MIDDLEWARES": {"mine.Scraping": 543},
            "ITEM_PIPELINES": {"mine.Pipeline": 300},
        }

    def paths(self, site, prefix="/"):
        return [path for path in self.crawl.paths(site) if path.startswith(prefix)]


def scene_fixture(build=None, params=None):
    """A module's fixture, from a function that fills a `Scene`; mark it with `xdist_group`.

    Without a function, each test gets an empty scene. With `params`, it is built once for each,
    which it finds in `scene.param`.
    """

    @pytest.fixture(scope="module" if build else "function", params=params)
    def scene(tmp_path_factory, request):
        with Scene(tmp_path_factory.mktemp("scene")) as made:
            made.param = getattr(request, "param", None)
            try:
                if build:
                    build(made)
                yield made
            finally:
                made.crawl.close()

    return scene


def any_page(hit):
    return Answer(html(prose(hit.path)))


def raw(data):
    """A route that sends exactly these bytes, and hangs up."""
    return lambda hit: hit.wire.sendall(data)
