"""Importance, focus and a user's own strategy decide the order of real crawls."""

import re
import sys
from pathlib import Path

import pytest

from streamspider.strategies.focused import OFF_TOPIC_PAGES
from tests.support.crawling import ROOT
from tests.support.documentation import debian_reference
from tests.support.site import html

SOLAR = "Solar panels turn sunlight into power, and an inverter feeds the grid from the panels."
COOKING = "Simmer the onions in butter, then season the soup and serve it with bread."


def labelled(text, links):
    return html(text) + "".join(f'<a href="{href}">{label}</a> ' for href, label in links.items())


def test_a_much_linked_page_overtakes_the_queue_but_not_a_higher_priority(site, crawl):
    hubs, others = [f"/hub/{n}" for n in range(4)], [f"/other/{n}" for n in range(30)]
    site.page("/", *hubs)
    for hub in hubs:
        site.page(hub, *others[hubs.index(hub) :: 4], "/popular", "/urgent" * (hub == hubs[0]))
    for path in [*others, "/popular", "/urgent"]:
        site.page(path)
    patterns = [{"match": site.pattern("/urgent"), "priority": 1}, {"match": site.pattern()}]
    config = crawl.file(
        seeds=[site.url()], strategy="importance", defaults={"delay": 0.03}, patterns=patterns
    )
    crawl(config=config)
    order = site.page_requests
    assert len(order) == len(set(order)) == 37
    assert order.index("/urgent") < order.index("/popular") < 12


def test_a_focused_crawl_goes_for_its_topic_and_holds_back_the_rest(site, crawl):
    recipes = {f"/recipe/{n}": "A recipe" for n in range(20)}
    site.serve("/", labelled("Welcome", recipes | {"/a": "Solar power", "/away/1": "More"}))
    site.serve("/a", labelled(SOLAR, {"/b": "Next"}))
    site.page("/b", text=f"More on solar roofs. {SOLAR}")
    for n, path in enumerate(recipes):
        site.page(path, text=f"{COOKING} Serves {n}.")
    for n in range(1, 20):
        site.page(f"/away/{n}", f"/away/{n + 1}")
    focus = {"keywords": ["solar", "panels"], "threshold": 0.2}
    crawl(config=crawl.file(seeds=[site.url()], strategy="focused", focus=focus))

    assert site.page_requests[:2] == ["/", "/a"]
    assert crawl.paths(site) == ["/", "/a", "/b"]
    assert all(0.2 <= page["relevance"] <= 1 for page in crawl.pages)
    assert sum(path.startswith("/away") for path in site.requests) == OFF_TOPIC_PAGES


def test_revisits_do_not_take_up_a_path_that_was_given_up(site, crawl):
    paths = ["/", *(f"/away/{n}" for n in range(1, 20))]
    for n, path in enumerate(paths):
        site.page(path, *paths[n + 1 : n + 2])
    last = paths[OFF_TOPIC_PAGES - 1]
    config = crawl.file(
        seeds=[site.url()],
        mode="continuous",
        strategy="focused",
        focus={"keywords": ["solar"]},
        patterns=[{"match": site.pattern(last), "expire": 0.2}, {"match": site.pattern()}],
    )
    worker = crawl.start(config=config)
    site.await_request(last, 4)
    worker.stop()
    assert set(site.page_requests) == set(paths[:OFF_TOPIC_PAGES])


def test_two_workers_learn_the_topic_from_one_fetch_of_each_example(new_site, crawl):
    library, sites = new_site(), [new_site(latency=0.02) for _ in range(4)]
    library.page("/example", text=SOLAR, delay=0.5)
    for site in sites:
        paths = [f"/{kind}/{n}" for n in range(15) for kind in "ab"]
        site.page("/", *paths)
        for path in paths:
            site.page(path, text=f"{SOLAR if path < '/b' else COOKING} Part {path[3:]}.")
    config = crawl.file(
        seeds=[site.url() for site in sites],
        strategy="focused",
        allow_networks=[f"{library.address}/32"],
        focus={"examples": [library.url("/example"), library.url("/lost")], "threshold": 0.2},
    )
    workers = [crawl.start(config=config) for _ in range(2)]
    log = "".join(worker.wait().log for worker in workers)

    assert sorted(library.page_requests) == ["/example", "/lost"]
    assert f"{library.url('/lost')} could not be read" in log
    assert crawl.urls == sorted(site.url(f"/a/{n}") for site in sites for n in range(15))


def test_chinese_keywords_lead_straight_to_their_chapter(site, crawl):
    site.folder(debian_reference())
    focus = {"keywords": ["网络设置"]}
    crawl(config=crawl.file(seeds=[site.url("/index.zh-cn.html")], strategy="focused", focus=focus))
    assert site.page_requests[1] == "/ch05.zh-cn.html"
    assert max(crawl.pages, key=lambda page: page["relevance"])["url"].endswith("ch05.zh-cn.html")


@pytest.mark.parametrize(
    "command", [[sys.executable, "-m", "scrapy"], [str(Path(sys.executable).with_name("scrapy"))]]
)
def test_the_strategy_in_the_guide_runs_from_the_working_folder(site, crawl, tmp_path, command):
    guide = (ROOT / "docs" / "strategies.md").read_text("utf-8")
    (tmp_path / "newest.py").write_text(re.search(r"```python\n(.*?)```", guide, re.S)[1])
    paths = ["/about", "/2021/a", "/1999/b", "/2024/c", "/2022/d"]
    site.page("/", *paths)
    for path in paths:
        site.page(path)
    crawl.env["SCRAPY_SETTINGS_MODULE"] = "streamspider.settings"
    arguments = ["-a", f"seeds={site.url()}", "-a", "strategy=newest.NewestFirst"]
    crawl.spawn([*command, "crawl", "generic", *arguments], cwd=tmp_path).wait()
    assert site.page_requests == ["/", "/2024/c", "/2022/d", "/2021/a", "/about"]


MODEL = """
from fractions import Fraction

from streamspider import Scores, Strategy

class Model(Strategy):
    def score(self, page):
        return Scores((Fraction(int(link.url[-1]) - 2) for link in page.links), Fraction(1, 2))
"""


def test_a_strategy_may_give_any_kind_of_number_and_hears_of_negative_ones(site, crawl, tmp_path):
    (tmp_path / "model.py").write_text(MODEL)
    site.page("/", "/1", "/3", "/4")
    for path in ("/1", "/3", "/4"):
        site.page(path, "/1")
    crawl.env["PYTHONPATH"] = str(tmp_path)
    worker = crawl.start(seeds=[site.url()], strategy="model.Model", retries=0).wait()
    assert site.page_requests == ["/", "/4", "/3", "/1"]
    assert [page["relevance"] for page in crawl.pages] == [0.5] * 4
    assert worker.log.count("Model gave a score below 0") == 1
