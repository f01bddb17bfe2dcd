"""The commands on crawls that no worker runs, so that no URL here is ever fetched."""

import asyncio
import re
import subprocess
import sys
import time
from dataclasses import fields, is_dataclass
from datetime import UTC, date, datetime, timedelta

import pytest
import redis

import streamspider
from streamspider import Crawl, InputError, control
from streamspider.cli import main
from streamspider.reasons import Reason
from streamspider.servers.embedded import EmbeddedServer
from tests.support.crawling import ROOT
from tests.support.servers import RedisCluster, free_port

pytestmark = pytest.mark.quick

SEED = "https://news.example.com.cn/"


@pytest.fixture
def news(crawl, operator):
    with EmbeddedServer(crawl.data) as server:
        operator("apply", crawl.file("news", seeds=[SEED]))
        yield server


@pytest.mark.parametrize("words", ["status", "sites", "failed", "wait", "why a.example", "crawl"])
def test_without_a_crawl_nothing_is_created(crawl, operator, words):
    assert "crawl" in operator(*words.split(), status=2).stderr
    assert not crawl.data.exists()


def test_a_dry_run_or_a_bad_file_creates_nothing(crawl, operator):
    assert "Would create" in operator("apply", crawl.file(seeds=[SEED]), "--dry-run").stdout
    assert "strategy" in operator("apply", crawl.file(strategy="no.Such"), status=2).stderr
    assert not crawl.data.exists()


def test_a_redis_that_is_down_is_named_without_its_password(crawl, operator):
    crawl.env["REDIS_URL"] = f"redis://:hunter2@127.0.0.1:{(port := free_port())}"
    error = operator("status", status=1).stderr
    assert str(port) in error
    assert "hunter2" not in error


def test_one_of_several_crawls_must_be_named(news, crawl, operator):
    operator("apply", crawl.file("news", seeds=[SEED]), "--name", "新闻")
    assert "news, '新闻'" in operator("status", status=2).stderr
    assert operator.json("status", "--name", "新闻")["name"] == "新闻"
    assert operator.json("--name", "news", "status")["name"] == "news"
    assert "news" in operator("status", "--name", "nes", status=2).stderr


def test_added_hosts_and_overrides_outlast_apply(news, crawl, operator):
    operator("add", "blog.example.org/post")
    site = operator.json("site", "set", "WWW.Example.org", "--delay", "2s", "--parallelism", 3)
    assert (site["domain"], site["queued"]) == ("example.org", 1)
    file = crawl.file("news", seeds=[SEED], defaults={"limitation": 5})
    assert operator.json("apply", file)["changes"] == ["limitation: 600 -> 5"]
    assert operator.verdict("https://blog.example.org/post") == ("queued", "queued")
    assert operator.json("sites", "example.org")[0]["overrides"] == {"delay": 2, "parallelism": 3}
    assert "already" in operator("apply", file).stdout


def test_a_url_that_no_pattern_allows_is_reported_and_the_rest_queued(news, crawl, operator):
    operator("apply", crawl.file("news", seeds=[SEED], patterns=[{"match": SEED + ".*"}]))
    listing = crawl.folder / "my urls.txt"
    listing.write_text(f"{SEED}新闻\r\nhttps://other.example/\r\n{SEED}\r\n", "gbk")
    added = operator.json("add", listing, status=1)
    assert (added["queued"], added["seen"], added["rejected"]) == (1, 1, 1)
    assert added["rejections"][0]["url"] == "https://other.example/"
    assert operator.verdict(SEED + "新闻") == ("queued", "queued")


@pytest.mark.parametrize("at", ["2099-01-01T08:00+08:00", "2099-01-01T00:00Z", "4070908800"])
def test_a_url_can_wait_for_a_time(news, operator, at):
    assert operator.json("add", SEED + "later", "--at", at)["scheduled"] == 1
    why = operator.json("why", SEED + "later")
    assert (why["reason"], why["next_due"]) == ("scheduled", 4070908800_000)


def test_a_time_can_be_a_duration_from_now(news, operator):
    before = time.time()
    operator("add", SEED + "later", "--at", "2h")
    due = operator.json("why", SEED + "later")["next_due"] / 1000
    assert int(before) <= due - 7200 <= time.time()


def test_the_api_takes_times_and_durations_as_python_gives_them(news, crawl):
    moment = datetime(2099, 1, 1).astimezone(UTC)
    epoch, before = moment.timestamp(), time.time()
    with Crawl(data_dir=crawl.data) as opened:

        def due(at):
            url = f"{SEED}{opened.status().seen}"
            assert opened.add(url, at=at).scheduled == 1
            return opened.why(url).next_due / 1000

        for at in (moment, moment.isoformat(), date(2099, 1, 1), epoch, int(epoch * 1000)):
            assert due(at) == epoch
        for at in (timedelta(hours=2), "2h", 7200):
            assert int(before) <= due(at) - 7200 <= time.time()
        assert opened.set_limits(SEED, delay=timedelta(minutes=1)).overrides == {"delay": 60}
        assert not opened.wait("1ms")


def test_urls_can_be_piped_in(news, operator):
    assert "3 queued" in operator("add", "-", SEED + "c", typed=f"{SEED}a\n{SEED}新闻\n").stdout
    assert "input, line 2" in operator("add", "-", typed=f"{SEED}\nftp://a.example/\n").stderr
    assert "input holds no URL" in operator("add", "-", typed="", status=2).stderr


def test_pausing_a_suffix_says_that_its_domains_go_on(news, operator):
    assert "does not cover *.com.cn" in operator("site", "pause", "com.cn").stdout
    assert "cover" not in operator("site", "pause", "other.com.cn").stdout
    assert operator.verdict(SEED) == ("queued", "queued")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("add a.example --at someday", "--at"),
        ("add a.example --at 99999999999999999999", "at"),
        ("add a.example --priority 99999", "priority"),
        ("add missing.txt", "missing.txt"),
        ("site set a.example", "limit"),
        ("site set a.example --limitation 0", "limitation"),
        ("site set a.example --delay soon", "duration"),
        ("site pause *.example", "not a domain"),
        ("wait --timeout soon", "--timeout"),
        ("crawl a.example --set limitaton=3", "limitation"),
        ("crawl a.example --set delay", "KEY=VALUE"),
        ("crawl a.toml b.toml", "one crawl file"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(news, operator, words, cause):
    assert cause in operator(*words.split(), status=2).stderr
    assert [(s["domain"], s["queued"]) for s in operator.json("sites")] == [("example.com.cn", 1)]


def test_a_chinese_domain_is_found_as_it_is_written(news, operator):
    operator("add", "https://www.例子.中国/")
    assert operator.json("site", "pause", "例子.中国")["queued"] == 1
    assert [site["paused"] for site in operator.json("sites", "例子.中国")] == [True]


def test_a_search_keeps_the_order_of_trouble_however_far_it_has_to_look(news, crawl, operator):
    domains = [f"10.1.{n // 250}.{n % 250}" for n in range(2100)]
    operator("apply", crawl.file("news", seeds=domains))
    operator("site", "pause", "10.1.8.9")
    ranked = ["10.1.8.9", *sorted(set(domains) - {"10.1.8.9"})]

    def found(*words):
        return [site["domain"] for site in operator.json("sites", *words)]

    assert found("10.", "--offset", 1990, "--limit", 20) == ranked[1990:2010]
    assert found(".9", "--limit", 500) == [name for name in ranked if ".9" in name]
    assert found("10.1.8", "--limit", 2) == ["10.1.8.9", "10.1.8.0"]
    assert found("10.1.8.99:8080") == ["10.1.8.99"]


def test_reset_asks_first_and_keeps_rules_and_overrides(news, operator):
    operator("site", "pause", SEED)
    for answer in ("n\n", ""):
        operator("reset", typed=answer, status=1)
    assert operator.json("status")["queued"] == 1
    operator("reset", typed="y\n")
    assert operator.json("status")["seen"] == 0
    assert operator.json("add", SEED)["queued"] == 1
    assert operator.verdict(SEED) == ("queued", "paused")


def test_an_exported_crawl_comes_back_after_it_is_deleted(news, crawl, operator):
    operator("export", file := crawl.folder / "news.export")
    operator("reset", "--delete", "--yes")
    with redis.from_url(news.url) as client:
        assert client.keys() == []
    assert operator.json("import", file, "--name", "copy")["queued"] == 1
    assert operator.verdict(SEED) == ("queued", "queued")


def test_sites_are_ranked_and_paged_across_a_cluster(crawl, operator):
    domains = [f"site{n:03}.example" for n in range(300)]
    with RedisCluster(crawl.folder / "cluster") as cluster:
        crawl.env["REDIS_URL"] = cluster.url
        operator("apply", crawl.file(seeds=domains))
        operator("site", "pause", domains[200])
        pages = [operator.json("sites", "--limit", 7, "--offset", n) for n in (0, 7, 14)]
        assert [s["domain"] for page in pages for s in page] == [domains[200], *domains[:20]]
        assert [s["domain"] for s in operator.json("sites", "E29")] == domains[290:]
        assert operator.json("sites", "site*") == []
        operator("reset", "--yes")
        assert [s["domain"] for s in operator.json("sites")] == [domains[200]]


def test_the_api_works_inside_an_event_loop_and_follows_other_peoples_changes(crawl, operator):
    async def notebook():
        assert Crawl.apply(crawl.file(seeds=[SEED]), data_dir=crawl.data).created
        with Crawl(data_dir=crawl.data) as opened:
            assert opened.add(SEED + "a", priority=3).queued == 1
            changed = crawl.file(seeds=[SEED], defaults={"headers": {"Cookie": "hunter2"}})
            await asyncio.to_thread(operator, "apply", changed)
            assert opened.rules()["defaults"]["headers"] == {"Cookie": "***"}
            assert opened.set_limits(SEED, delay="1m").overrides == {"delay": 60}
            assert not opened.wait(timeout=0)
            assert opened.pause(SEED).state == "paused"
            with pytest.raises(InputError, match="not a URL"):
                opened.add_urls([SEED + "b", str(changed)])
            assert opened.status().queued == 2
        with pytest.raises(InputError, match="closed"):
            opened.status()
        with pytest.raises(InputError, match="no crawl named"):
            Crawl("other", data_dir=crawl.data)

    asyncio.run(notebook())


def test_the_command_and_an_unclosed_crawl_end_cleanly_without_loading_scrapy(news, crawl):
    code = (
        "import sys, streamspider.cli, streamspider.cli.text\n"
        f"crawl = streamspider.Crawl(data_dir={str(crawl.data)!r})\n"
        "print(crawl.status().queued, {'scrapy', 'rich', 'aiohttp'} & sys.modules.keys())"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT)
    assert (done.stdout, done.stderr, done.returncode) == ("1 set()\n", "", 0)


def test_the_reference_names_the_whole_public_surface():
    words = set(re.findall(r"[\w-]+", (ROOT / "docs/commands.md").read_text("utf-8")))
    commands = main.commands | main.commands["site"].commands
    options = (o for command in commands.values() for p in command.params for o in p.opts)
    results = filter(is_dataclass, (getattr(control, name) for name in control.__all__))
    assert all(getattr(streamspider, name) for name in streamspider.__all__)
    surface = {
        *commands,
        *(option for option in options if option.startswith("--")),
        *streamspider.__all__,
        *(name for name in vars(Crawl) if not name.startswith("_")),
        *(field.name for result in results for field in fields(result)),
        *(reason.label for reason in Reason),
    }
    assert surface - words == set()
