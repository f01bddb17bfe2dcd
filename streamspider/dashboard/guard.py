"""Who may ask: the checks of Host, Origin and token that every request passes."""

import hmac
import re
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address

from aiohttp import web

from streamspider.errors import InputError

HOSTS_VARIABLE = "STREAMSPIDER_DASHBOARD_HOSTS"
_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::[0-9]{1,5})?")


def _host_of(authority: str) -> str | None:
    match = _AUTHORITY.fullmatch(authority.lower())
    return (match[1] or match[2]).removesuffix(".") if match else None


def parse_hosts(text: str) -> list[str]:
    """The names in a list split by commas or spaces. A scheme or a port is ignored."""
    names = []
    for entry in text.replace(",", " ").split():
        if not (name := _host_of(entry.rpartition("://")[2].rstrip("/"))):
            raise InputError(
                f"{HOSTS_VARIABLE} must list host names, such as crawl.example.org: {entry!r}"
            )
        names.append(name)
    return names


class Guard:
    """The check of each request's Host, Origin and token.

    The dashboard steers a crawl, and any page in the operator's browser can send it requests.
    """

    def __init__(self, token: str | None, names: Iterable[str]) -> None:
        if token and not re.fullmatch("[!-~]+", token):
            raise InputError("The token must be ASCII letters, digits or signs, with no spaces.")
        self._token = token
        self._names = {"localhost", *(name.lower() for name in names)}

    def check(self, request: web.Request, *, is_static: bool) -> None:
        """Raise the refusal, if any. Static files hold no data, and ask for the token."""
        authority = request.headers.get("Host", "").lower()
        if not self._expects(_host_of(authority)):
            raise web.HTTPForbidden(
                text=f"Unexpected Host header. To allow a name, list it in {HOSTS_VARIABLE}."
            )
        is_link = is_static and request.headers.get("Sec-Fetch-Mode") == "navigate"
        if _is_foreign(request, authority) and not is_link:
            raise web.HTTPForbidden(text="Requests from other origins are refused.")
        if not (is_static or self._is_authorized(request)):
            raise web.HTTPUnauthorized(
                text="The token is missing or wrong.", headers={"WWW-Authenticate": "Bearer"}
            )

    def _expects(self, host: str | None) -> bool:
        """The port is not compared, since tunnels and containers change it."""
        if host is None or host in self._names:
            return host is not None
        # A stranger's page gets here by pointing a public name at this machine. It cannot do so
        # with an address, or with a name that has no dot, such as a Compose service's.
        with suppress(ValueError):
            return ip_address(host).is_loopback or bool(self._token)
        return bool(self._token) and "." not in host

    def _is_authorized(self, request: web.Request) -> bool:
        if not self._token:
            return True
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        return scheme.lower() == "bearer" and hmac.compare_digest(
            given.strip().encode(errors="backslashreplace"), self._token.encode()
        )


def _is_foreign(request: web.Request, authority: str) -> bool:
    if request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
        return True
    # https is how the page sees a reverse proxy that ends TLS.
    own = (f"http://{authority}", f"https://{authority}")
    return request.headers.get("Origin", own[0]).lower() not in own
