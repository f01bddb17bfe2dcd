"""The URLs in a sitemap, a sitemap index or a feed, read a little at a time."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from frostwork import encoding

from streamspider.web import charsets, markup
from streamspider.web.dates import parse_date
from streamspider.web.unpacking import SitemapError, unpack
from streamspider.web.urls import MAX_URL_LENGTH, resolve, split

__all__ = ["MAX_SITEMAP_SIZE", "MAX_SITEMAP_URLS", "Listed", "SitemapError", "is_listing", "read"]

MAX_SITEMAP_SIZE = 50 * 1024 * 1024
MAX_SITEMAP_URLS = 50_000

_LONGEST_VALUE = 4 * MAX_URL_LENGTH
_ROOTS = {b"urlset", b"sitemapindex", b"rss", b"feed", b"rdf"}
# Best first.
_DATES = b"lastmod updated modified pubdate published date issued publication_date".split()
_ABSOLUTE = re.compile(rb"\s*https?://", re.IGNORECASE).match


class Listed(NamedTuple):
    """An entry of a sitemap or a feed.

    `url` is resolved. `modified` is in epoch seconds, and tells whether a fetch is worth while.
    """

    url: str
    is_sitemap: bool
    modified: float | None


def read(body: bytes, url: str, content_type: str = "") -> Iterator[Listed | None]:
    """Yield the entries, and None after every 16 KB so that the caller can let others run.

    Raises `SitemapError` after yielding what could be read. Entries with bad URLs are skipped.
    """
    head, chunks = unpack(body, MAX_SITEMAP_SIZE)
    charset = _charset(head, content_type)
    head = head.removeprefix(BOM_UTF8)
    chunks = chain([head], chunks)
    root = _root(head)
    if root is not None:
        entries = _read_xml(chunks, root, url, charset)
    elif head.lstrip().startswith(b"<"):
        raise SitemapError("not a sitemap or a feed")
    else:
        entries = _read_lines(chunks, charset)
    count = 0
    for entry in entries:
        count += entry is not None
        if count > MAX_SITEMAP_URLS:
            raise SitemapError(f"more than {MAX_SITEMAP_URLS:,} URLs")
        yield entry
    if root is None and not count:
        raise SitemapError("not a sitemap or a feed")


def is_listing(body: bytes, or_text: bool = False) -> bool:
    """Whether a body, gzipped or not, starts like an XML sitemap or a feed, or a list of URLs."""
    head = unpack(body, MAX_SITEMAP_SIZE)[0]
    is_text = or_text and _ABSOLUTE(head.removeprefix(BOM_UTF8)) and b"<" not in head
    return bool(is_text) or _root(head) is not None


def _charset(head: bytes, content_type: str) -> str:
    """XML is UTF-8 unless it says otherwise, or plainly is not."""
    name = charsets.sniff(head, content_type)[0].lower()
    return "utf-8" if name == "windows-1252" and head.isascii() else name


def _decode(raw: bytes, charset: str) -> str:
    return raw.decode() if raw.isascii() else encoding.decode(raw, charset)


def _root(head: bytes) -> bytes | None:
    """The root's name. It may follow a PHP warning, but it is never inside a page."""
    for kind, name, _ in markup.events([head]):
        local_name = name.rpartition(b":")[2]
        if kind == "start" and local_name not in (b"br", b"b", b"font"):
            is_other_rdf = local_name == b"rdf" and b"/rss/" not in head and b"/0.9" not in head
            return name if local_name in _ROOTS and not is_other_rdf else None
    return None


def _read_lines(chunks: Iterator[bytes], charset: str) -> Iterator[Listed | None]:
    rest = b""
    for chunk in chain(chunks, [b"\n"]):
        *lines, rest = (rest + chunk).replace(b"\r", b"\n").split(b"\n")
        # Kept one byte too long, so that it is still refused when its end arrives.
        rest = rest[: _LONGEST_VALUE + 1]
        for line in lines:
            if len(line) <= _LONGEST_VALUE and _ABSOLUTE(line):
                url = resolve(_decode(line, charset), None, charset)
                yield Listed(url, False, None) if url else None
        yield None


def _read_xml(
    chunks: Iterator[bytes], root: bytes, url: str, charset: str
) -> Iterator[Listed | None]:
    scheme, _, host = split(url)[0].partition("//")
    host = host.removeprefix("www.")
    for entry in _entries(chunks, root):
        if entry is None:
            yield None
            continue
        values = {
            name: markup.unescape(_decode(raw, charset)).strip() for name, raw in entry.items()
        }
        href = values.get(b"loc") or values.get(b"link") or values.get(b"other link")
        if not href:
            spares = (name for name in (b"guid", b"own text") if _ABSOLUTE(entry.get(name, b"")))
            href = values.get(next(spares, b""))
        elif href.startswith((f"{host}/", f"www.{host}/")):
            href = f"{scheme}//{href}"
        base = url
        for name in (b"root base", b"entry base", b"link base"):
            if name in values:
                base = resolve(values[name], base) or base
        if href and (resolved := resolve(href, base, charset)):
            dates = (parse_date(values[name]) for name in _DATES if name in values)
            modified = next((date for date in dates if date is not None), None)
            yield Listed(resolved, entry[b"kind"] == b"sitemap", modified)


def _entries(chunks: Iterator[bytes], root: bytes) -> Iterator[dict[bytes, bytes] | None]:
    """Each entry's raw fields, and ticks. Of two fields with one name, the first counts."""
    prefix = root[: root.find(b":") + 1]
    wanted = (b"url", b"sitemap") if root.endswith((b"urlset", b"index")) else (b"item", b"entry")
    inherited: dict[bytes, bytes] = {}
    entry: dict[bytes, bytes] = {}
    field = value = b""
    in_source = False
    for kind, name, data in markup.events(chunks):
        if kind == "tick":
            yield None
            continue
        if not name:
            if field and len(value) <= _LONGEST_VALUE:
                value += data.replace(b"&", b"&amp;") if kind == "cdata" else data
            continue
        if field and value.strip() and len(value) <= _LONGEST_VALUE:
            entry.setdefault(field, value)
        field = value = b""
        name = name if name == root else name.removeprefix(prefix)
        if name in wanted or name == root:
            if entry:
                yield entry
            entry, in_source = {}, False
            if kind == "start" and name == root:
                inherited = _base(data, b"root base")
            elif kind == "start":
                entry = {b"kind": name, **inherited, **_base(data, b"entry base")}
                field = b"own text"
        elif name == b"source":
            # Atom's <source> describes another feed, with links and dates of its own.
            in_source = kind == "start"
        elif entry and kind == "start" and not in_source:
            field = _open_field(entry, name, data)
    if entry:
        yield entry


def _base(attributes: bytes, key: bytes) -> dict[bytes, bytes]:
    if b"xml:base" not in attributes:
        return {}
    return {key: markup.read_attributes(attributes).get(b"xml:base", b"")}


def _open_field(entry: dict[bytes, bytes], name: bytes, raw_attributes: bytes) -> bytes:
    """Note a link given as an attribute. Returns the name to keep the element's text by, if any."""
    if name in (b"link", b"atom:link") and b"href" in raw_attributes:
        attributes = markup.read_attributes(raw_attributes)
        key = b"link" if b"html" in attributes.get(b"type", b"html") else b"other link"
        if attributes.get(b"rel", b"alternate") == b"alternate" and key not in entry:
            entry |= {key: attributes.get(b"href", b""), **_base(raw_attributes, b"link base")}
        return b""
    if name in (b"loc", b"link", b"guid"):
        return name
    local_name = name.rpartition(b":")[2]
    return local_name if local_name in _DATES else b""
