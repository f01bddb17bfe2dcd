"""What of a page is its content, as against its furniture and what nobody sees.

Tags and names only make an element a suspect. Where it stands, what it holds and its share of the
page's text decide, since a missed change costs more than a message too many.
"""

import re
from collections.abc import Sequence
from enum import StrEnum
from functools import cached_property
from itertools import chain

from selectolax.lexbor import LexborNode

from streamspider.web.html.pictures import MEDIA
from streamspider.web.html.prices import AMOUNT
from streamspider.web.html.tree import Query, Tree, holders_of, names_of


class _Kind(StrEnum):
    NAVIGATION = "nav"
    HEADER = "header"
    FOOTER = "footer"
    ASIDE = "aside"
    SIDEBAR = "sidebar"
    ADVERT = "advert"
    HIDDEN = "hidden"


_BY_TAG = {kind.value: kind for kind in (_Kind.NAVIGATION, _Kind.HEADER, _Kind.FOOTER, _Kind.ASIDE)}
_BY_ROLE = {
    "navigation": _Kind.NAVIGATION,
    "search": _Kind.NAVIGATION,
    "banner": _Kind.HEADER,
    "contentinfo": _Kind.FOOTER,
    "complementary": _Kind.ASIDE,
}
_BY_NAME = {"sidebar": _Kind.SIDEBAR} | dict.fromkeys(
    ("ad", "ads", "advert", "advertisement", "adsbygoogle"), _Kind.ADVERT
)

_NEVER_SHOWN = Query("title script style iframe noembed noframes datalist")
_SUSPECTS = Query(
    " ".join([*_BY_TAG, "main"]),
    {
        **{
            f".{name}": rf"""class\s*=\s*(?:["'](?:[^"'<>]*\s)?)?{name}[\s"'>]"""
            for name in _BY_NAME
        },
        **{f"#{name}": rf"""id\s*=\s*["']?{name}[\s"'>]""" for name in _BY_NAME},
        "[role]": r"""role\s*=\s*["']?\s*(?:""" + "|".join(_BY_ROLE) + "|main)",
        "[hidden]": r"""[\s"'/]hidden[\s=/>]""",
        '[style*="display:none" i]': "display:none",
        '[style*="display: none" i]': "display: none",
    },
)
_ARTICLES = Query("article")
_PARAGRAPHS = Query("p")
_HEADINGS = Query("h1")
_CONTROLS = Query(
    hinted={
        "[aria-controls]": "aria-controls",
        'a[href^="#"]': r"""href\s*=\s*["']?#\w""",
        "[data-target]": "data-target",
        "[data-bs-target]": "data-bs-target",
    }
)

_DISPLAY_NONE = re.compile(r"display: ?none", re.I)
_PIECE = re.compile(r"(?<![a-z])(?:entry|post|article|product|story|item|card)(?![a-z])", re.I)
_PANEL = re.compile(
    r"(?<![a-z])(?:tabs?|tab_?(?:con\w*|pane\w*|box)|pane|accordion|collaps\w+|spoiler|answer"
    r"|more|toggle)(?![a-z])",
    re.I,
)
_STREAMED = re.compile(r"[\w-]{0,30}S:[0-9a-f]+")
_OVERLAY = re.compile(r"modal|dialog|popup|overlay|cookie|consent|menu|nav|login|search", re.I)
_TOKEN = re.compile(r"(?<![!-~])(?:(?=[!-/:-~]*+\d)[!-~]++|[!-~]{25,}+)")
_PLACEHOLDER = re.compile(r"loading|please wait|加载|載入|稍候", re.I)
_LONGEST_PLACEHOLDER = 20
_SECTIONS = ("section", "blockquote", "figure", "li", "details")

# Characters enough to be more than a label, a clock or a token.
_PROSE = 60
_MAX_PARAGRAPHS = 40
_ICON = 1
_MAX_HERO_LINKS = 50
# Each level may measure the same text again.
_MAX_LEVELS = 6
_OUTSIDE, _INSIDE, _DROPPED = 0, 1, -1


def prune(tree: Tree, spared: Sequence[LexborNode] = ()) -> list[LexborNode]:
    """Take all but the content out of the body. Returns the suspects that proved to be content."""
    for node in tree.find(_NEVER_SHOWN):
        # A frame shows another page, in place of its own text.
        if unseen := (node.first_child if node.tag == "iframe" else node):
            unseen.decompose(recursive=False)
    if (body := tree.parser.body) is None or not (suspects := tree.find_in_body(_SUSPECTS)):
        return []
    return _Pruning(tree, body, suspects).run(spared)


class _Pruning:
    """Judges the suspects of one page, outermost first."""

    def __init__(self, tree: Tree, body: LexborNode, suspects: list[LexborNode]) -> None:
        self._tree, self._body = tree, body
        self._suspects = [(node, node.attributes) for node in suspects]
        self._mains = [
            node
            for node, attributes in self._suspects
            if node.tag == "main" or (attributes.get("role") or "").lower() == "main"
        ]
        self._main_ids = {node.mem_id for node in self._mains}
        # An unclosed <header>, or a wrapper hidden until a script runs, may hold the whole page.
        self._spared = holders_of([body, *self._mains])
        self._scopes: dict[int, int] = {}
        self._pieces: dict[int, bool] = {}

    def run(self, spared: Sequence[LexborNode]) -> list[LexborNode]:
        self._spared |= holders_of(list(spared))
        for _ in range(_MAX_LEVELS):
            kept, dropped = self._sort()
            if not (rescued := self._most_of_the_page(dropped)):
                for node in dropped.pop(_Kind.HIDDEN, ()):
                    node.decompose(recursive=False)
                for node in chain.from_iterable(dropped.values()):
                    node.replace_with(" ")
                return kept
            self._spared.update(node.mem_id for node in rescued)
        return kept

    def _sort(self) -> tuple[list[LexborNode], dict[_Kind, list[LexborNode]]]:
        """The suspects that are content, and the outermost of the others."""
        kept, judged = [], {self._body.mem_id}
        dropped: dict[_Kind, list[LexborNode]] = {}
        self._scopes = {}
        for node, attributes in self._suspects:
            scope = self._scope(node.parent)
            if scope == _DROPPED or (key := node.mem_id) in judged:
                continue
            judged.add(key)
            kind = _kind_of(node, attributes)
            is_hidden = "hidden" in attributes or _DISPLAY_NONE.search(
                attributes.get("style") or ""
            )
            if kind is None and not is_hidden:
                continue
            if key not in self._spared and scope < 2 * _MAX_LEVELS:
                if kind is None or self._belongs(node, kind, bool(scope & _INSIDE)):
                    kind = _Kind.HIDDEN if is_hidden and not self._is_revealed(node) else None
                if kind:
                    dropped.setdefault(kind, []).append(node)
                    self._scopes[key] = _DROPPED
                    continue
            kept.append(node)
            self._scopes[key] = self._scope(node) + 2
        return kept, dropped

    def _scope(self, node: LexborNode | None) -> int:
        """`_DROPPED`; or whether it is inside main or an article, plus 2 for each kept suspect."""
        scopes, path = self._scopes, []
        while node is not None and node.mem_id not in scopes:
            path.append(node)
            node = node.parent
        scope = _OUTSIDE if node is None else scopes[node.mem_id]
        for node in reversed(path):
            if not scope & _INSIDE and (node.mem_id in self._main_ids or node.tag == "article"):
                scope |= _INSIDE
            scopes[node.mem_id] = scope
        return scope

    @cached_property
    def _article_holders(self) -> set[int]:
        return holders_of(self._tree.find(_ARTICLES))

    def _belongs(self, node: LexborNode, kind: _Kind, is_inside: bool) -> bool:
        """Whether what is marked as furniture is the content's own, by its place or its parts."""
        if kind is _Kind.ADVERT:
            return is_inside and _is_offer(node)
        if is_inside and kind is not _Kind.NAVIGATION:
            return True
        if kind not in (_Kind.NAVIGATION, _Kind.FOOTER) and _is_offer(node):
            return True
        may_hold_page = is_inside or not self._mains
        has_title = kind is not _Kind.FOOTER and node.mem_id in self._title_holders
        if has_title and (may_hold_page or _has_paragraph(node) or self._is_hero(node)):
            return True
        may_be_unclosed = may_hold_page and kind in (_Kind.NAVIGATION, _Kind.HEADER)
        if may_be_unclosed and node.mem_id in self._article_holders:
            return True
        parent = node.parent
        if kind is _Kind.NAVIGATION or parent is None or parent.tag == "body":
            return False
        if kind in (_Kind.HEADER, _Kind.FOOTER) and parent.tag in _SECTIONS:
            return kind is _Kind.HEADER or _follows_content(node)
        return kind is not _Kind.SIDEBAR and (self._is_piece(node) or self._is_piece(parent))

    def _is_hero(self, node: LexborNode) -> bool:
        """Whether it has the page's only `h1`, and a price that is not a link to the basket."""
        if len(self._tree.find(_HEADINGS)) > 1:
            return False
        linked = "\n".join([link.text() for link in node.css("a")[:_MAX_HERO_LINKS]])
        return len(AMOUNT.findall(node.text(separator=" "))) > len(AMOUNT.findall(linked))

    def _is_piece(self, node: LexborNode) -> bool:
        """Whether it is named as a post, a product or the like."""
        if node.mem_id not in self._pieces:
            self._pieces[node.mem_id] = bool(_PIECE.search(names_of(node)))
        return self._pieces[node.mem_id]

    @cached_property
    def _title_holders(self) -> set[int]:
        """What holds the last `h1`, if the title begins with it. A site's name is often a link."""
        for heading in self._tree.find(_HEADINGS)[-1:]:
            words, title = " ".join(heading.text().lower().split()), self._tree.title.lower()
            is_link = heading.css_first("a") or (heading.parent and heading.parent.tag == "a")
            if words and not is_link and (not title or title.startswith(words)):
                return holders_of([heading])
        return set()

    def _is_revealed(self, node: LexborNode) -> bool:
        """Whether a hidden element is there to be shown: a tab, a streamed part, or some prose."""
        attributes = node.attributes
        identifier, role = attributes.get("id") or "", attributes.get("role") or ""
        if role in ("tabpanel", "region") or attributes.get("hidden") == "until-found":
            return True
        # Rows cannot stand alone, so they are streamed in a hidden table.
        rows = node.css_first("[id]") if not identifier and node.tag == "table" else None
        if _STREAMED.fullmatch((rows.id or "") if rows else identifier):
            return True
        names = names_of(node)
        if _OVERLAY.search(f"{names} {role}"):
            return False
        if _PANEL.search(names) or (attributes.get("itemprop") or "").startswith(
            ("offers", "price")
        ):
            return True
        if not (size := _size_of(node)):
            return False
        if identifier and identifier in self._controlled:
            return True
        return size >= _PROSE and not node.css_first("input") and _prose_of([node]) >= _PROSE

    @cached_property
    def _controlled(self) -> set[str]:
        """The ids that the page's tabs and buttons point at."""
        return {
            target.lstrip("#")
            for node in self._tree.find_in_body(_CONTROLS)
            for name, value in node.attributes.items()
            if value and name in ("aria-controls", "href", "data-target", "data-bs-target")
            for target in value.split()
        }

    def _most_of_the_page(self, dropped: dict[_Kind, list[LexborNode]]) -> list[LexborNode]:
        """The suspects of one kind, if little of the page's text would be left without them."""
        if not dropped or self._leaves_enough(dropped):
            return []
        sizes = {kind: sum(map(_size_of, nodes)) for kind, nodes in dropped.items()}
        left = self._size - sum(sizes.values())
        large = {kind: dropped[kind] for kind in sizes if sizes[kind] > max(left, _ICON)}
        if large and left < _PROSE:
            if self._left_of(MEDIA):
                large.pop(_Kind.FOOTER, None)
            elif self._is_only_a_label(left) and (nodes := self._all_there_is(large, left)):
                return nodes
        for kind, nodes in large.items():
            if _unlinked(nodes, sizes[kind]) <= left:
                continue
            prose = _prose_of(nodes)
            # A name is weaker evidence than a tag, and so takes less to overrule.
            if kind in (_Kind.SIDEBAR, _Kind.ADVERT) and prose > left:
                return nodes
            others = (_unlinked(dropped[each], sizes[each]) for each in sizes if each != kind)
            if prose >= _PROSE and prose > left + sum(others):
                return nodes
        return []

    def _all_there_is(self, large: dict[_Kind, list[LexborNode]], left: int) -> list[LexborNode]:
        """On a page with no other content: those that may tell it from the next page."""
        if _Kind.SIDEBAR in large:
            return large[_Kind.SIDEBAR]
        groups = {kind: nodes for kind, nodes in large.items() if not self._frames(kind, nodes)}
        footers = groups.pop(_Kind.FOOTER, [])
        wordy = [nodes for nodes in groups.values() if _prose_of(nodes) > left]
        linked = [nodes for nodes in groups.values() if any(node.css_first("a") for node in nodes)]
        rest = [] if left else list(groups.values()) or [footers]
        return list(chain.from_iterable(wordy or linked or rest))

    def _leaves_enough(self, dropped: dict[_Kind, list[LexborNode]]) -> bool:
        """Whether the first paragraphs that are left outweigh each kind, less its links."""
        # A menu around a `main` that has a paragraph cannot be the page, whatever its size.
        sizes = {
            kind: sum(map(_size_of, nodes))
            for kind, nodes in dropped.items()
            if kind is not _Kind.NAVIGATION or not self._frames(kind, nodes)
        }
        shown = self._shown_by_paragraphs(max([1, *sizes.values()]))
        return shown > 0 and all(
            size <= shown or _unlinked(dropped[kind], size, shown) <= shown
            for kind, size in sizes.items()
        )

    def _shown_by_paragraphs(self, enough: int) -> int:
        """Some of the text that is left, which mostly spares measuring the whole page."""
        shown = 0
        for node in self._tree.find(_PARAGRAPHS)[:_MAX_PARAGRAPHS]:
            own = len(node.text(deep=False, strip=True))
            if own > _PROSE and self._scope(node.parent) != _DROPPED:
                shown += 0 if self._scopes.get(node.mem_id) == _DROPPED else own
                if shown >= enough:
                    break
        return shown

    def _frames(self, kind: _Kind, nodes: list[LexborNode]) -> bool:
        """Whether they stand around a `main`, which is then the content though it be empty."""
        if not self._mains or kind not in (_Kind.NAVIGATION, _Kind.HEADER, _Kind.FOOTER):
            return False
        return not any(node.parent and self._scope(node.parent) & _INSIDE for node in nodes)

    @cached_property
    def _size(self) -> int:
        return _size_of(self._body)

    def _is_only_a_label(self, left: int) -> bool:
        """Whether so much text, left in the page, is just its heading or a "Loading"."""
        if left <= sum(map(_size_of, self._left_of(_HEADINGS)[:1])):
            return True
        return left <= _LONGEST_PLACEHOLDER and bool(_PLACEHOLDER.search(self._body.text()))

    def _left_of(self, query: Query) -> list[LexborNode]:
        return [node for node in self._tree.find(query) if self._scope(node) != _DROPPED]


def _kind_of(node: LexborNode, attributes: dict[str, str | None]) -> _Kind | None:
    if kind := _BY_TAG.get(node.tag or "") or _BY_ROLE.get(
        (attributes.get("role") or "").strip().lower()
    ):
        return kind
    for name in f"{attributes.get('class') or ''} {attributes.get('id') or ''}".lower().split():
        if name in _BY_NAME:
            return _BY_NAME[name]
    return None


def _is_offer(node: LexborNode) -> bool:
    """Whether it names a price and leads nowhere. Menus and adverts are there for their links."""
    return not node.css_first("a, iframe") and bool(AMOUNT.search(node.text(separator=" ")))


def _follows_content(node: LexborNode) -> bool:
    before = node.prev
    while before is not None and not before.is_element_node:
        before = before.prev
    return before is not None and before.tag != "nav"


def _has_paragraph(node: LexborNode) -> bool:
    """Whether it has more to say than a site's motto."""
    return any(len(each.text(deep=False, strip=True)) > 2 * _PROSE for each in node.css("p"))


def _size_of(node: LexborNode) -> int:
    return len(node.text(strip=True))


def _unlinked(nodes: list[LexborNode], size: int, least: int = 0) -> int:
    """How much of their text, which has this size, is outside links; but at least `least`."""
    for link in chain.from_iterable(node.css("a") for node in nodes):
        size -= len(link.text(strip=True))
        if size <= least:
            return least
    return size


def _prose_of(nodes: list[LexborNode]) -> int:
    """The size of their text outside links. Clocks and tokens add nothing, so it is steady."""
    text = "\n".join([node.text(separator="\n", strip=True, skip_empty=True) for node in nodes])
    tokens = sum(map(len, _TOKEN.findall(text)))
    return _unlinked(nodes, len(text) - text.count("\n") - tokens)
