"""Python values as MessagePack. Unlike pickle, reading one can build only the kinds listed here."""

import dataclasses
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import reduce
from importlib import import_module
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import attrs
import msgpack
from scrapy import Item, Request, Spider
from scrapy.http import Headers
from scrapy.link import Link

from streamspider.errors import StreamSpiderError
from streamspider.scrapy_glue.internals import fill_item

_PLAIN = (type(None), bool, float, str, bytes)
_SEQUENCES = {kind.__name__: kind for kind in (tuple, set, frozenset, bytearray)}
_MAPPINGS = {kind.__name__: kind for kind in (OrderedDict, Counter, Headers)}
_FACTORIES = {kind.__name__: kind for kind in (list, dict, set, int, float, str, bool, Counter)}
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "int": int,
    "Decimal": Decimal,
    "UUID": UUID,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
}
_REQUEST_DEFAULTS = {"method": "GET", "encoding": "utf-8"}


class Unstorable(StreamSpiderError):
    """A value cannot be written for another worker to read, or cannot be read back."""


def pack(value: Any, spider: Spider, where: str = "") -> bytes:
    """`where` names the value in an error."""
    try:
        return _packb(_flatten(value, spider, where))
    except RecursionError:
        raise Unstorable(f"{where or 'a value in it'} contains itself") from None


def unpack(packed: bytes, spider: Spider) -> Any:
    def build(_: int, data: bytes) -> Any:
        tag, *parts = unpack(data, spider)
        return _build(tag, parts, spider)

    try:
        return msgpack.unpackb(
            packed, ext_hook=build, strict_map_key=False, unicode_errors="surrogatepass"
        )
    except (ImportError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise Unstorable(f"this worker's code does not fit it: {error!r}") from error


def _request_fields(request: Request) -> dict[str, Any]:
    """What its class must be called with. A subclass may have other defaults, so it gets all."""
    fields = {name: getattr(request, name) for name in request.attributes}
    if type(request) is Request:
        return {k: v for k, v in fields.items() if v and v != _REQUEST_DEFAULTS.get(k)}
    return fields


def _packb(flat: Any) -> bytes:
    return msgpack.packb(flat, unicode_errors="surrogatepass")


def _tagged(*parts: Any) -> msgpack.ExtType:
    return msgpack.ExtType(0, _packb(parts))


def _flatten(value: Any, spider: Spider, where: str) -> Any:
    kind = type(value)
    if kind in _PLAIN or (kind is int and abs(value) < 2**63):
        return value

    def each(values: Any) -> list[Any]:
        return [_flatten(v, spider, f"{where}[{i}]") for i, v in enumerate(values)]

    def items(pairs: Any) -> dict[Any, Any]:
        return {
            _flatten(k, spider, f"a key of {where}"): _flatten(v, spider, f"{where}[{k!r}]")
            for k, v in pairs
        }

    def instance(tag: str, fields: dict[str, Any]) -> msgpack.ExtType:
        prefix = f"{where}." if where else ""
        flat = {name: _flatten(field, spider, prefix + name) for name, field in fields.items()}
        return _tagged(tag, _name_of(kind, where), flat)

    name = kind.__name__
    if kind is list:
        return each(value)
    if kind is dict:
        return items(value.items())
    if kind is _SEQUENCES.get(name):
        return _tagged(name, each(value))
    if kind is _MAPPINGS.get(name):
        return _tagged(name, items(value.items()))
    if kind is deque:
        return _tagged(name, each(value), value.maxlen)
    if kind is defaultdict and value.default_factory in _FACTORIES.values():
        return _tagged(name, value.default_factory.__name__, items(value.items()))
    if kind in (int, Decimal, UUID, date, time):
        return _tagged(name, str(value))
    if kind is datetime:
        return _tagged(name, value.isoformat(), getattr(value.tzinfo, "key", None))
    if kind is timedelta:
        return _tagged(name, value.days, value.seconds, value.microseconds)
    if kind is Link:
        return _tagged(name, each((value.url, value.text, value.fragment, value.nofollow)))
    if isinstance(value, PurePath):
        return _tagged("Path", str(value))
    if isinstance(value, Enum):
        return instance("Enum", {"value": value.value})
    if isinstance(value, str):
        return str.__str__(value)  # lxml's results are of a subclass
    if isinstance(value, Request):
        return instance("Request", _request_fields(value))
    if isinstance(value, Item):
        return _tagged("Item", _name_of(kind, where), items(value.items()))
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return instance("namedtuple", value._asdict())
    if _is_record(kind):
        fields = attrs.fields(kind) if attrs.has(kind) else dataclasses.fields(kind)
        names = (field.name for field in fields if hasattr(value, field.name))
        return instance("record", {name: getattr(value, name) for name in names})
    if callable(value) and not isinstance(value, type):
        return _tagged("method", _method_name(value, spider, where))
    raise Unstorable(
        f"{where} is a {kind.__module__}.{kind.__qualname__}, which cannot be sent to another "
        "worker. Pass the plain data in it instead"
    )


def _build(tag: str, parts: list[Any], spider: Spider) -> Any:
    first = parts[0]
    if simple := _SEQUENCES.get(tag) or _MAPPINGS.get(tag) or _FROM_TEXT.get(tag):
        return simple(first)
    match tag:
        case "deque":
            return deque(*parts)
        case "defaultdict":
            return defaultdict(_FACTORIES[first], parts[1])
        case "datetime":
            moment = datetime.fromisoformat(first)
            return moment.astimezone(ZoneInfo(parts[1])) if parts[1] else moment
        case "timedelta":
            return timedelta(*parts)
        case "Link":
            return Link(*first)
        case "Path":
            return Path(first)
        case "method":
            return getattr(spider, first)
    return _build_instance(tag, _class_named(first), parts[1])


def _build_instance(tag: str, kind: Any, fields: dict[str, Any]) -> Any:
    if tag == "Request" and issubclass(kind, Request):
        return kind(**fields)
    if tag == "Enum" and issubclass(kind, Enum):
        return kind(fields["value"])
    if tag == "namedtuple" and issubclass(kind, tuple):
        return kind(**fields)
    # The constructors of these have run once already, and may take other arguments.
    if tag == "Item" and issubclass(kind, Item):
        item = kind.__new__(kind)
        Item.__init__(item)
        fill_item(item, fields)
        return item
    if tag == "record" and _is_record(kind):
        record = object.__new__(kind)
        for name, value in fields.items():
            object.__setattr__(record, name, value)
        return record
    raise TypeError(f"{kind!r} is no {tag}")


def _is_record(kind: type) -> bool:
    return dataclasses.is_dataclass(kind) or attrs.has(kind)


def _name_of(kind: type, where: str) -> str:
    if kind is Request:
        return ""
    name = f"{kind.__module__}:{kind.__qualname__}"
    try:
        if _class_named(name) is kind:
            return name
    except (ImportError, AttributeError):
        pass
    raise Unstorable(
        f"{where or 'it'} is a {kind.__qualname__}, a class that another worker cannot import. "
        "Define the class at the top level of a module"
    )


def _class_named(name: str) -> Any:
    if not name:
        return Request
    module, _, path = name.partition(":")
    return reduce(getattr, path.split("."), sys.modules.get(module) or import_module(module))


def _method_name(function: Any, spider: Spider, where: str) -> str:
    name = getattr(function, "__name__", "")
    if getattr(spider, name, None) == function:
        return name
    # A decorator, or a name with two underscores, hides what the spider calls it.
    wrapped = getattr(function, "__func__", function)
    for owner in (spider, *type(spider).__mro__):
        for name, value in vars(owner).items():
            if (value is wrapped or value is function) and getattr(spider, name) == function:
                return name
    raise Unstorable(
        f"{where} is {getattr(function, '__qualname__', type(function).__name__)}, which is not a "
        "method of the spider, so another worker cannot call it. Use a method, with cb_kwargs"
    )
