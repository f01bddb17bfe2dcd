"""An HTTP response as it came, and what its headers say."""

from dataclasses import dataclass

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
