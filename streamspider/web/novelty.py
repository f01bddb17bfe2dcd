"""Whether a page brings content that its site has not shown before."""

import re
from array import array
from collections.abc import Iterator
from urllib.parse import unquote_plus

from xxhash import xxh3_64_intdigest as fingerprint

from streamspider.web.traps import (
    CALENDAR,
    ITEM_WORDS,
    PAGE_WORDS,
    TOKEN,
    split_target,
    without_tokens,
)

#: Two bytes each.
SLOTS = 6_000_011
#: Text is read this many characters at a time, until something new turns up.
PORTION = 3_000
TEXT_READ = 120_000
#: This many unknown lines of this many bytes are new without a closer look.
PROSE_LINES, PROSE_LENGTH = 3, 160
#: So many pages of a site may differ in nothing but their numbers.
NUMBERED_PAGES = 2_500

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
_NOTHING_HERE = re.compile(
    r"not found|nothing (?:here|found|to)|not exist|no (?:more |such )?(?:results|events|items"
    r"|posts|products|entries|page)|没有找到|未找到|不存在|暂无(?:数据|内容|记录|结果)|没有更多"
)
_PIECE = re.compile(r"[,;|·•]\s|[，、；]")
_WORD = re.compile(r"\d+(?:[.,]\d+)?|[a-z]+(?![^\W\d_])|[^\W\d_]+")
_LABEL = re.compile(rf"{PAGE_WORDS}|{ITEM_WORDS}|no|id|.*(?:第|商品|产品|文章|编号)")
_NUMBERED_URL = re.compile(rf"(?<![a-z])(?:{PAGE_WORDS}|{ITEM_WORDS}|id)s?[-_/=]?\d+(?:\.\w+|/)?$")
_YEAR = re.compile(r"(?:19|20)\d\d")


class Novelty:
    """One worker's memory of the lines it has read, in 12 MB. New lines push old ones out."""

    def __init__(self) -> None:
        self._table = array("H", [0]) * SLOTS
        self._numbered = array("I", [0]) * 65_521

    def is_fruitful(self, url: str, title: str, text: str) -> bool:
        """Whether the page says anything that no other URL of its origin has said.

        Dates, tokens, counts, echoes of the URL and a new order of known lines say nothing.
        """
        site = fingerprint(_encode(url[: url.find("/", 8)]))
        if self._has_new_content(site, url, f"{title}\n{text[:TEXT_READ]}"):
            self._add(fingerprint(_encode(url), site + 1))
            return True
        mark = fingerprint(_encode(url), site + 1)
        return self._table[mark % SLOTS] == mark >> 48 | 1

    def is_repeat(self, link: str) -> bool:
        """Whether this link was asked about before with another session id, or what looks like one.

        Such a link should get its lineage as if its page were barren.
        """
        if "?" not in link and ";" not in link and link.count("/") < 4:
            return False
        # A token that ends a path is the name of a thing.
        if "=" not in link and not TOKEN.search(link, link.find("/", 8), link.rfind("/", 0, -1)):
            return False
        plain = without_tokens(link)
        return plain != link and not self._add(fingerprint(_encode(plain)))

    def _add(self, mark: int) -> bool:
        """Remember a fingerprint, and tell whether it was new."""
        slot, tag = mark % SLOTS, mark >> 48 | 1
        new = self._table[slot] != tag
        self._table[slot] = tag
        return new

    def _has_new_content(self, site: int, url: str, text: str) -> bool:
        table, reader = self._table, None
        start = 0
        while start < len(text):
            end = text.find("\n", start + PORTION) + 1 or len(text)
            portion, start = _encode(text[start:end]), end
            unknown, prose = [], 0
            for line in portion.split(b"\n"):
                mark = fingerprint(line, site)
                slot, tag = mark % SLOTS, mark >> 48 | 1
                if table[slot] != tag:
                    table[slot] = tag
                    unknown.append(line)
                    prose += len(line) >= PROSE_LENGTH + len(url)
            if prose >= PROSE_LINES:
                return True
            if unknown:
                reader = reader or _Reader(url, text)
                said = reader.statements(b"\n".join(unknown).decode())
                new = [each for each in said if self._add(fingerprint(_encode(each), site + 2))]
                if new and not _is_gibberish(new) and self._count_numbered(site, portion):
                    return True
        return False

    def _count_numbered(self, site: int, portion: bytes) -> bool:
        """Count a page among those that differ only in digits; False once there are too many."""
        mark = fingerprint(portion.translate(None, b"0123456789"), site)
        slot, tag = mark % len(self._numbered), mark >> 48
        count = self._numbered[slot] & 0xFFFF if self._numbered[slot] >> 16 == tag else 0
        self._numbered[slot] = tag << 16 | min(count + 1, NUMBERED_PAGES)
        return count < NUMBERED_PAGES


class _Reader:
    """Strips the lines of one page of all that a trap can vary without end."""

    def __init__(self, url: str, text: str) -> None:
        path, query = split_target(url)
        self.target = unquote_plus(f"/{path}?{query}" if query else f"/{path}").lower()
        self.echoes = set(_WORD.findall(self.target))
        self.empty = len(text) < 1_000 and _NOTHING_HERE.search(text.lower()) is not None
        self.calendar = CALENDAR.search(self.target) is not None
        numbers = sum(word[0].isdigit() for word in self.echoes)
        self.plain = numbers == 1 and len(self.echoes) <= 5 and "&" not in query
        self.numbered = not self.calendar and _NUMBERED_URL.search(self.target) is not None
        self.long_echoes = [each for each in self.echoes if not each.isascii()]

    def statements(self, lines: str) -> Iterator[str]:
        lines = lines[: 4 * PORTION].lower()
        if len(self.target) > 3:
            # The address of "page 7" is no less its number for being written out.
            kept = " ".join(_WORD.findall(self.target)) if self.numbered and self.plain else ""
            lines = lines.replace(self.target, f" {kept} ")
        for echo in self.long_echoes:
            lines = lines.replace(echo, " ")
        for line in TOKEN.sub(" ", _FLEETING.sub(" ", lines)).split("\n"):
            dated = self.calendar or not _DATE_WORDS.isdisjoint(_WORD.findall(line))
            for piece in _PIECE.split(line):
                words = _WORD.findall(piece)
                kept = " ".join(
                    word
                    for before, word in zip(["", *words], words, strict=False)
                    if self._is_content(word, before, dated, alone=len(words) == 1)
                )
                if kept:
                    yield kept

    def _is_content(self, word: str, before: str, dated: bool, alone: bool) -> bool:
        echo = word in self.echoes
        if not word[0].isdigit():
            return not echo and word not in _DATE_WORDS
        if not word.isdigit():
            return not echo  # A price.
        if echo and (self.empty or self.calendar):
            return False
        if _LABEL.fullmatch(before) or (echo and self.numbered and self.plain):
            return len(word) < 6 or self.numbered or not echo
        if dated or _YEAR.fullmatch(word):
            return False
        if echo:
            return self.plain and len(word) < 6
        return not alone or (len(word) < 6 and int(word) > 31)


def _is_gibberish(statements: list[str]) -> bool:
    """Whether these are all single strings of random letters, which have few vowels."""
    letters = "".join(statements)
    if len(letters) < 8 or not (letters.isascii() and letters.isalpha()):
        return False
    return sum(map(letters.count, "aeiou")) < 0.29 * len(letters)


def _encode(text: str) -> bytes:
    return text.encode(errors="replace")
