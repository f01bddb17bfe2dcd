"""A forgiving, streaming reader of XML tags.

XML parsers stop at, or drop, the bare `&` that many real sitemaps hold. This one knows no DTD, so
it has no external entities and no entity bombs.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

Kind = Literal["start", "end", "text", "cdata", "tick"]

_LONGEST_TAG = 16 * 1024
_MARKUP = re.compile(
    rb"""<(?:!--|!\[CDATA\[|(/?)([A-Za-z_][\w:.-]*+)((?>(?:[^<>"']++|"[^"<]*+"|'[^'<]*+')*))>)"""
)
_ATTRIBUTE = re.compile(rb"""([\w:.-]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S*+)))?""")
_ENTITY = re.compile(r"&(?:(amp|lt|gt|quot|apos)|#([0-9]{1,7})|#[xX]([0-9a-fA-F]{1,6}));")
_NAMED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}


def events(chunks: Iterable[bytes]) -> Iterator[tuple[Kind, bytes, bytes]]:
    """Yield (kind, lower-case tag name, attributes or text), and a tick after each chunk.

    Text may come in several pieces. The encoding must be a superset of ASCII.
    """
    buffer = closer = b""
    for chunk in chunks:
        buffer += chunk
        position = 0
        while True:
            if closer:
                end = buffer.find(closer, position)
                stop = end if end >= 0 else max(position, len(buffer) - len(closer) + 1)
                if closer == b"]]>":
                    yield "cdata", b"", buffer[position:stop]
                if end < 0:
                    break
                position, closer = end + len(closer), b""
            match = _MARKUP.search(buffer, position)
            if match is None:
                stop = buffer.rfind(b"<", max(position, len(buffer) - _LONGEST_TAG))
                stop = stop if stop >= 0 else len(buffer)
                yield "text", b"", buffer[position:stop]
                break
            if match.start() > position:
                yield "text", b"", buffer[position : match.start()]
            position = match.end()
            slash, name, attributes = match.groups()
            if name is None:
                closer = b"-->" if match[0] == b"<!--" else b"]]>"
                continue
            if not slash:
                yield "start", name.lower(), attributes
            if slash or attributes.endswith(b"/"):
                yield "end", name.lower(), b""
        buffer = buffer[stop:]
        yield "tick", b"", b""


def read_attributes(raw: bytes) -> dict[bytes, bytes]:
    """A start tag's attributes, still escaped."""
    return {name.lower(): b"".join(value) for name, *value in _ATTRIBUTE.findall(raw)}


def unescape(text: str) -> str:
    """Replace XML's five entities and character references. Any other `&` stays."""
    return _ENTITY.sub(_character, text) if "&" in text else text


def _character(match: re.Match[str]) -> str:
    if match[1]:
        return _NAMED[match[1]]
    code = int(match[2]) if match[2] else int(match[3], 16)
    return chr(code) if code <= 0x10FFFF else "\ufffd"
