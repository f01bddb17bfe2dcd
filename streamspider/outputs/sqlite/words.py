"""Text as the full-text index takes it, and a user's words as its query.

SQLite's tokenizer splits at spaces and punctuation, which Chinese lacks. So each character of such
a script is made a token, and a word is looked for as a phrase of them. That needs no dictionary,
and finds a word of any length.
"""

import re
import unicodedata
from itertools import pairwise

_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3"  # Thai, Lao, Burmese, Khmer
    "\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff\uac00-\ud7a3"  # kana, Hangul
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
    "\U0001f000-\U0001faff"  # emoji, of which SQLite takes the newer ones for letters
)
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


def indexed(text: str) -> str:
    """Part of the stored format: a query finds only what was indexed in the same way."""
    text = _PUNCTUATION.sub(rf"\g<0>{_GAP}{_STOP}", _folded(text))
    return _RUN.sub(lambda run: f"{_GAP}{_GAP.join(run[0])}{_GAP}", text)


def readable(text: str) -> str:
    """Indexed text, on one line and as the page had it."""
    return " ".join(text.replace(_GAP, "").replace(_STOP, "").split())


def queries(words: str) -> list[str]:
    """FTS5 queries for the pages that have every word, the strictest first, if there is a word.

    The second takes a longer run of Chinese for several words that were typed without spaces.
    """
    strict, loose = [], []
    for quoted, word in _TERM.findall(_folded(words.encode(errors="replace").decode())):
        if _has_token(quoted or word):
            strict.append(_phrase(quoted or word))
            loose += [_phrase(quoted)] if quoted else _parts(word)
    both = (" AND ".join(dict.fromkeys(terms)) for terms in (strict, loose) if terms)
    return list(dict.fromkeys(both))


def _parts(word: str) -> list[str]:
    """Each character of a run must be on the page with one of its neighbours."""
    parts = []
    for part in filter(_has_token, _RUN.split(word)):
        if len(part) > 3 and _RUN.match(part):
            pairs = [_phrase(first + second) for first, second in pairwise(part)]
            parts += [pairs[0], *(f"({a} OR {b})" for a, b in pairwise(pairs[1:-1])), pairs[-1]]
        else:
            parts.append(_phrase(part))
    return parts


def _phrase(text: str) -> str:
    """In quotes nothing is syntax, and `_TERM` lets no quote through."""
    return f'"{indexed(text)}"'


def _has_token(text: str) -> bool:
    return any(map(str.isalnum, text))


def _folded(text: str) -> str:
    text = _NO_TEXT.sub(" ", _INVISIBLE.sub("", text))
    text = _VARIANTS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]), text)
    return unicodedata.normalize("NFC", text)
