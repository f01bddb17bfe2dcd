"""What a reply, or the lack of one, says about a site."""

import time
from datetime import UTC
from email.utils import parsedate_to_datetime
from http.client import responses

from streamspider.frontier.entries import Health
from streamspider.transports.base import Fault, FetchError
from streamspider.web.http import Headers

MAX_RETRY_AFTER = 3600

_HEALTH_OF_FAULT = {
    Fault.DNS: Health.DOWN,
    Fault.CONNECT: Health.DOWN,
    Fault.TUNNEL: Health.DOWN,
    Fault.TLS: Health.BROKEN,
    Fault.PRIVATE: Health.UNSENT,
    Fault.LOCAL: Health.UNSENT,
    Fault.TOO_BIG: Health.GOOD,
    Fault.STALE: Health.UNKNOWN,
    Fault.PROXY: Health.UNKNOWN,
}


def header(headers: Headers, name: bytes) -> str:
    values = headers.get(name)
    return values[-1].decode("latin-1").strip() if values else ""


def is_transient(status: int) -> bool:
    return status >= 500 or status in (408, 429)


def describe_status(status: int) -> str:
    return f"HTTP {status} {responses.get(status, '')}".rstrip()


def health_of_status(status: int, is_retry: bool) -> Health:
    if status in (429, 503):
        return Health.THROTTLED
    return _failed(is_retry) if is_transient(status) else Health.GOOD


def fault_of(error: BaseException) -> Fault | None:
    return error.fault if isinstance(error, FetchError) else None


def health_of_fault(fault: Fault | None, is_retry: bool) -> Health:
    return _HEALTH_OF_FAULT.get(fault, _failed(is_retry)) if fault else _failed(is_retry)


def retry_after(headers: Headers) -> int:
    """Milliseconds that the site asks for, up to an hour; -1 if it does not say."""
    value = header(headers, b"Retry-After")
    if not value:
        return -1
    if value.isascii() and value.replace(".", "", 1).isdigit():
        seconds = float(value)
    elif until := _date(value):
        # The site's own clock, where it is given, is the one that the date refers to.
        seconds = until - (_date(header(headers, b"Date")) or time.time())
    else:
        return -1
    return int(min(seconds, MAX_RETRY_AFTER) * 1000) if seconds > 0 else -1


def _failed(is_retry: bool) -> Health:
    return Health.FAILED_AGAIN if is_retry else Health.FAILED


def _date(text: str) -> float | None:
    try:
        date = parsedate_to_datetime(text)
        return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
