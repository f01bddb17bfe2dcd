"""Whole crawls of documentation that Debian ships."""

import re

import pytest

from tests.support.documentation import debian_reference, python_docs
from tests.support.servers import RabbitServer


def test_the_python_docs_give_526_pages_each_fetched_once(site, crawl):
    site.folder(python_docs())
    crawl(seeds=site.url("/index.html"))
    assert len(crawl.urls) == len(set(crawl.urls)) == 526
    assert len(site.requests) == len(set(site.requests))


def test_the_python_docs_give_526_messages_in_rabbitmq(site, crawl, tmp_path):
    site.folder(python_docs())
    with RabbitServer(tmp_path / "rabbit") as broker:
        crawl.env["RABBITMQ_URL"] = broker.url
        crawl(seeds=site.url("/index.html"))
        urls = [message["url"] for message in broker.drain("streamspider.pages")]
    assert len(urls) == len(set(urls)) == 526
    assert crawl.pages == []


def to_gbk(body):
    text = re.sub(r'(charset=|encoding=")UTF-8', r"\1GBK", body.decode())
    return text.encode("gbk", "xmlcharrefreplace")


@pytest.mark.parametrize(("charset", "transform"), [("utf-8", bytes), ("gbk", to_gbk)])
def test_the_chinese_debian_reference_gives_15_pages(site, crawl, charset, transform):
    site.folder(debian_reference(), transform)
    crawl(seeds=site.url("/index.zh-cn.html"))
    pages = crawl.pages
    assert len(pages) == 15
    assert {page["charset"] for page in pages} == {charset}
    assert not any("\ufffd" in page["html"] for page in pages)
    assert "Debian 参考手册" in crawl.page(site.url("/index.zh-cn.html"))["html"]
