"""`under`: the paths below which a crawl stays."""

from collections.abc import Iterable
from urllib.parse import unquote_to_bytes

from streamspider.errors import InputError
from streamspider.rules.error_text import quoted
from streamspider.rules.seed_urls import parse_seed
from streamspider.web.readable import legacy_spellings
from streamspider.web.urls import split

_ANY_HOST = "http://any.invalid"


def parse_prefix(text: str) -> str:
    """A resolved path, which holds on every host, or a resolved URL."""
    is_url = "://" in text or "." in text.partition("/")[0]
    if "?" in text or "*" in text:
        raise InputError(
            f"{quoted(text)} is not a path, such as /docs/. For anything finer, use `match`."
        )
    return parse_seed(text if is_url else f"{_ANY_HOST}/{text.lstrip('/')}").removeprefix(_ANY_HOST)


class Prefixes:
    """Whole segments count: /docs has /docs and /docs/a below it, and not /docs-old."""

    def __init__(self, prefixes: Iterable[str]) -> None:
        urls = [_ANY_HOST + each if each.startswith("/") else each for each in prefixes]
        starts = (_key(form) for url in urls for form in (url, *legacy_spellings(url)))
        self._starts = tuple(start.rstrip(b"/") + b"/" for start in starts)

    def __contains__(self, url: str) -> bool:
        own = _key(url) + b"/"
        return own.startswith(self._starts) or own[own.index(b"/") :].startswith(self._starts)


def _key(url: str) -> bytes:
    """Without the scheme and `www.`, which a seed's host ignores too, and without the query."""
    origin, target = split(url)
    host = "" if origin == _ANY_HOST else origin.partition("//")[2].removeprefix("www.")
    return host.encode() + unquote_to_bytes(target.partition("?")[0])
