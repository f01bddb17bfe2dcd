"""Finding the patterns that match a whole URL, in time linear in the URL."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import Any

import re2

from streamspider.errors import InputError
from streamspider.rules.error_text import located, printable, quoted
from streamspider.rules.patterns.clues import clues
from streamspider.rules.patterns.syntax import translate

Matcher = Callable[[bytes], list[int] | None]
"""From a URL to the positions of the patterns that match it, in no order."""

_MOST_WILDCARDS_IN_A_SET = 16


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


def may_start_like_a_url(pattern: str) -> bool:
    """False only if all that a checked pattern matches sorts before or after "http"."""
    if pattern.startswith(("http", ".*")):
        return True
    try:
        least, most = re2.compile(translate(pattern).encode(), _options()).possiblematchrange(5)
    except re2.error:
        return True
    return bool(least[:4] <= b"http" <= most)


def _compile(new_set: Callable[[Any], Any], expressions: Iterable[str | bytes]) -> Matcher:
    compiled = new_set(_options(64 << 20))
    try:
        for expression in expressions:
            compiled.Add(expression)
        compiled.Compile()
    except re2.error:
        raise InputError(
            "The patterns are too large to compile together. Write {1,500} and the like as +."
        ) from None
    matcher: Matcher = compiled.Match
    return matcher


def _whole_url_set(patterns: Iterable[str]) -> Matcher:
    return _compile(re2.Set.FullMatchSet, map(translate, patterns))


@lru_cache(maxsize=2)
def compile_patterns(patterns: tuple[str, ...]) -> Matcher:
    """Compile checked patterns. Cached, since most changes of rules leave the patterns alone."""
    clue_of = clues(patterns)
    if len(clue_of) <= _MOST_WILDCARDS_IN_A_SET:
        return _whole_url_set(patterns)

    direct = [position for position in range(len(patterns)) if position not in clue_of]
    match_direct = _whole_url_set(patterns[position] for position in direct)
    positions_by_text: dict[bytes, list[int]] = defaultdict(list)
    for position, clue in clue_of.items():
        for text in clue:
            positions_by_text[text].append(position)
    find_clues = _compile(re2.Set.SearchSet, map(re2.escape, positions_by_text))
    groups = list(positions_by_text.values())

    @cache
    def group_matcher(group: int) -> Matcher:
        return _whole_url_set(patterns[position] for position in groups[group])

    def match(url: bytes) -> list[int]:
        found = [direct[index] for index in match_direct(url) or ()]
        for group in find_clues(url.lower()) or ():
            found += [groups[group][index] for index in group_matcher(group)(url) or ()]
        return found

    return match
