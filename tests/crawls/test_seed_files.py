"""Seed lists and crawl files as people save them."""

import pytest

from tests.support.scene import any_page


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_good_lines_are_crawled_and_bad_ones_named(site, crawl, tmp_path, encoding):
    site.fallback, url = any_page, site.url
    lines = [url("/a"), "", "# note", f"  {url('/b')}  ", url("/c")[7:], "http://[oops", url("/d")]
    (tmp_path / "seeds.txt").write_bytes("\r\n".join(lines).encode(encoding))
    worker = crawl(seeds=tmp_path / "seeds.txt")
    assert crawl.paths(site) == ["/a", "/b", "/c", "/d"]
    [warning] = (line for line in worker.log.splitlines() if "oops" in line)
    assert "line 6" in warning


def test_a_crawl_file_and_its_table_may_be_saved_in_gbk(site, crawl, tmp_path):
    site.fallback = any_page
    table = (
        f'名称,网址\r\n"新闻,首页","{site.url("/新闻/1")}"\r\n体育频道,{site.url("/新闻/2")}\r\n'
    )
    (tmp_path / "网站.csv").write_bytes(table.encode("gbk"))
    file = crawl.file(seeds_file="网站.csv", patterns=[{"match": site.pattern("/新闻/.*")}])
    text = "# 这是新闻网站的抓取规则\n" + file.read_text("utf-8")
    file.write_bytes(text.replace("\n", "\r\n").encode("gbk"))
    crawl(config=file)
    assert crawl.paths(site) == ["/%E6%96%B0%E9%97%BB/1", "/%E6%96%B0%E9%97%BB/2"]
