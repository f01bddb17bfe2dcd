"""What an output is given."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(slots=True)
class Exchange:
    """One HTTP request and its response.

    `headers` are as on the wire, but `body` has its content and transfer codings undone.
    """

    status: int
    reason: bytes
    http_version: str
    headers: dict[bytes, list[bytes]]
    body: bytes
    request_headers: list[tuple[bytes, bytes]]
    address: str | None


@dataclass(slots=True, eq=False)
class Page:
    """A message on its way out. Every output shares `line`: its JSON and a newline."""

    line: bytes
    id: str | None
    url: str
    time: int | None
    event: str | None
    exchange: Exchange | None
    size: int
    done: Callable[[str | None], None]
    kinds: tuple[str, ...]
    outputs_left: int
    failure: str | None = None
