import msgpack
import pytest

from streamspider.web.cookies import MAX_COOKIES, MAX_JAR_SIZE, header, remember

URL = "https://www.example.com.cn/a/b"


@pytest.mark.parametrize(
    ("attributes", "sent_to", "not_sent_to"),
    [
        ("", "http://www.example.com.cn/a", "https://x.www.example.com.cn/a/b"),
        ("; Path=x", "http://www.example.com.cn/a/c?d", "https://www.example.com.cn/ab"),
        ("; Domain=.Example.com.cn; path=/", "http://example.com.cn/", "http://myexample.com.cn/"),
        ("; Secure", URL, "http://www.example.com.cn/a/b"),
        ("; Max-Age=600; Expires=Thu, 01 Jan 1970 00:00:00 GMT", URL, "https://example.com.cn/a"),
    ],
)
def test_a_cookie_goes_only_where_it_belongs(attributes, sent_to, not_sent_to):
    jar = msgpack.unpackb(msgpack.packb(remember([], URL, [f"k=1{attributes}".encode()])))
    assert (header(jar, sent_to), header(jar, not_sent_to)) == ("k=1", "")


@pytest.mark.parametrize(
    "line", [b"k=1; Domain=com.cn", b"k=1; Domain=other.cn", b"k=1\r\nX: y", b"k", b"=1"]
)
def test_a_bad_cookie_is_refused(line):
    assert remember([], URL, [line]) == []


def test_an_address_has_no_parent_domain():
    assert remember([], "http://127.0.0.1/", [b"k=1; Domain=0.0.1"]) == []


@pytest.mark.parametrize("ending", [b"Max-Age=0", b"expires=Thu, 01-Jan-1970 00:00:01 GMT"])
def test_a_cookie_can_be_replaced_and_deleted(ending):
    jar = remember([], URL, [b"root=1; Path=/", b"k=1", b"gone=1"])
    jar = remember(jar, URL, [b"k=\xd6\xd0", b"gone=; " + ending])
    assert header(jar, URL).encode("latin-1") == b"k=\xd6\xd0; root=1"


def test_a_jar_is_bounded():
    assert len(remember([], URL, [b"k%d=1" % n for n in range(999)])) == MAX_COOKIES
    jar = remember([], URL, [b"k%d=" % n + b"x" * 3000 for n in range(9)])
    assert 0 < len(header(jar, URL)) <= MAX_JAR_SIZE
