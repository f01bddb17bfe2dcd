"""`streamspider crawl` with budgets, `--under` and `-o`, and refilling what it has written."""

import csv
import json
import shutil
import sys
from collections import Counter

import pytest

from streamspider.outputs.sqlite.reading import stored_messages
from streamspider.servers.embedded import EmbeddedServer
from tests.control.operating import Operator
from tests.support.scene import scene_fixture
from tests.support.servers import wait_until
from tests.support.shared_host import SharedHost
from tests.support.site import Answer, html, prose

FAST = ("--set", "limitation=-1", "--set", "parallelism=4")
scene = scene_fixture()


def messages(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def test_max_pages_is_exact_over_workers_and_partitions_and_the_next_run_goes_on(crawl, new_site):
    sites = [new_site(latency=0.3) for _ in range(4)]
    every = {site.url(path) for site in sites for path in site.tree(25)}
    for site in sites:
        site.page("/page/1", *(f"/page/{n}" for n in range(6, 11)), "/broken")
    crawl.env["STREAMSPIDER_PARTITIONS"] = "3"
    operator, out = Operator(crawl), crawl.folder / "out.jsonl"
    command = ("crawl", *(site.url() for site in sites), *FAST, "-o", out.name, "-o", "out.csv")

    log = operator.start(*command, "--max-pages", 60, "--workers", 3).wait().log
    assert "Reached max_pages = 60" in log and "WARNING" not in log
    urls = [message["url"] for message in messages(out)]
    requested = [site.url(path) for site in sites for path in site.page_requests]
    assert len(urls) == 60 and sorted(urls) == sorted(set(requested) & every)
    assert len(requested) == len(set(requested))

    for site in sites:
        site.latency = 0
    operator.start(*command).wait()
    assert sorted(message["url"] for message in messages(out)) == sorted(every)
    with (crawl.folder / "out.csv").open(encoding="utf-8-sig", newline="") as table:
        assert sorted(row["url"] for row in csv.DictReader(table)) == sorted(every)
    assert not list(crawl.folder.glob(".out*")) and not crawl.pages


def test_max_domain_pages_bounds_each_domain_and_max_pages_ends_a_continuous_crawl(crawl, new_site):
    sites = [new_site() for _ in range(3)]
    for site, size in zip(sites, (40, 40, 2), strict=True):
        site.tree(size)
    seeds = [site.url() for site in sites]
    log = crawl(seeds=seeds, limitation=-1, parallelism=8, max_domain_pages=5).log
    assert [len(crawl.paths(site)) for site in sites] == [5, 5, 2]
    assert [len(site.page_requests) for site in sites] == [5, 5, 2]
    assert "Reached max_domain_pages" in log and "WARNING" not in log

    crawl(seeds=seeds, limitation=-1, mode="continuous", max_pages=7)
    assert len(crawl.urls) == len(set(crawl.urls)) == 19


def test_a_new_index_gets_the_pages_of_earlier_runs_and_a_lost_one_is_refilled(crawl, site):
    site.page("/", "/docs", "/docs-old/", "/blog/")
    site.redirect("/docs", to="/docs/")
    site.page("/docs/", "a", "copy", "hidden", "picture", "/")
    for path in ("/docs/a", "/docs/copy"):
        site.page(path, text=prose("same"))
    site.serve("/docs/picture", "<img src=a.png>")
    site.serve("/docs/hidden", "<meta name=robots content=noindex>" + html(prose("hidden")))
    operator, folder = Operator(crawl), crawl.folder / "md"
    command = ("crawl", site.url(), *FAST, "--under", "/docs/")
    docs = {site.url(f"/docs/{name}") for name in ("", "a", "copy", "picture")}

    with EmbeddedServer(crawl.data):
        operator.start(*command).wait()
        assert set(crawl.urls) == docs
        assert not {"/docs-old/", "/blog/"} & set(site.requests)
        assert operator.verdict(site.url("/blog/")) == ("rejected", "outside")

        for _ in ("when it is new", "when it has been emptied"):
            operator.start(*command, "-o", "md/").wait()
            assert len(list(folder.rglob("*.md"))) == 4
            shutil.rmtree(*folder.glob("127*"))

        # No link leads to the pages any more, so the crawl must know them itself.
        site.page("/docs/")
        assert operator.json("republish")["pages"] == 4
        before = len(crawl.pages)
        operator.start(*command, "--set", "markdown=true").wait()
    assert Counter((page["url"], page["event"]) for page in crawl.pages[before:]) == Counter(
        (url, "new") for url in docs
    )


def test_running_workers_republish_pages_that_the_site_says_are_unchanged(crawl, site):
    def page(hit):
        if hit.headers.get("If-None-Match"):
            return Answer(status=304)
        return Answer(html(prose(hit.path), "/a", "/b"), headers={"ETag": '"1"'})

    site.routes.update(dict.fromkeys(("/", "/a", "/b"), page))
    worker = crawl.start(seeds=site.url(), mode="continuous", limitation=-1, events="new")
    wait_until(lambda: len(crawl.pages) == 3, "the pages")
    Operator(crawl)("republish")
    wait_until(lambda: len(crawl.pages) >= 6, "the pages again")
    worker.stop()
    assert crawl.paths(site) == ["/", "/", "/a", "/a", "/b", "/b"]


def test_one_section_after_another_goes_into_one_index_even_if_its_folder_moves(crawl, site):
    for section in ("/a/", "/b/"):
        site.page(section, "page", "/a/", "/b/")
        site.page(f"{section}page")
    crawl.env["STREAMSPIDER_DATA_DIR"], folder = "data", crawl.folder / "first"
    folder.mkdir()
    for section in ("/a/", "/b/"):
        words = ("crawl", site.url(section), "--under", section, "-o", "all.db", "-o", "all.jsonl")
        assert "WARNING" not in Operator(crawl).start(*words, cwd=folder).wait().log
        folder = folder.rename(folder.with_name(f"after {section[1]}"))
    urls = sorted(map(site.url, ("/a/", "/a/page", "/b/", "/b/page")))
    assert sorted(page["url"] for page in stored_messages(folder / "all.db")) == urls
    assert sorted(page["url"] for page in messages(folder / "all.jsonl")) == urls


def test_an_index_catches_up_on_what_happened_while_it_was_not_listed(crawl, site):
    site.page("/", "/changes", "/goes", "/fails")
    for path in ("/changes", "/fails"):
        site.page(path)
    site.page("/goes", "/broken")
    operator, keys = Operator(crawl), {"seeds": [site.url()], "events": ["new"]}

    def apply(*outputs):
        defaults = {"limitation": -1, "expire": 0, "retries": 0, "text": True}
        return operator.json("apply", crawl.file(**keys, outputs=list(outputs), defaults=defaults))

    with EmbeddedServer(crawl.data):
        apply("sqlite")
        crawl(name="test")
        site.page("/changes", text=prose("a new version"))
        site.serve("/fails", status=500)
        del site.routes["/goes"]
        assert apply("jsonl")["warnings"] == []
        crawl(name="test")
        found_on = {each["url"]: each["found_on"] for each in operator.json("failed")}
        assert found_on[site.url("/broken")] == site.url("/goes")

        # An output that is no mirror would get every page again, so that is left to the user.
        assert "will lack the pages of earlier runs" in apply("jsonl", "b.db")["warnings"][0]
        site.page("/")
        site.page("/fails")
        assert "Fetching" in apply("sqlite")["warnings"][0]
        crawl(name="test")
        assert [each["url"] for each in operator.json("failed")] == [site.url("/broken")]
    texts = {p["url"]: p["text"] for p in stored_messages(crawl.data / "test/pages/pages.db")}
    assert texts.keys() == set(map(site.url, ("/", "/changes", "/fails")))
    assert texts[site.url("/changes")] == prose("a new version")


def test_max_pages_is_reached_where_domains_of_several_partitions_share_an_address(scene):
    names = [f"site{n}.test" for n in range(4)]
    host = SharedHost("127.0.2.200", pages=12)
    scene.callback(host.stop)
    scene.dns.records.update(dict.fromkeys(names, host.address))
    scene.crawl.env["STREAMSPIDER_PARTITIONS"] = "4"
    scene.run(seeds=host.seeds(names), max_pages=25, defaults={"limitation": -1})
    assert len(scene.crawl.pages) == len(host.page_requests) == 25


def test_a_command_that_a_shell_turns_into_begins_a_run_of_its_own(crawl, site):
    site.tree(9)
    command = f'"$0" -m scrapy crawl generic -a seeds={site.url()} -a max_pages=3'
    crawl.spawn(["sh", "-c", f"{command} && exec {command}", sys.executable]).wait()
    assert len(set(crawl.urls)) == 6


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "pages.txt"], "'pages.txt' does not say what to write"),
        (["-o", "pages"], "or with / for a folder"),
        (["-o", "{folder}/mine.csv"], "mine.csv is taken"),
        (["-o", "{folder}/mine.csv/"], "it is a file"),
        (["-o", "{folder}/work.jsonl"], "it is a folder"),
        (["-o", "{folder}/"], "it holds other files"),
        (["-o", "a.db", "--set", "outputs=csv"], "-o and --set outputs"),
        (["--max-pages", "0"], "--max-pages"),
        (["--under", "/docs/*"], "is not a path"),
    ],
)
def test_a_wrong_option_gets_one_message_before_anything_is_fetched(crawl, site, words, message):
    (crawl.folder / "mine.csv").write_text("mine")
    (crawl.folder / "work.jsonl").mkdir()
    words = [word.format(folder=crawl.folder) for word in words]
    result = Operator(crawl)("crawl", site.url(), *words, status=2)
    assert message in result.stderr and result.stderr.count("Error") == 1
    assert not site.hits and (crawl.folder / "mine.csv").read_text() == "mine"
