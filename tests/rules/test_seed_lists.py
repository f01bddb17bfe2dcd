import gzip
import json

import pytest

from streamspider.rules import load, read_seeds

A, B = "https://example.org/a", "https://example.cn/新闻"
BOTH = [A, "https://example.cn/%E6%96%B0%E9%97%BB"]


@pytest.fixture
def seeds_in(folder):
    def read(content):
        data = content if isinstance(content, bytes) else content.encode()
        (folder / "my list.txt").write_bytes(data)
        return read_seeds(["my list.txt"])

    return read


@pytest.mark.parametrize(
    "content",
    [
        *(f"{A}\r\n{B}".encode(each) for each in ("utf-8-sig", "utf-16", "utf-16-le", "gbk")),
        ("# padding\n" * 9000 + f"{A}\n{B}").encode("gbk"),
        f"\n# note\n  {A}  # why\r\u3000{B}\u200b\n\n",
        f"{A}\n\ufeff{B}\n",
        f'"{A}",\n“{B}”\n',
        f"```\nURL\n{A}\n{B}\n```",
        "example.org/a\nhttps：//example.cn/新闻",
        f"{A} {B}",
        f"{A},{B}",
        f"{A}、{B}",
        f"{A}；\n{B}；",
        json.dumps([A, B]).replace("/", r"\/"),
        json.dumps([A, B], indent=2),
        f"start_urls = ['{A}',  # why\n    '{B}']",
        f"url,title\n{A},One\n{B},Two",
        f"{A}\tOne\n{B}\tTwo",
        f"1,{A}\n2,{B}",
        f"站点列表\n\n名称;网址\n甲;{A}\n;\n乙;{B}".encode("gbk"),
        f'logo,url,note\n{B},{A},"two\n# lines"\n{A},{B},',
        "Ort,Adresse\nKöln,example.org/a\nBonn,example.cn/新闻",
    ],
    ids=lambda content: repr(content[-30:]),
)
def test_a_list_gives_the_same_seeds_however_it_is_saved(seeds_in, content):
    seeds = seeds_in(content)
    assert (list(seeds), list(seeds), seeds.count, seeds.warnings) == (BOTH, BOTH, 2, [])


@pytest.mark.parametrize(
    "content",
    [f"{A},Page one\n{B},第二页", f"page,rank\n{A},1\n{B},2", f"{A}\texample.com\n{B}\tTwo"],
)
def test_a_guessed_column_is_announced(seeds_in, content):
    seeds = seeds_in(content)
    assert list(seeds) == BOTH
    assert "only column 1 is used" in seeds.warnings[0]


def test_quotes_keep_a_url_whole(seeds_in):
    seeds = seeds_in(f'"{A}/,1"\n"{A}/,2"')
    assert (list(seeds), seeds.warnings) == ([f"{A}/,1", f"{A}/,2"], [])


def test_commas_inside_urls_are_kept(seeds_in):
    urls = ["https://example.org/map/1,2", "https://example.org/map/3,4"]
    seeds = seeds_in("\n".join(urls))
    assert list(seeds) == urls
    assert "add a header row" in seeds.warnings[0]


def test_bad_lines_are_reported_by_number_and_cost_no_others(seeds_in):
    seeds = seeds_in(f"{A}\nhttp://[oops\nftp://example.org/\n{A}\0b\n{A} title\n{B}")
    assert list(seeds) == BOTH
    assert [text.split(":")[0] for text in seeds.warnings] == [
        f"my list.txt, line {number}" for number in (2, 3, 4, 5)
    ]


def test_one_damaged_line_leaves_a_utf8_list_as_it_is(seeds_in):
    seeds = seeds_in(f"{A}\n{B}\n".encode() + B.encode()[:-1])
    assert (list(seeds), len(seeds.warnings)) == (BOTH, 1)


def test_an_open_quote_cannot_hide_rows_silently(seeds_in):
    seeds = seeds_in(f'url,title\n{A},"One\n{B},Two\n')
    assert "line 2: a quoted cell runs to line 3" in seeds.warnings[0]


def test_warnings_are_bounded(seeds_in):
    warnings = seeds_in(f"{A}\n" + "oops\n" * 1000).warnings
    assert len(warnings) == 21
    assert "980 more" in warnings[-1]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "holds no URL"),
        (b"\noops", "line 2"),
        (f"新闻：{A}\n1. {B}", "text before its URL"),
        (json.dumps([{"url": A}], indent=2), "line 2"),
        (b"PK\x03\x04", "Save it as CSV"),
        (gzip.compress(A.encode()), "Unpack"),
        (b"a" * 1_000_001, "line 1: the line is longer"),
    ],
    ids=range(7),
)
def test_a_list_that_gives_nothing_is_an_error(seeds_in, error_of, content, words):
    assert words in error_of(seeds_in, content)


@pytest.mark.parametrize(
    ("text", "urls"),
    [
        ("example.org", ["https://example.org/"]),
        ("example.org:443/a#b", ["https://example.org/a"]),
        ("example.org:8080", ["http://example.org:8080/"]),
        ("localhost 127.0.0.1/c", ["http://localhost/", "http://127.0.0.1/c"]),
        (f"{A}/{A} {A}?u=1;{A}", [f"{A}/{A}", f"{A}?u=1;{A}"]),
        ("[::1]:81", ["http://[::1]:81/"]),
        ("例子.example", ["https://xn--fsqu00a.example/"]),
        (f"{A},1,{A}, {A}", [f"{A},1", A, A]),
    ],
)
def test_an_argument_is_split_and_completed(text, urls):
    assert list(load({"seeds": text}).seeds()) == urls


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("seeds.txt", "there is no file"),
        ("lists/seeds.csv", "there is no file"),
        ("/lists/seeds.csv", "there is no file '/lists/seeds.csv'."),
        ("news", "not a URL"),
        ("3.14", "not a URL"),
        ("htp://example.org", "not an http or https URL"),
        ("https://example.org,example.com", "check its host"),
        (f"{A};{A}", "more than one URL"),
        (f"http://{A}", "scheme twice"),
        ("https://*.example.org", "check its host"),
        ("https://me:secret@example.org", "headers"),
        (A + "a" * 5000, "longer than"),
    ],
    ids=lambda text: text[:30],
)
def test_a_wrong_argument_is_an_error(error_of, text, words):
    assert words in error_of(load, {"seeds": f"{A} {text}"})
