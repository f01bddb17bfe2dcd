"""Valid patterns that are unlikely to do what their writer meant.

Scrapy's `allow` and `deny` search within a URL, and shells have globs. Written in either way, a
pattern here matches nothing or next to nothing, and a `deny` would stop nothing without a word.
"""

import re

from streamspider.rules.patterns.matcher import may_start_like_a_url

_START = r"\^?https?\??://"
_WHOLE = "A pattern must match the whole URL: add .* where more may stand."
_NO_WAY_TO_MATCH_A_COLON = re.compile(r"(?:[^.:\[\\]|\\[^\w:]|\\[bdw])*")
_SLIPS = (
    (re.compile(r".*/\*"), "has /*, which repeats the slash. Any text is .*"),
    (re.compile(rf"{_START}(?:[\w.-]|\\\.)*?[A-Z]"), "has a capital in its host. URLs have none."),
    (
        re.compile(rf"{_START}(?:[\w:-]|\\?\.)*\w\$?\Z"),
        f"has no path, and URLs have at least /. {_WHOLE}",
    ),
    (re.compile(r"\^[^*+]*/\Z"), f"is not a prefix. {_WHOLE} Or end it with $."),
)


def slip_in(pattern: str) -> str | None:
    """What is probably wrong with a checked pattern, as words that follow it."""
    if _NO_WAY_TO_MATCH_A_COLON.fullmatch(pattern) or not may_start_like_a_url(pattern):
        return f"matches no URL. {_WHOLE}"
    return next((words for sign, words in _SLIPS if sign.match(pattern)), None)
