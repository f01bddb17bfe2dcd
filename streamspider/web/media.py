"""Telling pages, sitemaps and other files apart, by URL, by type and by their first bytes."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Literal

from streamspider.web import markup

MediaKind = Literal["html", "xml", "json_feed", "json", "text", "gzip", "unknown", "other"]
DocumentType = Literal["pdf", "office", "json", "text"]

# Endings that are also domains or words (com, org, sh, pl, ai, app, ps) are left to the type.
_EXTENSIONS = """
    apng avif bmp gif heic ico jfif jpeg jpg png psd svg svgz tif tiff webp eps dwg
    7z bz2 cab gz iso lz4 lzma rar tar tbz2 tgz txz xz zip zst
    3gp aac aiff amr avi flac flv m3u8 m4a m4v mid mkv mov mp3 mp4 mpeg mpg oga ogg ogv opus
    rm rmvb swf wav webm wma wmv
    caj chm djvu doc docm docx epub mobi odg odp ods odt ofd pdf pps ppsx ppt pptx rtf wps
    xls xlsm xlsx
    css js mjs wasm eot otf ttf woff woff2
    apk bin deb dll dmg exe ipa jar msi rpm torrent whl
"""
_BINARY_EXTENSIONS = frozenset(_EXTENSIONS.split())
_OFFICE_EXTENSIONS = """
    doc docm docx dotx odt rtf wps  pps ppsx ppt pptm pptx odp dps  xls xlsb xlsm xlsx ods et
"""
TYPE_BY_EXTENSION: dict[str, DocumentType] = {
    "pdf": "pdf",
    "json": "json",
    **dict.fromkeys(_OFFICE_EXTENSIONS.split(), "office"),
    **dict.fromkeys(("txt", "text", "csv", "tsv", "md", "markdown", "rst"), "text"),
}
# Vue.js and Normalize.css name many a page, so these need more than their ending.
LIBRARY_EXTENSIONS = ("js", "css")
_ASSET = re.compile(
    r"/(?:static|assets?|dist|_next|wp-content|wp-includes|node_modules)/|[.-](?:min|bundle)\.\w+$"
    r"|[.-][0-9a-f]{8,32}\.\w+$|/(?:app|main|index|site|scripts?|styles?|bundle)\.\w+$"
)
# Pages about a file: of wikis, repository browsers, indexes and viewers.
_PAGE_ABOUT_A_FILE = re.compile(
    r"/(?:wiki|blob|blame|tree|commits?|history|browse|src/(?:branch|commit|tag)|tags?|topics?"
    r"|categor(?:y|ies)|search|item|packages?|projects?|users?|whois|domains?|view|viewer|details?)/"
    r"|:|%3a|%ef%bc%9a|/@[^/]*$|/(?:index|doku|wiki)\.php/"
)
_VIEW_QUERY = re.compile(r"(?:^|&)(?:view|(?:action|do)=(?:view|show|info|history))(?:[=&]|$)")
_SITEMAP_PATH = re.compile(
    r"(?:\.(?:xml|rss|atom|rdf)(?:\.gz)?|/(?:feeds?|rss2?|atom)(?:\.(?:php|aspx?))?/?"
    r"|/feeds?[./]json/?|site[_-]?map[^/]{0,100}\.(?:txt|gz))$"
)
_SITEMAP_FILE = re.compile(r"site[_-]?map[^/]{0,100}\.(?:xml|txt|gz)$")
_FEED_QUERY = re.compile(r"(?:^|&)(?:feed|format|mod|type)=(?:rss2?|atom)(?:&|$)")
_MEANINGLESS_TYPES = {"unknown/unknown", "application/unknown", "*/*", "application/octet-stream"}
_GZIP_TYPES = {"application/gzip", "application/x-gzip", "application/x-gunzip"}
_HTML_START = re.compile(
    rb"\s*(?:<\?xml[^>]*>\s*)?(?><!--.*?-->\s*)*"
    rb"<(?:!doctype\s+html|html|head|body|script|iframe|h[1-6]|div|font|table|a|style|title|b|br"
    rb"|p|meta|link|frameset|center|span|ul|form)[\s/>]",
    re.I | re.S,
)
FILE_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+(?:%PDF-|\{\\rtf|\xd0\xcf\x11\xe0"  # documents
    rb"|PK\x03\x04|Rar!\x1a|7z\xbc\xaf|\x1f\x8b\x08|\xfd7zXZ|MZ.\0|\x7fELF"  # archives, programs
    rb"|\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*"  # images
    rb"|RIFF....(?:WEBP|WAVE|AVI )|ID3[\x02-\x04]|OggS\0|FLV\x01|\0\0\0.ftyp|\x1aE\xdf\xa3)",
    re.S,
)


def _path_and_query(url: str) -> tuple[str, str]:
    address, _, query = url.partition("?")
    slash = address.find("/", 8)
    return (address[slash:].lower() if slash >= 0 else "/"), query


def is_binary_url(url: str, types: Collection[str] = ("html",)) -> bool:
    """Whether the path's extension says that this is of none of `types`. When in doubt, false."""
    extension = url.partition("?")[0].rpartition(".")[2]
    if ";" not in url and extension.lower() not in _BINARY_EXTENSIONS:
        return False
    path, query = _path_and_query(url)
    path, _, parameters = path.partition(";")
    extension = path.rpartition(".")[2]
    if extension not in _BINARY_EXTENSIONS or TYPE_BY_EXTENSION.get(extension) in types:
        return False
    if _PAGE_ABOUT_A_FILE.search(path) or _VIEW_QUERY.search(query):
        return False
    if extension in LIBRARY_EXTENSIONS:
        return bool(_ASSET.search(path)) or (query or parameters).startswith(("v=", "ver="))
    return extension != "gz" or not looks_like_sitemap(url)


def looks_like_sitemap(url: str) -> bool:
    """Whether the URL is named like a sitemap or a feed."""
    path, query = _path_and_query(url)
    return bool(_SITEMAP_PATH.search(path) or (query and _FEED_QUERY.search(query)))


def is_named_sitemap(url: str) -> bool:
    """Narrower than `looks_like_sitemap`, which a dump named `all.xml.gz` passes too."""
    return bool(_SITEMAP_FILE.search(_path_and_query(url)[0]))


def extension_of(url: str) -> str:
    """The path's extension in lower case, without its dot. Empty if it has none."""
    name = _path_and_query(url)[0].partition(";")[0].rpartition("/")[2]
    return name.rpartition(".")[2] if "." in name else ""


def essence_of(content_type: str) -> str:
    """The media type in lower case, without parameters."""
    essence = content_type.partition(";")[0].rpartition(",")[2].strip(" \t\"'").lower()
    return essence.partition(" ")[0]


@lru_cache(maxsize=256)
def media_kind(content_type: str) -> MediaKind:
    """What a Content-Type promises. "unknown" is a missing or meaningless one."""
    essence = essence_of(content_type)
    if essence in ("text/html", "application/xhtml+xml", "application/vnd.wap.xhtml+xml"):
        return "html"
    if "/" not in essence or essence in _MEANINGLESS_TYPES:
        return "unknown"
    if essence.endswith(("/xml", "+xml", "/rss", "/atom")) and not essence.startswith("image/"):
        return "xml"
    if essence in ("application/feed+json", "application/json"):
        return "json" if essence == "application/json" else "json_feed"
    if essence == "text/plain":
        return "text"
    return "gzip" if essence in _GZIP_TYPES else "other"


def may_be_listing(url: str, content_type: str) -> bool:
    """Whether a linked body may be a sitemap or a feed. Plain JSON must be named like one."""
    kind = media_kind(content_type)
    return kind in ("xml", "json_feed") or (kind == "json" and looks_like_sitemap(url))


def is_html(content_type: str, body: bytes) -> bool:
    """Whether a body is a page. A script that sends a file often leaves the type at text/html."""
    kind = media_kind(content_type)
    if kind == "html":
        return not FILE_START.match(body)
    if kind == "xml":
        return _root_of(start_of(body)) == b"html"
    return kind == "unknown" and sniff_html(body)


@lru_cache(maxsize=256)
def is_xml(content_type: str) -> bool:
    """Whether a page of this type is read by the rules of XML."""
    return (
        media_kind(content_type) == "xml" or "xhtml+xml" in content_type.partition(";")[0].lower()
    )


def sniff_html(body: bytes) -> bool:
    """Whether a body of unknown type starts like HTML."""
    return bool(_HTML_START.match(start_of(body)))


def start_of(body: bytes) -> bytes:
    start = body[:4096]
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        start = start.decode("utf-16", "replace").encode()
    return start.removeprefix(b"\xef\xbb\xbf")


def _root_of(xml: bytes) -> bytes:
    names = (name for kind, name, _ in markup.events([xml]) if kind == "start")
    return next(names, b"").rpartition(b":")[2]
