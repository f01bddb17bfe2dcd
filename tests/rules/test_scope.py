"""`under`, and outputs that are paths."""

import pytest

from streamspider.rules import load
from streamspider.rules.stored import dump_rules, load_rules
from streamspider.web.urls import resolve


@pytest.mark.parametrize(
    ("under", "inside", "outside"),
    [
        ("/docs/", "/docs /docs/ /docs/a?b /docs?page=2", "/ /docs-old/ /a/docs/ /?/docs/"),
        ("docs", "/docs/a https://b.org/docs/", "/docs2"),
        ("https://a.org/docs", "http://www.a.org/docs/a", "https://b.org/docs/ /doc"),
        ("a.org/docs", "/docs/a", "https://a.org.cn/docs/"),
        ("/新闻/", "/新闻/1 /%e6%96%b0%e9%97%bb/1 /%D0%C2%CE%C5/1", "/新闻稿/"),
        (["/a/", "/b/c"], "/a/1 /b/c/1", "/b/"),
        ("/", "/ /a", ""),
    ],
)
def test_under_takes_whole_segments_however_they_are_spelt(under, inside, outside):
    rules = load_rules(dump_rules(load({"seeds": "https://a.org/", "under": under}).rules))
    urls = [*inside.split(), *outside.split()]
    assert [
        url for url in urls if rules.is_outside(resolve(url, "https://a.org/"))
    ] == outside.split()


def test_a_path_in_a_crawl_file_is_beside_that_file(tmp_path):
    (file := tmp_path / "a.toml").write_text("outputs = ['jsonl', 'out/', 'x/../Site.DB']")
    rules = load({"config": file, "seeds": "https://a.org/"}).rules
    assert rules.outputs == ("jsonl", f"{tmp_path}/out/", f"{tmp_path}/Site.DB")
    assert rules.default.policy.markdown and "gone" in rules.tracked_events
