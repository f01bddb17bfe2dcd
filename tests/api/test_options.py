"""What `streamspider.crawl` makes of its arguments. No crawl is run."""

import re
from datetime import timedelta
from ipaddress import ip_network
from pathlib import Path

import pytest

import streamspider
from streamspider import InputError
from streamspider.api import crawling
from streamspider.rules import load
from streamspider.rules.env import Env
from streamspider.rules.stored import digest_of

pytestmark = pytest.mark.quick

URL = "https://shop.test/"
FILE = r"""
seeds = ["https://shop.test/"]
events = ["gone", "new"]
allow_networks = ["10.0.0.0/8"]
strategy = "focused"
[focus]
keywords = ["绿茶"]
[defaults]
delay = "1.5s"
expire = "never"
content = ["main", ".post"]
user_agents = ["One/1 (a, b)", "Two/2"]
[[pattern]]
match = '.*/item/\d{1,3}'
fields = { name = "css:h1", tags = ["css:.tag"] }
[[pattern]]
deny = '.*/item/.*'
[[pattern]]
match = '.*'
publish = false
[[login]]
url = "https://shop.test/login"
form = { user = "li", password = { env = "SHOP_PASSWORD" } }
success = "a.logout"
"""


@pytest.fixture
def ordered(home, monkeypatch):
    """Calls `crawl`, and returns what its workers would be told, and whether it is temporary."""
    links = []
    monkeypatch.setattr(crawling, "PageStream", lambda link: None)
    monkeypatch.setattr(
        crawling, "FeederLink", lambda order, *_, **kept: links.append((order, kept))
    )

    def order(*source, **keywords):
        streamspider.crawl(*source, **keywords)
        return links[-1][0], links[-1][1]["is_temporary"]

    return order


def test_python_values_mean_what_a_crawl_file_does(ordered, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", "secret")
    Path("shop.test.toml").write_text(FILE)
    Path("agents.txt").write_text("One/1 (a, b)\nTwo/2\n")
    order, _ = ordered(
        (url for url in [URL]),
        events={"new", "gone"},
        allow_networks=[ip_network("10.0.0.0/8")],
        strategy="focused",
        focus={"keywords": ["绿茶"]},
        defaults={"delay": timedelta(seconds=1.5)},
        expire=float("inf"),
        content=("main", ".post"),
        user_agents_file=Path("agents.txt"),
        max_depth=None,
        pattern=[
            {
                "match": re.compile(r".*/item/\d{1,3}"),
                "fields": {"name": "css:h1", "tags": ["css:.tag"]},
            },
            {"deny": ".*/item/.*"},
            {"match": ".*", "publish": False},
        ],
        login={
            "url": f"{URL}login",
            "form": {"user": "li", "password": {"env": "SHOP_PASSWORD"}},
            "success": "a.logout",
        },
    )
    rules = load(order.arguments).rules
    assert digest_of(rules) == digest_of(load({"config": "shop.test.toml"}).rules)
    assert rules.logins[0].form["password"] == Env("SHOP_PASSWORD")


def test_deny_goes_first_and_the_tables_keep_their_order(ordered):
    tables = [{"match": ".*/a/1"}, {"deny": ".*/a/.*"}, {"match": ".*"}]
    order, _ = ordered(URL, pattern=tables, deny=[".*/x", ".*/y"])
    keys = [rule.key for rule in load(order.arguments).rules.patterns]
    assert keys == ["deny .*/x", "deny .*/y", "match .*/a/1", "deny .*/a/.*", "match .*"]


def test_only_a_name_makes_a_crawl_last(ordered):
    Path("my seeds.txt").write_text(URL)
    Path("plain.toml").write_text(f'seeds = ["{URL}"]')
    Path("named.toml").write_text(f'name = "shop"\nseeds = ["{URL}"]')
    assert ordered(Path("my seeds.txt"))[1] and ordered("plain.toml")[1]
    assert not (ordered(Path("named.toml"))[1] or ordered("plain.toml", name="shop")[1])


def test_settings_are_written_as_scrapy_reads_them(ordered):
    settings = {
        "ITEM_PIPELINES": {InputError: 300},
        "STREAMSPIDER_DNS_SERVERS": ["127.0.0.1:1", "127.0.0.1:2"],
        "CONCURRENT_REQUESTS": 200,
    }
    assert ordered(URL, settings=settings)[0].settings == {
        "ITEM_PIPELINES": '{"streamspider.errors.InputError": 300}',
        "STREAMSPIDER_DNS_SERVERS": "127.0.0.1:1,127.0.0.1:2",
        "CONCURRENT_REQUESTS": "200",
    }


@pytest.mark.parametrize(
    ("source", "keywords", "error"),
    [
        (None, {}, "Say what to crawl"),
        ([], {}, "seeds: give a URL"),
        (7, {}, "seeds: give a URL"),
        ("missing.toml", {}, "there is no crawl file"),
        (URL, {"seeds": [URL]}, "seeds is given twice"),
        (URL, {"max_page": 5}, "Did you mean 'max_pages'"),
        (URL, {"patterns": []}, "Did you mean 'pattern'"),
        (URL, {"delay": "soon"}, "delay: 'soon' is not a duration"),
        (URL, {"delay": 1, "defaults": {"delay": 2}}, "'delay' is given twice"),
        (URL, {"match": lambda url: True}, "match: a crawl cannot take a value of type function"),
        (URL, {"deny": re.compile("a", re.I)}, "deny: write a pattern's flags"),
        (URL, {"pattern": [".*"]}, "pattern: expected a list of tables"),
        (URL, {"pattern": [{"match": ".*", "dely": 1}]}, "pattern[0]: unknown key 'dely'"),
        (URL, {"login": [{"url": URL}]}, "login[0]: a [[login]] needs `form`"),
        (URL, {"headers": {"X-Key": {"env": "NOT_SET"}}}, "NOT_SET, which is not set"),
        (URL, {"strategy": type("Mine", (), {"__module__": "__main__"})}, "cannot import Mine"),
        (URL, {"outputs": ["loop"]}, "'loop' is not one of"),
        (URL, {"workers": 0}, "workers: expected a whole number from 1"),
        (URL, {"name": "a/b"}, "cannot name a crawl"),
        (URL, {"settings": {"delay": 1}}, "Give a key of a crawl file as a keyword"),
        (URL, {"settings": {"STREAMSPIDER_FILE_SIZE": "big"}}, "must be a whole number"),
        (URL, {"redis_url": "redis://redis.test"}, "Give it a `name`"),
    ],
)
def test_a_wrong_option_raises_at_the_call(home, source, keywords, error):
    with pytest.raises(InputError, match=re.escape(error)):
        streamspider.crawl(source, **keywords)
    assert not [*home.folder.iterdir(), *home.temporary.iterdir()]
