"""The commands and the code of the README and the guides, run as they are written.

tests/api runs the guide to Python, and tests/outputs the commands that need OpenSearch.
"""

import json

import pytest

from tests.support.reader import Reader


@pytest.fixture
def reader(crawl, new_site):
    return Reader(crawl, new_site)


def test_the_readme_leads_to_markdown_files_and_to_a_search_result(reader, crawl):
    reader.follow("README.md")
    site, news = reader.sites["example.org"], reader.sites["news.example.cn"]
    assert "index.md" in reader.output("ls site/")
    assert "Installing takes a minute" in next(crawl.folder.rglob("install.md")).read_text()
    assert f"{site.url()}\n  An example site." in reader.output("streamspider search")
    assert site.url("/docs/tea") in reader.output("import streamspider")
    assert f"{news.address}/pages/*.jsonl" in reader.output("scrapy crawl")
    assert "published" in reader.output("streamspider inspect")
    assert f"Found on {news.url()}" in " ".join(reader.output("streamspider why").split())


def test_crawling_part_of_a_site(reader, crawl):
    reader.follow("docs/quick-crawls.md")
    site = reader.sites["example.org"]
    assert reader.output("wc -l") == "3 docs.jsonl\n"
    assert [len(crawl.paths(each)) for each in reader.sites.values()] == [3, 3]
    assert f"{site.url('/docs/missing')}  http_error" in reader.output("failed")


def test_inspecting_a_page(reader, crawl):
    reader.follow("docs/inspect.md")
    assert "matches nothing" in reader.output("--set")
    assert json.loads(reader.output("--json"))["message"]["event"] == "new"
    assert not crawl.data.exists()


def test_searching_pages(reader):
    reader.follow("docs/search.md", end="## OpenSearch")
    site = reader.sites["example.org"]
    assert site.url("/docs/install") in reader.output("search install")
    for command in ("search green tea", "--json", "--db", "json_extract", "MATCH"):
        assert site.url("/docs/tea") in reader.output(command)


def test_documentation_for_a_language_model(reader):
    assert "index.md" in reader.follow("docs/for-language-models.md").output("ls docs")


def test_watching_prices(reader):
    assert reader.follow("docs/watching-prices.md").output("ls data").endswith(".csv\n")


def test_an_intranet(reader):
    first = reader.follow("docs/intranet.md").output("jq").splitlines()[0]
    assert "An example site." in json.loads(first)["text"]
