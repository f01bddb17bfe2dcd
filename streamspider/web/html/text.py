"""The text of a pruned page, a line for each block, cut where its groups of links begin and end."""

import re
from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from streamspider.web.html.data import element_values
from streamspider.web.html.link_groups import Group, find_groups
from streamspider.web.html.pictures import MEDIA, identity_of
from streamspider.web.html.tree import Query, Tree, hint, insert_after, insert_before

# These may stand inside a word. Two spans or links that touch are usually styled apart.
_IN_WORDS = Query("b i em strong u font small big mark abbr code tt wbr nobr bdi")
_ANCHORS, _SPANS = Query("a"), Query("span")
_STRUCK = Query("s del strike")
_PREFORMATTED = Query("pre")
_MORE_THAN_COLOUR = ":not(span,code,a)"
_EMPTY_CELLS = Query(hinted={"td": r"<td[^<>]*>(?:\s|&nbsp;|&#160;|\xc2\xa0)*<(?:/t[dr]|td)"})
_COMMENT_IN_TEXT = hint(r"[^>\s]\s*<!--[^<>]*-->\s*[^<\s]")

# The parser lets no NUL into text, so marks that begin with it are ours.
_MARK = "\0"
_LINE = "\x01"
_GAPS = " " + _LINE
_OTHER_SPACES = "\n\t\r\f\xa0\u3000"
# With two spaces as its prefix, a single one is passed over quickly.
_SPACES = re.compile("   *")
_INDENT = re.compile(r"\n([ \t]++)(?=\S)")


@dataclass(slots=True)
class Stretch:
    """A group's text, or what lies between two groups. `notes` say what the text does not show."""

    group: Group | None
    text: str
    notes: list[str]


def take_text(tree: Tree) -> list[Stretch]:
    """Stretches in document order. This flattens the tree's inline markup."""
    body = tree.parser.body
    if body is None:
        return [Stretch(None, "", [])]
    anchors = tree.find(_ANCHORS)
    groups = find_groups(tree, anchors)
    for number, group in enumerate(groups):
        insert_before(group.first, b"\0<%d\0" % number)
        insert_after(group.last, b"\0>\0")
    notes = _place_notes(tree)
    _flatten_preformatted(tree, notes)
    _join_inline(tree, body, anchors)
    whole = body.text(separator=_LINE, strip=True, skip_empty=True)
    for space in _OTHER_SPACES:
        if space in whole:
            whole = whole.replace(space, " ")
    whole = _SPACES.sub(" ", whole)
    parts = whole.split(_MARK) if groups or notes else [whole]

    stretches, texts, line = [Stretch(None, "", [])], [parts[0]], 0
    for mark, text in zip(parts[1::2], parts[2::2], strict=True):
        if mark[0] == "=":
            line += texts[-1].count(_LINE)
            stretches[-1].notes.append(f"{line}:{notes[int(mark[1:])]}")
            texts.append(text)
        else:
            stretches[-1].text, texts, line = _tidy(texts), [text], 0
            stretches.append(Stretch(groups[int(mark[1:])] if mark[0] == "<" else None, "", []))
    stretches[-1].text = _tidy(texts)
    return stretches


def media_by_stretch(tree: Tree, stretches: int) -> list[list[str]]:
    """After `take_text`, what identifies the media in each of its stretches."""
    found: list[list[str]] = [[] for _ in range(stretches)]
    media, index = {node.mem_id for node in tree.find(MEDIA)}, 0
    if media and (root := tree.parser.root):
        for node in root.traverse(include_text=True, skip_empty=True):
            if node.is_text_node:
                index += sum(mark[0] != "=" for mark in node.text().split(_MARK)[1::2])
            elif node.mem_id in media and (identity := identity_of(node)):
                found[index].append(identity)
    return found


def _place_notes(tree: Tree) -> list[str]:
    """Mark what a reader sees, or a value states, and the text alone does not tell."""
    notes: list[str] = []

    def mark(note: str) -> str:
        notes.append(note)
        return f"{_MARK}={len(notes) - 1}{_MARK}"

    for node, value in element_values(tree):
        node.insert_before(mark(value))
    for node in tree.find(_STRUCK):
        node.insert_child(mark("struck"))
    for node in tree.find(_EMPTY_CELLS):
        child = node.first_child
        if child is None or (child.is_text_node and not child.next and not child.text(strip=True)):
            node.insert_child(mark("empty"))
    return notes


def _flatten_preformatted(tree: Tree, notes: list[str]) -> None:
    """Make one text of each `pre` whose markup only colours it, and note how it is indented."""
    inner = 0
    for node in tree.find(_PREFORMATTED):
        if inner:
            inner -= 1
            continue
        text, mark = node.text_lexbor(), ""
        if indents := _INDENT.findall("\n" + text):
            mark = f"{_MARK}={len(notes)}{_MARK}"
            notes.append(",".join(indents))
        if (child := node.first_child) is None or (child.is_text_node and child.next is None):
            if mark:
                node.insert_child(mark)
        elif len(parts := node.css(_MORE_THAN_COLOUR)) > 1:
            inner = sum(part.tag == "pre" for part in parts[1:])
            node.insert_child(mark)
        else:
            flat = tree.parser.create_node("pre")
            flat.insert_child(text + mark)
            node.replace_with(flat, move=True)


def _join_inline(tree: Tree, body: LexborNode, anchors: list[LexborNode]) -> None:
    nodes = anchors + tree.find(_SPANS)
    for node in nodes:
        if (before := node.prev) is not None and before.is_element_node:
            insert_before(node, b" ")
    for node in nodes + tree.find(_IN_WORDS):
        node.unwrap(True)  # even an empty one
    if _COMMENT_IN_TEXT in tree.hints:
        for node in [node for node in body.traverse() if node.is_comment_node]:
            node.decompose(recursive=False)
    body.merge_text_nodes()


def _tidy(texts: list[str]) -> str:
    """What lay between notes, in real lines of which none is empty."""
    text = (texts[0] if len(texts) == 1 else _join(texts)).strip(_GAPS)
    text = text.replace(_LINE, "\n")
    while text.rfind("\n\n") >= 0:  # several times quicker than `in`
        text = text.replace("\n\n", "\n")
    return text


def _join(texts: list[str]) -> str:
    """With one space or end of a line wherever they meet with any."""
    pieces, gap = [], ""
    for text in texts:
        if words := text.strip(_GAPS):
            if gap := gap + text[: text.index(words[0])]:
                pieces.append(_LINE if _LINE in gap else " ")
            pieces.append(words)
            gap = text[text.rindex(words[-1]) + 1 :]
        else:
            gap += text
    return "".join(pieces)
