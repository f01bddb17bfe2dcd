"""A page's title, language and main text, for messages with `text = true`."""

import logging
import re
import warnings
from typing import NamedTuple

from streamspider.web.html.document import parse, parse_tree, without_furniture

logger = logging.getLogger(__name__)
# It warns of every page that has no text.
logging.getLogger("trafilatura").setLevel(logging.CRITICAL)
# It imports urllib3's SOCKS support, for downloads that it never makes here.
warnings.filterwarnings("ignore", "SOCKS support in urllib3")

# trafilatura takes seconds on larger pages, and its time grows faster than their size.
MAX_EXTRACTED_TAGS = 40_000

_LANGUAGE_SAMPLE = 3000
_LEAST_LETTERS = 20
_HAN = re.compile(r"[\u4e00-\u9fff]")
_KANA = re.compile(r"[\u3041-\u30ff]")
_HANGUL = re.compile(r"[\uac00-\ud7a3]")


class Article(NamedTuple):
    """A page's title, language and main text, which spare a consumer parsing the HTML.

    `language` is an ISO 639-1 code, or None when the text is too short to tell.
    """

    title: str
    language: str | None
    text: str


def extract(html: str, url: str) -> Article:
    """The main text by trafilatura; where that finds none, the page's visible text.

    It never raises, and may be called from several threads.
    """
    page = parse(html.encode("utf-8", "replace"), url, "text/html; charset=utf-8")
    text = _main_text(html, url) or page.text
    title = page.title
    if not title and (heading := parse_tree(html).css_first("h1")):
        title = " ".join(heading.text().split())
    return Article(title, language_of(text) or language_of(title), text)


def language_of(text: str) -> str | None:
    """The ISO 639-1 code of the text's language, judged by its start, middle and end."""
    if len(text) > _LANGUAGE_SAMPLE:
        part, middle = _LANGUAGE_SAMPLE // 3, len(text) // 2
        text = " ".join([text[:part], text[middle : middle + part], text[-part:]])
    letters = sum(map(str.isalpha, text))
    han, kana, hangul = (len(script.findall(text)) for script in (_HAN, _KANA, _HANGUL))
    # A character is worth several letters, and technical pages are full of Latin names and code,
    # which mislead the classifier.
    if han + kana + hangul >= max(4, letters / 8):
        return "ko" if hangul > han + kana else "ja" if kana * 10 > han else "zh"
    if letters < _LEAST_LETTERS:
        return None
    import py3langid

    code, _ = py3langid.rank(text)[0]
    return str(code) if len(code) == 2 else None


def _main_text(html: str, url: str) -> str | None:
    import trafilatura

    # trafilatura falls back on all the text there is when a story is short.
    tidy = without_furniture(html)
    if tidy.count("<") > MAX_EXTRACTED_TAGS:
        return None
    try:
        return trafilatura.extract(tidy, url=url, include_comments=False, fast=True)
    except Exception:
        logger.debug("Could not extract the main text of %s", url, exc_info=True)
        return None
