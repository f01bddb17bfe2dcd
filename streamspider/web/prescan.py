"""The encoding that a page declares in itself, by the HTML Standard's prescan."""

import re

from frostwork import encoding

# The standard prescans this much; a browser's parser still obeys a real meta tag that comes later.
_PRESCAN = 1024
_WINDOW = 256 * 1024

_VALUE = rb"""\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+)"""
_MARKUP = re.compile(
    rb"<(?:!(?=--).*?(?:-->|\Z)|(/?[a-z][^\s/>]*+)([^>=]*+(?>(?:=%b[^>=]*+)*))(>?)|[!/?][^>]*+)"
    % _VALUE,
    re.DOTALL,
)
_ATTRIBUTE = re.compile(rb"([^\s/>][^\s/>=]*+)(?:\s*+=(%b))?" % _VALUE)
_CHARSET = re.compile(rb"""charset\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s;"'][^\s;]*+))?""")
_LABEL = re.compile(rb"[\w.:-]{1,64}")
_XML_DECLARATION = re.compile(rb"""\s*+<\?xml[^>]*?encoding\s*+=\s*+["']([^"'>]*+)["']""")
# A page whose declaration could be read as ASCII is not in UTF-16.
_MEANT = {"UTF-16LE": "UTF-8", "UTF-16BE": "UTF-8", "x-user-defined": "windows-1252"}


def declared_encoding(body: bytes) -> str | None:
    """The WHATWG name in the first usable meta tag, or else in the XML declaration."""
    start = body[:_PRESCAN].lower()
    name = _scan(start, skip_scripts=False) or _scan(body[:_WINDOW].lower(), skip_scripts=True)
    if name is None and (match := _XML_DECLARATION.match(start)):
        name = _resolve(match[1])
    return name and _MEANT.get(name, name)


def _scan(html: bytes, skip_scripts: bool) -> str | None:
    last_meta = html.rfind(b"<meta", 0, html.rfind(b"charset") + 1)
    position = 0
    while 0 <= position <= last_meta and (match := _MARKUP.search(html, position)):
        tag, attributes, is_closed = match.groups()
        position = match.end()
        if tag == b"meta" and is_closed and (name := _read_meta(attributes)):
            return name
        if skip_scripts and tag in (b"script", b"style", b"textarea"):
            position = html.find(b"</" + tag, position)
    return None


def _read_meta(raw: bytes) -> str | None:
    attributes: dict[bytes, bytes] = {}
    for name, value in _ATTRIBUTE.findall(raw):
        value = value.lstrip()
        attributes.setdefault(name, value[1:-1] if value.startswith((b'"', b"'")) else value)
    if b"charset" in attributes:
        return _resolve(attributes[b"charset"])
    match = _CHARSET.search(attributes.get(b"content", b""))
    if match and attributes.get(b"http-equiv") == b"content-type":
        return _resolve(b"".join(match.groups(b"")))
    return None


def _resolve(label: bytes) -> str | None:
    # frostwork would forgive stray punctuation, as Python's codec lookup does.
    match = _LABEL.fullmatch(label.strip())
    return encoding.resolve_label(match[0].decode()) if match else None
