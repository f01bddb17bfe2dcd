import pytest

from streamspider.web.media import (
    is_binary_url,
    is_html,
    looks_like_sitemap,
    media_kind,
    sniff_html,
)


def test_files_are_told_from_pages_by_extension():
    files = ["/a.JPG", "/a.pdf?dl=1", "/a.tar.gz", "/static/app.js", "/jquery.min.js", "/a.css;v=1"]
    pages = [
        "/",
        "/wiki/Node.js",
        "/learn/vue.js",
        "/people/a.com",
        "/view?f=a.pdf",
        "/a.pdf/",
        "/s.xml",
        "/s.xml.gz",
        "/wiki/File:A.jpg",
        "/o/r/blob/main/a.png",
        "/zip",
        "/a.html",
    ]
    assert [path for path in files + pages if is_binary_url("http://a.zip" + path)] == files


def test_sitemaps_and_feeds_are_told_by_name():
    listings = [
        "/s.xml",
        "/s.XML.gz?p=2",
        "/a.rss",
        "/blog/feed/",
        "/rss",
        "/sitemap-1.txt.gz",
        "/?feed=rss2",
    ]
    others = ["/", "/sitemap.html", "/feedback", "/notes.txt", "/?f=a.xml"]
    assert [path for path in listings + others if looks_like_sitemap("http://h" + path)] == listings


@pytest.mark.parametrize(
    ("content_type", "kind"),
    [
        ("Text/HTML;charset=gbk", "html"),
        ("text/html, text/html", "html"),
        ("application/xhtml+xml", "html"),
        ("application/rss+xml", "xml"),
        ("text/plain", "text"),
        ("application/x-gzip", "gzip"),
        ("", "unknown"),
        ("*/*", "unknown"),
        ("image/svg+xml", "other"),
        ("audio/mpeg", "other"),
    ],
)
def test_content_types_are_sorted_into_kinds(content_type, kind):
    assert media_kind(content_type) == kind


def test_html_is_recognised_by_its_start():
    assert sniff_html(b"\xef\xbb\xbf\n<!-- x --> <!DOCTYPE HTML>")
    assert sniff_html("<p>ok".encode("utf-16"))
    assert not sniff_html(b"%PDF-1.7 <html>")
    assert not sniff_html(b"<?xml version='1.0'?><rss>")


def test_a_file_that_is_typed_as_html_is_no_page():
    files = [b"%PDF-1.7", b"\r\nPK\3\4", b"\xff\xd8\xff\xe0", b"\0\0\0 ftypisom", b"MZ\x90\0"]
    pages = [b"<p>%PDF-1.7", b"MZ is a motorcycle", b"\0\0<html>", "MZ".encode("utf-16"), b""]
    assert [body for body in files + pages if is_html("text/html", body)] == pages
