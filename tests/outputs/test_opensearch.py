"""The opensearch output, on a real server. One serves every test, and is restarted once."""

import asyncio
import itertools
import json
import sqlite3
import ssl
import time
from base64 import b64encode
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

import pytest

from streamspider.errors import ServerError
from tests.control.operating import Operator
from tests.outputs.indexing import (
    FINDS,
    HISTORIES,
    ODD,
    OUTCOME,
    TIME,
    library,
    names,
    page,
    removal,
    send,
    send_histories,
    texts_in,
)
from tests.outputs.writing import until, url, writing
from tests.support.reader import Reader
from tests.support.servers import HOST, wait_until
from tests.support.servers.loopback import write_certificates
from tests.support.servers.opensearch import OpenSearchServer
from tests.support.site import Answer, prose

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("opensearch")]
_names = (f"pages{n}" for n in itertools.count())


@pytest.fixture(scope="module")
def server():
    with OpenSearchServer(**{"http.max_content_length": "1mb"}) as made:
        yield made


class Index:
    """One test's index on the server."""

    def __init__(self, server, folder):
        self._server, self._folder, self.name = server, folder, next(_names)
        self.url = f"{server.url}/{self.name}"

    def call(self, method, path="", body=None):
        return self._server.call(method, f"/{self.name}{path}", body)

    def documents(self, search=None):
        return self._server.documents(self.name, search)

    @property
    def texts(self):
        return {each["url"]: each["text"] for each in self.documents()}

    @property
    def mapping(self):
        return self.call("GET", "/_mapping")[self.name]["mappings"]

    def run(self, story, address=None):
        """Await `story(writer)`. Returns why each page that failed did, by its URL."""

        async def run():
            options = {"opensearch_url": address or self.url}
            async with writing(self._folder, ["opensearch"], **options) as writer:
                await story(writer)
                return {key: why for key, why in writer.calls if why}

        return asyncio.run(run())

    def store(self, *messages, address=None):
        return self.run(lambda writer: send(writer, *messages), address)


@pytest.fixture
def index(server, tmp_path):
    return Index(server, tmp_path)


def passed_on(server, hit):
    """What the server answers to a request that a `Site` in front of it got."""
    with closing(HTTPConnection(HOST, server.port)) as connection:
        path, headers = hit.path.removeprefix("/gate"), {"Content-Type": "application/json"}
        connection.request(hit.method, path, hit.body, headers)
        response = connection.getresponse()
        return Answer(response.read(), response.status, type="application/json")


@pytest.mark.parametrize("is_one_batch", [True, False])
def test_the_newest_version_wins_even_once_deletions_are_forgotten(server, index, is_one_batch):
    assert index.run(lambda writer: send_histories(writer, is_one_batch)) == {}
    assert index.texts == OUTCOME
    index.call("PUT", "/_settings", {"gc_deletes": "0s"})

    def is_forgotten():
        """Whether the server would take a write that is older than its deletion."""
        index.call("POST", "/_refresh")
        path = f"/{index.name}/_doc/id4?version=1&version_type=external"
        return server.call("DELETE", path, statuses=(404, 409)).get("result")

    wait_until(is_forgotten, "the server to forget")
    assert index.store(*(each for messages, _ in HISTORIES for each in messages)) == {}
    assert index.texts == OUTCOME
    assert f"{index.name}-removed" not in server.call("GET", "/*/_settings")


def test_chinese_and_english_are_found_with_no_plugin(index):
    def found(kind, **options):
        return set(names(each["url"] for each in index.documents({kind: {"text": options}})))

    index.store(*library())
    for words, wanted in FINDS:
        assert found("match", query=words, operator="and") == wanted, words
    assert found("match_phrase", query="使用Python编写爬虫") == {"mixed"}
    assert found("match_phrase", query="编写使用") == set()


def test_no_message_changes_the_mapping_or_is_refused(index):
    index.store()
    before = index.mapping
    assert index.store(*ODD) == {}
    assert index.mapping == before
    documents = {each["url"]: each for each in index.documents()}
    for message in ODD:
        document = documents[message["url"]]
        assert document | document.pop("other", {}) == message
    assert [documents[url(n)]["fields"] for n in (0, 1)] == [ODD[0]["fields"], ODD[1]["fields"]]
    dated = index.documents({"range": {"metadata.published": {"gte": "2026-01-01"}}})
    assert names(each["url"] for each in dated) == ["0"]


def test_a_page_that_is_rejected_or_too_large_fails_alone(index):
    index.store()
    index.call("PUT", "/_mapping", {"properties": {"fields.price": {"type": "float"}}})
    pages = [page(n, fields={"price": n}, html="x" * 100_000) for n in range(20)]
    pages[3]["fields"], pages[7]["html"] = {"price": "ask us"}, "x" * 2**20
    failures = index.store(*pages)
    assert list(failures) == [url(3), url(7)]
    assert "rejects it: mapper_parsing_exception" in failures[url(3)]
    assert "fields.price" in failures[url(3)]
    assert f"bytes are more than {index.url} takes" in failures[url(7)]
    assert set(index.texts) == {url(n) for n in range(20)} - set(failures)
    assert len(index.documents({"range": {"fields.price": {"gte": 10}}})) == 10


def test_pages_wait_out_a_busy_a_blocked_and_a_closed_index(server, index):
    def limit_requests(size):
        settings = {"network.breaker.inflight_requests.limit": size}
        server.call("PUT", "/_cluster/settings", {"transient": settings})

    def setting(name):
        return lambda value: index.call("PUT", "/_settings", {f"index.{name}": value})

    def set_state(state):
        index.call("POST", state)

    faults = [
        (limit_requests, "10kb", None, "circuit_breaking_exception"),
        (setting("blocks.read_only_allow_delete"), True, None, "cluster_block_exception"),
        (setting("blocks.write"), True, None, "cluster_block_exception"),
        (set_state, "/_close", "/_open", "index_closed_exception"),
    ]

    async def story(writer):
        for turn, (change, broken, mended, words) in enumerate(faults):
            change(broken)
            try:
                pages = [page(n, f"turn {turn}", turn, html="x" * 20_000) for n in range(5)]
                sending = asyncio.create_task(send(writer, *pages))
                await until(lambda: writer.outputs.trouble)
                assert words in writer.outputs.trouble
                assert writer.outputs.take_pages == (change is limit_requests)
                assert len(writer.calls) == 5 * turn
            finally:
                change(mended)
            await sending
            assert index.texts == {url(n): f"turn {turn}" for n in range(5)}
            assert writer.outputs.trouble is None

    assert index.run(story) == {}
    setting("blocks.write")(True)
    with pytest.raises(ServerError, match="cluster_block_exception"):
        index.store()


def test_only_the_actions_that_were_turned_away_are_sent_again(server, index, site):
    def every_other(hit):
        """Answers as a node does on which one shard's queue is full."""
        if b'"html"' not in hit.body:
            return passed_on(server, hit)
        lines = hit.body.splitlines(keepends=True)
        actions = [lines[n] + lines[n + 1] for n in range(0, len(lines), 2)]
        hit.body = b"".join(actions[::2])
        taken.extend(actions[::2])
        full = {"index": {"status": 429, "error": {"type": "rejected_execution_exception"}}}
        items = [full] * len(actions)
        items[::2] = json.loads(passed_on(server, hit).body)["items"]
        return Answer(json.dumps({"items": items}))

    site.fallback, taken = every_other, []
    assert index.store(*map(page, range(6)), address=site.url(f"/{index.name}")) == {}
    assert len(taken) == len(index.texts) == 6


def test_a_deleted_index_is_made_again_with_its_mapping(server, index, site, caplog):
    def gate(hit):
        if b"deleted just before" in hit.body:
            index.call("DELETE")
        return passed_on(server, hit)

    async def story(writer):
        mapping = index.mapping
        await send(writer, page(1), removal(9, 1))
        await send(writer, page(2, "deleted just before this write", fields={"a": 1}))
        assert (list(index.texts), index.mapping) == ([url(2)], mapping)
        index.call("DELETE")
        index.call("DELETE", "-removed")
        server.call("DELETE", f"/_index_template/streamspider-{index.name}")
        await send(writer, page(3, fields={"a": 1}), removal(8, 1))
        assert (list(index.texts), index.mapping) == ([url(3)], mapping)

    site.fallback = gate
    assert index.run(story, site.url(f"/{index.name}")) == {}
    assert caplog.text.count("streamspider republish") == 1
    assert [each["time"] for each in server.documents(f"{index.name}-removed")] == [TIME + 1]


def test_an_index_of_the_users_own_is_used_as_it_is_even_by_an_alias(server, index):
    mine = {"dynamic": "false", "properties": {"text": {"type": "keyword"}}}
    index.call("PUT", "", {"mappings": mine, "aliases": {"live": {}}})
    assert index.store(page(1), page(2), removal(2, 1), address=f"{server.url}/live") == {}
    assert (list(index.texts), index.mapping) == ([url(1)], mine)


def test_it_logs_in_over_tls_with_a_private_authority(server, index, new_site, tmp_path):
    authority, certificate = write_certificates(tmp_path)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=authority)
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_cert_chain(certificate)
    accepted = (f"Basic {b64encode('me:p@ss/密'.encode()).decode()}", "ApiKey a+b/c==")

    def gate(hit):
        if hit.headers["Authorization"] not in accepted:
            return Answer("Unauthorized", 401)
        if "_index_template" in hit.path:  # which needs a right on the whole cluster
            return Answer("Forbidden", 403)
        return passed_on(server, hit)

    (site := new_site(HOST, tls=context)).fallback = gate
    rest = f"{HOST}:{site.port}/gate/{index.name}?cacertfile={authority}&certfile={certificate}"
    index.store(page(1), address=f"https://me:p%40ss%2F密@{rest}")
    index.store(page(2), address=f"https://{rest}&api_key=a+b/c==")
    with pytest.raises(ServerError, match="Check the user and the password"):
        index.store(page(3), address=f"https://me:wrong@{rest}")
    assert sorted(index.texts) == [url(1), url(2)]


def test_a_continuous_crawl_keeps_both_indexes_equal_to_a_changing_site(server, index, site, crawl):
    offered = {}

    def offer(path, words):
        offered[site.url(path)] = text = f"{prose(path)}, {words}"
        site.serve(path, f"<meta charset=utf-8><title>{path}</title><p>{text}</p>")

    def remove(path, **answer):
        del offered[site.url(path)]
        site.serve(path, "<p>No longer here", **answer)

    def change_site(turn, words):
        """Pages change, go, move, are hidden, appear and return."""
        for n in range(5):
            offer(f"/{n}", words)
        gone, moved, hidden = (f"/{5 + 3 * turn + n}" for n in range(3))
        remove(gone, status=404)
        remove(moved, status=301, headers={"Location": f"/moved/{turn}"})
        remove(hidden, headers={"X-Robots-Tag": "noindex"})
        offer(f"/moved/{turn}", words)
        if turn:
            offer(f"/{2 + 3 * turn}", words)

    def await_both():
        def are_equal():
            time.sleep(0.2)  # each look makes the server write a segment
            with suppress(sqlite3.OperationalError, HTTPException):  # it is not made yet
                return path.exists() and texts_in(path) == offered and index.texts == offered
            return False

        wait_until(are_equal, "both indexes to equal the site")

    for n in range(14):
        offer(f"/{n}", "绿茶")
    file = crawl.file(
        seeds=list(offered),
        mode="continuous",
        lease=2,
        outputs=["sqlite", "opensearch"],
        defaults={"poll": 1, "expire": 1, "max_expire": 1, "backoff": 0.05, "limitation": -1},
    )
    crawl.env["OPENSEARCH_URL"] = index.url.replace("//", "//me:secret@")
    path = crawl.data / "test/pages/pages.db"
    first, second = crawl.start(config=file), crawl.start(config=file)
    for worker in (first, second):
        worker.await_log(f"{path} and {index.url}")
    await_both()

    change_site(0, "红茶")
    await_both()

    server.kill()
    change_site(1, "白茶")
    # The worker to die is one that holds pages which only the database has.
    doomed = wait_until(
        lambda: next((w for w in (first, second) if "Pages wait" in w.log), None), "the outage"
    )
    doomed.kill()
    server.start()
    await_both()

    change_site(2, "黑茶")
    await_both()

    path.unlink()
    index.call("DELETE")
    Operator(crawl)("republish")
    await_both()
    survivor = (second if doomed is first else first).stop()
    assert texts_in(path) == index.texts == offered
    wanted = sorted(address for address, text in offered.items() if "黑茶" in text)
    assert sorted(hit["url"] for hit in Operator(crawl).json("search", "黑茶")) == wanted
    assert sorted(each["url"] for each in index.documents({"match": {"text": "黑茶"}})) == wanted
    assert Operator(crawl).json("failed") == []
    assert "secret" not in doomed.log + survivor.log


def test_the_commands_of_the_guide_run(index, crawl, new_site):
    crawl.env["OPENSEARCH_URL"] = index.url
    reader = Reader(crawl, new_site).follow("docs/search.md", start="## OpenSearch")
    assert reader.sites["example.org"].url("/docs/tea") in index.texts
    assert '"timed_out":false' in reader.output("_search")
    assert '{"acknowledged":true}' in reader.output("_mapping")
