"""Path patterns with `*` and `$`, matched by RFC 9309. robots.txt and tdmrep.json both use them."""

import re
from collections.abc import Iterable
from string import ascii_letters, digits

from streamspider.web.urls import escape_non_ascii

# Wildcard rules times URL length: each such rule may have to search the whole URL.
MAX_MATCHING_WORK = 4_000_000

_UNRESERVED = frozenset(ascii_letters + digits + "-._~")
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
# These equal their escapes. A URL parser may escape the first kind; a rule must, for `*` and `$`.
_ALWAYS_ESCAPED = re.compile(r"""[\x00-\x20\x7f"'<>\\^`{|}*$]|%(?![0-9A-Fa-f]{2})""")
# So do these inside a query, where they delimit nothing: RFC 9309 has `?baz=https://foo.bar`.
_ESCAPED_IN_QUERY = re.compile(r"[:/@\[\]!(),]")


class _Pattern:
    __slots__ = ("has_query", "head", "is_anchored", "rest")

    def __init__(self, text: str) -> None:
        self.is_anchored, self.has_query = text.endswith("$"), "?" in text
        spelt = "*".join(map(_normalised, text.removesuffix("$").split("*")))
        self.head, *self.rest = re.split(r"\*+", _with_query_escaped(spelt))

    def __str__(self) -> str:
        return "*".join([self.head, *self.rest]) + "$" * self.is_anchored

    def matches(self, target: str) -> bool:
        if not target.startswith(self.head):
            return False
        start = end = len(self.head)
        for part in self.rest:
            start = end
            if (found := target.find(part, start)) < 0:
                return False
            end = found + len(part)
        if not self.is_anchored:
            return True
        return target.endswith(self.rest[-1], start) if self.rest else end == len(target)


class PathRules:
    """Patterns in order. Each keeps the URLs that it matches out (True), or lets them in."""

    def __init__(self, rules: Iterable[tuple[str, bool]]) -> None:
        listed = list(rules)
        while listed and not listed[-1][1]:
            listed.pop()
        self._rules = [(_Pattern(text), excludes) for text, excludes in listed]
        self._wildcard_rules = [rule for rule in self._rules if rule[0].rest]
        self._prefixes = tuple(pattern.head for pattern, _ in self._rules if not pattern.rest)

    @classmethod
    def longest_first(cls, rules: Iterable[tuple[str, bool]], *, in_a_tie: bool) -> "PathRules":
        """A rule is as long as it is written, and an octet above 127 is as long as its escape."""
        return cls(sorted(rules, key=lambda rule: (-len(_plain(rule[0])), rule[1] != in_a_tie)))

    def exclude(self, url: str) -> bool:
        """Whether the first match keeps a resolved URL out. One too costly to judge is kept out."""
        if not self._rules:
            return False
        if len(self._wildcard_rules) * len(url) > MAX_MATCHING_WORK:
            return True
        rule = self.first_match(url)
        return rule is not None and rule[1]

    def first_match(self, url: str) -> tuple[_Pattern, bool] | None:
        """The rule that decides. Those after the last one that keeps URLs out are not kept."""
        if len(self._wildcard_rules) * len(url) > MAX_MATCHING_WORK:
            return None
        target = _normalised("/" + "".join(url.partition("#")[0].split("/", 3)[3:]))
        with_query = _with_query_escaped(target)
        rules = self._rules if with_query.startswith(self._prefixes) else self._wildcard_rules
        for pattern, excludes in rules:
            if pattern.matches(with_query if pattern.has_query else target):
                return pattern, excludes
        return None


def _plain(text: str) -> str:
    """As ASCII, with letters, digits and `-._~` unescaped, and other escapes in capitals."""
    if not text.isascii():
        text = escape_non_ascii(text.encode("utf-8", "replace"))
    return _ESCAPE.sub(_plain_escape, text) if "%" in text else text


def _plain_escape(match: re.Match[str]) -> str:
    character = chr(int(match[0][1:], 16))
    return character if character in _UNRESERVED else match[0].upper()


def _escape(match: re.Match[str]) -> str:
    return f"%{ord(match[0]):02X}"


def _normalised(text: str) -> str:
    """One spelling for all that mean the same. `?`, `/`, `&` and their like differ from escapes."""
    return _plain(_ALWAYS_ESCAPED.sub(_escape, text))


def _with_query_escaped(text: str) -> str:
    path, mark, query = text.partition("?")
    return path + mark + _ESCAPED_IN_QUERY.sub(_escape, query) if query else text
