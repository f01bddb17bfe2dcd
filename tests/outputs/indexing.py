"""What the tests of both search indexes share: messages, and what each index must make of them."""

import asyncio
import sqlite3
from contextlib import closing

from tests.outputs.writing import message, url, writing

TIME = 1798171200000


def page(number, text="text", age=0, **fields):
    """`age` is in milliseconds after `TIME`."""
    made = {"title": f"Page {number}", "language": "en", "text": text, "time": TIME + age}
    return message(number, **(made | fields))


def removal(number, age, event="gone", **fields):
    return message(number, html="", event=event, time=TIME + age, **fields)


async def send(writer, *messages):
    """Write the messages together, and wait until each is settled."""
    for each in messages:
        writer.write_one(each["url"], each, None)
    await writer.flush()


def store(folder, *messages, output="sqlite"):
    """Write to a database. Returns the path of the usual one."""

    async def run():
        async with writing(folder, [output]) as writer:
            await send(writer, *messages)
            assert len(writer.delivered) == len(messages)

    asyncio.run(run())
    return folder / "pages.db"


def query(path, statement, *values):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement, values).fetchall()


def texts_in(path):
    return dict(query(path, "SELECT url, text FROM pages"))


# The messages of one page in the order in which they come, and the text that must be left.
HISTORIES = [
    ([page(0, "old"), page(0, "new", 1, event="changed")], "new"),
    ([page(1, "new", 1), page(1, "late repeat")], "new"),
    ([page(2, "first extraction"), page(2, "replayed")], "replayed"),
    ([page(3), removal(3, 1)], None),
    ([page(4), removal(4, 1, "moved"), page(4, "late repeat")], None),
    ([removal(5, 1, "withdrawn", reason="noindex"), page(5, "overtaken")], None),
    ([page(6), removal(6, 1), page(6, "back", 2), removal(6, 1)], "back"),
    ([removal(7, 0), page(7, "as old as its removal")], None),
    ([page(8, "as old as its removal"), removal(8, 0)], None),
    ([page(9, "kept"), removal(9, 1, "unchanged", status=304)], "kept"),
    ([page(10, "same but for noise", 1, event="unchanged")], "same but for noise"),
    ([removal(11, 3), removal(11, 1), page(11, "between two removals", 2)], None),
]
OUTCOME = {url(n): text for n, (_, text) in enumerate(HISTORIES) if text}


async def send_histories(writer, is_one_batch):
    if is_one_batch:
        return await send(writer, *(each for messages, _ in HISTORIES for each in messages))
    for turn in range(max(len(messages) for messages, _ in HISTORIES)):
        await send(writer, *(each[turn] for each, _ in HISTORIES if turn < len(each)))
    return None


TEXTS = {
    "green": "龙井是一种绿茶，产于杭州。价格为１２０元。",
    "black": "祁门红茶很香。叶子不绿，茶汤红亮。",
    "mixed": "使用Python编写爬虫，先安装ｓｃｒａｐｙ这个软件。",
    "english": "Installing the crawler takes a minute in a café. NOT a drop of green tea.",
    "japanese": "東京のラーメン屋",
}
# What a user types, and the pages that have it.
FINDS = [
    ("绿茶", {"green"}),
    ("茶", {"green", "black"}),
    ("香", {"black"}),
    ("祁门红茶", {"black"}),
    ("茶绿", set()),
    ("杭州 龙井", {"green"}),
    ("杭州 红茶", set()),
    ("python", {"mixed"}),
    ("Python编写", {"mixed"}),
    ("ＰＹＴＨＯＮ", {"mixed"}),
    ("scrapy", {"mixed"}),
    ("120元", {"green"}),
    ("install cafe", {"english"}),
    ("ラーメン", {"japanese"}),
]


def library():
    return [page(name, text, title="") for name, text in TEXTS.items()]


def names(urls):
    return [each.rpartition("/")[2] for each in urls]


# What a page's records, or a pipeline, may put in a message.
ODD = [
    page(0, fields={"price": 1}, metadata={"published": "2026-12-25", "jsonld": {"a": 1}}),
    page(1, fields={"price": {"low": "x"}}, metadata={"published": "soon", "jsonld": [[{"": 1}]]}),
    page(2, fields={f"name{n}": n for n in range(3000)}, **{f"key{n}": n for n in range(3000)}),
    page(3, fields={"": 1, "a..b": 2, ".": 3}, metadata={"author": {"name": "x"}}),
    page(4, fields="none", metadata=[1], title={"zh": "茶"}, language=None, depth="deep"),
    page(5) | {"_id": 1, "_source": 2, "title.zh": 3, "": 4, " ": 5, "other": 6, "number": 7},
    page(6, "x" * 40_000 + "\0", canonical="茶" * 20_000, status=2**63, relevance=1e300),
    page(7, id="x" * 600, time="yesterday"),
    page(8, id=8, time=2**63),
]
