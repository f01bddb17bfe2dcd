"""Keeps HTML that would stall the parser from reaching it as written.

The HTML parsing algorithm is quadratic in three things: open elements, attributes, and unclosed
formatting elements, which it copies into every later paragraph (13 KB can make a million nodes).
Each is estimated only where the page is large enough for it to matter. A page over a budget is
flattened: it keeps its links and text, and loses its structure.
"""

import re

MAX_TAGS = 400_000

# Each budget is some tenths of a second of parsing.
_SMALL_PAGE = 64 * 1024
_MAX_STACK_STEPS = 100_000_000
_MAX_COPIED_ELEMENTS = 500_000
_MAX_ATTRIBUTE_PAIRS = 100_000_000
_MAX_DISTINCT_NAMES = 10_000

_FORMATTING = b"b big code em font i s small strike strong tt u".split()
FORMATTING_WITH_ATTRIBUTES = rb"<(?:%b)[\s/]" % b"|".join(_FORMATTING)
# The parser keeps at most three identical unclosed elements.
_PLAIN_FORMATTING = 3 * len(_FORMATTING)
_NEVER_NESTED = frozenset(
    b"area base body br col dd dt embed frame head hr html img input li link meta option p param"
    b" source tbody td tfoot th thead tr track wbr".split()
)
_BLOCKS = frozenset(
    b"address article aside blockquote button center details dir div dl fieldset figure footer"
    b" form h1 h2 h3 h4 h5 h6 header main menu nav ol pre section select summary ul".split()
)
_SCOPES = frozenset(b"applet caption foreignobject marquee object table template".split())
_KEPT_TAGS = frozenset(b"a area base frame iframe link meta".split())
_KEPT_ATTRIBUTES = frozenset(b"content href http-equiv name rel src type".split())

_RAW_TEXT = b"|".join(
    rb"%b(?=[\s/>])[^<]*+(?s:.*?)(?:</%b|\Z)" % (name, name)
    for name in b"script style title textarea xmp noembed noframes".split()
)
_COMMENT = rb"!--(?:-?>|(?s:.*?)(?:--!?>|\Z))|[!?][^>]*+"
_VALUE = rb"""\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+)"""
_ATTRIBUTES = rb"[^>=]*+(?>(?:=%b[^>=]*+){0,20000})" % _VALUE
_TOKEN = re.compile(
    rb"<(?:(%b|%b)|(/?[a-z][^\s/>]*+)(%b))>?" % (_RAW_TEXT, _COMMENT, _ATTRIBUTES), re.I
)
_START_TAG = re.compile(
    rb"<(?:%b|%b|[a-z][^\s/>]*+(%b))" % (_RAW_TEXT, _COMMENT, _ATTRIBUTES), re.I
)
_ATTRIBUTE = re.compile(rb"([^\s/>=]++)(?:\s*+=%b)?" % _VALUE)
_FORMATTING_TAG = re.compile(FORMATTING_WITH_ATTRIBUTES, re.I)


def tame(html: bytes, has_formatting: bool = True) -> bytes:
    """UTF-8 HTML that is safe to parse: nearly always the same object.

    `has_formatting` may be false if `FORMATTING_WITH_ATTRIBUTES` is known not to match.
    """
    if len(html) <= _SMALL_PAGE and not has_formatting:
        return html
    tags = html.count(b"<")
    if tags > MAX_TAGS:
        html = html[: -len(html.split(b"<", MAX_TAGS + 1)[-1]) - 1]
    formatting = len(_FORMATTING_TAG.findall(html)) if has_formatting else 0
    may_nest_badly = (
        tags * tags > _MAX_STACK_STEPS
        or (formatting + _PLAIN_FORMATTING) * tags > _MAX_COPIED_ELEMENTS
    )
    if (len(html) > _SMALL_PAGE and _has_too_many_attributes(html)) or (
        may_nest_badly and _nests_badly(html)
    ):
        return _TOKEN.sub(_flatten, html)
    return html


def _has_too_many_attributes(html: bytes) -> bool:
    every_tag = _START_TAG.findall(html)
    distinct = set(every_tag)
    longest = max(map(len, distinct), default=0)
    # An attribute takes two bytes at least, and a distinct name about four.
    if longest * len(html) <= 4 * _MAX_ATTRIBUTE_PAIRS and sum(map(len, distinct)) <= _SMALL_PAGE:
        return False
    names: set[bytes] = set()
    pairs = {}
    for attributes in distinct:
        found = _ATTRIBUTE.findall(attributes, 0, 16 * _SMALL_PAGE)
        pairs[attributes] = len(found) ** 2
        names.update(found)
        if len(names) > _MAX_DISTINCT_NAMES or pairs[attributes] > _MAX_ATTRIBUTE_PAIRS:
            return True
    return sum(map(pairs.__getitem__, every_tag)) > _MAX_ATTRIBUTE_PAIRS


def _nests_badly(html: bytes) -> bool:
    """Follow the parser's stack roughly, leaving an element open when in doubt."""
    stack: list[bytes] = []
    formatting: dict[bytes, list[bytes]] = {name: [] for name in _FORMATTING}
    names = set()
    unclosed = steps = copies = 0
    for raw_text, name, attributes in _TOKEN.findall(html.lower()):
        steps += len(stack)
        copies += unclosed
        if steps > _MAX_STACK_STEPS or copies > _MAX_COPIED_ELEMENTS:
            return True
        if raw_text:
            # Inside SVG and MathML, what looks like raw text is markup.
            if raw_text.count(b"<") > 100 and (b"svg" in stack or b"math" in stack):
                return True
        elif name[0] == 0x2F:
            name = name[1:]
            if stack and stack[-1] == name:
                stack.pop()
            elif name not in _NEVER_NESTED:
                steps += 50 * _close(stack, name)
            if formatting.get(name):
                formatting[name].pop()
                unclosed -= 1
        elif name not in _NEVER_NESTED:
            names.add(name)
            if not (attributes.endswith(b"/") and b"svg" in stack[-8:]):
                stack.append(name)
            if name in formatting and formatting[name][-30:].count(attributes) < 3:
                formatting[name].append(attributes)
                unclosed += 1
    return len(names) > _MAX_DISTINCT_NAMES


def _close(stack: list[bytes], name: bytes) -> int:
    """Close a misnested element if the parser would. Returns how many elements were looked at."""
    is_inline = name not in _BLOCKS and name not in _SCOPES
    for depth, element in enumerate(reversed(stack), 1):
        if element == name:
            del stack[-depth:]
            return depth
        if element in _SCOPES or (is_inline and element in _BLOCKS):
            return depth
    return len(stack)


def _flatten(token: re.Match[bytes]) -> bytes:
    if raw_text := token[1]:
        if raw_text[:5].lower() == b"title":
            return b"<title>%b</title>" % raw_text.partition(b">")[2].partition(b"<")[0]
        return b"<br>"
    name = token[2].lower()
    if name not in _KEPT_TAGS:
        return b"</a>" if name == b"/a" else b"<br>"
    kept = {
        attribute[1].lower(): attribute[0]
        for attribute in reversed(list(_ATTRIBUTE.finditer(token[3], 0, _SMALL_PAGE)))
        if attribute[1].lower() in _KEPT_ATTRIBUTES
    }
    attributes = b" ".join(kept.values())
    # A frame is ignored outside a frameset.
    if name in (b"frame", b"iframe"):
        return b"<iframe %b ></iframe>" % attributes
    return b"<%b %b >" % (name, attributes)
