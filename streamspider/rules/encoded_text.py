"""Regular expressions for text that is not ASCII, as it appears in a resolved URL."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from streamspider.web.urls import host_of, resolve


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


def word(text: str) -> str:
    """A group for a run of letters, percent-encoded or, as a host's label, in punycode."""
    options = ["".join(c if c.isascii() else any_character(((ord(c), ord(c)),)) for c in text)]
    with suppress(ValueError):
        if url := resolve(f"http://{text}.cn/"):
            options.append(f"\\Q{host_of(url).removesuffix('.cn')}\\E")
    return _either(options)
