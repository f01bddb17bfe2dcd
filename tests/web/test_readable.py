import pytest

from streamspider.web.readable import legacy_spellings, readable
from streamspider.web.urls import resolve


@pytest.mark.parametrize("charset", ["utf-8", "gb18030"])
@pytest.mark.parametrize(
    "url", ["https://例子.中国/新闻/1.html?q=中文a&城市=北京", "http://h/?q=网"]
)
def test_chinese_is_shown_as_chinese(url, charset):
    assert resolve(url, None, charset).isascii()
    assert readable(resolve(url, None, charset)) == url


@pytest.mark.parametrize(
    "url",
    [
        "http://h/a%2Fb%20c?x=%26%0A%1B",
        "http://h/%E2%80%AEgpj.exe",  # turns the text around
        "http://h/a%C2%A0b%C2%9B",
        "http://h/caf%E9s?d=%E9t%E9",  # Latin-1
        "http://h/?hash=%FF%81%00",
        "https://xn--pple-43d.com/",  # a Cyrillic letter, and "pple"
        "mailto:a@b",
    ],
)
def test_what_could_mislead_stays_escaped(url):
    assert readable(url) == url


def test_a_url_typed_in_chinese_has_the_spellings_of_older_sites():
    spellings = legacy_spellings(resolve("http://h/新闻?q=中文"))
    assert resolve("http://h/新闻?q=中文", None, "gb18030") in spellings
    assert "http://h/%D0%C2%CE%C5?q=%D6%D0%CE%C4" in spellings
    assert resolve("http://h/新聞?q=中文", None, "big5") in legacy_spellings(
        resolve("http://h/新聞?q=中文")
    )
    assert legacy_spellings("http://h/plain?a=%20") == legacy_spellings("http://h/%D6%D0") == []
