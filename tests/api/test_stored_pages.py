"""`Crawl.pages()`, on a site that changed between two runs and was stored in every way."""

import json
import logging
import shutil

import pytest

from streamspider import Crawl, InputError
from tests.support.scene import scene_fixture
from tests.support.site import html, prose

pytestmark = pytest.mark.xdist_group("stored_pages")

NAMED = ["out/pages.db", "out/pages.jsonl.gz", "out/md/", "out/pages.csv"]
USUAL = ["sqlite", "jsonl", "warc", "markdown", "csv"]
KEYS = {"expire": 0, "markdown": True, "text": True, "fields": {"price": "css:b"}}


def shop(scene, outputs, **keys):
    return scene.crawl.file("shop", seeds=[scene.site.url()], outputs=outputs, **keys)


@scene_fixture
def scene(scene):
    site = scene.site = scene.new_site()
    site.page("/", "/tea", "/sold")
    site.page("/sold")
    for price in ("9", "=12"):
        site.serve("/tea", html(f"绿茶\n---\n{prose('tea')} <b>{price}</b>"))
        scene.crawl(config=shop(scene, NAMED + USUAL, defaults=KEYS))
        site.serve("/sold", status=404)
    scene.newest = {page["url"]: page for page in scene.crawl.pages}
    del scene.newest[site.url("/sold")]
    scene.usual, scene.kept = scene.crawl.data / "shop/pages", scene.folder / "kept"
    scene.usual.rename(scene.kept)
    scene.stored = scene.enter_context(Crawl("shop", data_dir=scene.crawl.data))


def pages_with(scene, outputs, files="none"):
    """What is read if the rules list `outputs`, and the usual folder has only these `files`."""
    shutil.rmtree(scene.usual, ignore_errors=True)
    scene.usual.mkdir()
    for path in scene.kept.glob(files):
        (scene.usual / path.name).symlink_to(path)
    (scene.folder / "out").rename(scene.folder / "aside")  # or its paths would count as taken
    Crawl.apply(shop(scene, outputs, defaults=KEYS), data_dir=scene.crawl.data)
    (scene.folder / "aside").rename(scene.folder / "out")
    pages = list(scene.stored.pages())
    assert len(pages) == len({page["url"] for page in pages})
    return {page["url"]: page for page in pages}


@pytest.mark.parametrize(
    ("outputs", "files"),
    [
        (["csv", "markdown", "sqlite"], "*"),
        (["csv", "jsonl", "warc"], "*"),
        (["out/pages.db"], "none"),
        (["out/pages.jsonl.gz"], "none"),
        (["rabbitmq"], "*.jsonl"),
    ],
)
def test_the_newest_message_of_each_page_on_offer_comes_as_it_was_sent(scene, outputs, files):
    pages = pages_with(scene, outputs, files)
    assert pages[scene.site.url("/tea")]["fields"] == {"price": "=12"}
    assert pages.keys() == scene.newest.keys()
    for url, page in pages.items():
        assert {"title": None, "language": None} | page == scene.newest[url]


@pytest.mark.parametrize(
    ("outputs", "files", "keys"),
    [
        (["warc"], "*.warc.gz", "html id time event crawl text"),
        (["markdown"], "markdown", "id time"),
        (["out/md/"], "none", "id time"),
        (["csv"], "*.csv", "event text"),
        (["out/pages.csv"], "none", "event text"),
    ],
)
def test_other_outputs_give_what_they_hold(scene, outputs, files, keys):
    pages = pages_with(scene, outputs, files)
    assert pages.keys() == scene.newest.keys()
    for url, page in pages.items():
        for key in ("markdown", "fields", *keys.split()):
            assert page[key] == scene.newest[url][key]
        assert page["time"] // 1000 == scene.newest[url]["time"] // 1000


def test_a_replayed_message_wins_and_damage_costs_only_its_own_line(scene, caplog):
    tea = scene.newest[scene.site.url("/tea")]
    replayed = tea | {"fields": {"name": "绿茶"}}
    (scene.folder / "out/replayed.jsonl").write_text(f'{{"url": \n{json.dumps(replayed)}\n')
    pages = pages_with(scene, ["jsonl", "out/replayed.jsonl"], "*.jsonl")
    assert pages == scene.newest | {tea["url"]: replayed}
    [warning] = (record.message for record in caplog.records if record.levelno >= logging.WARNING)
    assert "replayed.jsonl, line 1: it is not JSON" in warning


def test_a_crawl_that_stores_nothing_says_so(scene):
    with pytest.raises(InputError, match="sends its pages only to rabbitmq"):
        pages_with(scene, ["rabbitmq"])
