"""Spider traps, as far as URLs tell of them.

`trap_in_url` refuses what cannot be a real address. Other traps are cut by what they bring: links
in doubt belong to a lineage, and the frontier drops a lineage once its barren fetches outnumber
its fruitful ones by `TRAP_BUDGET`. Lineages are kinds of URL, not places, because a trap can make
up any number of places and each would get a budget of its own.
"""

import re
import zlib
from collections import Counter

TRUSTED = 0
TRAP_BUDGET = 100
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
    r"(?<![a-z\d%])(?:[a-f\d]{8}(?:-[a-f\d]{4}){3}-[a-f\d]{12}|0\.\d{8,}|\d{9,}"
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
_ITEM_SEGMENT = re.compile(rf"(?:{ITEM_WORDS}|{PAGE_WORDS})s?(?![a-z])", re.IGNORECASE)
_FILTER_NAME = re.compile(rf"(?:{_FILTER_WORDS})(?![a-z])", re.IGNORECASE)
_SLUG = re.compile(r"\.[a-z]{2,5}$|\d{3}|^\d+$|[-_][^-_]+[-_]|%")
_CODED_FILTERS = re.compile(r"(?:[-_][a-z]?\d{1,3}){4}|[,+][^,+]+[,+]")
_NUMBER = re.compile(r"\d+")
_ENDS_IN_DAY = re.compile(r"(?:\d{4}[-/]\d\d?[-/]\d\d?/?|[?&]d(?:ay)?=\d\d?(?:&.*)?)$")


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


def lineage(source_url: str, source_lineage: int, fruitful: bool, link: str) -> int:
    """The lineage of a link: `TRUSTED`, or a 32-bit id that has a budget on the link's origin."""
    if fruitful:
        doubt = _doubt(source_url, link, source_lineage != TRUSTED)
        if not doubt:
            return TRUSTED
    else:
        doubt = "" if source_lineage else _kind(link)
    return source_lineage or zlib.crc32(doubt.encode(errors="replace")) or 1


def lineage_shape(url: str) -> str:
    """A URL's shape for messages, such as `/cal?year=*`."""
    path, query = split_target(without_tokens(url))
    segments = [re.sub(r"(?<![%\d])\d+", "*", segment[:30]) for segment in path.split("/")]
    shape = "/" + "/".join(segments[:3] + ["..."] * (len(segments) > 3 and any(segments[3:])))
    names = sorted({pair.partition("=")[0][:30] for pair in query.split("&") if pair})
    return shape + "?" * bool(names) + "&".join(f"{name}=*" for name in names[:4])


def _kind(link: str) -> str:
    path, query = split_target(link)
    if CALENDAR.search(f"{path}?{query}"):
        return "calendar"
    if NUMBERED.search(link) and not is_filtered(path, query):
        return "numbered"
    return "query" if query else "path"


def _doubt(source: str, link: str, source_in_doubt: bool) -> str:
    """The kind of trap that a link of a fruitful page may lead into, or "" for none."""
    if "?" not in link and link.count("/") < 5 and not _CODED_FILTERS.search(link, 12):
        return ""
    source_path, source_query = split_target(source)
    path, query = split_target(link)
    if _ENDS_IN_DAY.search(link) and CALENDAR.search(f"{source_path}?{source_query}"):
        # A month offers thirty days, mostly empty. From one day to the next is plain paging.
        section = _NUMBER.sub("", path.partition("/")[0])
        return "" if _ENDS_IN_DAY.search(source) else f"days of {section}"
    if query:
        varies = path == source_path and _varies_query(source_query, query, source_in_doubt)
        return "query" if varies else ""
    return f"filters of {path.partition('/')[0][:4]}" if _varies_path(source_path, path) else ""


def _varies_query(source_query: str, query: str, source_in_doubt: bool) -> bool:
    known = source_query.split("&")
    pairs = query.split("&")
    changes = [pair.partition("=") for pair in pairs if pair not in known]
    if any(_ITEM_NAME.fullmatch(name) for name, _, _ in changes):
        return False
    if len(changes) == 1 and _PAGE_NAME.fullmatch(changes[0][0]):
        # Of a doubtful list only the next page is trusted: it is wasted at most once.
        name, _, number = changes[0]
        if not source_in_doubt or name in ("offset", "start") or not _NUMBER.fullmatch(number[:9]):
            return False
        return number != "2" and f"{name}={int(number[:9]) - 1}" not in known
    return len(pairs) > 1 or _FILTER_NAME.match(query) is not None


def _varies_path(source_path: str, path: str) -> bool:
    if _CODED_FILTERS.search(path):
        return _NUMBER.sub("", path)[:4] == _NUMBER.sub("", source_path)[:4]
    known, segments = source_path.rstrip("/").split("/"), path.rstrip("/").split("/")
    if known[0] != segments[0] or len(segments) < 3:
        return False
    if any(map(_ITEM_SEGMENT.match, segments[-2:])) and _NUMBER.search(segments[-1]):
        return False
    added = [segment for segment in segments if segment not in known]
    if any(map(_FILTER_NAME.match, added)) or _FILTER_NAME.fullmatch(segments[-2]):
        return True
    return len(known) > 1 and len(added) <= 2 and not any(map(_SLUG.search, added))
