"""From the Python values of keywords to what a crawl file, or a command line, would hold."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import timedelta
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from numbers import Integral, Real
from os import PathLike, fsdecode
from typing import Any

from streamspider.errors import InputError
from streamspider.rules.error_text import located, quoted

_TABLES_OF_KEYS = ("defaults", "focus")


def crawl_keys(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """As JSON values, with the keys of `defaults` and `focus` among the others."""
    keys: dict[str, Any] = {}
    for keyword, value in keywords.items():
        is_table = keyword in _TABLES_OF_KEYS
        if is_table and not isinstance(value, Mapping | None):
            raise InputError(f"{keyword}: expected a dict of the keys of [{keyword}].")
        for key, each in (value or {}).items() if is_table else [(keyword, value)]:
            if key in keys:
                raise InputError(f"{quoted(key)} is given twice.")
            if each is not None:
                with located(key):
                    keys[str(key)] = plain(each)
    return keys


def setting_texts(settings: Mapping[str, Any] | None) -> dict[str, str]:
    """Each as Scrapy reads it from a command line."""
    if not isinstance(settings, Mapping | None):
        raise InputError('settings: expected a dict, such as {"USER_AGENT": "LabBot/1.0"}.')
    texts = {}
    for name, value in (settings or {}).items():
        if not (isinstance(name, str) and name.isidentifier() and name.isupper()):
            raise InputError(
                f"settings: {quoted(name)} is no setting, as those are in capitals. "
                "Give a key of a crawl file as a keyword."
            )
        with located(name):
            value = plain(value)
        if isinstance(value, list):
            texts[name] = ",".join(map(str, value))
        elif value is not None:
            texts[name] = json.dumps(value) if isinstance(value, dict) else str(value)
    return texts


def plain(value: Any) -> Any:
    """The JSON value that means the same. Errors quote nothing, since it may be a secret."""
    match value:
        case None | bool() | str():
            return value
        case Integral():
            return int(value)
        case Real():
            return float(value)
        case timedelta():
            return value.total_seconds()
        case PathLike():
            return fsdecode(value)
        case IPv4Address() | IPv6Address() | IPv4Network() | IPv6Network():
            return str(value)
        case re.Pattern(pattern=str(text)):
            if value.flags != re.compile(text).flags:
                raise InputError("write a pattern's flags in the pattern itself, as in (?i).")
            return text
        case type():
            return _import_path(value)
        case Mapping():
            return {str(plain(key)): plain(each) for key, each in value.items()}
        case set() | frozenset():
            # Their order differs from one process to the next, which would change the rules.
            return sorted(map(plain, value), key=str)
        case Iterable() if not isinstance(value, bytes | bytearray):
            return [plain(each) for each in value]
    raise InputError(f"a crawl cannot take a value of type {type(value).__name__}.")


def _import_path(component: type) -> str:
    if component.__module__ == "__main__" or "." in component.__qualname__:
        raise InputError(
            f"workers are other processes, and cannot import {component.__qualname__}. "
            "Define it at the top of a module of its own."
        )
    return f"{component.__module__}.{component.__name__}"
