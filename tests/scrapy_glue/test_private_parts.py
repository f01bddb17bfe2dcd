"""A Scrapy that lacks a private part must be refused, since it might otherwise fail in silence."""

import ast
import re

import pytest

from streamspider.scrapy_glue.internals import PRIVATE_PARTS
from tests.support.crawling import ROOT

GLUE = ROOT / "streamspider/scrapy_glue/internals.py"
RENAMING = """
from scrapy.core.engine import ExecutionEngine
from scrapy.core.scraper import Scraper

class Renaming:
    def __init__(self):
        delattr({owner}, {name!r})
"""
NEW_HANDLER = """
from scrapy.core.downloader.handlers._aiohttp import AiohttpDownloadHandler

class Handler(AiohttpDownloadHandler):
    def __init__(self, crawler):
        super().__init__(crawler)
        del self._session._retry_connection
"""


def run_with(crawl, site, source, **settings):
    site.page("/")
    (crawl.folder / "mine.py").write_text(source)
    crawl.env["PYTHONPATH"] = str(crawl.folder)
    log = crawl(seeds=site.url(), settings=settings, status=1).log
    assert site.requests == []
    assert not crawl.data.exists()
    return log


@pytest.mark.parametrize(
    ("owner", "name"), [("ExecutionEngine", "_start_scheduled_request"), ("Scraper", "_scrape")]
)
def test_a_renamed_part_stops_the_worker_before_it_stores_or_sends(crawl, site, owner, name):
    source = RENAMING.format(owner=owner, name=name)
    log = run_with(crawl, site, source, EXTENSIONS={"mine.Renaming": 0})
    assert "cannot run on this Scrapy" in log
    assert name in log


def test_a_handler_that_cannot_be_kept_from_resending_is_refused(crawl, site):
    log = run_with(crawl, site, NEW_HANDLER, DOWNLOAD_HANDLERS={"http": "mine.Handler"})
    assert "a way to keep Handler from resending requests" in log


def foreign_private_names(path):
    """The attributes with a leading underscore that a module uses and does not itself define."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    used = [node for node in nodes if isinstance(node, ast.Attribute) and node.attr[0] == "_"]
    own = {node.attr for node in used if getattr(node.value, "id", "") in ("self", "cls")}
    names = {node.attr for node in used if not node.attr.startswith("__")}
    return names - own - {"_replace", "_asdict", "_exit"}  # the standard library's


def test_every_private_part_that_is_used_is_checked():
    checked = set(re.findall(r"\b_\w+", str(PRIVATE_PARTS)))
    assert foreign_private_names(GLUE) == checked


def test_no_other_module_that_imports_scrapy_uses_a_private_part():
    others = [path for path in ROOT.glob("streamspider/**/*.py") if path != GLUE]
    found = {p.name: foreign_private_names(p) for p in others if "from scrapy" in p.read_text()}
    assert "scheduler.py" in found
    assert {name: parts for name, parts in found.items() if parts} == {}
