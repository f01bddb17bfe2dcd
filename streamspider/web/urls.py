"""Resolving URLs as a browser does, and the key by which two of them count as one."""

import re
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import quote_from_bytes, unquote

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

# A link whose start names a folder, and whose rest the URL Standard would only copy.
_SEGMENT = r"(?!%2[eE])[\w~,=+@!$&*%-][\w~,=+@!$&*%.;()-]*+"
_PLAIN_LINK = re.compile(
    rf"((?:https?://[\w.:-]{{1,260}}+)?/|(?:\.\./){{0,20}}+(?=\w))"
    rf"((?:{_SEGMENT}(?:/{_SEGMENT})*+/?)?(?:\?[!$-&(-;=?-~]*+)?)(?:#|\Z)",
    re.ASCII,
).match
_ALREADY_CANONICAL = re.compile(r"https?://[a-z0-9.:-]+/[A-Za-z0-9_.~/,=+:@!$&*-]*").fullmatch
_PLAIN_PAIR = re.compile(r"([A-Za-z0-9_.~-]+)=([A-Za-z0-9_.~-]*)").fullmatch
_ESCAPED_DELIMITER = re.compile(r"%(2[14-9A-Ca-c]|3[ADad]|40|5[BDbd])")
_SESSION_IN_PATH = re.compile(
    r";(jsessionid|phpsessid)=[^/;]*"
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
    if len(href) <= _MAX_HREF_LENGTH and (plain := _PLAIN_LINK(href)):
        start, rest = plain.groups()
        folder = _folder_of(start or "./", base)
        return folder and folder + rest
    return _parse(href, base, charset)


@lru_cache(maxsize=256)
def _folder_of(start: str, base: str | None) -> str | None:
    """A page's links begin in few ways, and parsing one costs several times more than copying."""
    return _parse(start, base, "utf-8")


def _parse(href: str, base: str | None, charset: str) -> str | None:
    url = resolve_in_full(href, base, charset)
    if url is None:
        return None
    if "#" in url:
        url = url.partition("#")[0]
    if "@" in url:
        scheme, _, authority, rest = url.split("/", 3)
        url = f"{scheme}//{authority.rpartition('@')[2]}/{rest}"
    return url


def resolve_route(href: str, base: str | None = None, charset: str = "utf-8") -> str | None:
    """As `resolve`, but a `#/` or `#!` route stays. On a rendered site it names a page."""
    url = resolve(href, base, charset)
    return url + route_in(href) if url and "#" in href else url


def route_in(href: str) -> str:
    """The route with its `#`. Empty for an anchor, and for the route of the front page."""
    fragment = href.partition("#")[2].partition("#")[0]
    if not fragment.startswith(("/", "!")):
        return ""
    mark, path = ("#!", fragment[1:]) if fragment[0] == "!" else ("#", fragment)
    url = resolve(f"http://h/{path.removeprefix('/')}") or "http://h/"
    rest = url.removeprefix("http://h/").removesuffix("?")
    return rest and mark + "/" * path.startswith("/") + rest


def without_route(url: str) -> str:
    """What the server is asked for."""
    return url.partition("#")[0]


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


def canonical(url: str, ignore: Sequence[str] = (), keep: Sequence[str] = ()) -> str:
    """The key of a resolved URL in the seen set. It is for comparing, never for fetching.

    This is w3lib's canonical form without tracking and session parameters, except that escaped
    delimiters in the path stay escaped: `/c%2B%2B` and `/c++` may be two pages. Parameters that
    `ignore` names go too, and those that `keep` names stay whatever else holds.
    """
    if _ALREADY_CANONICAL(url):
        return url
    if "#" in url:
        url, _, route = url.partition("#")
        route = canonical(f"http://h/{route}", ignore, keep).removeprefix("http://h/")
        return f"{canonical(url, ignore, keep)}#{route}"
    origin, target = split(url)
    path, _, query = target.partition("?")
    if ";" in path or "(" in path:
        path = _SESSION_IN_PATH.sub(lambda found: found[0] * is_named(found[1] or "", keep), path)
    pairs = [pair for pair in query.split("&") if pair and not _is_noise(pair, ignore, keep)]
    plain = [found.groups() for found in map(_PLAIN_PAIR, pairs) if found]
    if len(plain) == len(pairs) and "/." not in path and _ALREADY_CANONICAL(origin + path):
        return origin + path + "?" * bool(plain) + "&".join(map("=".join, sorted(plain)))
    if "%" in path:
        # Escaping them twice hides them from w3lib; %25 gets the same so as to stay distinct.
        path = _ESCAPED_DELIMITER.sub(lambda match: "%25" + match[1].upper(), path)
    # The host is canonical already, and w3lib refuses some that browsers accept.
    return origin + canonicalize_url(f"http://h{path}?{'&'.join(pairs)}").removeprefix("http://h")


def parameters(url: str) -> dict[str, str]:
    """The query as it is written. The values of a name that comes twice are joined."""
    found: dict[str, list[str]] = {}
    for pair in filter(None, url.partition("?")[2].split("&")):
        name, _, value = pair.partition("=")
        found.setdefault(name, []).append(value)
    return {name: ",".join(values) for name, values in found.items()}


def is_named(parameter: str, names: Sequence[str]) -> bool:
    """Whether one of `names` is this parameter's, in any case. A name may end in a star."""
    if not (names and parameter):
        return False
    parameter = unquote(parameter).lower()
    return any(
        parameter.startswith(name[:-1]) if name.endswith("*") else parameter == name
        for name in (unquote(name).lower() for name in names)
    )


def possible_sessions(url: str, ignore: Sequence[str] = (), keep: Sequence[str] = ()) -> list[str]:
    """The parameters that `canonical` leaves out on a guess, which only the content can confirm."""
    if "?" not in url:
        return []
    found = parameters(url)
    is_coldfusion = {"cfid", "cftoken"} <= {name.lower() for name in found}
    return [
        name
        for name, value in found.items()
        if (_looks_like_session(name, value) or (name.lower() == "cfid" and not is_coldfusion))
        and not is_named(name, (*ignore, *keep))
    ]


def _looks_like_session(name: str, value: str) -> bool:
    return bool(_MAYBE_SESSION(name) and len(value) < 200 and _TOKEN(value))


def _is_noise(pair: str, ignore: Sequence[str], keep: Sequence[str]) -> bool:
    name, _, value = pair.partition("=")
    is_noise = _NEVER_CONTENT(name) or _looks_like_session(name, value) or is_named(name, ignore)
    return bool(is_noise) and not is_named(name, keep)
