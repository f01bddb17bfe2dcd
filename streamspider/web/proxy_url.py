"""Proxy URLs as users write them."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import IPv6Address
from urllib.parse import quote, unquote_to_bytes

_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*)://")
_HOST_AND_PORT = re.compile(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::([0-9]{1,5}))?/?")
_DEFAULT_PORTS = {"http": 80, "https": 443}
_FORM = "write it as http://host:port or http://user:password@host:port"


@dataclass(frozen=True, slots=True)
class Proxy:
    """A proxy's address and credentials. Its repr holds no credentials, so it is safe to log."""

    scheme: str
    host: str
    """Lower-case ASCII; an IPv6 address has no brackets."""
    port: int
    redacted: str
    """Safe to show. The user name is hidden too, as some services use it as the key."""
    url: str = field(repr=False)
    """The same for every spelling of this proxy and its credentials."""
    authorization: bytes | None = field(repr=False)
    """The value of the Proxy-Authorization header."""


@lru_cache(maxsize=16384)
def parse_proxy(text: str) -> Proxy:
    """Read `[http[s]://][user[:password]@]host[:port]`.

    Credentials end at the last `@`, so a password may hold any character unescaped. A ValueError
    quotes nothing of the text, since a mistyped URL can have its password anywhere.
    """
    rest, scheme = text.strip(), "http"
    if given := _SCHEME.match(rest):
        rest, scheme = rest[given.end() :], given[1].lower()
    if scheme not in _DEFAULT_PORTS:
        kind = "SOCKS proxies are not supported: " if scheme.startswith("socks") else ""
        raise ValueError(f"{kind}a proxy URL must start with http:// or https://")
    credentials, _, address = rest.rpartition("@")
    parts = _HOST_AND_PORT.fullmatch(address)
    if not parts:
        raise ValueError(f"the proxy's host or port is not valid: {_FORM}")
    host = _normal_host(parts[1])
    port = int(parts[2] or _DEFAULT_PORTS[scheme])
    if not 0 < port < 65536:
        raise ValueError("the proxy's port must be between 1 and 65535")

    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    if not credentials:
        url = f"{scheme}://{address}"
        return Proxy(scheme, host, port, url, url, None)
    user, _, password = map(unquote_to_bytes, credentials.partition(":"))
    return Proxy(
        scheme,
        host,
        port,
        redacted=f"{scheme}://***@{address}",
        url=f"{scheme}://{quote(user, safe='')}:{quote(password, safe='')}@{address}",
        authorization=b"Basic " + b64encode(user + b":" + password),
    )


def _normal_host(host: str) -> str:
    try:
        if host.startswith("["):
            return str(IPv6Address(host[1:-1]))
        return host.encode("idna").decode().lower()
    except ValueError:
        raise ValueError(f"the proxy's host is not valid: {_FORM}") from None
