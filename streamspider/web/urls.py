"""Resolving URLs as a browser does, and the key by which two of them count as one."""

import re
from urllib.parse import quote_from_bytes

from ada_url import URL, join_url
from w3lib.url import canonicalize_url

from streamspider.web.encoders import encode

MAX_URL_LENGTH = 4096

# Punycode takes time quadratic in a host's length, so absurd input is not parsed at all.
_MAX_HREF_LENGTH = 4 * MAX_URL_LENGTH
_HTTP = ("http://", "https://")
_TRIMMED = "".join(map(chr, range(0x21)))
_TAB_AND_NEWLINES = dict.fromkeys(b"\t\n\r")
_PRINTABLE_ASCII = bytes(range(0x21, 0x7F))
_QUERY_SAFE = _PRINTABLE_ASCII.translate(None, b"\"#<>'")
_NON_ASCII = re.compile(rb"[\x80-\xff]+")

_ALREADY_CANONICAL = re.compile(r"https?://[a-z0-9.:-]+/[A-Za-z0-9_.~/,=+:@!$&*-]*").fullmatch
_ESCAPED_DELIMITER = re.compile(r"%(2[14-9A-Ca-c]|3[ADad]|40|5[BDbd])")
_SESSION_IN_PATH = re.compile(
    r";(?:jsessionid|phpsessid)=[^/;]*"
    r"|/\((?:[A-Z]\([\w-]+\))*S\(\w{16,}\)(?:[A-Z]\([\w-]+\))*\)(?=/)",
    re.IGNORECASE,
)
_NEVER_CONTENT = re.compile(
    r"utm_\w+|gclid|gclsrc|dclid|gbraid|wbraid|gad_source|srsltid|fbclid|msclkid|yclid|twclid"
    r"|ttclid|igshid|mc_cid|mc_eid|_ga|_gl|_hsenc|_hsmi|__hstc|__hssc|__hsfp|mkt_tok|vero_id"
    r"|pk_campaign|pk_kwd|mtm_\w+|spm|spm_id_from|vd_source|bd_vid|hmsr|hmpl|hmcu|hmkw|hmci"
    r"|phpsessid|jsessionid|aspsessionid[a-z]*|asp\.net_sessionid|cfid|cftoken|oscsid|zenid",
    re.IGNORECASE,
).fullmatch
_MAYBE_SESSION = re.compile(r"sid|sess|sess_?id|session(?:[_-]?(?:id|key|token))?", re.I).fullmatch
# Letters and digits mixed, unlike a number or a slug.
_TOKEN = re.compile(r"(?=.*[0-9])(?=.*[a-z])(?:[a-z0-9]{16,}|[0-9a-f-]{36})", re.I).fullmatch


def resolve_in_full(href: str, base: str | None = None, charset: str = "utf-8") -> str | None:
    """Parse by the URL Standard, keeping credentials and fragment. None unless valid http(s)."""
    if len(href) > _MAX_HREF_LENGTH:
        return None
    if not href.isascii():
        href = encode(href, "utf-8").decode()
        if charset != "utf-8":
            href = _encode_query(href, charset)
    elif charset == "iso-2022-jp":
        href = _encode_query(href, charset)
    try:
        url = URL(href).href if base is None else join_url(base, href)
    except ValueError:
        return None
    return url if url.startswith(_HTTP) else None


def resolve(href: str, base: str | None = None, charset: str = "utf-8") -> str | None:
    """The ASCII URL that a link leads to, without fragment or credentials.

    None if it is invalid, not http(s), or four times longer than `MAX_URL_LENGTH`. The path is
    encoded as UTF-8 and the query in `charset`.
    """
    url = resolve_in_full(href, base, charset)
    if url is None:
        return None
    if "#" in url:
        url = url.partition("#")[0]
    if "@" in url:
        scheme, _, authority, rest = url.split("/", 3)
        url = f"{scheme}//{authority.rpartition('@')[2]}/{rest}"
    return url


def resolve_location(value: bytes, base: str) -> str | None:
    """Resolve a Location header. Its non-ASCII bytes are escaped, whatever their charset."""
    return resolve(escape_non_ascii(value), base)


def escape_non_ascii(raw: bytes) -> str:
    """Percent-encode the bytes above 127, and leave all else as it is."""
    return _NON_ASCII.sub(lambda match: quote_from_bytes(match[0]).encode(), raw).decode("ascii")


def _encode_query(href: str, charset: str) -> str:
    href, hash_sign, fragment = href.strip(_TRIMMED).translate(_TAB_AND_NEWLINES).partition("#")
    path, question_mark, query = href.partition("?")
    query = quote_from_bytes(encode(query, charset, b"%%26%%23%d%%3B"), _QUERY_SAFE)
    return path + question_mark + query + hash_sign + fragment


def split(url: str) -> tuple[str, str]:
    """A resolved URL's origin (`https://host:port`) and request target (`/path?query`)."""
    slash = url.find("/", 8)
    return (url, "/") if slash < 0 else (url[:slash], url[slash:])


def host_of(url_or_origin: str) -> str:
    """The host of a resolved URL or an origin, without port or IPv6 brackets."""
    authority = url_or_origin.split("/", 3)[2]
    if authority.startswith("["):
        return authority[1 : authority.index("]")]
    return authority.partition(":")[0]


def canonical(url: str) -> str:
    """The key of a resolved URL in the seen set. It is for comparing, never for fetching.

    This is w3lib's canonical form without tracking and session parameters, except that escaped
    delimiters in the path stay escaped: `/c%2B%2B` and `/c++` may be two pages.
    """
    if _ALREADY_CANONICAL(url):
        return url
    origin, target = split(url)
    path, _, query = target.partition("?")
    if ";" in path or "(" in path:
        path = _SESSION_IN_PATH.sub("", path)
    if query:
        query = "&".join(pair for pair in query.split("&") if not _is_noise(pair))
    if "%" in path:
        # Escaping them twice hides them from w3lib; %25 gets the same so as to stay distinct.
        path = _ESCAPED_DELIMITER.sub(lambda match: "%25" + match[1].upper(), path)
    # The host is canonical already, and w3lib refuses some that browsers accept.
    return origin + canonicalize_url(f"http://h{path}?{query}").removeprefix("http://h")


def _is_noise(pair: str) -> bool:
    name, _, value = pair.partition("=")
    return bool(
        _NEVER_CONTENT(name) or (_MAYBE_SESSION(name) and len(value) < 200 and _TOKEN(value))
    )
