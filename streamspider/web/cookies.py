"""Cookies by RFC 6265, for one redirect chain or for a whole session.

A jar is plain data, so that it can travel with a queued URL: a list, oldest first, of
`[name, value, domain, host_only, path, secure, expires or None, http_only]`. Format 1 lacks the
last. Names and values are the header's bytes read as Latin-1.
"""

import re
import time
from collections.abc import Sequence
from typing import Any

from streamspider.web.dates import parse_date
from streamspider.web.domains import is_public_suffix
from streamspider.web.urls import host_of, split, without_route

MAX_COOKIES = 50
MAX_COOKIE_SIZE = 4096
MAX_JAR_SIZE = 8192

Jar = list[list[Any]]

_CONTROL = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")
_MAX_AGE = re.compile(r"-?[0-9]+").fullmatch
_ADDRESS = re.compile(r"[0-9.]+|.*:.*").fullmatch


def remember(
    jar: Sequence[list[Any]], url: str, set_cookies: Sequence[bytes], size: int = MAX_JAR_SIZE
) -> Jar:
    """A new jar with the Set-Cookie values that `url` sent. When full, it drops the oldest."""
    now = time.time()
    cookies = {_identity(cookie): cookie for cookie in jar}
    for line in set_cookies[-4 * MAX_COOKIES :]:
        if cookie := _parse(line, url, now):
            cookies[_identity(cookie)] = cookie
    kept = [cookie for cookie in cookies.values() if _is_alive(cookie, now)][-MAX_COOKIES:]
    while sum(len(name + value + path) for name, value, _, _, path, *_ in kept) > size:
        del kept[0]
    return kept


def header(jar: Sequence[list[Any]], url: str) -> str:
    """The Cookie header for `url`, or "". Encode it as Latin-1 to get the server's bytes back."""
    if not jar:
        return ""
    now, host, path = time.time(), host_of(url), _path_of(url)
    pairs = []
    for cookie in sorted(jar, key=lambda cookie: -len(cookie[4])):
        name, value, domain, host_only, prefix, secure, *_ = cookie
        if (
            (host == domain if host_only else _is_within(host, domain))
            and (path == prefix or path.startswith(prefix.removesuffix("/") + "/"))
            and (not secure or url.startswith("https:"))
            and _is_alive(cookie, now)
        ):
            pairs.append(f"{name}={value}")
    return "; ".join(pairs)


def is_http_only(cookie: list[Any]) -> bool:
    return any(cookie[7:])


def for_browser(cookie: list[Any]) -> dict[str, object]:
    """As the DevTools protocol takes it."""
    name, value, domain, host_only, path, secure, *_ = cookie
    fields = {"name": name, "value": value, "path": path, "secure": secure}
    fields["domain"] = domain if host_only else f".{domain}"
    return fields | {"httpOnly": is_http_only(cookie)}


def merged(*headers: str) -> str:
    """One Cookie header of several. Of those that have a name, the first has its say."""
    pairs: list[str] = []
    for text in headers:
        taken = {pair.partition("=")[0] for pair in pairs}
        found = filter(None, map(str.strip, text.split(";")))
        pairs += [pair for pair in found if pair.partition("=")[0] not in taken]
    return "; ".join(pairs)


def _parse(line: bytes, url: str, now: float) -> list[Any] | None:
    if len(line) > MAX_COOKIE_SIZE or _CONTROL.search(line):
        return None
    pair, *attributes = line.decode("latin-1").split(";")
    name, equals, value = (part.strip(" \t") for part in pair.partition("="))
    if not name or not equals:
        return None
    host = host_of(url)
    domain, path, secure, expires, max_age = "", "", False, None, None
    http_only = False
    for attribute in attributes:
        key, _, setting = (part.strip(" \t") for part in attribute.partition("="))
        key = key.lower()
        if key == "domain" and setting:
            domain = setting.removeprefix(".").lower()
        elif key == "path":
            path = setting
        elif key == "secure":
            secure = True
        elif key == "httponly":
            http_only = True
        elif key == "max-age" and _MAX_AGE(setting):
            max_age = now + float(setting)
        elif key == "expires" and (date := parse_date(setting)) is not None:
            expires = date
    if domain and not _is_within(host, domain):
        return None
    if domain and is_public_suffix(domain):
        if domain != host:
            return None
        domain = ""
    if not path.startswith("/"):
        path = _path_of(url).rpartition("/")[0] or "/"
    expiry = expires if max_age is None else max_age
    return [name, value, domain or host, not domain, path, secure, expiry, http_only]


def _identity(cookie: list[Any]) -> tuple[str, str, str]:
    return cookie[0], cookie[2], cookie[4]


def _is_alive(cookie: list[Any], now: float) -> bool:
    return cookie[6] is None or bool(cookie[6] > now)


def _is_within(host: str, domain: str) -> bool:
    return host == domain or (host.endswith("." + domain) and not _ADDRESS(host))


def _path_of(url: str) -> str:
    return split(without_route(url))[1].partition("?")[0]
