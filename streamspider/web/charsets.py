"""Turning a page's bytes into text, and a form's text into bytes, as a browser does."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote_from_bytes

from frostwork import encoding
from w3lib.encoding import http_content_type_encoding

from streamspider.web.encoders import encode
from streamspider.web.prescan import declared_encoding

_DETECTION_WINDOW = 32 * 1024
_MULTI_BYTE = ("GBK", "Big5", "Shift_JIS", "EUC-JP", "EUC-KR")
_NON_ASCII = re.compile(rb"[\x80-\xff]")
_NEWLINE = re.compile(r"\r\n?|\n")


def decode(body: bytes, content_type: str = "") -> tuple[str, str]:
    """The text and the lower-case WHATWG name of its encoding.

    A byte order mark decides, then the header, then a declaration in the page, then detection.
    Bad bytes become U+FFFD.
    """
    name, start = sniff(body, content_type)
    return encoding.decode(body[start:], name), name.lower()


def sniff(body: bytes, content_type: str = "") -> tuple[str, int]:
    """The WHATWG name of the body's encoding, and the length of its byte order mark."""
    return encoding.bom_encoding(body) or (
        _from_header(content_type[:256]) or declared_encoding(body) or _detect(body),
        0,
    )


def form_encode(pairs: Iterable[tuple[str, str]], charset: str) -> str:
    """Fields as `application/x-www-form-urlencoded`, from a page in `charset`."""

    def escape(text: str) -> str:
        raw = encode(_NEWLINE.sub("\r\n", text), charset)
        return quote_from_bytes(raw, " *").replace(" ", "+").replace("~", "%7E")

    return "&".join(f"{escape(name)}={escape(value)}" for name, value in pairs)


@lru_cache(maxsize=256)
def _from_header(content_type: str) -> str | None:
    label = http_content_type_encoding(content_type.encode("ascii", "replace").decode())
    return encoding.resolve_label(label) if label else None


def _detect(body: bytes) -> str:
    first = None if body.isascii() else _NON_ASCII.search(body)
    if first is None:
        return "ISO-2022-JP" if b"\x1b$B" in body else "windows-1252"
    sample = body[first.start() : first.start() + _DETECTION_WINDOW]
    text = sample.decode("utf-8", "replace")
    errors = text.count("\ufffd") - sample.count("\ufffd".encode())
    non_ascii = len(text) - len(text.encode("ascii", "ignore"))
    if errors * 5 <= non_ascii:
        return "UTF-8"
    # The detector rules an encoding out at its first bad byte, yet sites cut their summaries
    # mid-character, and so may the sample. So it gets a second look, without those bytes.
    stretches = [part for part in re.split(rb"[<\n]", sample) if not part.isascii()]
    size = sum(map(len, stretches))
    guess = encoding.autodetect_encoding(sample)
    if guess in _MULTI_BYTE:
        return guess
    for name in _MULTI_BYTE:
        whole = [_without_cut_end(part, name) for part in stretches]
        if 0.8 * size < sum(map(len, whole)) < size:
            second_guess = encoding.autodetect_encoding(b"\n".join(whole))
            if second_guess == name:
                return name
    return guess


def _without_cut_end(stretch: bytes, name: str) -> bytes:
    """The stretch, less a last half character; nothing if it has other errors."""
    for candidate in (stretch, stretch[:-1]):
        if "\ufffd" not in encoding.decode(candidate, name):
            return candidate
    return b""
