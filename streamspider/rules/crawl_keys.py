"""The keys that belong to a whole crawl: those at the top of its file, and in `[focus]`."""

import re
import unicodedata
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any

from streamspider.errors import InputError
from streamspider.rules.error_text import quoted
from streamspider.rules.output_names import parse_output
from streamspider.rules.policy import MAX_PARALLELISM, MOST_PAGES
from streamspider.rules.prefixes import parse_prefix
from streamspider.rules.seed_urls import SEED_SEPARATOR, parse_seed
from streamspider.rules.values import (
    Parser,
    duration_from,
    integer_in,
    list_of,
    number_in,
    one_of,
    parse_text,
)
from streamspider.web.urls import without_route

REMOVALS = ("gone", "moved", "withdrawn")
MIRRORED_EVENTS = frozenset({"new", "changed", *REMOVALS})

_NAME_BYTES = 200
_IMPORT_PATH = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*[.:][^\W\d]\w*")


def safe_name(text: str) -> str:
    """A name that is safe in a Redis key and as a folder, made from a host or a file's stem."""
    name = re.sub(r"[^\w.-]", "_", unicodedata.normalize("NFC", text)).lstrip(".")
    return name.encode()[:_NAME_BYTES].decode(errors="ignore") or "crawl"


def _parse_name(value: Any) -> str:
    name = unicodedata.normalize("NFC", parse_text(value))
    if name != safe_name(name):
        raise InputError(
            f"{quoted(name)} cannot name a crawl. Use up to {_NAME_BYTES} bytes of letters, "
            "digits, '.', '-' and '_', with no dot first."
        )
    return name


def _parse_strategy(value: Any) -> str:
    if _IMPORT_PATH.fullmatch(text := parse_text(value)):
        return text
    try:
        return str(one_of("breadth-first", "importance", "focused")(text))
    except InputError as error:
        raise InputError(f"{error} Your own is named as package.module.Class.") from None


def _parse_network(text: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(text, strict=False)
    except ValueError:
        raise InputError(
            f'{quoted(text)} is not an address or a range such as "10.0.0.0/8".'
        ) from None


_parse_events = list_of(one_of("new", "changed", "unchanged", *REMOVALS))

CRAWL_PARSERS: dict[str, Parser] = {
    "name": _parse_name,
    "mode": one_of("once", "continuous"),
    "strategy": _parse_strategy,
    "events": lambda value: frozenset(_parse_events(value)),
    "purpose": one_of("search", "ai-input", "ai-train"),
    "max_pages": integer_in(1, MOST_PAGES, unlimited=True),
    "under": list_of(parse_prefix, SEED_SEPARATOR),
    "lease": duration_from(1.0),
    "address_parallelism": integer_in(1, MAX_PARALLELISM, unlimited=True),
    "allow_networks": list_of(_parse_network),
    "outputs": list_of(parse_output),
}
FOCUS_PARSERS: dict[str, Parser] = {
    "keywords": list_of(parse_text),
    "examples": list_of(lambda text: without_route(parse_seed(text)), SEED_SEPARATOR),
    "threshold": number_in(0, 1),
}
