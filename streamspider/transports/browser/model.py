"""What the browser is given, what it asks for, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from streamspider.web.http import Headers


class Resource(NamedTuple):
    """A response, with its body decoded."""

    status: int
    headers: Headers
    body: bytes
    lifetime: float = 0  # seconds for which a tab may use it again without asking


class ResourceRequest(NamedTuple):
    url: str
    method: str
    headers: dict[str, str]  # Title-Cased
    body: bytes
    kind: str  # as DevTools has it: Script, Stylesheet, XHR, Document, Font and so on
    is_of_page: bool  # and not of a frame in it


class Network(Protocol):
    """Answers the requests of one page."""

    def begin(self) -> None:
        """The page starts to load, perhaps not for the first time."""

    @property
    def is_waiting(self) -> bool:
        """Whether they all wait for permits. That time is not the page's."""

    async def answer(self, request: ResourceRequest) -> Resource | None:
        """None makes the request fail."""


class Job(NamedTuple):
    """A page that has been fetched, and how to render it."""

    url: str
    response: Resource
    user_agent: str = ""
    cookies: Sequence[dict[str, object]] = ()  # as DevTools takes them
    wait_for: str = ""
    scrolls: int = 0
    timeout: float = 30
    max_size: int = 10_000_000


@dataclass(slots=True)
class Rendering:
    """A page as it stood when it had settled, or when its time was up."""

    html: str
    location: str  # which a router may have changed
    departure: str = ""  # where it tried to send the browser
    left_at_once: bool = False
    cookies: Sequence[str] = ()  # that would have gone with it, each as name=value
    passing_links: list[str] = field(default_factory=list)  # shown while it was scrolled
    has_awaited: bool = True  # whether it holds `wait_for`
    has_settled: bool = True
