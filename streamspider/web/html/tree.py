"""A page's tree as a browser builds it, and queries that cost nothing where they cannot match.

Every selector costs a walk of the tree. So each has a hint, a pattern that the source must hold
for it to match. One scan finds all the hints, and only those selectors are run.
"""

from collections.abc import Callable, Iterable
from copy import copy
from functools import lru_cache
from typing import Any, cast

import re2
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from streamspider.web.html.parser_guard import FORMATTING_WITH_ATTRIBUTES, tame

_LONGEST_NAMES = 300
_PATTERNS: dict[str, int] = {}


def _for_bytes(method: Any) -> Callable[[LexborNode, bytes], None]:
    """A Cython method for one type of argument, which spares it choosing one at each call."""
    chosen = getattr(method, "__signatures__", {}).get("bytes", method)
    return cast("Callable[[LexborNode, bytes], None]", chosen)


insert_before = _for_bytes(LexborNode.insert_before)
insert_after = _for_bytes(LexborNode.insert_after)


def hint(pattern: str) -> int:
    """Have every page scanned for an RE2 pattern. Returns its number, for `Tree.hints`."""
    return _PATTERNS.setdefault(pattern, len(_PATTERNS))


@lru_cache(maxsize=1)
def _scanner(count: int) -> re2.Set:
    options = re2.Options()
    options.case_sensitive, options.max_mem = False, 32 << 20
    options.encoding = re2.Options.Encoding.LATIN1
    scanner = re2.Set.SearchSet(options)
    for pattern in list(_PATTERNS)[:count]:
        scanner.Add(pattern.encode())
    scanner.Compile()
    return scanner


class Query:
    """Tag names, and other selectors with their hints. Make it once, when its module loads."""

    def __init__(self, tags: str = "", hinted: dict[str, str] | None = None) -> None:
        patterns = {tag: rf"<{tag}[\s/>]" for tag in tags.split()} | (hinted or {})
        self.selectors = {hint(pattern): selector for selector, pattern in patterns.items()}
        self.hints = frozenset(self.selectors)
        self.newest = max(self.hints)


_FORMATTING = hint(FORMATTING_WITH_ATTRIBUTES.decode())
_TITLE = ":not(svg, symbol, g, path) > title"
_HAS_TITLE = hint(r"<title[\s/>]")
_SHADOW_ROOT = hint(r"<template\s[^<>]*shadowroot")


class Tree:
    """The tree of UTF-8 HTML, built in bounded time whatever the markup."""

    __slots__ = ("_scanned", "hints", "parser", "title")

    def __init__(self, source: bytes) -> None:
        self._scanned = len(_PATTERNS)
        self.hints = set(_scanner(self._scanned).Match(source) or ())
        tamed = tame(source, _FORMATTING in self.hints)
        if tamed is not source:
            self.hints = set(_PATTERNS.values())
        # Events would copy an option's content into every <selectedcontent>.
        self.parser = LexborHTMLParser(tamed, options=LexborDocumentOptions.WO_EVENTS)
        if _SHADOW_ROOT in self.hints:
            self._open_shadow_roots()
        node = self.parser.css_first(_TITLE) if _HAS_TITLE in self.hints else None
        self.title = " ".join(node.text().split()) if node else ""

    def copy(self) -> "Tree":
        """One that later changes do not reach, for a fraction of the cost of parsing again."""
        twin = copy(self)
        twin.parser = self.parser.clone()
        return twin

    def find(self, query: Query) -> list[LexborNode]:
        """The matches in document order. One that matches two selectors comes twice."""
        if not (found := self._possible(query)):
            return []
        selectors = ",".join([query.selectors[index] for index in found])
        return self.parser.tags(selectors) if selectors.isalnum() else self.parser.css(selectors)

    def find_in_body(self, query: Query) -> list[LexborNode]:
        """As `find`, but not in the head."""
        found, body = self._possible(query), self.parser.body
        if not found or body is None:
            return []
        return body.css(",".join([query.selectors[index] for index in found]))

    def remove(self, selectors: Iterable[str]) -> None:
        """Take out whatever these match."""
        for selector in selectors:
            for node in self.parser.css(selector):
                if node.tag == "title":
                    self.title = ""
                for part in list(node.iter()) if node.tag == "html" else [node]:
                    part.decompose(recursive=False)

    def _possible(self, query: Query) -> frozenset[int]:
        """The hints that may match: all, if the query's module was loaded after the scan."""
        return query.hints if query.newest >= self._scanned else query.hints & self.hints

    def _open_shadow_roots(self) -> None:
        fragments = self.parser.template_fragments()
        while fragments:
            fragment = fragments.pop()
            template = fragment.parent
            if template and any(name.startswith("shadowroot") for name in template.attributes):
                fragments += fragment.template_fragments()
                while child := fragment.first_child:
                    template.insert_before(child, move=True)


def names_of(node: LexborNode) -> str:
    """An element's classes and id, as written, as far as a real one's go."""
    return f"{node.id or ''} {node.attrs.sget('class')}"[:_LONGEST_NAMES]


def holders_of(nodes: list[LexborNode]) -> set[int]:
    """The `mem_id` of these nodes and of all their ancestors."""
    holders: set[int] = set()
    for start in nodes:
        node: LexborNode | None = start
        while node is not None and node.mem_id not in holders:
            holders.add(node.mem_id)
            node = node.parent
    return holders


def outermost(nodes: list[LexborNode]) -> list[LexborNode]:
    """Of nodes in document order, each once, and none that is inside another."""
    kept: list[LexborNode] = []
    is_covered: dict[int, bool] = {}
    for node in nodes:
        path = []
        above: LexborNode | None = node
        while above is not None and above.mem_id not in is_covered:
            path.append(above.mem_id)
            above = above.parent
        is_inside = above is not None and is_covered[above.mem_id]
        is_covered |= dict.fromkeys(path, is_inside)
        if not is_inside:
            kept.append(node)
            is_covered[node.mem_id] = True
    return kept
