"""Text as search terms: words, or character bigrams in scripts that are written without spaces."""

import re
import unicodedata

# Thai, kana, and Han with its extensions.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
# The scripts of India write vowels as marks, which are no letters to `\w`.
_WORD = re.compile(rf"(?:[^\W\d_{_UNSPACED}]|[\u0900-\u0963\u0971-\u0dff]){{2,30}}")
_ASCII_WORD = re.compile("[a-z]{2,30}")
_RUN = re.compile(f"[{_UNSPACED}]+")


def terms(text: str) -> list[str]:
    """The lower-case words and bigrams of a text. Numbers and single letters are left out."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    text = folded(text)
    found: list[str] = _WORD.findall(text)
    for run in _RUN.findall(text):
        found += [run[start : start + 2] for start in range(max(len(run) - 1, 1))]
    return found


def folded(text: str) -> str:
    """In lower case, and with full-width letters and digits as plain ones."""
    return unicodedata.normalize("NFKC", text).lower()


def is_unspaced(term: str) -> bool:
    """Whether a term is of a script in which a single character can be a word."""
    return _RUN.match(term) is not None
