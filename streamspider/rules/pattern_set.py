"""Finding the patterns that match a whole URL, in time linear in the URL."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import re2

from streamspider.errors import InputError
from streamspider.rules.messages import located, printable, quoted
from streamspider.rules.pattern_syntax import translate

Matcher = Callable[[bytes], list[int] | None]
"""From a URL to the positions of the patterns that match it, in no order."""


def _options(memory: int = 8 << 20) -> Any:
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    # Resolved URLs are ASCII, and a one-byte "." keeps the automaton small.
    options.encoding = re2.Options.Encoding.LATIN1
    options.max_mem = memory
    return options


def check_pattern(pattern: str) -> str:
    """Return `pattern`, or say what is wrong with it."""
    with located(f"{quoted(pattern)} is not a valid pattern"):
        try:
            re2.compile(translate(pattern).encode(), _options())
        except re2.error as error:
            reason = printable(error.args[0].decode("ascii", "replace"))
            if not pattern.isascii() or len(reason) > 80:
                reason = reason.partition(": ")[0]
            hint = " It is a regular expression: any text is .*" if pattern[0] == "*" else ""
            raise InputError(f"{reason}.{hint}") from None
    return pattern


def matches_part(pattern: str, url: str) -> bool:
    return re2.compile(translate(pattern).encode(), _options()).search(url.encode()) is not None


@lru_cache(maxsize=2)
def compile_patterns(patterns: tuple[str, ...]) -> Matcher:
    """Compile checked patterns. Cached, since most changes of rules leave the patterns alone."""
    pattern_set = re2.Set.FullMatchSet(_options(64 << 20))
    try:
        for pattern in patterns:
            pattern_set.Add(translate(pattern))
        pattern_set.Compile()
    except re2.error:
        raise InputError(
            "the patterns are too large to compile together. Write {1,500} and the like as +."
        ) from None
    matcher: Matcher = pattern_set.Match
    return matcher
