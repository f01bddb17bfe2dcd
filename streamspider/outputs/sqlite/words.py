"""Text as the full-text index takes it, and a user's words as its query.

SQLite's tokenizer splits at spaces and punctuation, which Chinese lacks. So each character of such
a script is made a token, and a word is looked for as a phrase of them. That needs no dictionary,
and finds a word of any length.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise

_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3"  # Thai, Lao, Burmese, Khmer
    "\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff\uac00-\ud7a3"  # kana, Hangul
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
    "\U0001f000-\U0001faff"  # emoji, of which SQLite takes the newer ones for letters
)
TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* M* Co'"
_GAP = "\x1f"  # parts tokens, and is not shown
_STOP = "\ue000"  # a token that stands for punctuation, so that no word is found across it
_RUN = re.compile(f"([{_UNSPACED}]+)")
_PUNCTUATION = re.compile(rf"(?<=[{_UNSPACED}]) *+[^\w{_UNSPACED}]++(?=[{_UNSPACED}])")
_NO_TEXT = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\xa0\u3000\ue000-\uf8ff]")
_INVISIBLE = re.compile("[\xad\u200b\u2060\ufe00-\ufe0f\ufeff]")
# Full-width letters and digits, half-width kana, and the radicals and ligatures that PDFs have.
# Not all that NFKC folds, as snippets are to keep their Chinese punctuation.
_VARIANTS = re.compile(
    "[\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\uff66-\uff9f\u2f00-\u2fd5\ufb00-\ufb06]+"
)
_TERM = re.compile(r'["“”]([^"“”]*)["“”]|([^\s"“”，、；。？！]+)')
# What a question has, and the page that answers it need not.
_FILLERS = re.compile("如何|怎么样?|怎样|[为是]?什么|[的了和与吗呢]")


def indexed(text: str) -> str:
    """Part of the stored format: a query finds only what was indexed in the same way."""
    text = _PUNCTUATION.sub(rf"\g<0>{_GAP}{_STOP}", _folded(text))
    return _RUN.sub(lambda run: f"{_GAP}{_GAP.join(run[0])}{_GAP}", text)


def readable(text: str) -> str:
    """Indexed text, on one line and as the page had it."""
    return " ".join(text.replace(_GAP, "").replace(_STOP, "").split())


def sections(text: str, length: int) -> Iterator[str]:
    """Indexed text in parts of at most this length, cut where a phrase is least likely to be."""
    start = 0
    while (end := start + length) < len(text):
        cuts = (text.rfind(mark, end - length // 2, end) for mark in ("\n", _STOP, ". ", " ", _GAP))
        end = next((cut for cut in cuts if cut > 0), end)
        yield text[start:end]
        start = end
    yield text[start:]


def strict_phrases(words: str) -> list[str]:
    """An FTS5 phrase for each word, as it was typed."""
    return _phrases(quoted or word for quoted, word in _terms(words))


def loose_phrases(words: str, share: Callable[[str], float]) -> list[str]:
    """The same, but a run of Chinese is taken for several words that were typed without spaces.

    `share` says what share of the pages a query finds.
    """
    parts = []
    for quoted, word in _terms(words):
        parts.append(quoted)
        pieces = _FILLERS.split(word) if len(word) > 4 else [word]
        for part in chain.from_iterable(map(_RUN.split, pieces)):
            is_long_run = len(part) > 3 and _RUN.match(part)
            parts += _likeliest_pairs(part, share) if is_long_run else [part]
    return _phrases(parts)


def _terms(words: str) -> list[tuple[str, str]]:
    return _TERM.findall(_folded(words.encode(errors="replace").decode()))


def _likeliest_pairs(run: str, share: Callable[[str], float]) -> list[str]:
    """Pairs of neighbours that cover the run. The pages themselves serve as the dictionary."""
    covers: list[tuple[float, list[str]]] = []  # for each pair, the best that ends in it
    for pair in map("".join, pairwise(run)):
        chance, pairs = max(covers[-2:], default=(1.0, []))
        covers.append((chance * share(_phrase(pair)), [*pairs, pair]))
    return covers[-1][1]


def _phrases(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(_phrase, filter(_has_token, texts))))


def _phrase(text: str) -> str:
    """In quotes nothing is syntax, and `_TERM` lets no quote through."""
    return f'"{indexed(text)}"'


def _has_token(text: str) -> bool:
    return any(map(str.isalnum, text))


def _folded(text: str) -> str:
    text = _NO_TEXT.sub(" ", _INVISIBLE.sub("", text))
    text = _VARIANTS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]), text)
    return unicodedata.normalize("NFC", text)
