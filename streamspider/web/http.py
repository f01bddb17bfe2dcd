"""An HTTP response as it came, and what its headers say."""

import time
from dataclasses import dataclass
from http.client import responses

from streamspider.web.dates import parse_date

MAX_RETRY_AFTER = 3600
MAX_REDIRECTS = 10
REDIRECTS = frozenset({301, 302, 303, 307, 308})
SAFE_METHODS = ("GET", "HEAD")
DEFAULT_HEADERS = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}

Headers = dict[bytes, list[bytes]]
"""Names are Title-Cased; a repeated header has its values in order."""


@dataclass(slots=True)
class Reply:
    """A complete answer, of any status."""

    status: int
    reason: bytes
    headers: Headers
    """As on the wire: Content-Encoding and Content-Length describe the body before decoding."""
    body: bytes
    skipped: bool
    address: str | None
    """The peer's IP address, which is the proxy's if there is one."""
    http_version: str
    """Such as "HTTP/1.1"."""
    request_headers: list[tuple[bytes, bytes]]
    """As sent, without Proxy-Authorization."""
    rendered: bytes = b""
    """What a browser made of the body, in UTF-8, if that is what is published."""


def header(headers: Headers, name: bytes) -> str:
    values = headers.get(name)
    return values[-1].decode("latin-1").strip() if values else ""


def is_transient(status: int) -> bool:
    return status >= 500 or status in (408, 429)


def describe_status(status: int) -> str:
    return f"HTTP {status} {responses.get(status, '')}".rstrip()


def retry_after(headers: Headers) -> int:
    """Milliseconds that the site asks for, up to an hour; -1 if it does not say."""
    value = header(headers, b"Retry-After")
    if not value:
        return -1
    if value.isascii() and value.replace(".", "", 1).isdigit():
        seconds = float(value)
    elif until := parse_date(value):
        # The site's own clock, where it is given, is the one that the date refers to.
        seconds = until - (parse_date(header(headers, b"Date")) or time.time())
    else:
        return -1
    return int(min(seconds, MAX_RETRY_AFTER) * 1000) if seconds > 0 else -1
