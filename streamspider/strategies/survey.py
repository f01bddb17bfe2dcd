"""Surfacing what lies behind one search form, one submission at a time.

A word is first tried alone. If it fills a result page, more records hide behind it, so it becomes
a lead, to be tried with the menu's values, the richest first. Each step takes whichever has lately
brought more new results: the best lead, or a fresh word.
"""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgpack

from streamspider.strategies.terms import is_unspaced, terms
from streamspider.web.forms import Form

MAX_CHOICES = 200  # each is numbered by a byte
MAX_WORDS = 800
MAX_LEADS = 60
MAX_RESULTS = 5_000
MAX_LINES = 1_500
MAX_TRIED = 2_000
TEXT_READ = 30_000
#: A survey ends when this many of its own guesses in a row bring nothing new.
PATIENCE = 60
#: Single Chinese characters are given up when this many in a row find nothing.
CHARACTER_TRIALS = 4
#: Tried when the page's own words have found nothing to learn from.
STARTERS = "the and of in for new de la 中国 一个 可以"
#: The share of a running mean that the latest submission makes up.
RECENCY = 0.3

Pairs = list[tuple[str, str]]


@dataclass
class Survey:
    """The search for what lies behind one form: what was tried, and what to submit next.

    It holds only plain data, so any worker can continue it.
    """

    form: Form
    budget: int
    #: Settings of the form's menus, the widest first.
    choices: list[Pairs]
    #: The text box that takes the words, or "" if the form has only menus.
    box: str
    #: The user's words still to try; if there were any, no others are guessed.
    given: list[str]
    guessing: bool
    #: Untried words, by the number of lines they were seen in.
    words: dict[str, int] = field(default_factory=dict)
    #: For each lead: the choices left to try, a byte each, and the new results expected of it.
    leads: dict[str, tuple[bytes, float]] = field(default_factory=dict)
    #: For each choice: what it has lately brought, as a multiple of what was expected.
    riches: list[float] = field(default_factory=list)
    #: Four-byte hashes, end to end, oldest first. A match across two is as rare as a collision.
    results: bytes = b""
    lines: bytes = b""
    tried: bytes = b""
    furniture: bytes = b""
    fullest: int = 0
    fresh_yield: float = 0.0
    fruitless: int = 0
    refused_characters: int = 0
    word: str = ""
    choice: int = 0
    #: The number of submissions so far, and the next one: None when the survey is over.
    step: int = 0
    url: str | None = None

    @classmethod
    def start(
        cls,
        form: Form,
        page_text: str,
        page_links: Sequence[str],
        values: Mapping[str, Sequence[str]],
        budget: int,
    ) -> Survey:
        """Begin on the page that holds the form. `values` replace a field's guesses or options."""
        box = next((name for name in form.boxes if values.get(name)), "")
        box = box or next(iter(form.boxes), "")
        menus = dict(form.menus)
        for name in (*form.boxes, *menus, *dict(form.fixed)):
            if name != box and values.get(name):
                menus[name] = tuple(values[name])
        given = list(dict.fromkeys(values.get(box, ())))[:budget]
        form = replace(form, menus=tuple((name, options[:1]) for name, options in form.menus))
        survey = cls(form, budget, _choices(menus), box, given, guessing=bool(box) and not given)
        survey.riches = [1.0] * len(survey.choices)
        survey.furniture = b"".join(map(_mark, page_links[:500]))
        survey._read(page_text)
        if given:
            survey._advance()
        else:
            survey._submit("")  # Many forms list everything when their box is left empty.
        return survey

    def learn(self, links: Sequence[str], text: str) -> None:
        """Take the result page of `url`, empty if it failed, and move on to the next submission."""
        if self.url is None:
            return
        self.step += 1
        shown = dict.fromkeys(_mark(link) for link in links if not self._is_search(link))
        found = [mark for mark in shown if mark not in self.furniture]
        new = [mark for mark in found if mark not in self.results]
        self.results = (self.results + b"".join(new))[-4 * MAX_RESULTS :]
        self.fullest = max(self.fullest, len(found))
        self.fruitless = 0 if new else self.fruitless + 1
        if len(self.word) == 1 and self.word not in self.leads:
            self.refused_characters = 0 if found else self.refused_characters + 1
            if self.refused_characters >= CHARACTER_TRIALS:
                self.words = {word: count for word, count in self.words.items() if len(word) > 1}
        if new or self.step == 1 or not self.words:
            self._read(text)
        if not self.results and not self.words:
            self._read(STARTERS)
        self._judge(len(new), full=bool(found) and len(found) >= 0.8 * self.fullest)
        self._advance()

    def pack(self) -> bytes:
        """Some tens of kilobytes at most, besides the user's own values."""
        packed: bytes = msgpack.packb(vars(self) | {"form": vars(self.form)})
        return packed

    @classmethod
    def unpack(cls, data: bytes) -> Survey:
        state: dict[str, Any] = msgpack.unpackb(data)
        state["form"] = Form(**msgpack.unpackb(data, use_list=False)["form"])
        return cls(**state)

    def _is_search(self, link: str) -> bool:
        """Links that sort, page or refine a search are new every time, but are no records."""
        action, _, query = link.partition("?")
        names = {pair.partition("=")[0] for pair in query.split("&")}
        asked = {self.box} if self.box else {name for name, _ in self.form.menus}
        return action == self.form.action and asked <= names

    def _read(self, text: str) -> None:
        if not self.guessing:
            return
        for line in text[:TEXT_READ].split("\n"):
            if (mark := _mark(line)) in self.lines:
                continue
            self.lines += mark
            found = terms(line)
            if self.refused_characters < CHARACTER_TRIALS:
                found += [each for term in found if is_unspaced(term) for each in term]
            for word in dict.fromkeys(found):
                if word in self.words or _mark(word) not in self.tried:
                    self.words[word] = self.words.get(word, 0) + 1
        self.lines = self.lines[-4 * MAX_LINES :]
        if len(self.words) > MAX_WORDS:
            ranked = sorted(self.words.items(), key=lambda pair: pair[1])
            self.words = dict(ranked[-MAX_WORDS:])

    @property
    def _starts_wide(self) -> bool:
        return not all(value for _, value in self.choices[0])

    def _judge(self, new: int, full: bool) -> None:
        if self.word in self.leads:
            left, expected = self.leads.pop(self.word)
            self._rate_choice(new, expected)
            expected += RECENCY * (new - expected)
        else:
            if not self._starts_wide:
                self._rate_choice(new, self.fresh_yield)
            self.fresh_yield += RECENCY / 2 * (new - self.fresh_yield)
            left, expected = bytes(range(len(self.choices))), max(new, self.fullest / 3)
            if not full and (self.word or self.step > 1):
                # A setting that is itself narrow says nothing of the others.
                left, expected = (b"" if self._starts_wide else left), new
        if left := left.replace(bytes([self.choice]), b""):
            self.leads[self.word] = (left, float(expected))
        if len(self.leads) > MAX_LEADS:
            del self.leads[min(self.leads, key=lambda word: self.leads[word][1])]

    def _rate_choice(self, new: int, expected: float) -> None:
        """Shelves differ in size, and a small one is soon exhausted."""
        self.riches[self.choice] += RECENCY * (new / max(expected, 1) - self.riches[self.choice])

    def _advance(self) -> None:
        promise, lead, choice = max(
            (
                (expected * self.riches[choice], word, choice)
                for word, (left, expected) in self.leads.items()
                for choice in left
            ),
            default=(0.0, None, 0),
        )
        if self.guessing and self.fruitless >= PATIENCE:
            self.url = None
        elif self.given:
            self._submit(self.given.pop(0))
        elif lead is not None and (not self.words or promise > self.fresh_yield):
            self._submit(lead, choice)
        elif self.words:
            word = max(self.words, key=lambda word: (self.words[word], len(word)))
            del self.words[word]
            self.tried = (self.tried + _mark(word))[-4 * MAX_TRIED :]
            self._submit(word)
        else:
            self.url = None

    def _submit(self, word: str, choice: int | None = None) -> None:
        if choice is None:
            choice = 0 if self._starts_wide else self.riches.index(max(self.riches))
        self.word, self.choice = word, choice
        filled = dict(self.choices[choice]) | {self.box: word}
        self.url = self.form.url(filled) if self.step < self.budget else None


def _choices(menus: Mapping[str, Sequence[str]]) -> list[Pairs]:
    """Every menu at its first value, then one menu varied at a time, then all together."""
    first = {name: options[0] for name, options in menus.items()}
    singly = (first | {name: option} for name in menus for option in menus[name][1:])
    jointly = (dict(zip(menus, each, strict=True)) for each in itertools.product(*menus.values()))
    choices: list[Pairs] = []
    room = 12_000  # Bytes of the packed survey.
    for setting in itertools.chain([first], singly, jointly):
        pairs = list(setting.items())
        if pairs not in choices:
            choices.append(pairs)
            room -= len(msgpack.packb(pairs))
        if len(choices) >= MAX_CHOICES or room < 0:
            break
    return choices


def _mark(text: str) -> bytes:
    return zlib.crc32(text.encode(errors="replace")).to_bytes(4)
