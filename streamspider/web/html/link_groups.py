"""Finding groups of links in a page's content: lists, rows of cards, and links side by side."""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from streamspider.web.html.tree import Query, Tree, holders_of, names_of

_HEADINGS = Query("h1")

# Side blocks stand around the content, so the middle of a very long page is not searched.
_FIRST_LINKS, _LAST_LINKS = 50, 150
_MAX_LINKS_OF_ITEM = 8
_LONGEST_ITEM = 400
_LONGEST_CAPTION = 30
_LONGEST_SEPARATOR = 2
# On a page with so few links, any one of them may be a group that has shrunk.
_FEW_LINKS = 12
# Wrappers within wrappers would have the same text measured again and again.
_MAX_LONE_ITEMS = 50
_SENTENCE_ENDS = tuple(".!?:。！？：")
_ITEM_TAGS = frozenset(["a", "li", "tr", "article", "figure", "dt", "dd"])
_CARD = re.compile(r"card|item|tile|teaser|product|goods|post|thumb|slide", re.I)
_DIGITS = re.compile(r"\d+")
_MENU_NAME = re.compile(
    r"(?<!\S)(?:(?:site|main|top|page)[_-]?)?(?:nav(?:bar|igation)?|foot(?:er)?|breadcrumbs?)(?!\S)",
    re.I,
)
_RECOMMENDED_NAME = re.compile(
    r"related|recommend|(?<![a-z])recs(?![a-z])|(?:up|cross).?sell|tuijian|xiangguan", re.I
)
_BESIDE_NAME = re.compile(
    r"relat(?!ive)|recom|(?<![a-z])(?:rec|hot|also)(?![a-z])|similar|suggest|trending|popular"
    r"|random|most.?(?:read|viewed)|recently|guess",
    re.I,
)
# Such a name tells of the page, as "has-related" does.
_STATE_NAME = re.compile(r"(?<!\S)(?:\S*?[_-])??(?:has|with|no|tag|category)[_-]\S*+", re.I)
# For lower-case text.
BESIDE_LABEL = re.compile(
    r"recommend|related|similar|you (?:may|might)|for you|also (?:bought|viewed|like|read)|trending"
    r"|popular|most (?:read|viewed)|recently viewed|more from|see also|suggest|random"
    r"|empfehl|empfohl|ähnliche|auch interess|meistgelesen|recommand|lire aussi|recomend|relacionad"
    r"|推荐|推薦|相关|相關|猜你|热门|熱門|还看|还买|随机|おすすめ|関連|추천|рекоменд|похожие"
)


class Place(IntEnum):
    """What the markup around a group says of it. The likeliest to be noise comes first."""

    RECOMMENDED = 0
    BESIDE = 1
    UNKNOWN = 2
    MENU = 3


# An element with such a name is one group, if it has no more text than this for each link.
_LONGEST_FOR_A_LINK = {Place.RECOMMENDED: _LONGEST_ITEM, Place.MENU: 60}


class Group(NamedTuple):
    """The siblings from `first` to `last`, of which `items` hold links."""

    first: LexborNode
    last: LexborNode
    items: int
    place: Place


# An element that holds links: itself, its `mem_id`, and the number of its first link.
_Branch = tuple[LexborNode, int, int]


def find_groups(tree: Tree, anchors: list[LexborNode]) -> list[Group]:
    """The outermost groups among the tree's `a` elements, in no order.

    A group is its items and no more. A price beside them must stay outside it, or the price
    would be taken for noise together with them.
    """
    body = tree.parser.body
    if body is None or not anchors:
        return []
    links, gap = _leading_away(anchors, _FIRST_LINKS + _LAST_LINKS + 1), None
    if len(links) > _FIRST_LINKS + _LAST_LINKS:
        links[_FIRST_LINKS:] = reversed(_leading_away(reversed(anchors), _LAST_LINKS))
        gap = _FIRST_LINKS
    if not links:
        return []
    search = _Search(tree, body, links, len(anchors) <= _FEW_LINKS)
    # Where a group that reaches the gap would be cut depends on the items of other groups.
    return [group for start, end, group in search.groups() if not (gap and start <= gap <= end)]


def _leading_away(anchors: Iterable[LexborNode], most: int) -> list[LexborNode]:
    """The first of these that are neither links to a part of this page, nor in a sentence."""
    links, last, is_prose = [], 0, False
    for node in anchors:
        href = node.attrs.get("href")
        if (href and href[0] == "#" and href[1:2] not in "/!") or (parent := node.parent) is None:
            continue
        if (key := parent.mem_id) != last:
            last, is_prose = key, parent.tag == "p" and _is_sentence(parent)
        if not is_prose:
            links.append(node)
            if len(links) == most:
                break
    return links


def _is_sentence(paragraph: LexborNode) -> bool:
    first, last = paragraph.first_child, paragraph.last_child
    return bool(
        last
        and (last.text_content or "").rstrip().endswith(_SENTENCE_ENDS)
        and first
        and (first.text_content or "").strip()
        and len(paragraph.text(deep=False)) > _LONGEST_CAPTION
    )


class _Search:
    """Walks the part of the tree that leads to links."""

    def __init__(
        self, tree: Tree, body: LexborNode, links: list[LexborNode], is_small: bool
    ) -> None:
        self._body, self._links, self._is_small = body, links, is_small
        self._measures_left = _MAX_LONE_ITEMS
        self._titled = holders_of([body, *tree.find(_HEADINGS)])
        # For each element, its children that hold links.
        self._branches: dict[int, list[_Branch]] = {body.mem_id: []}
        branches = self._branches
        for number, node in enumerate(links):
            key = node.mem_id
            if key in branches:
                continue
            branches[key] = []
            while (parent := node.parent) is not None:
                branch, key = (node, key, number), parent.mem_id
                if key in branches:
                    branches[key].append(branch)
                    break
                branches[key], node = [branch], parent

    def groups(self) -> Iterator[tuple[int, int, Group]]:
        """Each group, after the range of the numbers of its links."""
        branches, titled, is_small = self._branches, self._titled, self._is_small
        unknown, beside = Place.UNKNOWN, Place.BESIDE
        stack = [((self._body, self._body.mem_id, 0), len(self._links), unknown)]
        while stack:
            (node, key, start), end, place = stack.pop()
            if not (children := branches[key]) or (tag := node.tag) == "a":
                continue
            if key in titled:
                place = unknown
            elif (named := _place_of(tag, names_of(node))) is not unknown:
                # Once in one that is too long, nothing is measured again.
                if named in _LONGEST_FOR_A_LINK and place not in _LONGEST_FOR_A_LINK:
                    longest = _LONGEST_FOR_A_LINK[named] * (end - start)
                    if len(node.text(strip=True)) <= longest:
                        yield start, end, Group(node, node, end - start, named)
                        continue
                place = named if named in _LONGEST_FOR_A_LINK else min(place, named)
            may_have_shrunk = is_small or place <= beside
            if len(children) == 1:
                child = children[0][0]
                if may_have_shrunk and self._is_lone_item(child, end - start, place):
                    yield start, end, Group(child, child, 1, place)
                elif may_have_shrunk or end - start > 1:
                    stack.append((children[0], end, place))
                continue
            for run, stop in self._runs(children, end):
                if len(run) > 1 and self._are_items(run):
                    last = _with_caption(run[-2][0], run[-1][0])
                    yield run[0][2], stop, Group(run[0][0], last, len(run), place)
                    continue
                for branch in reversed(run):
                    stack.append((branch, stop, place))
                    stop = branch[2]

    def _runs(self, children: list[_Branch], end: int) -> list[tuple[list[_Branch], int]]:
        """The children that are alike and follow one another, with the end of their links."""
        runs: list[tuple[list[_Branch], int]] = []
        after, tag_after, links_after = self._body, None, 0
        for branch in reversed(children):
            node, key, start = branch
            links = end - start
            tag = None if links > _MAX_LINKS_OF_ITEM or key in self._titled else node.tag
            if (
                tag
                and tag == tag_after
                and (tag in _ITEM_TAGS or _are_alike(node, after, links == links_after))
                and _follows(node, after, tag)
            ):
                runs[-1][0].append(branch)
            else:
                runs.append(([branch], end))
            after, tag_after, links_after, end = node, tag, links, start
        for run, _ in runs:
            run.reverse()
        return runs

    def _are_items(self, run: list[_Branch]) -> bool:
        """Whether they are short, and more than sentences with links in them."""
        tag = run[0][0].tag
        if tag == "a" and len(run) == 2:
            return _are_all_links(run[0][0], run[1][0])
        # The first few speak for the rest.
        if tag == "p":
            linked = sum(len(self._links[start].text(strip=True)) for *_, start in run[:4])
            return 3 * linked >= sum(len(node.text(strip=True)) for node, *_ in run[:4])
        return any(len(node.text(strip=True)) <= _LONGEST_ITEM for node, _, _ in run[:4])

    def _is_lone_item(self, node: LexborNode, links: int, place: Place) -> bool:
        """Whether it is what remains of a group that has one item at this load."""
        if links > 3 or node.mem_id in self._titled or self._measures_left <= 0:
            return False
        if node.tag == "li":
            is_item = _element_before(node) is None and (self._is_small or place <= Place.BESIDE)
        elif place <= Place.BESIDE or (self._is_small and _is_labelled(node)):
            is_item = links == 1 or len({link.attrs.get("href") for link in node.css("a")}) == 1
        else:
            return False
        self._measures_left -= 1
        return is_item and not _has_label(node) and len(node.text(strip=True)) <= _LONGEST_ITEM


@lru_cache(maxsize=4096)
def _place_of(tag: str, names: str) -> Place:
    names = _STATE_NAME.sub("", names)
    if _RECOMMENDED_NAME.search(names):
        return Place.RECOMMENDED
    if tag == "aside" or _BESIDE_NAME.search(names) or "sidebar" in names.split():
        return Place.BESIDE
    return Place.MENU if _MENU_NAME.search(names) else Place.UNKNOWN


@lru_cache(maxsize=4096)
def _first_class(classes: str) -> tuple[str, bool]:
    name = _DIGITS.sub("", classes.strip().partition(" ")[0])
    return name, bool(_CARD.search(name))


def _are_alike(node: LexborNode, other: LexborNode, have_as_many_links: bool) -> bool:
    name, is_card = _first_class(node.attrs.sget("class")[:100])
    if not (is_card or have_as_many_links):
        return False
    return name == _first_class(other.attrs.sget("class")[:100])[0]


def _follows(before: LexborNode, node: LexborNode, tag: str) -> bool:
    """Whether only a separator comes between two siblings, or a caption between two bare links."""
    between, key = before.next, node.mem_id
    room = _LONGEST_CAPTION if tag in ("a", "dt") else _LONGEST_SEPARATOR
    while between is not None and between.mem_id != key:
        if not between.is_empty_text_node:
            if between.tag in ("p", "h2", "h3", "h4"):
                return False
            if (room := room - len(between.text(strip=True))) < 0:
                return False
        between = between.next
    return True


def _are_all_links(first: LexborNode, last: LexborNode) -> bool:
    """Whether two bare links are no part of a sentence."""
    before = first.prev
    is_clear = before is None or not before.is_text_node or before.text(strip=True)[-1:] in ":："
    return is_clear and first.attrs.get("href") != last.attrs.get("href")


def _with_caption(before: LexborNode, last: LexborNode) -> LexborNode:
    """The last item, or its caption if the one before it has one."""
    model, key = before.next, last.mem_id
    while model is not None and model.mem_id != key:
        following = last.next
        if following is None or following.tag != model.tag:
            break
        if len(following.text(strip=True)) > (_LONGEST_CAPTION if model.text(strip=True) else 0):
            break
        last, model = following, model.next
    return last


def _element_before(node: LexborNode) -> LexborNode | None:
    before = node.prev
    while before is not None and not before.is_element_node:
        before = before.prev
    return before


def _is_labelled(node: LexborNode) -> bool:
    label = _element_before(node) or (node.parent and _element_before(node.parent))
    return bool(label and BESIDE_LABEL.search(label.text()[:100].lower()))


def _has_label(node: LexborNode) -> bool:
    """Whether it wraps the item together with the group's heading."""
    for child in node.iter():
        if child.tag in ("h2", "h3", "h4") and not child.css_first("a"):
            return True
    return False
