import random
import re
from urllib.parse import quote

import pytest

from streamspider.rules import load
from streamspider.rules.patterns.matcher import compile_patterns
from streamspider.web.urls import resolve

SITE = "https://example.cn/"


@pytest.fixture
def matching(rules_of):
    return lambda pattern: rules_of("mode = 'once'", match=pattern)


def test_the_first_pattern_that_matches_the_whole_url_decides(rules_of):
    rules = rules_of("pattern = [{deny = '.*/a/no'}, {match = '.*/a/.*'}, {deny = '.*/a/late'}]")
    assert rules.match(SITE + "a/no").deny
    assert rules.match(SITE + "a/now").key == "match .*/a/.*"
    assert rules.match(SITE + "a/late").key == "match .*/a/.*"
    assert rules.match(SITE + "b") is None


@pytest.mark.parametrize("charset", ["utf-8", "gbk"])
@pytest.mark.parametrize(
    ("pattern", "yes", "no"),
    [
        ("新闻", "新闻", "新华"),
        ("(新闻|体育)", "体育", "新育"),
        ("新闻+", "新闻闻", "新闻新闻"),
        ("新闻?a", "新a", "a"),
        ("(新闻){2}", "新闻新闻", "新闻"),
        ("[新旧a-c]+", "旧b新", "旧d"),
        ("[新^-]+", "-新-", "a"),
        ("[一-龥]{2}", "朱镕", "朱镕基"),
        (r"[\u4e00-\u9fa5]+", "北京", "あ"),
        (r"\p{Han}+\d", "北京1", "a1"),
        (r"\Q新.\E", "新.", "新a"),
        ("(?P<名>朱镕基)", "朱镕基", "朱"),
        ("新 闻", "新 闻", "新闻"),
    ],
)
def test_chinese_matches_its_encoded_forms(matching, pattern, yes, no, charset):
    rules = matching(rf".*\?q={pattern}")
    assert rules.match(resolve(f"{SITE}?q={yes}", charset=charset))
    assert rules.match(
        f"{SITE}?q=" + re.sub("%..", lambda s: s[0].lower(), quote(yes, "", charset))
    )
    assert not rules.match(resolve(f"{SITE}?q={no}", charset=charset))


def test_a_chinese_host_matches_its_punycode(matching):
    rules = matching(r"https://(www\.)?(例子|my测试)\.example/.*")
    assert rules.match("https://xn--fsqu00a.example/")
    assert rules.match(resolve("https://www.my测试.example/"))
    assert not rules.match(resolve("https://例.example/"))


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("(?!a).*", "`deny`"),
        (".*(?<=a)", "`deny`"),
        (r"(a)\1", "back-reference"),
        ("[^新]", "negated class"),
        ("[a-新]", "none of them ASCII"),
        (r"\p{L}", r"only \p{Han}"),
        ("*.html", "any text is .*"),
        ("[新", "missing ]"),
    ],
)
def test_what_cannot_work_is_explained(matching, error_of, pattern, words):
    assert words in error_of(matching, pattern)


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("/logout/.*", "matches no URL"),
        (r"www\.example\.cn/.*", "matches no URL"),
        (r"admin|login|\.pdf$", "matches no URL"),
        ("/新闻/.*", "matches no URL"),
        ("https://example.cn/private/*", "repeats the slash"),
        (r"https://www\.Example\.cn/.*", "capital"),
        (r"https?://example\.cn", "no path"),
        ("^https://example.cn/private/", "not a prefix"),
    ],
)
def test_a_pattern_written_as_a_search_or_a_glob_gets_a_warning(plan_of, pattern, words):
    [warning] = plan_of(f"[[pattern]]\ndeny = '{pattern}'").warnings
    assert warning.startswith("crawl.toml, line 2")
    assert words in warning


def test_sound_patterns_get_no_warning():
    patterns = [
        *(SITE, f"^{SITE}$", f"^{SITE}.*/", r"(?i)HTTPS://Example\.cn/.*", r"\S+", "[^?]*", ".+"),
        *(r"(ftp|https?)://[A-Za-z.]+/[^/]*", r"https://\S+", r"\w+://a/B", "https://a.*"),
    ]
    assert load({"seeds": SITE, "match": patterns}).warnings == []


def test_nested_repeats_do_not_stall(matching):
    rules = matching(r".*/(a+)+b")
    assert rules.match(SITE + "a" * 4000) is None
    assert rules.match(SITE + "a" * 4000 + "b")


def test_a_repeated_pattern_is_reported_and_keys_stay_unique(plan_of):
    plan = plan_of("[[pattern]]\nmatch = 'a'\n[[pattern]]\nmatch = 'a'\ndelay = 1")
    assert [rule.policy.delay for rule in plan.rules.patterns] == [0]
    assert plan.warnings[0].startswith("crawl.toml, line 4")


def test_a_sitemap_seed_needs_no_pattern():
    assert load({"seeds": SITE + "sitemap.xml", "match": SITE + "a/.*"}).rules.seed_count == 1


def test_many_wildcard_patterns_match_as_each_does_alone():
    pick = random.Random(1)
    fixed = ["a", "ab", "B", "/", r"\.", "新", "新闻", r"\Qa\E"]
    repeats = ["ab?", ".*", "[ab]+", "(b/)*", "闻?", "b{0,2}", "a(?i)?"]
    pieces = [*fixed, *repeats, "(a|b)", "|", r"\d", "(?i)"]
    patterns = tuple(".*" + "".join(pick.choices(pieces, k=3)) for _ in range(400))
    together = compile_patterns(patterns)
    alone = [compile_patterns((pattern,)) for pattern in patterns]
    matches = 0
    for _ in range(400):
        text = "".join(pick.choices(["a", "b", "B", "/", ".", "1", "新", "闻"], k=4))
        url = (SITE + quote(text, encoding=pick.choice(["utf-8", "gbk"]))).encode()
        expected = {position for position, match in enumerate(alone) if match(url)}
        assert set(together(url)) == expected
        matches += len(expected)
    assert matches > 1000
