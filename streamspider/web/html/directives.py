"""What a page's meta tags and headers ask of a crawler."""

import re
from collections.abc import Iterable

_WORD = re.compile(r"[a-z_-]+")
_PREFIX = re.compile(r"\s*([\w.*-]+)\s*:")
_DIRECTIVES_WITH_VALUES = frozenset(
    ["max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"]
)
_VALUE = re.compile(r"(?:max-[a-z-]{1,20}|unavailable_after)\s*:\s*[^\s,]*")
_REFRESH = re.compile(r"\s*+[\d.]++(?=[\s;,])\s*+[;,]?\s*+(?:url\s*+=\s*+)?(.*)", re.I | re.S)


def meta_directives(content: str) -> set[str]:
    """The words of a robots meta tag. The `none` of `max-image-preview:none` is not one."""
    return set(_WORD.findall(_VALUE.sub("", content[:1024].lower())))


def header_directives(values: Iterable[str], token: str) -> set[str]:
    """The words of X-Robots-Tag headers that are for every crawler, or for `token`."""
    words: set[str] = set()
    for value in values:
        applies = True
        for part in value.lower().split(","):
            prefix = _PREFIX.match(part)
            if prefix and prefix[1] not in _DIRECTIVES_WITH_VALUES:
                applies = prefix[1] in (token.lower(), "*", "robots")
                part = part[prefix.end() :]
            if applies:
                words |= meta_directives(part)
    return words


def refresh_target(content: str) -> str:
    """The raw URL in a meta refresh, or "" if it is malformed or only reloads the page."""
    match = _REFRESH.match(content)
    target = match[1] if match else ""
    if target.startswith(("'", '"')):
        return target[1:].partition(target[0])[0]
    return target.strip()
