"""A catalogue in SQLite whose records can be reached only through its search form."""

import html
import random
import re
import sqlite3
import threading
from functools import cache
from pydoc_data.topics import topics
from urllib.parse import parse_qsl

from tests.support.documentation import debian_reference

RESULTS = 20
SHELVES = ["art", "law", "maps", "music", "plays", "poems", "science", "sport", "tales", "travel"]
CHINESE_SHELVES = ["艺术", "法律", "地图", "音乐", "戏剧", "诗歌", "科学", "体育", "故事", "旅行"]


@cache
def english_texts():
    """Passages of 14 words from the language reference that ships with Python."""
    paragraphs = dict.fromkeys(re.split(r"\n\s*\n", "\n\n".join(topics.values())))
    words = re.findall(r"[A-Za-z]+", " ".join(paragraphs))
    passages = sorted({" ".join(words[at : at + 14]) for at in range(0, len(words) - 14, 14)})
    return random.Random(0).sample(passages, 1000)


@cache
def chinese_texts():
    """Passages of 24 characters from the Debian Reference (package debian-reference-zh-cn)."""
    chapters = sorted(debian_reference().glob("ch*.zh-cn.html"))
    book = "".join(path.read_text("utf-8") for path in chapters)
    text = "".join(re.findall("[一-龥，。]+", book))
    passages = sorted({text[at : at + 24] for at in range(0, len(text) - 24, 24)})
    return random.Random(0).sample(passages, 1000)


class Catalogue:
    """A site: call it with a request target for (status, content type, body).

    Records are at /record/N. A search shows the titles, the first third of the text, of the first
    20 that match. Chinese is served in GBK and always matched by substring. With `uneven`, one
    shelf holds most of the records.
    """

    def __init__(
        self, *, chinese=False, whole_words=True, needs_query=False, any_shelf=True, uneven=False
    ):
        self.chinese, self.needs_query, self.any_shelf = chinese, needs_query, any_shelf
        self.charset = "gbk" if chinese else "utf-8"
        self.shelves = CHINESE_SHELVES if chinese else SHELVES
        self.gap = " " if whole_words and not chinese else ""
        self.lock = threading.Lock()
        self.database = sqlite3.connect(":memory:", check_same_thread=False)
        self.database.execute("CREATE TABLE records (id INTEGER PRIMARY KEY, shelf, title, text)")
        rng = random.Random(1)
        for text in chinese_texts() if chinese else english_texts():
            title = text[:8] if chinese else " ".join(text.split()[:5])
            shelf = self.shelves[3] if uneven and rng.random() < 0.6 else rng.choice(self.shelves)
            row = (shelf, title, f" {text.lower()} ")
            self.database.execute("INSERT INTO records VALUES (NULL, ?, ?, ?)", row)

    def __call__(self, target):
        path, _, query = target.partition("?")
        if path == "/":
            welcome = (
                "欢迎查询本馆的文件和软件目录" if self.chinese else "Search all of the library."
            )
            return self._page(f"<p>{welcome}</p>")
        if path == "/search":
            return self._page(self._search(dict(parse_qsl(query, encoding=self.charset))))
        number = path.removeprefix("/record/")
        for title, text in self._select("title, text FROM records WHERE id = ?", number):
            return self._page(f"<h1>{title}</h1><p>{text}</p>")
        return 404, "text/plain", b"not found"

    def _select(self, sql, *values):
        with self.lock:
            return self.database.execute(f"SELECT {sql}", values).fetchall()

    def _search(self, fields):
        word, shelf = fields.get("q", "").strip().lower(), fields.get("shelf", "")
        if (self.needs_query and not word) or not (shelf or self.any_shelf):
            return "<p>Please fill in the form.</p>"
        rows = self._select(
            "id, title FROM records WHERE instr(text, ?) AND ? IN ('', shelf) ORDER BY id LIMIT ?",
            f"{self.gap}{word}{self.gap}" if word else " ",
            shelf,
            RESULTS,
        )
        items = "".join(f'<li><a href="/record/{n}">{title}</a>' for n, title in rows)
        return f"<p>Results for {html.escape(word)}</p><ul>{items}</ul>"

    def _page(self, content):
        options = '<option value="">-</option>' * self.any_shelf
        options += "".join(f"<option>{shelf}</option>" for shelf in self.shelves)
        form = f'<form action="/search"><input name="q"><select name="shelf">{options}</select>'
        body = f'<title>Library</title><nav><a href="/">Home</a>{form}</form></nav>{content}'
        return 200, f"text/html; charset={self.charset}", body.encode(self.charset)
