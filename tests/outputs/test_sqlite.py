"""The database holds the newest version of each page, whatever happens to it or its writers."""

import asyncio
import gzip
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from streamspider.errors import InputError, ServerError
from streamspider.outputs.sqlite.reading import stored_messages
from streamspider.outputs.sqlite.search import search
from tests.outputs.indexing import (
    FINDS,
    ODD,
    OUTCOME,
    TIME,
    library,
    names,
    page,
    query,
    removal,
    send,
    send_histories,
    store,
    texts_in,
)
from tests.outputs.writing import until, url, writing
from tests.support.crawling import ROOT


def assert_sound(path):
    assert query(path, "PRAGMA integrity_check") == [("ok",)]
    query(path, "INSERT INTO words (words) VALUES ('integrity-check')")
    assert query(path, "SELECT rowid FROM words") == query(
        path, "SELECT number FROM pages ORDER BY 1"
    )


@pytest.mark.parametrize("is_one_batch", [True, False])
def test_the_newest_version_wins_in_whatever_order_they_come(tmp_path, is_one_batch):
    async def run():
        async with writing(tmp_path, ["sqlite"]) as writer:
            await send_histories(writer, is_one_batch)
            assert {why for _, why in writer.calls} == {None}

    asyncio.run(run())
    path = tmp_path / "pages.db"
    assert list(tmp_path.iterdir()) == [path]
    assert texts_in(path) == OUTCOME
    assert [hit.url for hit in search(path, "replayed", 10)] == [url(2)]
    assert search(path, "extraction", 10) == search(path, "repeat", 10) == []
    assert query(path, "SELECT time, event, reason FROM removed WHERE url = ?", url(5)) == [
        (TIME + 1, "withdrawn", "noindex")
    ]
    assert_sound(path)


def test_messages_come_back_as_they_were_whatever_they_hold(tmp_path):
    path = store(tmp_path, *ODD, page(20), removal(20, 1))
    assert list(stored_messages(path)) == ODD
    assert query(path, "SELECT url FROM pages WHERE json_extract(fields, '$.price') = 1") == [
        (url(0),)
    ]


def test_a_reader_that_pauses_does_not_make_the_log_grow(tmp_path):
    path = store(tmp_path, page(1), page(2))
    messages = stored_messages(path)
    assert next(messages) == page(1)
    store(tmp_path, page(1, "again", 1), page(3))
    assert query(path, "PRAGMA wal_checkpoint(TRUNCATE)") == [(0, 0, 0)]
    assert list(messages) == [page(2), page(3)]


def test_a_named_path_is_used_whatever_its_characters(tmp_path):
    path = tmp_path / "新 folder" / "a?b#c%41.sqlite"
    store(tmp_path / "pages", page(1), output=str(path))
    assert list(stored_messages(path)) == [page(1)]
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda path: path.write_text("my notes\n" * 100), "not a database that StreamSpider"),
        (lambda path: path.write_text("\n"), "not a database that StreamSpider"),
        (lambda path: query(path, "CREATE TABLE pages (url)"), "not a database that StreamSpider"),
        (lambda path: query(store(path.parent), "PRAGMA user_version = 2"), "has format 2"),
    ],
)
def test_a_file_that_is_not_ours_is_refused_and_left_alone(tmp_path, make, words):
    make(path := tmp_path / "pages.db")
    before = path.read_bytes()
    with pytest.raises(InputError, match=words):
        store(tmp_path, page(1))
    with pytest.raises(InputError, match=words):
        list(stored_messages(path))
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_a_path_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ServerError, match=r"file/a\.db: .*file is in the way.*another path"):
        store(tmp_path, output=str(tmp_path / "file/a.db"))


def test_pages_wait_while_the_disk_is_full(tmp_path):
    pages = [page(n, f"word{n} " * 5000) for n in range(20)]

    async def run():
        async with writing(tmp_path, ["sqlite"]) as writer:
            limits = resource.getrlimit(resource.RLIMIT_FSIZE)
            resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
            try:
                sending = asyncio.create_task(send(writer, *pages))
                await until(lambda: writer.outputs.trouble)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            assert f"cannot be written to {tmp_path}/pages.db: disk" in writer.outputs.trouble
            assert writer.calls == []
            await sending
            assert len(writer.delivered) == 20

    asyncio.run(run())
    assert list(stored_messages(tmp_path / "pages.db")) == pages
    assert_sound(tmp_path / "pages.db")


def test_pages_wait_for_a_user_who_is_writing(tmp_path):
    async def run():
        async with writing(tmp_path, ["sqlite"]) as writer:
            with closing(sqlite3.connect(tmp_path / "pages.db", isolation_level=None)) as db:
                db.execute("BEGIN IMMEDIATE")
                writer.write_one(1, page(1), None)
                await asyncio.sleep(0.1)
                assert writer.calls == []
            await writer.flush()
            assert writer.delivered == [1]

    asyncio.run(run())


WRITER = """
import asyncio, pathlib, sys
from tests.outputs.indexing import page, send
from tests.outputs.writing import writing

async def run(folder, worker):
    async with writing(pathlib.Path(folder), ["sqlite"]) as writer:
        for line in sys.stdin:
            for number in range(int(line), int(line) + 30):
                await send(writer, page(number, worker, age=int(worker)))
            print(len(writer.delivered), flush=True)

asyncio.run(run(*sys.argv[1:]))
"""


@pytest.mark.slow
def test_workers_share_the_database_and_make_it_again_when_it_is_deleted(tmp_path):
    path = tmp_path / "pages.db"
    options = {"stdin": -1, "stdout": -1, "stderr": -1, "text": True, "cwd": ROOT}
    workers = [
        subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, str(n)], **options)
        for n in range(2)
    ]
    try:
        # First the file alone is deleted, and then its log files with it.
        for turn, deleted in enumerate(["nothing", "pages.db", "pages.db*"]):
            for file in tmp_path.glob(deleted):
                file.unlink()
            for worker in workers:
                print(turn * 30, file=worker.stdin, flush=True)
            assert [int(worker.stdout.readline()) for worker in workers] == [turn * 30 + 30] * 2
            assert texts_in(path) == {url(turn * 30 + n): "1" for n in range(30)}
    finally:
        logs = [worker.communicate()[1] for worker in workers]
    assert [log.count("streamspider republish") for log in logs] == [2, 2]
    assert_sound(path)


def test_the_first_format_is_still_read_and_written(tmp_path):
    path = tmp_path / "pages.db"
    path.write_bytes(gzip.decompress((ROOT / "tests/fixtures/pages-1.db.gz").read_bytes()))
    assert list(stored_messages(path)) == library()
    for words, wanted in FINDS:
        assert set(names(hit.url for hit in search(path, words, 10))) == wanted, words
    store(tmp_path, removal("green", 1), page("removed", "a late repeat"))
    assert search(path, "绿茶", 10) == search(path, "repeat", 10) == []
    assert_sound(path)
