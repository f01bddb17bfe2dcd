"""What `inspect` has found. These are its JSON too."""

from dataclasses import dataclass, field
from typing import Any

from streamspider.processing.messages import Message
from streamspider.reasons import State


@dataclass(frozen=True, slots=True)
class LinkFate:
    """What a crawl does with one of a page's links."""

    url: str  # as it is written, if it is no http(s) URL
    text: str
    followed: bool
    reason: str | None  # why it is not
    pattern: str | None  # that decides it, which may be a `deny`
    explanation: str


@dataclass(frozen=True, slots=True)
class Redirection:
    """One step on the way to the page. With status 200, a tag or a script has made it."""

    url: str
    status: int
    to: str


@dataclass(frozen=True, slots=True)
class RobotsVerdict:
    """What the robots.txt of the URL's origin says of it."""

    allowed: bool
    exists: bool
    rule: str | None  # the line that decides, such as "Disallow: /private"
    crawl_delay: float
    sitemaps: list[str]


@dataclass(slots=True)
class Inspection:
    """All but `redirects` is about the URL where those end. None stands for what was not learnt."""

    url: str
    state: State
    reason: str
    explanation: str
    error: str = ""
    redirects: list[Redirection] = field(default_factory=list)
    pattern: str | None = None
    robots: RobotsVerdict | None = None
    status: int | None = None
    content_type: str | None = None
    charset: str | None = None
    size: int | None = None  # of the body, in bytes, if that was downloaded
    seconds: float | None = None
    proxy: str | None = None
    rendered: bool = False
    notes: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)  # fields; "outer.inner" inside records
    page: dict[str, Any] | None = None  # its text, Markdown and more, whatever the keys ask for
    message: Message | None = None
    links: list[LinkFate] = field(default_factory=list)
