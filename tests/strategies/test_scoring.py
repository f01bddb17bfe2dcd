import math
import re

import pytest

from streamspider.rules import Focus
from streamspider.strategies import Link, Page, load_strategy
from streamspider.strategies.focused import OFF_TOPIC_PAGES
from tests.strategies.simulation import ORIGIN, crawl_by_score, pagerank, read_folder
from tests.support.documentation import debian_reference, python_docs

pytestmark = pytest.mark.xdist_group("scoring")  # `read_folder` is slow, and cached


@pytest.fixture
def docs():
    return read_folder(python_docs(), "index.html")


def focused(keywords):
    return load_strategy("focused", Focus(keywords=tuple(keywords.split())))


def page(text="", links=(), score=1.0):
    return Page(
        f"{ORIGIN}/", "", text, 0, score, [Link(ORIGIN + url, label) for url, label in links]
    )


def chapter(name):
    contents = (python_docs() / "library" / f"{name}.html").read_text("utf-8")
    files = re.findall(r'toctree-l1"><a class="reference internal" href="([^"#]+)"', contents)
    return sorted(f"{ORIGIN}/library/{file}" for file in files)


@pytest.mark.parametrize("lag", [0, 1])
@pytest.mark.slow
def test_the_first_fifth_of_an_importance_crawl_holds_most_of_the_pagerank(docs, lag):
    first = crawl_by_score(docs, load_strategy("importance", Focus()), lag, len(docs) // 5)
    assert sum(map(pagerank(docs).get, first)) >= 0.55


def test_a_page_gives_away_only_the_importance_that_it_has():
    strategy, links = load_strategy("importance", Focus()), [("/a", ""), ("/b", "")]
    assert strategy.score(page(links=links, score=0.5)).links == [0.25, 0.25]
    assert strategy.score(page(links=links, score=0.0)).links == [2**-60, 2**-60]
    assert strategy.score(page()).links == []


@pytest.mark.parametrize("lag", [0, 1])
@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("internet", "internet protocol http url server"),
        ("markup", "xml html markup parser"),
        ("ipc", "network socket asynchronous interprocess communication"),
        ("concurrency", "thread process concurrent parallel"),
        ("persistence", "persistence database serialization"),
    ],
)
@pytest.mark.slow
def test_a_focused_crawl_gets_a_chapter_early(docs, name, keywords, lag):
    first = crawl_by_score(docs, focused(keywords), lag, 65)
    assert len(set(first) & set(chapter(name))) >= 0.8 * len(chapter(name))


@pytest.mark.slow
def test_example_pages_stand_in_for_keywords(docs):
    wanted = chapter("archiving")
    summariser, learner = (load_strategy("focused", Focus(examples=wanted[:2])) for _ in "12")
    learner.learn([summariser.summarise(Page(url, *docs[url][:2], 0, 1, [])) for url in wanted[:2]])
    assert len(set(crawl_by_score(docs, learner, limit=65)) & set(wanted)) >= 0.8 * len(wanted)


@pytest.mark.parametrize(
    ("keywords", "file"),
    [("软件包管理", "ch02"), ("网络设置", "ch05"), ("国际化 本地化", "ch08"), ("数据转换", "ch11")],
)
@pytest.mark.slow
def test_chinese_keywords_lead_straight_to_their_chapter(keywords, file):
    book = read_folder(debian_reference(), "index.zh-cn.html", ".zh-cn.html")
    assert f"{ORIGIN}/{file}.zh-cn.html" in crawl_by_score(book, focused(keywords), limit=3)


@pytest.mark.parametrize(
    ("keyword", "link"),
    [
        ("batteries", ("/1", "A new battery")),
        ("solar", ("/solar-roofs", "")),
        ("太阳能", ("/%E5%A4%AA%E9%98%B3%E8%83%BD", "")),
        ("茶", ("/1", "绿茶的种类")),
        ("ラーメン", ("/1", "東京のラーメン店")),
        ("xml", ("/1", "ＸＭＬ入门")),
        ("5G", ("/1", "中国5G网络")),
        ("H5N1", ("/h5n1-cases", "")),
        ("5G", ("/1", "５Ｇの基地局")),
        ("Ｈ５Ｎ１", ("/1", "H5N1")),
        ("C++", ("/1", "Modern C++11, again")),
        ("पानी", ("/1", "पीने का पानी")),
    ],
)
def test_a_link_that_matches_goes_before_one_that_does_not(keyword, link):
    other, matching = focused(keyword).score(page(links=[("/0", "其他 other 25GB C"), link])).links
    assert matching > other


def chain(texts):
    links = [[Link(str(n + 1), "next")] for n in range(len(texts) - 1)] + [[]]
    return {str(n): ("", text, links[n]) for n, text in enumerate(texts)}


def test_a_path_crosses_a_few_off_topic_pages_and_is_then_given_up():
    detour = ["cooking"] * (OFF_TOPIC_PAGES - 1)
    texts = ["solar", *detour, "solar", *detour, "solar", *["cooking"] * 50]
    assert len(crawl_by_score(chain(texts), focused("solar"))) == 3 * OFF_TOPIC_PAGES + 1


@pytest.mark.slow
def test_relevance_does_not_depend_on_what_a_worker_has_seen(docs):
    def relevance(strategy, name):
        url = f"{ORIGIN}/library/{name}.html"
        return strategy.score(Page(url, *docs[url][:2], 1, 0.5, [])).relevance

    veteran = focused("xml html markup parser")
    crawl_by_score(docs, veteran, limit=20)
    on_topic = relevance(veteran, "html.parser")
    assert math.isclose(on_topic, relevance(focused("xml html markup parser"), "html.parser"))
    assert 0 <= relevance(veteran, "decimal") < 0.1 < 0.5 < on_topic <= 1
