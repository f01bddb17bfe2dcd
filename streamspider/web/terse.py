"""Pages that say nothing but where they are, such as the nodes of a numbered tree.

Content cannot tell these from a catch-all, but links can. A real site counts its pages from the
start, in a few shapes of URL. A catch-all makes up names, paths that grow, or far-flung numbers.
"""

import re

from streamspider.web.document import Document
from streamspider.web.traps import CALENDAR, NUMBERED, is_filtered, split_target, without_tokens
from streamspider.web.urls import resolve, split

#: A terse page has at most this many words besides those of its links and its URL.
MOST_WORDS = 2
MOST_CHARACTERS = 2_000
MOST_LINKS = 200
#: A counted URL has at most this many numbers, none of them above `HIGHEST_NUMBER`.
MOST_NUMBERS = 3
HIGHEST_NUMBER = 10_000

_WORD = re.compile(r"[a-z]+|[^\W\d_a-z]{1,2}")
_NUMBER = re.compile(r"[0-9]+")
_APOLOGY = re.compile(r"\b(?:not?|nothing|sorry|oops|error|missing|empty)\b|[没无未不]|抱歉|错误")
_PLAIN_COUNTER = re.compile(r"(?:n|i|node)=\d+")


def counted_links(document: Document) -> list[tuple[str, int]] | None:
    """The shape and the highest number of each link within the origin.

    None unless the page is terse, and all those links look counted.
    """
    if len(document.text) > MOST_CHARACTERS or len(document.hrefs) > MOST_LINKS:
        return None
    origin, target = split(document.url)
    if CALENDAR.search(target) or not _is_plain(document.url) or not _is_terse(document, target):
        return None
    links = []
    for href in dict.fromkeys(document.hrefs):
        url = resolve(href, document.base, document.charset)
        if url and url.startswith(f"{origin}/"):
            link = url.removeprefix(origin)
            numbers = [int(number[:9]) for number in _NUMBER.findall(link)] or [0]
            if len(numbers) > MOST_NUMBERS or max(numbers) > HIGHEST_NUMBER or not _is_plain(url):
                return None
            links.append((_NUMBER.sub("0", link), max(numbers)))
    return links


def _is_plain(url: str) -> bool:
    path, query = split_target(url)
    if query and not (NUMBERED.search(url) or _PLAIN_COUNTER.fullmatch(query)):
        return False
    return not is_filtered(path, query) and without_tokens(url) == url


def _is_terse(document: Document, target: str) -> bool:
    text = f"{document.title}\n{document.text}".lower()
    if _APOLOGY.search(text):
        return False
    words = set(_WORD.findall(text)).difference(_WORD.findall(target.lower()))
    if len(words) > MOST_WORDS:
        labels = " ".join(label for _, label in document.anchors())
        words.difference_update(_WORD.findall(labels.lower()))
    return len(words) <= MOST_WORDS
