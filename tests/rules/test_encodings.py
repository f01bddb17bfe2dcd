import tracemalloc

import pytest

from streamspider.rules import load, read_seeds
from streamspider.rules.loading.text_file import TextFile

A, B = "https://example.org/a", "https://example.cn/新闻"
BOTH = [A, "https://example.cn/%E6%96%B0%E9%97%BB"]
MEGABYTES_OF_ASCII = f"# {'padding ' * 100}\n" * 5000


@pytest.fixture
def saved(folder):
    def save(data):
        (folder / "list.txt").write_bytes(data)
        return "list.txt"

    return save


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        *((word, "gbk") for word in ("新闻", "体育", "财经", "手机", "旅游", "股票", "朱镕基")),
        ("𠮷野家", "gb18030"),
        ("新聞", "big5"),
        ("ニュース", "shift_jis"),
        ("Köln", "windows-1252"),
        ("новости", "windows-1251"),
        ("Köln", "utf-8"),
    ],
)
def test_a_files_only_word_that_is_not_ascii_is_read_rightly(rules_of, word, encoding):
    text = f'seeds = ["{A}"]\n[focus]\nkeywords = ["{word}"]\n'
    assert rules_of(text.encode(encoding)).focus.keywords == (word,)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("heading", ["rank", "名称", "一级"])
def test_utf8_and_utf16_need_no_byte_order_mark(saved, heading, encoding, mark):
    table = f"{mark}{heading},网址\r\n1,{A}\r\n2,{B}\r\n"
    seeds = read_seeds([saved(table.encode(encoding))])
    assert (list(seeds), seeds.warnings) == (BOTH, [])


@pytest.mark.parametrize("encoding", ["utf-32-le", "utf-32-be"])
def test_utf32_needs_its_byte_order_mark(saved, error_of, encoding):
    assert list(read_seeds([saved(f"\ufeff{A}\n{B}".encode(encoding))])) == BOTH
    assert "Save it as UTF-8" in error_of(read_seeds, [saved(f"{A}\n{B}".encode(encoding))])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16", "utf-16-le", "utf-32"])
def test_proxies_and_agents_are_read_like_seeds(saved, encoding):
    proxies = saved("代理\r\nhttp://用户:pw@127.0.0.1:8080\r\n".encode(encoding))
    policy = load({"seeds": A, "proxies_file": proxies}).rules.default.policy
    assert policy.proxies == ("http://%E7%94%A8%E6%88%B7:pw@127.0.0.1:8080",)

    agents = saved("# 手机\r\nExample/1.0 (Linux)\r\n".encode(encoding))
    policy = load({"seeds": A, "user_agents_file": agents}).rules.default.policy
    assert policy.user_agents == ("Example/1.0 (Linux)",)


def test_a_guessed_encoding_is_announced(saved):
    seeds = read_seeds([saved("https://example.org/Köln".encode("windows-1252"))])
    assert list(seeds) == ["https://example.org/K%C3%B6ln"]
    assert seeds.warnings == ["list.txt was read as windows-1252. If wrongly, save it as UTF-8."]


def test_a_meta_tag_in_a_file_declares_nothing(saved):
    text = f'# <meta charset="big5">\n{A}\n{B}\n'
    assert list(read_seeds([saved(text.encode())])) == BOTH


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_word_after_megabytes_of_ascii_is_read_in_little_memory(saved, folder, encoding):
    file = TextFile.named(saved(f"{MEGABYTES_OF_ASCII}{B}\n".encode(encoding)), folder)
    tracemalloc.start()
    try:
        entries = list(file.entries())
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert entries == [(5001, B)]
    assert peak < len(MEGABYTES_OF_ASCII) / 4


@pytest.mark.parametrize(
    ("start", "words"),
    [
        (b"%PDF-1.7", "is a PDF"),
        (b"{\\rtf1", "is rich text"),
        (b"\xd0\xcf\x11\xe0", "is an Office file"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is not a text file"),
        (b"\0\0\0\x18ftypmp42", "is not a text file"),
    ],
)
def test_a_file_that_is_no_text_is_refused_as_such(saved, error_of, start, words):
    assert words in error_of(read_seeds, [saved(start + bytes(range(256)))])
