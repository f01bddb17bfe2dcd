"""Whether a page brings content that its site has not shown before."""

import re
from array import array
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple
from urllib.parse import unquote_plus

from xxhash import xxh3_64_intdigest as fingerprint

from streamspider.web.html.document import Document
from streamspider.web.traps.figures import LEAST_FIGURES, TABLE_ROWS, figures_in
from streamspider.web.traps.numbered_pages import counted_links, series_of
from streamspider.web.traps.shapes import (
    CALENDAR,
    ITEM_WORDS,
    NUMBERED,
    PAGE_WORDS,
    TOKEN,
    is_filtered,
    shape_of,
    split_target,
    without_tokens,
)
from streamspider.web.urls import resolve

#: Two bytes each.
SLOTS = 6_000_011
#: Text is read this many characters at a time, until something new turns up.
PORTION = 3_000
TEXT_READ = 120_000
#: What is new in this many characters is shared with other workers.
TEXT_SHARED = 9_000
MOST_MARKS = 200
#: Unknown lines get a closer look this many bytes at a time.
BATCH = 200
#: This many unknown lines of this many bytes are new without a closer look.
PROSE_LINES, PROSE_LENGTH = 3, 160
#: So many pages of a site may differ in nothing but their numbers.
NUMBERED_PAGES = 2_500
#: After so many of those, 2026 is one more number rather than a year.
SERIES = 20
#: The numbers in a terse page's links may be this many times the count of such pages so far.
REACH = 50
#: This many links, or characters, beside a page's number make a list.
LIST_LINKS, LIST_LENGTH = 5, 100
#: A text that is longer than this is more than a caption.
CAPTION_LENGTH = 300

_DATE_WORDS = frozenset(
    re.findall(
        r"\w+",
        """january february march april may june july august september october november december
        jan feb mar apr jun jul aug sep sept oct nov dec monday tuesday wednesday thursday friday
        saturday sunday mon tue tues wed thu thur thurs fri sat sun calendar year month week day
        januar februar märz mai juni juli oktober dezember montag dienstag mittwoch donnerstag
        freitag samstag sonntag janvier février mars avril juin juillet août septembre octobre
        novembre décembre lundi mardi mercredi jeudi vendredi samedi dimanche enero febrero marzo
        abril mayo junio julio agosto septiembre octubre noviembre diciembre lunes martes miércoles
        jueves viernes sábado domingo gennaio febbraio aprile maggio giugno luglio settembre ottobre
        dicembre lunedì martedì mercoledì giovedì venerdì sabato domenica janeiro fevereiro março
        maio junho julho setembro outubro novembro dezembro januari februari maart mei augustus
        январь февраль март апрель май июнь июль август сентябрь октябрь ноябрь декабрь января
        февраля марта апреля мая июня июля августа сентября октября ноября декабря понедельник
        вторник среда четверг пятница суббота воскресенье""",
    )
)
_HAN_NUMBER = "[〇零一二三四五六七八九十廿]"
_FLEETING = re.compile(
    # Addresses, dates, times and running times.
    r"https?://\S+|(?<!\S)\.{0,2}/[\w%?]\S*"
    r"|(?<!\d)(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}t?|\d{4}[-/]\d\d?(?!\d)|\d\d?/\d{4}"
    r"|\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[ap]m|z)?|\d{10,19}\.\d+|\d\d?(?:st|nd|rd|th)\b"
    r"|\d{1,9}(?:\.\d+)? ?(?:ms|s|secs?|seconds?|minutes?|hours?|queries|views|visitors)\b"
    r"|\d{1,9} ?(?:[年月日号號时時分秒周週년월일]|小时))"
    rf"|{_HAN_NUMBER}{{1,4}}[年月日]|[正冬腊闰]月|初{_HAN_NUMBER}|廿{_HAN_NUMBER}"
    r"|(?:星期|周|週|礼拜)[一二三四五六日天]|[月火水木金土日]曜日?|[월화수목금토일]요일"
    # How many things a list holds.
    r"|\(\d+\)|(?<!\d)\d{1,9} (?:matching )?(?:results?|items?|products?|match(?:es)?|hits|found)\b"
    r"|(?<!\d)\d{1,9} ?[-–] ?\d+ of \d+|\b(?:of|found|showing|visitor|request|hits?):? #?\d+"
    r"|(?:共|找到) ?\d+"
)
# Whatever `_FLEETING` or `TOKEN` matches has one of these.
_MAY_VARY = re.compile(r"[-\d/年月日初廿期周週拜曜요]")
_NOTHING_HERE = re.compile(
    r"not found|nothing (?:here|found|to)|not exist|no (?:more |such )?(?:results|events|items"
    r"|posts|products|entries|page)|没有找到|未找到|不存在|暂无(?:数据|内容|记录|结果)|没有更多"
)
_PIECE = re.compile(r"[,;|·•]\s|[，、；]")
_WORD = re.compile(r"\d+(?:[.,]\d+)?|[a-z]+(?![^\W\d_])|[^\W\d_]+")
_LABEL = re.compile(rf"{PAGE_WORDS}|{ITEM_WORDS}|no|id|.*(?:第|商品|产品|文章|编号)")
_LAST_NUMBER = re.compile(r"(?<!\d)(\d+)(?:\.[a-z]+|/)?$")
_PAGE_NUMBER = re.compile(r"[pP第](?:(?<=第)|(?<!\w.)(?i:age)) ?(\d+)")
_NUMBERING = re.compile(
    rf"{_PAGE_NUMBER.pattern}|^(?:[^\w\n]|\d)+$|\d\d?(?::\d\d)+|(?<![\d.])[\d.]+ ?m?s(?:ec|\b)",
    re.IGNORECASE | re.MULTILINE,
)
_NUMBER = re.compile(r"\d+")
_DIGITS = b"0123456789"
_HOLDS_URL = re.compile(r"\?.*(?:/|%2f)", re.IGNORECASE)
_YEAR = re.compile(r"(?:19|20)\d\d")


class News(NamedTuple):
    """A barren page has no marks."""

    marks: list[int]  # hashes of what is new
    in_pictures: bool = False  # only its images are


class Novelty:
    """One worker's memory of the lines it has read, to tell pages that say nothing new.

    It takes 12 MB however long the crawl runs: new lines push old ones out.
    """

    def __init__(self) -> None:
        self._table = array("H", [0]) * SLOTS
        self._numbered = array("I", [0]) * 65_521

    def news(self, document: Document, in_full: bool = False) -> News:
        """What the page shows and no other URL of its origin has.

        Dates, tokens, counts, echoes of the URL and a new order of known lines are no news. Reading
        stops at the first news, unless the marks are wanted `in_full`, to compare with others'.
        """
        url, text = document.url, f"{document.title}\n{document.text[:TEXT_READ]}"
        site = fingerprint(_encode(url[: url.find("/", 8)]))
        own = fingerprint(_encode(url), site + 1)
        marks, numbering = self._new_text(site, document, text, in_full)
        if in_full or not marks:
            marks += self._new_figures(site, text) + self._new_name(site, document, text)
        is_stale = bool(numbering and not marks) and self._repeats_a_list(site, document, text)
        marks += [] if is_stale else numbering
        pictures = [] if marks else self._new_images(site, document, text)
        if not (marks or pictures or is_stale) and self._is_counted(site, document):
            marks = [own]
        if marks or pictures:
            self._add(own)
            return News((marks or pictures)[:MOST_MARKS], bool(pictures))
        return News([own] if self._table[own % SLOTS] == own >> 48 | 1 else [])

    def is_repeat(self, link: str) -> bool:
        """Whether this link was asked about before with another session id, or the like."""
        if "?" not in link and ";" not in link and link.count("/") < 4:
            return False
        # A token that ends a path is the name of a thing.
        if "=" not in link and not _has_token(link[link.find("/", 8) : link.rfind("/", 0, -1)]):
            return False
        plain = without_tokens(link)
        return plain != link and not self._add(fingerprint(_encode(plain)))

    def _is_counted(self, site: int, document: Document) -> bool:
        links, url = counted_links(document), document.url
        if links is None:
            return False
        shapes = {shape for shape, _ in links}
        new_shapes = [each for each in shapes if self._add(fingerprint(_encode(each), site + 3))]
        series = _encode(series_of(url))
        count = self._lookalikes(site + 3, series, 0)
        highest = max((number for _, number in links), default=0)
        if (
            new_shapes
            or highest > REACH * (count + SERIES)
            or (highest and count >= NUMBERED_PAGES)
        ):
            return False
        self._lookalikes(site + 3, series, bool(highest))
        return True

    def _add(self, mark: int) -> bool:
        """Remember a fingerprint, and tell whether it was new."""
        slot, tag = mark % SLOTS, mark >> 48 | 1
        new = self._table[slot] != tag
        self._table[slot] = tag
        return new

    def _new_text(
        self, site: int, document: Document, text: str, in_full: bool
    ) -> tuple[list[int], list[int]]:
        """The marks of new statements; and apart from them, of those that only number the page."""
        table, url, reader, start = self._table, document.url, None, 0
        marks: list[int] = []
        numbering: list[int] = []
        while start < len(text) and not (marks and start >= TEXT_SHARED * in_full):
            end = text.find("\n", start + PORTION) + 1 or len(text)
            portion, start = _encode(text[start:end]), end
            unknown, prose = [], []
            for line in portion.split(b"\n"):
                mark = fingerprint(line, site)
                slot, tag = mark % SLOTS, mark >> 48 | 1
                if table[slot] != tag:
                    table[slot] = tag
                    unknown.append(line)
                    if len(line) >= PROSE_LENGTH + len(url):
                        prose.append(mark)
            if len(prose) >= PROSE_LINES:
                marks += prose
                continue
            for lines in _batches(unknown):
                reader = reader or _Reader(url, text, self._lookalikes(site, portion, 0) >= SERIES)
                said = {
                    each: fingerprint(_encode(each), site + 2) for each in reader.statements(lines)
                }
                new = [each for each, mark in said.items() if self._add(mark)]
                if not new or _is_gibberish(new, document.hrefs):
                    continue
                if (
                    not (marks or numbering)
                    and self._lookalikes(site, portion, 1) >= NUMBERED_PAGES
                ):
                    return [], []
                for each in new:
                    (numbering if reader.is_numbering(each) else marks).append(said[each])
                if marks and not in_full:
                    break
        return marks, numbering

    def _new_figures(self, site: int, text: str) -> list[int]:
        """A few figures that change are a clock or a counter. Many are a table."""
        rows, new = list(figures_in(text)), dict[int, int]()
        for start in range(0, len(rows) - TABLE_ROWS + 1, TABLE_ROWS):
            # Known rows in a new order say nothing, but new figures under the same labels do.
            part = rows[start : start + TABLE_ROWS]
            is_known = not self._add(fingerprint(_encode(str([row.label for row in part])), site))
            if self._add(mark := fingerprint(_encode(str(part)), site + 4)) and is_known:
                new[mark] = sum(row.size for row in part)
        for row in rows:
            if self._add(mark := fingerprint(_encode(str(row)), site + 4)):
                new[mark] = row.size
        return list(new) if sum(new.values()) >= LEAST_FIGURES else []

    def _new_name(self, site: int, document: Document, text: str) -> list[int]:
        """A page that is headed by a name of its own is about that thing, such as a town."""
        name = _last_name(document.url)
        headings = text[:CAPTION_LENGTH].lower().replace("-", " ").split("\n")
        is_headed = name in headings[0] or any(line.startswith(name) for line in headings)
        if len(name) < 2 or not is_headed or _says_nothing_here(text):
            return []
        others = map(_last_name, document.hrefs[:MOST_MARKS])
        if not _DATE_WORDS.isdisjoint(name.split()) or _is_gibberish(
            f"{name} {' '.join(others)}".split(), []
        ):
            return []
        mark, series = fingerprint(_encode(name), site + 7), _encode(shape_of(document.url)[0])
        return (
            [mark]
            if self._add(mark) and self._lookalikes(site + 7, series, 1) < NUMBERED_PAGES
            else []
        )

    def _new_images(self, site: int, document: Document, text: str) -> list[int]:
        """Not a captcha, whose query has a token, nor a QR code or a counter, which has a URL."""
        if _says_nothing_here(text):
            return []
        sources = (
            without_tokens(f"http://h/{source}") if "?" in source else source
            for source in document.images[:MOST_MARKS]
            if not source.startswith("data:") and not _HOLDS_URL.match(source, source.find("?"))
        )
        marks = (fingerprint(_encode(source), site + 5) for source in sources)
        new = [mark for mark in marks if self._add(mark)]
        if len(text) > CAPTION_LENGTH and self._add(fingerprint(_encode(text), site + 5)):
            return []  # Its original's images were never looked at.
        is_endless = new and self._lookalikes(site + 5, _encode(text), 1) >= NUMBERED_PAGES
        return [] if is_endless else new

    def _repeats_a_list(self, site: int, document: Document, text: str) -> bool:
        """Whether another page had these links and, but for numbering and times, this text."""
        own, hrefs = series_of(document.url), dict.fromkeys(document.hrefs[:MOST_MARKS])
        urls = filter(None, (resolve(href, document.base, document.charset) for href in hrefs))
        links = sorted(url for url in urls if series_of(url) != own)
        words = _NUMBERING.sub("", text).split()
        mark = fingerprint(_encode(" ".join(words + links)), site + 6)
        return not self._add(mark) and (len(links) >= LIST_LINKS or len(text) >= LIST_LENGTH)

    def _lookalikes(self, site: int, portion: bytes, add: int) -> int:
        """How many fruitful pages before this one had its text, but for the digits."""
        mark = fingerprint(portion.translate(None, _DIGITS), site)
        slot, tag = mark % len(self._numbered), mark >> 48
        count = self._numbered[slot] & 0xFFFF if self._numbered[slot] >> 16 == tag else 0
        if add:
            self._numbered[slot] = tag << 16 | min(count + add, NUMBERED_PAGES)
        return count


class _Reader:
    """Strips the lines of one page of all that a trap can vary without end."""

    def __init__(self, url: str, text: str, in_series: bool) -> None:
        path, query = split_target(url)
        self.target = unquote_plus(f"/{path}?{query}" if query else f"/{path}").lower()
        self.echoes = set(_WORD.findall(self.target))
        self.text = text
        self.numbered = NUMBERED.search(self.target) is not None
        date = CALENDAR.search(self.target)
        # The pages of one month's archive are no calendar.
        self.calendar = date is not None and not (self.numbered and date[0][0].isdecimal())
        self.filtered = is_filtered(path, query)
        last = _LAST_NUMBER.search(self.target)
        self.serial = last[1] if last and not self.filtered and not self.calendar else None
        self.in_series = in_series
        self.long_echoes = [each for each in self.echoes if not each.isascii()]

    @cached_property
    def empty(self) -> bool:
        return _says_nothing_here(self.text)

    @cached_property
    def pages(self) -> set[str]:
        return set(_PAGE_NUMBER.findall(self.text, 0, TEXT_SHARED))

    def statements(self, lines: str) -> Iterator[str]:
        lines = lines.lower()
        if len(self.target) > 3:
            # The address of "page 7" is no less its number for being written out.
            serial = self.serial if self.numbered and self.serial else ""
            lines = lines.replace(self.target, f" {serial} ")
        if self.serial:
            # In a gallery's title this is the page's number, and no count of things.
            lines = lines.replace(f"({self.serial})", f" {self.serial} ")
        for echo in self.long_echoes:
            lines = lines.replace(echo, " ")
        for line in lines.split("\n"):
            if _MAY_VARY.search(line):
                line = TOKEN.sub(" ", _FLEETING.sub(" ", line))
            for kept in self._content_by_piece(line):
                if self.filtered and len(kept) < 10 and all(map(str.isalpha, kept)):
                    yield from kept  # A heading may spell out the choices that the URL encodes.
                elif kept:
                    yield " ".join(kept)

    def is_numbering(self, statement: str) -> bool:
        """Whether it may be the page's number, or that of a neighbour in a row of links."""
        numbers = _NUMBER.findall(statement)
        return bool(numbers and self.pages) and (
            self.pages.issuperset(numbers) or "".join(numbers) == statement.replace(" ", "")
        )

    def _content_by_piece(self, line: str) -> Iterator[list[str]]:
        pieces = [_WORD.findall(piece) for piece in _PIECE.split(line)]
        dated = self.calendar or not all(map(_DATE_WORDS.isdisjoint, pieces))
        echoes = self.echoes
        for words in pieces:
            yield [
                word
                for before, word in zip(["", *words], words, strict=False)
                if (
                    self._is_telling_number(word, before, dated, alone=len(words) == 1)
                    if word[0].isdecimal()
                    else word not in echoes and word not in _DATE_WORDS
                )
            ]

    def _is_telling_number(self, word: str, before: str, dated: bool, alone: bool) -> bool:
        echo = word in self.echoes
        if not word.isdecimal():
            return not echo  # A price.
        if echo and (self.calendar or self.empty):
            return False
        if _LABEL.fullmatch(before) or (self.numbered and word == self.serial):
            return len(word) < 6 or self.numbered or not echo
        if dated or (_YEAR.fullmatch(word) and not self.in_series):
            return False
        if echo:
            return word == self.serial and len(word) < 6
        return not alone or (len(word) < 6 and int(word) > 31)


@lru_cache(maxsize=1024)
def _has_token(folder: str) -> bool:
    return TOKEN.search(folder) is not None


def _last_name(url: str) -> str:
    """The words that end a path, or "" if it ends otherwise."""
    segment = unquote_plus(url.removesuffix("/").rpartition("/")[2]).lower().removesuffix(".html")
    words = segment.replace("_", "-").split("-")
    return " ".join(words) if all(map(str.isalpha, words)) else ""


def _says_nothing_here(text: str) -> bool:
    return len(text) < 1_000 and _NOTHING_HERE.search(text.lower()) is not None


def _batches(lines: list[bytes]) -> Iterator[str]:
    batch = b""
    for line in lines:
        batch += line[:PORTION] + b"\n"
        if len(batch) >= BATCH:
            yield batch.decode(errors="ignore")
            batch = b""
    if batch:
        yield batch.decode(errors="ignore")


def _is_gibberish(statements: list[str], hrefs: list[str]) -> bool:
    """Whether these are random letters, which have few vowels, alone or as the names of links."""
    words = " ".join(statements).split()
    letters = "".join(words)
    if len(letters) < 8 or not (letters.isascii() and letters.isalpha()):
        return False
    if sum(map(letters.count, "aeiou")) - sum(map(letters.count, "jqxz")) >= 0.25 * len(letters):
        return False
    named = _WORD.findall(" ".join(hrefs[:MOST_MARKS]).lower())
    return len(words) == len(statements) or set(words).issubset(named)


def _encode(text: str) -> bytes:
    return text.encode(errors="replace")
