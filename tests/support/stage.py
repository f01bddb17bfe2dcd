"""Many sites under one crawl, for module-scoped fixtures and for benchmarks."""

import tempfile
from pathlib import Path

from tests.support.crawling import Crawling
from tests.support.site import Answer, Site


class Stage:
    """Holds named sites, each on an address of its own, and a `crawl` in a temporary folder."""

    def __init__(self):
        self._folder = tempfile.TemporaryDirectory()
        self.crawl, self.sites = Crawling(Path(self._folder.name)), {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.crawl.close()
        for site in self.sites.values():
            site.stop()
        self._folder.cleanup()

    def __getitem__(self, name):
        return self.sites[name]

    def site(self, name, function=None):
        """`function` answers every request target with (status, content type, body)."""
        site = self.sites[name] = Site(f"127.0.2.{len(self.sites) + 1}")
        if function:
            site.serve("/robots.txt", status=404)
            site.fallback = lambda hit: _answer(*function(hit.path))
        return site

    def run(self, workers=1, **values):
        """Crawl to the end, from every site's home page unless `seeds` are given."""
        values.setdefault("seeds", [site.url() for site in self.sites.values()])
        values["defaults"] = {"limitation": -1} | values.get("defaults", {})
        config = self.crawl.file(**values)
        for process in [self.crawl.start(config=config) for _ in range(workers)]:
            process.wait(timeout=300)

    @property
    def log(self):
        return "".join(process.log for process in self.crawl.processes)


def _answer(status, content_type, body):
    return Answer(body, status, type=content_type)
