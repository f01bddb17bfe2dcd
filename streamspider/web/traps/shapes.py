"""What a URL tells by itself: that no real page has it, or which URLs it is like."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import unquote

from streamspider.web.urls import parameters

MAX_SEGMENTS = 24
MAX_PARAMETERS = 50
MAX_SAME_NAME = 20

#: Words that come before the number of a page or of a thing.
PAGE_WORDS = "page|paged|pageno|pagenum|pg|pn|p|next|offset|start|part|chapter"
ITEM_WORDS = "item|product|goods|article|post|story|thread|topic|news|doc|record|entry|sku"
_FILTER_WORDS = (
    "sort|order|orderby|dir|view|filter|facet|colou?r|size|price|brand|material|rating|style"
)

CALENDAR = re.compile(
    r"(?<![a-z])(?:cal|[ck]alend[a-z]+|agenda|schedule|year|month|week|day|date)(?![a-z])"
    r"|[?&](?:[ymdw]|ym|ymd)=|(?<![a-z\d])(?:19|20)\d\d[-/_.](?:0?[1-9]|1[0-2])(?![a-z\d])"
    r"|(?<![a-z\d])(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-3]\d)?(?![a-z\d])",
    re.IGNORECASE,
)
#: Looks drawn at random: letters and digits that alternate, long hexadecimal, or long numbers.
TOKEN = re.compile(
    r"(?<![a-z\d%])(?=[a-z]*+[\d-])"  # which spares most words the rest
    r"(?:[a-f\d]{8}(?:-[a-f\d]{4}){3}-[a-f\d]{12}|0\.\d{8,}|\d{9,}"
    r"|(?=[a-f]*\d)(?=\d*[a-f])[a-f\d]{6,}|(?=[a-z]*\d+[a-z]+\d)[a-z\d]{6,})(?![a-z\d])",
    re.IGNORECASE,
)
#: Ends in the number of a page or of a thing.
NUMBERED = re.compile(rf"(?<![a-z])(?:{PAGE_WORDS}|{ITEM_WORDS}|id)s?[-_/=]?\d+(?:\.\w+|/)?$")
_SESSION_PAIR = re.compile(
    r"(?<=[?&;])((?:[^=&]{0,20}(?:sess|sid|token|visit|nonce))[^=&]{0,20}=)[^&/?]*"
    r"|(=)(?=[^&]{0,15}[A-Z\d]|[^&]{0,15}[b-df-hj-np-tv-xz]{5})[\w-]{16,}(?![^&])"
)
_PAGE_NAME = re.compile(rf"(?:{PAGE_WORDS})(?:_?(?:no|num|number|index))?", re.IGNORECASE)
_ITEM_NAME = re.compile(rf"[a-z]?id|title|slug|(?:{ITEM_WORDS})s?(?:_?id)?", re.IGNORECASE)
_ITEM_PAIR = re.compile(rf"[?&](?![su]id=)(?:{_ITEM_NAME.pattern})=", re.IGNORECASE)
_FILTER_NAME = re.compile(rf"(?:{_FILTER_WORDS})(?![a-z])", re.IGNORECASE)
# Four codes such as `-c12`, or a list. A pattern that starts with one class is searched quickly.
_CODED_FILTERS = re.compile(
    r"[-_,+](?:(?<=[-_])[a-z]?\d{1,3}(?:[-_][a-z]?\d{1,3}){3}|(?<=[,+])[^,+]+[,+])"
)
_DELIMITER = re.compile("[/?&;=]")
_NUMBER = re.compile(r"\d+")
#: The word that such a parameter holds says what a script is to show.
_VERB = re.compile(
    r"(?:do|act|action|op|cmd|task|func|mode?|module|option|controller|route|view|tab|[macr])"
    r"=[a-z_/.-]{1,30}",
    re.IGNORECASE,
).fullmatch
_VIEW_WORDS = (
    "edit|history|revisions?|diff|print|share|reply|comments?|raw|source|talk|info|amp|feed"
)
_VIEW = re.compile(_VIEW_WORDS, re.IGNORECASE).fullmatch
#: The part of a path's last segment that says what kind of page it is.
_KIND = re.compile(
    rf"(?:{_VIEW_WORDS})$"
    r"|page(?![a-z])|[a-z]+(?=:|%3a)|[a-z_]+\.(?:php|aspx?|jsp|cgi|cfm|pl|do)$",
    re.IGNORECASE,
).match
_MOST_SEGMENTS, _MOST_CHOICES = 4, 2


def split_target(url: str) -> tuple[str, str]:
    """The path without its first slash, and the query."""
    path, _, query = url[url.find("/", 8) + 1 :].partition("?")
    return path, query


def without_tokens(url: str) -> str:
    """The URL with a star for whatever might be a session id."""
    start = url.find("/", 8)
    if "=" not in url:
        return url[:start] + TOKEN.sub("*", url[start:])
    parts = re.split("(?=[?&])", url[start:])
    return url[:start] + "".join(
        part if _ITEM_PAIR.match(part) else TOKEN.sub("*", _SESSION_PAIR.sub(r"\1\2*", part))
        for part in parts
    )


def share_a_token(urls: Iterable[str]) -> bool:
    """Whether one token is in several of these URLs, as a session id is in a page's links."""
    tokens = Counter[str]()
    for url in urls:
        tokens.update(set(_DELIMITER.split(url)) - set(_DELIMITER.split(without_tokens(url))))
    return max(tokens.values(), default=0) > 1


def is_filtered(path: str, query: str) -> bool:
    """Whether a URL names a combination of choices, rather than one thing."""
    names = [pair.partition("=")[0] for pair in query.split("&")]
    if any(map(_ITEM_NAME.fullmatch, names)):
        return False
    choices = sum(not _PAGE_NAME.fullmatch(name) for name in names)
    filters = sum(_FILTER_NAME.match(segment) is not None for segment in path.split("/"))
    return choices > 1 or filters > 1 or _CODED_FILTERS.search(path) is not None


def trap_in_url(url: str) -> str | None:
    """Why no real page has this URL, or None."""
    if url.count("/") < 6 and "?" not in url:
        return None
    path, query = split_target(url)
    segments = path.split("/")
    if len(segments) > MAX_SEGMENTS:
        return f"the path is more than {MAX_SEGMENTS} segments deep"
    if len(set(segments)) <= len(segments) - 3 and _repeats(segments):
        return "the path repeats itself"
    if query.count("&") >= 2:
        pairs = [pair for pair in query.split("&") if pair]
        if len(pairs) > MAX_PARAMETERS:
            return f"the query has more than {MAX_PARAMETERS} parameters"
        if len(set(pairs)) <= len(pairs) - 3 and max(Counter(pairs).values()) > 3:
            return "the query repeats a parameter"
        names = [pair.partition("=")[0] for pair in pairs] if len(pairs) > MAX_SAME_NAME else []
        if names and max(Counter(names).values()) > MAX_SAME_NAME:
            return "the query repeats a parameter"
    if "%25252525" in query or "amp;amp;amp;" in query or query.count("?") > 3:
        return "the query holds itself, again and again"
    return None


def _repeats(segments: list[str]) -> bool:
    """Whether a run of segments comes three times in a row, or a single one four times.

    Short numbers and letters are let off: stores spread their files over paths like /0/0/0/0/.
    """
    for width in range(1, len(segments) // 3 + 1):
        for start in range(len(segments) - 3 * width + 1):
            run = segments[start : start + width]
            short = all(len(each) < 4 and (each.isdigit() or len(each) < 2) for each in run)
            times = (4 if width == 1 else 3) * (2 if short and width == 1 else 1)
            if segments[start : start + width * times] == run * times:
                return True
    return False


@lru_cache(maxsize=1024)
def shape_of(url: str) -> tuple[str, str]:
    """The URL's shape, such as `/wiki/*?do=edit&id`, and the section that the shape is in.

    A shape keeps the first folder, the depth, the names of parameters, and words that say what
    kind of page it is. All combinations of many parameters have one shape.
    """
    path, query = split_target(url)
    *folders, last = path.removesuffix("/").split("/")
    kind = found[0] if (found := _KIND(last)) else "*"
    if len(folders) > 1 and folders[-1].isdecimal() and last.isalpha():
        kind = last
    first = folders[0] if folders else ""
    if not first.isalpha():
        first = _NUMBER.sub("*", unquote(TOKEN.sub("*", first), "latin-1"))
    if len(folders) == 1 and kind.isalpha() and kind == last:
        first = "*"  # as in /NAME/history
    middle = "*" * min(len(folders) - 1, _MOST_SEGMENTS - 2)
    pattern = "/".join(["", first, *middle, kind] if folders else ["", kind])
    if not query:
        return pattern, f"/{first}/"
    pairs = [(name, f"{name}={value}") for name, value in parameters(url).items()]
    parts = {pair if _VERB(pair) else name for name, pair in pairs}
    choices = {part for part in parts if "=" not in part and not names_a_thing(part)}
    if len(choices) > _MOST_CHOICES:
        parts = parts - choices | {"*"}
    return f"{pattern}?{'&'.join(sorted(parts))}", f"{pattern}?"


def names_a_thing(parameter: str) -> bool:
    """Whether the parameter is called as those are that choose an item, or a page of a list."""
    return bool(_ITEM_NAME.fullmatch(parameter) or _PAGE_NAME.fullmatch(parameter))


def is_view(url: str) -> bool:
    """Whether a parameter says what to show, as `do=history` does, and none counts pages."""
    return "=" in shape_of(url)[0] and not any(map(_PAGE_NAME.fullmatch, parameters(url)))


def is_view_of(source: str, link: str) -> bool:
    """Whether the link is a view of its page: it names that page, and no other thing."""
    if "?" not in link:
        _, before, last = link.removesuffix("/").rsplit("/", 2)
        name = source.removesuffix("/").rpartition("/")[2]
        return name in (before, last) and name == (
            before if _VIEW(last) else last if _VIEW(before) else None
        )
    if not is_view(link):
        return False
    (path, query), pairs = split_target(source), set(split_target(link)[1].split("&"))
    name = f"={path.removesuffix('/').rpartition('/')[2]}"
    own = set(query.split("&")) if query else {pair for pair in pairs if pair.endswith(name)}
    return bool(own) and own <= pairs and not any(map(_chooses_a_thing, pairs - own))


def _chooses_a_thing(pair: str) -> bool:
    name = pair.partition("=")[0]
    return name.lower().endswith("id") or names_a_thing(name)


def varies(source: str, link: str) -> bool:
    """Whether the link is its page's own URL with something added, or with one choice changed.

    Only such a link can lead from a page with content to ever more pages like it. The number of
    an item, or of a list's page, is no choice.
    """
    if "?" not in link and link.count("/") < 5 and not _CODED_FILTERS.search(link, 12):
        return False
    (source_path, source_query), (path, query) = split_target(source), split_target(link)
    if query:
        pairs, known = query.split("&"), source_query.split("&")
        added = set(pairs).difference(known)
        is_one_step = len(added) <= 1 and not any(map(_chooses_a_thing, added))
        return path == source_path and is_one_step and (len(pairs) > 1 or not source_query)
    if _CODED_FILTERS.search(path):
        return _NUMBER.sub("", path) == _NUMBER.sub("", source_path)
    known, segments = source_path.rstrip("/").split("/"), path.rstrip("/").split("/")
    added = set(segments).difference(known)
    if known[0] != segments[0] or len(segments) < 3 or NUMBERED.search(path):
        return False
    # One of a thing's siblings differs from it in the last segment alone.
    is_sibling = segments[:-1] == known[:-1] and not _FILTER_NAME.match(segments[-1])
    return len(added) <= 2 and len(known) > 1 and not is_sibling


def narrows(source: str, link: str) -> bool:
    """Whether the link keeps all its page's choices and adds one, as a shop's filters do."""
    if not varies(source, link):
        return False
    if "?" in link:
        return parameters(source).items() < parameters(link).items()
    return link.startswith(source) or _CODED_FILTERS.search(link, 12) is not None


def outline(url: str) -> str:
    """The URL for a message about all that are like it, such as `/cal?year=*`."""
    path, _ = split_target(without_tokens(url))
    segments = [_NUMBER.sub("*", unquote(segment)[:30]) for segment in path.split("/")]
    shown = "/" + "/".join(segments[:3] + ["..."] * (len(segments) > 3 and any(segments[3:])))
    pairs = [
        (unquote(name)[:30], f"{name}={value}") for name, value in sorted(parameters(url).items())
    ]
    query = "&".join(pair if _VERB(pair) else f"{name}=*" for name, pair in pairs[:4])
    return f"{shown}?{query}" if query else shown
