"""What a page file holds of one fetch, whatever its format."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import orjson

from streamspider.outputs.delivery import fetch_time
from streamspider.rules.crawl_keys import REMOVALS
from streamspider.web.urls import resolve_route

_TYPES = {"id": str, "event": str, "depth": int, "html": str, "charset": str, "content_type": str}


class Damage(Exception):
    """Part of a file cannot be read. What follows it may be whole."""


class CutOff(Damage):
    """A file ends in the middle of a record."""

    def __init__(self) -> None:
        super().__init__("the file ends in the middle of it")


class Origin(IntEnum):
    """Where a capture's message comes from. Of two captures of one fetch, the higher is used."""

    STATUS = 0  # a response that says that there is no page, though there may never have been one
    RESPONSE = 1
    OUR_RESPONSE = 2  # one that is stored with its message's identity
    MESSAGE = 3
    ROW = 4  # of a table, which has only part of a message


@dataclass(slots=True)
class Capture:
    """One fetch. `message` has at least a `url` and a `time`, and never the `html`."""

    url: str  # resolved
    message: dict[str, Any]
    origin: Origin
    body: bytes | str | None = None  # as it was sent, or decoded
    content_type: str = ""
    robots_tags: list[str] = field(default_factory=list)
    link_headers: list[str] = field(default_factory=list)
    disposition: str = ""
    payload_digest: str = ""  # by which a WARC's revisit names the body that it leaves out

    @property
    def is_removal(self) -> bool:
        return self.message.get("event") in REMOVALS


Record = Callable[[], Capture | None]
"""Decodes one record of a file, if that is wanted. None if it is of no page. Raises `Damage`."""


def damaged(damage: Damage) -> Record:
    def fail() -> None:
        raise damage

    return fail


def checked_object(text: bytes | str) -> dict[str, Any]:
    """A message, or part of one."""
    try:
        message = orjson.loads(text)
    except orjson.JSONDecodeError:
        raise Damage("it is not JSON") from None
    if not isinstance(message, dict):
        raise Damage("it is not a JSON object")
    for key, kind in _TYPES.items():
        if not isinstance(message.get(key, kind()), kind):
            raise Damage(f"its `{key}` is not {'text' if kind is str else 'a whole number'}")
    try:
        # More levels can be read than written.
        orjson.dumps([value for value in message.values() if isinstance(value, list | dict)])
    except TypeError:
        raise Damage("it is nested too deeply") from None
    return message


def capture_of_message(line: bytes) -> Capture | None:
    """None for an item of a user's own, and for a message that only says that nothing changed."""
    message = checked_object(line)
    if "html" not in message and "event" not in message:
        return None
    if not (isinstance(url := message.get("url"), str) and (url := resolve_route(url))):
        raise Damage("its `url` is not an http or https URL")
    if not fetch_time(message.get("time")):
        raise Damage("its `time` is not in epoch milliseconds")
    content_type, body = message.get("content_type") or "text/html", message.pop("html", "")
    if not body and content_type.endswith("json") and isinstance(message.get("text"), str):
        body = message["text"]  # which is the whole document
    if not body and message.get("event") == "unchanged":
        return None
    return Capture(url, message, Origin.MESSAGE, body or None, content_type)
