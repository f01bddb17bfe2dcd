"""Regular expressions for text that is not ASCII, as it appears in a resolved URL."""

import re
import string
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote

from streamspider.web.urls import host_of, resolve

_ESCAPE = re.compile("%[0-9A-Fa-f]{2}")


def _either(options: Iterable[str]) -> str:
    return "(?:" + "|".join(options) + ")"


def _hex_digit(values: Iterable[int]) -> str:
    digits = {digit for value in values for digit in f"{value:x}{value:X}"}
    return "[" + "".join(sorted(digits)) + "]"


def _any_byte(values: list[int]) -> str:
    low_digits: dict[int, list[int]] = defaultdict(list)
    for value in values:
        low_digits[value >> 4].append(value & 15)
    high_digits: dict[str, list[int]] = defaultdict(list)
    for high, lows in low_digits.items():
        high_digits[_hex_digit(lows)].append(high)
    options = [f"%{_hex_digit(highs)}{low}" for low, highs in high_digits.items()]
    # GBK's second byte may be an ASCII character, which browsers leave unescaped.
    if bare := "".join(f"\\x{value:02x}" for value in values if value < 0x80):
        options.append(f"[{bare}]")
    return _either(options)


def _any_sequence(sequences: list[bytes]) -> str:
    """Sequences of one prefix-free code, with common beginnings and equal endings shared."""
    if sequences == [b""]:
        return ""
    endings: dict[int, list[bytes]] = defaultdict(list)
    for sequence in sequences:
        endings[sequence[0]].append(sequence[1:])
    first_bytes: dict[str, list[int]] = defaultdict(list)
    for first, rest in endings.items():
        first_bytes[_any_sequence(rest)].append(first)
    return _either(_any_byte(firsts) + rest for rest, firsts in first_bytes.items())


@lru_cache(maxsize=4096)
def any_character(ranges: tuple[tuple[int, int], ...]) -> str:
    """A group for one code point of the inclusive `ranges`, percent-encoded as UTF-8 or GBK."""
    codes = sorted({code for first, last in ranges for code in range(first, last + 1)})
    options = []
    for charset in ("utf-8", "gbk"):
        encoded = {chr(code).encode(charset, "ignore") for code in codes} - {b""}
        if encoded:
            options.append(_any_sequence(sorted(encoded)))
    return _either(options)


def _escaped(text: str, charset: str) -> str:
    return "".join(c if c.isascii() else "%" + c.encode(charset).hex("%") for c in text)


def spellings(text: str) -> list[str]:
    """The ways that a URL may hold a run of letters: percent-encoded, or as a host's label."""
    if text.isascii():
        return [text]
    forms = [_escaped(text, "utf-8")]
    with suppress(UnicodeEncodeError):
        forms += [_escaped(text, "gbk"), quote(text, string.punctuation, "gbk")]
    if url := resolve(f"http://{text}.cn/"):
        forms.append(host_of(url).removesuffix(".cn"))
    return list({_ESCAPE.sub(lambda escape: escape[0].upper(), form): None for form in forms})


def word(text: str) -> str:
    """A group for any of the `spellings`, with hex digits in either case."""
    return _either(_ESCAPE.sub(r"(?i:\g<0>)", re.escape(form)) for form in spellings(text))
