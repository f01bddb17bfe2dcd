import json
import math
from ipaddress import ip_address

import pytest

from streamspider.rules import Policy, Rules, load
from streamspider.rules.description import describe_changes, describe_rules
from streamspider.rules.stored import digest_of, dump_rules, load_rules

FILE = """
seeds = ["example.org", "example.com"]
events = ["gone"]
outputs = ["warc"]
allow_networks = ["10.0.0.0/8"]
proxies = ["http://me:hunter2@proxy.example.org:1"]
focus.keywords = ["新闻"]
[defaults]
expire = -1
headers = {Authorization = "hunter2"}
[[pattern]]
deny = '.*x'
[[pattern]]
match = '.*'
priority = 1
form_values = {q = ["a"]}
"""


def test_seeds_whitelist_their_hosts_after_the_deny_patterns():
    rules = load({"seeds": "www.example.org http://example.com:81/", "deny": ".*x"}).rules
    for url in ("http://example.org/", "https://www.example.org/a", "https://example.com:81/"):
        assert rules.match(url) is rules.default
    for url in ("https://a.example.org/", "https://example.org:81/", "http://example.com/"):
        assert rules.match(url) is None
    assert rules.match("https://example.org/x").deny


@pytest.mark.parametrize(
    ("host", "address", "allowed"),
    [
        ("www.intranet.example", "192.168.0.1", True),
        ("other.example", "192.168.0.1", False),
        ("other.example", "127.0.0.2", True),
        ("other.example", "::ffff:127.0.0.2", True),
        ("other.example", "127.0.0.1", False),
        ("other.example", "::1", True),
        ("other.example", "::ffff:10.1.2.3", True),
    ],
)
def test_private_addresses_need_a_seed_or_a_network(host, address, allowed):
    seeds = "intranet.example:8080 127.0.0.2:81 [::1]"
    rules = load({"seeds": seeds, "allow_networks": "10.0.0.0/8"}).rules
    assert rules.may_connect(host, ip_address(address)) is allowed


def test_added_hosts_outlast_a_later_file_and_leave_the_digest_alone():
    rules = load({"seeds": "example.org"}).rules
    added = load_rules(dump_rules(rules.with_added(["https://example.cn/"])))
    assert added.with_added(["http://www.example.cn/a", "https://example.org/"]) is added
    assert digest_of(added) == digest_of(rules)
    later = load({"seeds": "example.com"}).rules.keeping_added(added)
    assert later.match("https://example.cn/") is later.default
    assert later.match("https://example.org/") is None


def test_stored_rules_come_back_whole(rules_of):
    rules = rules_of(FILE)
    stored = load_rules(dump_rules(rules))
    assert (describe_rules(stored), describe_changes(rules, stored)) == (describe_rules(rules), [])
    assert stored.patterns[1].policy == rules.patterns[1].policy
    assert stored.default.policy.expire == math.inf


def test_missing_keys_take_defaults_and_a_newer_format_is_refused(error_of):
    rules = load_rules(b'{"name": "a", "new": 1, "defaults": {"delay": 2.0, "newer": 1}}')
    assert (rules.mode, rules.default.policy) == ("once", Policy(delay=2))
    assert "newer" in error_of(load_rules, b'{"name": "a", "format": 2}')
    assert "damaged" in error_of(load_rules, b"[")


@pytest.mark.parametrize(
    ("before", "after", "line", "admits_alike"),
    [
        ("expire = -1", "expire = 60", "expire: never -> 1m", True),
        ("priority = 1", "priority = 2", "match .*: priority: 1 -> 2", False),
        ("expire = -1", "expire = -1\nmax_depth = 1", "max_depth: -1 -> 1", False),
        ("'.*x'", "'.*y'", "added deny .*y", False),
        (', "example.com"', "", "seeds: 2 -> 1", False),
        ('"example.com"', '"example.com", "example.cn"', "seeds: 2 -> 3", True),
        ('"hunter2"', '"hunter3"', "headers: changed", True),
        ("me:hunter2", "me:hunter3", "proxies: changed", True),
    ],
)
def test_a_change_is_told_without_secrets(rules_of, before, after, line, admits_alike):
    old, new = rules_of(FILE), rules_of(FILE.replace(before, after))
    assert line in describe_changes(old, new)
    assert digest_of(new) != digest_of(old)
    assert new.admits_like(old) is admits_alike
    assert "hunter" not in json.dumps([describe_changes(old, new), describe_rules(new), repr(new)])


def test_another_projects_spider_may_fetch_anything():
    rules = load_rules(dump_rules(Rules.for_spider("my spider", delay=2)))
    assert (rules.name, rules.match("https://example.org/").policy.delay) == ("my_spider", 2)
    assert rules.may_connect("localhost", ip_address("127.0.0.1"))
