"""A page as a Markdown file: YAML front matter, and then its content."""

import json
import re
from datetime import datetime
from typing import Any

OF_METADATA = ("description", "author", "published", "modified", "image")
# JSON is YAML, but for these characters. Some readers also end the front matter at any "---".
_UNFIT = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]|(?<=--)-")
_STAMP = re.compile(rb'^fetched: "([0-9:.TZ-]{24})"\r?$', re.MULTILINE)
STAMP_WITHIN = 2**16
"""The bytes at a file's start that hold its stamp, however long its URL."""


def stamp_of(moment: datetime) -> str:
    """A time in UTC, as text that sorts as times do."""
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def read_stamp(start: bytes) -> str:
    """From the start of a file. Empty, and so older than any, if it has none."""
    return found[1].decode() if (found := _STAMP.search(start)) else ""


def front_matter(values: dict[str, Any]) -> str:
    """One line for each value that there is. No value can end its line."""
    lines = [
        f"{key}: {_UNFIT.sub(_escape, json.dumps(value, ensure_ascii=False))}\n"
        for key, value in values.items()
        if value is not None
    ]
    return "".join(["---\n", *lines, "---\n"])


def markdown_file(message: dict[str, Any], stamp: str) -> bytes:
    values = {"url": message["url"], "fetched": stamp}
    values |= {key: message.get(key) for key in ("id", "title", "language")}
    if isinstance(metadata := message.get("metadata"), dict):
        values |= {key: metadata.get(key) for key in OF_METADATA}
    values["fields"] = message.get("fields")
    content = message["markdown"].rstrip("\n")
    return (front_matter(values) + (f"\n{content}\n" if content else "")).encode()


def message_in(file: bytes) -> dict[str, Any] | None:
    """What `markdown_file` has kept of a message. None for a file that it did not write."""
    start, _, content = file.decode(errors="replace").partition("\n---\n")
    try:
        pairs = (line.split(": ", 1) for line in start.split("\n")[1:])
        message = {key: json.loads(value) for key, value in pairs}
        message["time"] = round(datetime.fromisoformat(message.pop("fetched")).timestamp() * 1000)
    except (ValueError, KeyError, TypeError):
        return None
    if metadata := {key: message.pop(key) for key in OF_METADATA if key in message}:
        message["metadata"] = metadata
    markdown = content.removeprefix("\n").removesuffix("\n")
    return message | {"markdown": markdown} if isinstance(message.get("url"), str) else None


def _escape(found: re.Match[str]) -> str:
    return f"\\u{ord(found[0]):04x}"
