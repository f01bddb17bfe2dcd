"""Crawls of a real DokuWiki, judged by its log, by its locks and by the messages."""

from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.dokuwiki import USER, DokuWiki
from tests.support.servers import wait_until

EVENTS = ["new", "changed", "gone", "moved", "withdrawn"]


@pytest.fixture
def wiki(tmp_path):
    with DokuWiki(tmp_path / "wiki") as server:
        yield server


def commands(wiki):
    """Each `do` that the wiki was asked for."""
    queries = (parse_qs(urlsplit(request.target).query) for request in wiki.requests)
    return {command for query in queries for command in query.get("do", ())}


def urls_of(wiki, pages):
    """The start page has a second URL, which it names as canonical."""
    return sorted([f"{wiki.origin}/", *map(wiki.url, pages)])


def index_of(messages):
    """What a consumer holds after applying every event: each page's HTML by its URL."""
    index = {}
    for message in messages:
        if message["event"] in ("new", "changed"):
            index[message["url"]] = message["html"]
        else:
            index.pop(message["url"], None)
    return index


@pytest.mark.parametrize("user", ["", USER], ids=["anonymous", "logged in"])
def test_every_page_is_published_cheaply_and_nothing_is_changed(wiki, crawl, user):
    pages = wiki.fill()
    headers = {}
    if user:
        wiki.restrict("team:*")
        headers["Cookie"] = wiki.log_in()
    crawl(seeds=wiki.url(), limitation=-1, headers=headers)

    assert len(pages) == 100
    assert crawl.urls == urls_of(wiki, pages)
    assert wiki.locks == []
    assert commands(wiki).isdisjoint({"edit", "logout", "revert"})
    assert {request.user for request in wiki.requests if request.target != "/robots.txt"} == {user}
    assert len(wiki.requests) <= 3 * len(pages)


def test_two_workers_log_in_and_get_the_private_pages_across_a_lapsed_session(wiki, crawl):
    pages = wiki.fill()
    wiki.restrict("team:*", "手册:*", "parts:*")
    defaults = {"limitation": -1, "parallelism": 2}
    file = crawl.file(
        seeds=[wiki.url()], events=EVENTS, login=[wiki.login_table()], defaults=defaults
    )
    workers = [crawl.start(config=file) for _ in range(2)]
    wait_until(lambda: len(wiki.requests) > 40, "the crawl to be under way")
    wiki.end_sessions()
    log = "".join(worker.wait().log for worker in workers)

    assert crawl.urls == urls_of(wiki, pages)
    assert all("do=logout" in message["html"] for message in crawl.pages)
    assert log.count("Logged in") == 2
    assert wiki.locks == []
    assert commands(wiki).isdisjoint({"edit", "logout", "revert"})


def test_with_actions_on_the_crawler_edits_and_logs_out(wiki, crawl):
    wiki.save({"start": "Only this."})
    headers = {"Cookie": wiki.log_in()}
    crawl(seeds=wiki.url(), limitation=-1, headers=headers, actions=True, max_depth=1)
    assert {"edit", "logout"} <= commands(wiki)


def test_a_seed_that_acts_is_fetched_and_locks_its_page(wiki, crawl):
    wiki.save({"start": "Only this."})
    crawl(seeds=f"{wiki.url()}&do=edit", max_depth=0)
    assert len(wiki.locks) == 1


def test_an_index_follows_edits_deletions_and_access_changes(wiki, crawl):
    pages = set(wiki.fill())
    team = {page for page in pages if page.startswith("team:")}
    wiki.restrict("parts:river")
    worker = crawl.start(
        seeds=wiki.url(), limitation=-1, mode="continuous", expire="4s", events=EVENTS
    )

    def await_index(expected, **edits):
        def is_true():
            index = index_of(crawl.pages)
            has_edits = all(text in index.get(wiki.url(page), "") for page, text in edits.items())
            return has_edits and sorted(index) == urls_of(wiki, expected)

        wait_until(is_true, "the index to follow the wiki")

    def events(page):
        messages = (message for message in crawl.pages if message["url"] == wiki.url(page))
        return [message["event"] for message in messages if message["event"] != "changed"]

    await_index(pages - {"parts:river"})

    deleted = {page: wiki.source(page) for page in ("guide:step_7", "手册:河流")}
    wiki.save(dict.fromkeys(deleted, ""))
    wiki.save({"news": "The ferry runs again.", "logout": "Rewritten. See [[news]]."})
    wiki.restrict("team:*")
    await_index(pages - team - set(deleted) | {"news"}, logout="Rewritten.")

    wiki.save(deleted)
    wiki.restrict()
    await_index(pages | {"news"})
    worker.stop()

    assert events("parts:river") == events("news") == events("start") == ["new"]
    assert [events(page) for page in deleted] == [["new", "gone", "new"]] * 2
    assert [events(page) for page in team] == [["new", "withdrawn", "new"]] * 20
    assert wiki.locks == []
