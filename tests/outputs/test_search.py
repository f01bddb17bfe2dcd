"""`streamspider search`: what it finds, in which order, and how it shows that."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamspider.errors import InputError
from streamspider.outputs import Outputs
from streamspider.outputs.sqlite.search import search
from streamspider.servers.deployment import Deployment
from tests.control.operating import Operator
from tests.outputs.indexing import FINDS, library, names, page, query, store
from tests.outputs.writing import url


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return store(tmp_path_factory.mktemp("search"), *library())


def found(path, words, limit=10):
    return names(hit.url for hit in search(path, words, limit))


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        *FINDS,
        ("安装软件", {"mixed"}),
        ("如何安装软件", {"mixed"}),
        ("杭州的龙井", {"green"}),
        ("红茶很香叶子", {"black"}),
        ("杭州红茶", set()),
        ("为什么呢", set()),
        ("scrapy和python", {"mixed"}),
        ("爬虫python", {"mixed"}),
        ("“安装软件”", set()),
        ("杭州，龙井", {"green"}),
        ('"绿茶，产于"', {"green"}),
        ("tea green", {"english"}),
        ('"green tea"', {"english"}),
        ('"tea green"', set()),
        ("NOT tea", {"english"}),
        ("tea OR 绿茶", set()),
        ('-tea* (green "drop', {"english"}),
        ("text:tea", set()),
        ("te*", set()),
    ],
)
def test_it_finds_the_pages_that_have_every_word(database, words, wanted):
    assert set(found(database, words)) == wanted


@given(st.text(st.sampled_from("\"'“”*^:-+(){}, \0\x1f\ue000\udc80AND绿茶，") | st.characters()))
def test_no_text_is_taken_for_syntax(database, words):
    try:
        assert len(search(database, words, 10)) <= 5
    except InputError as error:
        assert "Say what to search for" in str(error)


def test_a_title_counts_most_and_then_how_much_of_the_page_is_about_it(tmp_path):
    other = "别的事情。" * 50
    path = store(
        tmp_path,
        page("once", f"{other}绿茶"),
        page("title", other, title="绿茶"),
        page("often", f"{other}绿茶，绿茶，绿茶"),
        *(page(n, other) for n in range(5)),
    )
    assert found(path, "绿茶") == ["title", "often", "once"]
    assert found(path, "绿茶", 2) == ["title", "often"]


def test_words_that_very_many_pages_have_must_still_all_be_there(tmp_path, monkeypatch):
    monkeypatch.setattr("streamspider.outputs.sqlite.search._MANY", 1)
    texts = {"once": "the rare tea of old", "twice": "the rare tea rare tea", "lacks": "rare tea"}
    path = store(tmp_path, *map(page, texts, texts.values()), page(1, "the"), page(2, "the"))
    assert found(path, "the rare tea") == ["twice", "once"]


def test_a_snippet_is_the_passage_with_the_most_words_as_the_page_has_it(tmp_path):
    filler, chinese = "Nothing of note is said here. " * 20, "这里没有什么可说的。" * 20
    path = store(
        tmp_path,
        page(1, f"Tea first. {filler}We brewed\nthe tea (twice). {filler}"),
        page(2, f"{chinese}用80度的水泡绿茶，不要用Python！{chinese}"),
        page(3, filler, title="Coffee"),
        page(4, f"{chinese * 100}书里的乌龙茶。{chinese * 100}"),
    )

    def snippet(words):
        [hit] = search(path, words, 10)
        text, matches = hit.snippet
        return text, [text[start:end] for start, end in matches]

    text, matches = snippet("tea brewing")
    assert text.startswith("…We brewed the tea (twice). Nothing")
    assert text.removesuffix("…").split()[-1] in filler.split()
    assert (matches, len(text) < 170) == (["brewed", "tea"], True)
    text, matches = snippet("绿茶")
    assert text.startswith("…用80度的水泡绿茶，不要用Python！这里")
    assert (matches, len(text) < 90) == (["绿茶"], True)
    text, matches = snippet("的 乌龙")
    assert (text[:12], matches[:2]) == ("…书里的乌龙茶。这里没有", ["的", "乌龙"])
    assert snippet("coffee")[0].startswith("Nothing of note")


def test_a_page_without_text_is_found_by_its_markdown(tmp_path):
    assert found(store(tmp_path, page(1, None, markdown="# Oolong")), "oolong") == ["1"]


def test_a_row_that_a_user_deletes_is_not_found(tmp_path):
    path = store(tmp_path, page(1, "tea"), page(2, "tea"))
    query(path, "DELETE FROM pages WHERE url = ?", url(2))
    assert found(path, "tea") == ["1"]
    store(tmp_path, page(3, "coffee"))
    assert (found(path, "tea"), found(path, "coffee")) == (["1"], ["3"])


def test_the_command_prints_results_and_nothing_that_a_terminal_obeys(tmp_path, crawl):
    path = store(tmp_path, page(1, "Green\x1b[2J tea\u202e", title="Tea\x1b[2J\ntime"))
    operator = Operator(crawl)
    assert operator("search", "green", "tea", "--db", path).stdout == (
        f"Tea\\x1b[2J time\n  {url(1)}\n  Green [2J tea\\u202e\n"
    )
    assert operator.json("search", "tea", "--db", path) == [
        {"url": url(1), "title": "Tea\x1b[2J\ntime", "snippet": "Green [2J tea\u202e"}
    ]
    assert operator.json("search", "coffee", "--db", path) == []
    assert "No page has" in operator("search", "coffee", "--db", path).stderr
    assert not crawl.data.exists()


def test_the_command_says_what_is_missing(tmp_path, crawl, database):
    def refusal(*words):
        return Operator(crawl)("search", *words, status=2).stderr

    assert "no database at" in refusal("tea", "--db", tmp_path / "none.db")
    assert "not a database" in refusal("tea", "--db", tmp_path)
    assert "Say what to search for" in refusal("?", "--db", database)
    assert "There is no crawl" in refusal("tea")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_the_command_finds_the_database_by_the_crawls_rules(tmp_path, crawl):
    operator, seeds = Operator(crawl), [url(1)]
    operator("apply", crawl.file(seeds=seeds))
    assert "replay --set outputs=sqlite" in operator("search", "tea", status=2).stderr
    store(crawl.data / "test/pages", page(1, "tea"))
    assert [hit["url"] for hit in operator.json("search", "tea")] == [url(1)]
    store(tmp_path, page(2, "tea"), output=str(tmp_path / "named.db"))
    operator("apply", crawl.file(seeds=seeds, outputs=["jsonl", str(tmp_path / "named.db")]))
    assert [hit["url"] for hit in operator.json("search", "tea")] == [url(2)]


def test_the_command_starts_no_redis_to_find_the_database_that_a_crawl_has_written(tmp_path, crawl):
    deployment, path = Deployment(data_dir=crawl.data), tmp_path / "named.db"
    crawl.data.mkdir()

    async def write():
        outputs = Outputs(deployment.destination("site", "w"))
        await outputs.open([str(path)])
        outputs.write(page(1, "tea"), None, lambda failure: None)
        await outputs.close(60)

    asyncio.run(write())
    for name in ((), ("--name", "site")):
        assert [hit["url"] for hit in Operator(crawl).json("search", "tea", *name)] == [url(1)]
    assert "no crawl" in Operator(crawl)("search", "tea", "--name", "other", status=2).stderr
    assert not (crawl.data / ".redis").exists()
