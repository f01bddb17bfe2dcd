"""Where a page's Markdown file lies: a readable path that no other page has, on any file system.

A path is *plain* if its URL can be told from it, even where case is ignored. Any other ends in
part of the page's id. So no worker needs to know which files there are.
"""

import re
from contextlib import suppress
from pathlib import PurePosixPath
from unicodedata import normalize, ucd_3_2_0
from urllib.parse import quote, unquote_to_bytes

from ada_url import idna
from xxhash import xxh3_128_hexdigest

from streamspider.web.urls import canonical, resolve_route, split

SUFFIX = ".md"
_INDEX = "index"
_ID_DIGITS = 16
_NAME_BYTES = 200  # of the 255 that file systems allow
_FOLDER_BYTES = 600  # of the 1,024 that macOS allows a whole path
_MOST_FOLDERS = 20
_UNESCAPED = "!$&'()*+,;=:@[]"
_ID = re.compile(r"[0-9a-f]{32}")
_PORT = re.compile(r"(.*?)(?::([0-9]+))?")
# Windows forbids these, drops a last dot or space, and has short names such as `abcdef~1`.
_UNFIT = re.compile(r'[<>:"/\\|?*]|^[. -]|[. ]$|~(?=[0-9])')
_DEVICE = re.compile(r"(?:con|prn|aux|nul|(?:com|lpt)[0-9¹²³]|conin\$|conout\$) *(?:\.|$)", re.I)
_LIKE_AN_ID = re.compile(rf"~[0-9a-f]{{{_ID_DIGITS}}}$")


def page_key(identity: str) -> str:
    """A page's id as 32 hex digits, whatever a pipeline has made of it."""
    return identity if _ID.fullmatch(identity) else xxh3_128_hexdigest(identity.encode())


def page_path(url: str, identity: str) -> PurePosixPath:
    """The same for every URL that has this id. Raises ValueError unless the URL is http(s).

    The query is left out, since the spellings of one URL may differ in any part of it.
    """
    if not (resolved := resolve_route(url)):
        raise ValueError("its `url` is not an http or https URL")
    page, _, route = resolved.partition("#")
    bare, key = canonical(page).partition("?")[0], page_key(identity)
    if route:  # its path is never plain, as its id is of another URL
        bare = f"{bare.removesuffix('/')}/{route.partition('?')[0].lstrip('!/')}"
    origin, path = split(bare)
    *segments, last = path[1:].split("/")
    host, is_plain = _host_folder(origin)
    is_plain &= key == xxh3_128_hexdigest(bare.encode())

    folders, room = [host], _FOLDER_BYTES
    for segment in segments:
        name = _fit(_decoded(segment))
        name += "_" * name.casefold().endswith(SUFFIX)  # or it could be a page's file
        room -= len(name.encode()) + 1
        if room < 0 or len(folders) > _MOST_FOLDERS:
            is_plain = False
            break
        is_plain &= _spells(name, segment)
        folders.append(name)

    stem = _fit(_decoded(last)) if last else _INDEX
    if last:
        is_plain &= _spells(stem, last) and stem != _INDEX and not _LIKE_AN_ID.search(stem)
    return PurePosixPath(*folders, stem + ("" if is_plain else f"~{key[:_ID_DIGITS]}") + SUFFIX)


def _host_folder(origin: str) -> tuple[str, bool]:
    """As in `example.org` for https, or `example.org+http+8080`; and whether that is plain."""
    scheme, _, authority = origin.partition("://")
    parts = _PORT.fullmatch(authority)
    assert parts
    host = idna.decode(parts[1]) if "xn--" in parts[1] else parts[1]
    name = _fit(host)
    is_plain = name == host and _has_one_spelling(name) and "+" not in name
    return "+".join(filter(None, (name, "http" * (scheme == "http"), parts[2]))), is_plain


def _decoded(segment: str) -> str:
    raw = unquote_to_bytes(segment)
    for charset in ("utf-8", "gb2312"):  # older Chinese sites escape their paths in the second
        with suppress(UnicodeDecodeError):
            return raw.decode(charset)
    return segment


def _fit(text: str) -> str:
    """A name that every file system takes, and that is not hidden or taken for an option."""
    # A fixed version of Unicode, so that workers on any version of Python agree.
    text = "".join(
        "_" if ucd_3_2_0.category(char)[0] in "CZ" and char != " " else char
        for char in text[:_NAME_BYTES]
    )
    text = normalize("NFC", text).encode()[:_NAME_BYTES].decode(errors="ignore")
    name = _UNFIT.sub("_", text)
    return f"_{name}" if not name or _DEVICE.match(name) else name


def _spells(name: str, segment: str) -> bool:
    return quote(name, _UNESCAPED) == segment and _has_one_spelling(name)


def _has_one_spelling(name: str) -> bool:
    """Whether it is the one, among the names that differ only in case, that may be plain."""
    return name == name.casefold() == name.upper().lower()
