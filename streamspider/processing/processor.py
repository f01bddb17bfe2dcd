"""Puts the handlers and readers together. This is where a new kind or media type is added."""

from asyncio import Task
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from streamspider.frontier.entries import Kind
from streamspider.frontier.lease import Lease
from streamspider.frontier.robots_cache import RobotsCache
from streamspider.frontier.sessions import Sessions
from streamspider.processing.appraisal import Appraisal
from streamspider.processing.client import FrontierClient
from streamspider.processing.following import Following
from streamspider.processing.handlers import kinds
from streamspider.processing.handlers.base import Handler
from streamspider.processing.handlers.robots import RobotsHandler
from streamspider.processing.handlers.tdmrep import TdmRepHandler
from streamspider.processing.jars import Jars
from streamspider.processing.link_cache import LinkCache
from streamspider.processing.links import Links
from streamspider.processing.notices import Notices
from streamspider.processing.readers.listings import ExpectedListingReader, ListingReader
from streamspider.processing.readers.pages import PageReader
from streamspider.processing.reading import Reading
from streamspider.processing.rendering.capacity import BrowserCapacity
from streamspider.processing.scoring import Scoring
from streamspider.processing.side_requests import Fetcher
from streamspider.processing.surveys import Surveys
from streamspider.processing.unmatched import UnmatchedFields
from streamspider.rules import Policy
from streamspider.strategies import load_strategy
from streamspider.web.traps.novelty import Novelty

if TYPE_CHECKING:
    from streamspider.processing.logins.logins import Logins
    from streamspider.processing.rendering.renderer import Renderer
    from streamspider.processing.rendering.stage import RenderStage
    from streamspider.transports.browser.model import Resource


class Browsing(NamedTuple):
    """What rendering and logging in take. Another project's spider does neither."""

    fetcher: Fetcher
    room: BrowserCapacity
    sessions: Sessions
    jars: Jars
    spawn: Callable[[Coroutine[Any, Any, None]], Task[None]]


@dataclass
class Processor:
    """Gives each lease its handler.

    The handlers cache what Redis has confirmed, so new rules or an outage call for new ones.
    """

    _client: FrontierClient
    _notices: Notices
    _robots: RobotsCache
    _robots_handler: type[RobotsHandler] = RobotsHandler
    _browsing: Browsing | None = None

    def __post_init__(self) -> None:
        self._strategy_for: object = None
        self.reading, self.unmatched = Reading(self._robots.token), UnmatchedFields(self._notices)
        self._renderer: Renderer | None = None
        self._stage: RenderStage | None = None
        self._logins: Logins | None = None
        self._tallied_for: object = None
        self.start_over()

    def handler_for(self, lease: Lease) -> Handler:
        self._refresh()
        return self._tdmrep if lease.payload.tdmrep else self._handlers[lease.entry.kind]

    def link_cache(self) -> LinkCache:
        """The one that holds now. An answer goes into the one that held when its offer was made."""
        self._refresh()
        return self._link_cache

    def awaits_examples(self, lease: Lease) -> bool:
        """Whether the lease's links could not be scored yet."""
        needs_examples = self.handler_for(lease).needs_examples
        return bool(needs_examples and self._scoring and self._scoring.awaits_examples)

    def admit(self, lease: Lease) -> bool:
        """False if the URL has been handed back, to wait for a login or a browser."""
        return not (self._logins and self._stage) or (
            self._logins.admit(lease) and self._stage.admit(lease)
        )

    def shell_of(self, url: str, policy: Policy) -> "Resource | None":
        """The page that another route of the same application has lately brought."""
        return self._renderer.shell_of(url, policy) if self._renderer else None

    async def reconsider_logins(self) -> None:
        self._refresh()
        if self._logins:
            await self._logins.reconsider(self._client.versioned_rules.rules)

    async def close(self) -> None:
        if self._renderer:
            await self._renderer.close()
        await self.reading.close()

    async def learn_examples(self, stored: int) -> None:
        """`stored` is how many example pages all workers have summarised."""
        self._refresh()
        if self._scoring:
            await self._scoring.catch_up(stored)

    def start_over(self) -> None:
        """Forget what was learnt of the crawl's sites."""
        self._novelty = Novelty()
        self._build()

    def _refresh(self) -> None:
        if self._built_for != (self._client.versioned_rules, self._client.redis_generation):
            self._build()

    def _begin_browsing(self, browsing: Browsing) -> None:
        """A crawl that neither renders nor logs in never loads these."""
        from streamspider.processing.logins.logins import Logins
        from streamspider.processing.rendering.renderer import Renderer
        from streamspider.processing.rendering.shortfalls import Shortfalls
        from streamspider.processing.rendering.stage import RenderStage

        fetcher, room, sessions, jars, spawn = browsing
        self._renderer = renderer = Renderer(room, fetcher)
        self._stage = RenderStage(room, renderer, self.reading, Shortfalls(self._notices))
        self._logins = Logins(sessions, jars, fetcher, room, renderer, self._notices, spawn)

    def _build(self) -> None:
        client, notices, reading = self._client, self._notices, self.reading
        versioned = client.versioned_rules
        if (wanted := (versioned.rules.strategy, versioned.rules.focus)) != self._strategy_for:
            self._strategy, self._strategy_for = load_strategy(*wanted), wanted
        if versioned is not self._tallied_for:
            self._tallied_for = versioned
            self.unmatched.forget()
        if (
            self._browsing
            and not self._stage
            and (versioned.rules.renders or versioned.rules.logins)
        ):
            self._begin_browsing(self._browsing)
        self._link_cache = LinkCache()
        links = Links(versioned, client, self._novelty, self._link_cache)
        scoring = Scoring(self._strategy, links, client) if self._strategy else None
        surveys = Surveys(links, client)
        following = Following(client, links, scoring, surveys, Appraisal(client, self._novelty))
        readers = (
            ListingReader(client, links, scoring, notices),
            PageReader(
                client, following, reading, self.unmatched, notices, self._stage, self._logins
            ),
        )
        listings = ExpectedListingReader(client, links, scoring, notices, readers)
        parts = client, notices, surveys, reading, self._logins
        self._handlers: dict[int, Handler] = {
            Kind.PAGE: kinds.PageHandler(*parts, readers, listings),
            Kind.SITEMAP: kinds.SitemapHandler(*parts, (listings, *readers)),
            Kind.REQUEST: kinds.RequestHandler(*parts, readers),
            Kind.EXAMPLE: kinds.ExampleHandler(*parts, readers, scoring),
            Kind.ROBOTS: self._robots_handler(client, notices, links, self._robots),
        }
        self._tdmrep = TdmRepHandler(client, notices)
        self._scoring: Scoring | None = scoring
        self._built_for: object = versioned, client.redis_generation
