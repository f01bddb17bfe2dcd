"""One topic: best first, by how well a link's text, its URL and its page match the focus."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import unquote

from streamspider.errors import InputError
from streamspider.rules import Focus
from streamspider.strategies.base import Link, Page, Scores, Strategy
from streamspider.strategies.terms import folded, is_unspaced, terms

#: A path is given up at this many off-topic pages in a row.
OFF_TOPIC_PAGES = 4
#: Each off-topic page moves a path's scores one band down, so a score tells how many it crossed.
BAND = 2.0**-10
#: A page or a link that matches less than this is off topic.
ON_TOPIC = 0.1
TEXT_READ = 20_000
LINK_TEXT_READ = 300
EXAMPLE_TERMS = 24
#: A term counts half when it is this share of a page's terms.
HALF_DENSITY = 0.005

_ENDING = re.compile(r"(?<=...)(?:ations?|ings?|ers?|ed|ies|es|(?<!s)s|e|y)$")
# Names such as 5G, H5N1 and C++, of which `terms` would leave little or nothing.
_CODE = re.compile(r"(?<![a-z0-9])(?:(?:[0-9]+[a-z]|[a-z]+[0-9])[a-z0-9]*|[a-z]+(?:\+\+|#))")
# Example pages are compared with no corpus, which would be what tells these from topic words.
_COMMON = re.compile(
    "about|after|all|also|an|and|any|are|as|at|be|been|before|but|by|can|could|do|does|each|for"
    "|from|had|has|have|he|her|his|how|if|in|into|is|it|its|may|more|most|must|new|no|not|of|on"
    "|one|only|or|other|our|out|see|she|should|so|some|such|than|that|the|their|them|then|there"
    "|these|they|this|to|up|use|used|using|was|we|were|what|when|which|who|will|with|would|you"
    "|your|.?[的了是在和与或也就都这那个们你我他].?|可以|使用|如果|[ぁ-ゖ]+|.[のはをがにでと]|[のはをがにでと]."
)


@lru_cache(maxsize=20_000)
def _stem(term: str) -> str:
    return _ENDING.sub("", term)


def _whole(code: str) -> str:
    """A pattern that finds 5G but not in 25GB, and C++ even in C++11."""
    return f"(?<![a-z0-9]){re.escape(code)}" + ("(?![a-z0-9])" if code.isalnum() else "")


class Focused(Strategy):
    """The strategy that keeps to one topic, given as keywords or example pages.

    Relevance depends on the page and the focus alone, so all workers agree on it.
    """

    def __init__(self, focus: Focus) -> None:
        super().__init__(focus)
        if not focus.keywords and not focus.examples:
            raise InputError('strategy = "focused" needs keywords or examples under [focus].')
        keywords = folded(" ".join(focus.keywords))
        codes, words = _CODE.findall(keywords), terms(_CODE.sub(" ", keywords))
        telling = [word for word in words if not _COMMON.fullmatch(word)] or words
        if not (telling or codes or focus.examples):
            raise InputError("The [focus] keywords hold no word of two letters or more.")
        self._keywords = dict.fromkeys([*map(_stem, telling), *codes], 1.0)
        # Neither a code nor a single character is ever a term, so they are looked for as they are.
        literals = list(map(_whole, codes))
        literals += [word for word in telling if len(word) == 1 and is_unspaced(word)]
        self._literals = re.compile("|".join(literals)) if literals else None
        self.learn([])

    def summarise(self, page: Page) -> dict[str, float]:
        counts = Counter(terms(page.text[:TEXT_READ]))
        title = set(terms(page.title))
        weights: dict[str, float] = {}
        for term, count in counts.items():
            if not _COMMON.fullmatch(term):
                stem = _stem(term)
                weights[stem] = weights.get(stem, 0.0) + count * (3 if term in title else 1)
        return _strongest(weights)

    def learn(self, examples: Sequence[dict[str, float]]) -> None:
        # Summing roots favours a term that many examples share over one that a single one repeats.
        roots: dict[str, float] = {}
        for example in examples:
            for term, weight in example.items():
                roots[term] = roots.get(term, 0.0) + math.sqrt(weight)
        shared = _strongest({term: root**2 for term, root in roots.items()})
        self._topic = shared | self._keywords
        # No page uses every word of a long list, so a handful of them is a full match.
        self._full_match = sum(sorted(self._topic.values())[-6:]) or 1.0

    def score(self, page: Page) -> Scores:
        relevance = self._relevance(page)
        crossed, promise = _decode(page.score)
        crossed = 0 if relevance >= ON_TOPIC else crossed + 1
        context = 0.35 * relevance + 0.15 * promise
        scores: list[float | None] = []
        for link in page.links:
            match = self._link_match(link)
            band = 0 if match >= ON_TOPIC else crossed
            wanted = max(0.5 * match + context, 4 * BAND)
            scores.append(wanted * BAND**band if band < OFF_TOPIC_PAGES else None)
        return Scores(scores, round(relevance, 4))

    def _count(self, text: str) -> tuple[dict[str, int], int]:
        """How often each term of the topic occurs, and the number of all terms."""
        found = terms(text)
        counts = Counter(filter(self._topic.__contains__, map(_stem, found)))
        if self._literals:
            counts |= Counter(self._literals.findall(folded(text)))
        return counts, len(found)

    def _relevance(self, page: Page) -> float:
        counts, length = self._count(page.text[:TEXT_READ])
        half = HALF_DENSITY * max(length, 100)
        body = sum(self._topic[term] * count / (count + half) for term, count in counts.items())
        title = self._match(page.title[:LINK_TEXT_READ])
        return 0.6 * min(body / self._full_match, 1.0) + 0.4 * title

    def _link_match(self, link: Link) -> float:
        target = unquote(link.url.split("/", 3)[-1])
        return self._match(f"{link.text[:LINK_TEXT_READ]} {target}")

    def _match(self, text: str) -> float:
        """From 0 to 1 for a short text, in which the first term found says the most."""
        found = sum(self._topic[term] for term in self._count(text)[0])
        return math.sqrt(min(found / self._full_match, 1.0))


def _strongest(weights: dict[str, float]) -> dict[str, float]:
    best = sorted(weights.items(), key=lambda pair: (-pair[1], pair[0]))[:EXAMPLE_TERMS]
    return {term: round(weight / best[0][1], 4) for term, weight in best}


def _decode(score: float) -> tuple[int, float]:
    """The off-topic pages crossed on the way to a page, and its score within that band."""
    if not 0 < score < 1:
        return 0, 0.0
    crossed = int(math.log(score, BAND))
    return crossed, score / BAND**crossed
