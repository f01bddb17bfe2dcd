"""The scoring hook: a strategy sees a fetched page and says how much each link is wanted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from streamspider.rules import Focus

LOWEST_SCORE = 2.0**-60


@dataclass(frozen=True, slots=True)
class Link:
    """A resolved, whitelisted URL, with the texts of all the page's links to it joined."""

    url: str
    text: str


@dataclass(frozen=True, slots=True)
class Page:
    """A fetched page. `score` is what it had in the queue: 1.0 for a seed, 0.0 if unscored."""

    url: str
    title: str
    text: str
    depth: int
    score: float
    links: Sequence[Link]


@dataclass(frozen=True, slots=True)
class Scores:
    """A strategy's answer for one page, which sets the order of the queue.

    `links` has a score for each link, from 2**-60 to 2**60: higher goes first, and None gives the
    link up. `relevance`, from 0 to 1, goes into the page's message and is held to the focus
    threshold.
    """

    links: Sequence[float | None]
    relevance: float | None = None


class Strategy:
    """A way to rank a page's links, so that the most wanted are fetched first.

    Subclass it and override `score`. Each worker has its own instance.
    """

    #: How a new score joins that of a URL which is still queued or awaits its revisit.
    combine: ClassVar[Literal["max", "sum"]] = "max"
    #: False spares the worker reading link texts, which are then empty.
    needs_link_text: ClassVar[bool] = True

    def __init__(self, focus: Focus) -> None:
        self.focus = focus

    def score(self, page: Page) -> Scores:
        """Score the page's links, in their order."""
        raise NotImplementedError

    def summarise(self, page: Page) -> dict[str, float]:
        """Reduce one of the focus's example pages to the little that `learn` needs."""
        return {}

    def learn(self, examples: Sequence[dict[str, float]]) -> None:
        """Take the summaries of all example pages. Called on every worker before `score`."""
