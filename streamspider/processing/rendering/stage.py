"""The step between a page's fetch and its links: whether it is rendered, and what that shows."""

import logging
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from streamspider.errors import RenderError
from streamspider.extract.page import Extraction
from streamspider.frontier.entries import Kind
from streamspider.frontier.lease import Lease
from streamspider.frontier.offers import screen
from streamspider.frontier.permit import Abandoned
from streamspider.processing.changes import has_shrunk
from streamspider.processing.fetched import Fetched
from streamspider.processing.notices import Notices
from streamspider.processing.reading import Reading
from streamspider.processing.rendering.renderer import Rendered, Renderer
from streamspider.processing.rendering.room import Room
from streamspider.processing.rendering.samples import Choice, Samples
from streamspider.processing.side_requests import Visitor
from streamspider.processing.watching import is_match
from streamspider.reasons import Reason
from streamspider.web.html import shells
from streamspider.web.html.document import MAX_LINKS, Document
from streamspider.web.media import is_binary_url
from streamspider.web.stand_ins import is_firewall, stand_in_page, stand_in_target
from streamspider.web.urls import canonical, host_of, resolve_route, without_route

_AWAITING_SAMPLE, _AWAITING_ROOM = 250, 1000  # milliseconds for which an origin's queue rests
_LONGEST_FAREWELL = 200  # characters of a page that only says where it is about to go
_MOST_BROKEN = 1000
_HEADING_OF_DOCSIFY = re.compile(r"\?id=[^&#]*$")
_QUERY = re.compile(r"\?[^#]*")


class Shown(NamedTuple):
    """A page as it is to be published."""

    page: Extraction
    html: bytes = b""  # the browser's; empty if it is the page as it was sent
    redirect: str = ""
    is_turned_away: bool = False  # its site has refused one of its requests
    failure: str = ""  # if it has one, only the page's links are to be used


@dataclass
class RenderStage:
    """Under "auto", a sample costs no second fetch: the browser gets the body that was read."""

    room: Room
    renderer: Renderer
    _reading: Reading
    _notices: Notices
    _samples: Samples = field(default_factory=Samples)
    _broken: dict[str, None] = field(default_factory=dict)  # what pages have been published without

    def admit(self, lease: Lease) -> bool:
        """Whether to fetch a claimed URL now. If not, it has been handed back, with no request."""
        if not lease.rule.policy.render or lease.entry.kind != Kind.PAGE:
            return True
        choice = Choice.RENDER if lease.rule.policy.render is True else self._choose(lease)
        is_first = choice is Choice.FIRST_SAMPLE
        if is_first and self._samples.is_being_tried(lease):
            lease.hand_back(wait=_AWAITING_SAMPLE)
            return False
        is_first = is_first and not self._samples.has_been_tried(lease)
        if (is_first or choice is Choice.RENDER or lease.needs_browser) and not self.room.take(
            lease
        ):
            _leave_to_a_browser(lease)
            lease.hand_back(wait=_AWAITING_ROOM * is_first)
            return False
        if is_first:
            self._samples.begin(lease)
        return True

    async def read(self, lease: Lease, fetched: Fetched, needs_link_text: bool) -> Shown:
        """Raises `Abandoned` if the page must wait for a browser."""
        plain, is_optional = None, False
        if lease.rule.policy.render == "auto":
            plain = await self._reading.read(lease, fetched, True, needs_link_text)
            if (choice := self._choose_by(lease, plain.document)) is Choice.PLAIN:
                return Shown(plain)
            is_optional = choice is not Choice.RENDER
            if not self.room.take(lease, is_fetched=True):
                if choice is Choice.SPOT_CHECK:
                    return Shown(plain)
                _leave_to_a_browser(lease)
                raise Abandoned
        try:
            shown = await self._render(lease, fetched, needs_link_text)
        except RenderError as error:
            plain = plain or await self._reading.read(lease, fetched, True, needs_link_text)
            shown = Shown(plain, failure="" if is_optional else str(error))
        if plain is None or shown.failure:
            return shown
        finds_more = bool(shown.redirect) or _finds_more(lease, plain, shown.page)
        if "#" in lease.url:
            # With nothing of its own, it was an anchor that only looked like a route.
            return shown if finds_more else Shown(plain, redirect=without_route(lease.url))
        self._samples.note(lease, finds_more)
        return shown if finds_more else Shown(plain, is_turned_away=shown.is_turned_away)

    def _choose(self, lease: Lease) -> Choice:
        choice = self._samples.choose(lease)
        has_browser = self.room.program or self.room.peers_have_browser
        return choice if has_browser or choice is Choice.RENDER else Choice.PLAIN

    def _choose_by(self, lease: Lease, plain: Document) -> Choice:
        wait_for, is_route = lease.rule.policy.wait_for, "#" in lease.url
        if not is_route and (plain.redirect or not shells.has_scripts(plain.html)):
            return Choice.PLAIN
        is_lacking = shells.is_shell(plain) or (wait_for and wait_for not in plain.holds)
        choice = Choice.RENDER if is_lacking else self._choose(lease)
        return Choice.PLAIN if choice is not Choice.PLAIN and is_firewall(plain) else choice

    async def _render(self, lease: Lease, fetched: Fetched, needs_link_text: bool) -> Shown:
        policy, jar = lease.rule.policy, fetched.jar.name if fetched.jar else ""
        visitor = Visitor(lease.rules, lease.url, lease.rule, jar)
        rendered = await self.renderer.render(
            visitor, fetched, policy.wait_for, lease.payload.cookies
        )
        page = await self._reading.read(lease, rendered.fetched, True, needs_link_text)
        document, rendering = page.document, rendered.rendering
        document.charset, document.redirect = rendered.charset, ""
        if redirect := await self._redirect(lease, visitor, rendered, document):
            _pass_cookies_on(lease, fetched, rendering.cookies, redirect)
        elif rendering.departure:
            document.hrefs.append(rendering.departure)
        document.hrefs = [*document.hrefs, *rendering.passing_links][:MAX_LINKS]
        if "$docsify" in document.html:
            document.hrefs = [_HEADING_OF_DOCSIFY.sub("", href) for href in document.hrefs]
        failure = "" if redirect else self._failure(lease, rendered, document)
        if not failure and "#" in rendering.location and document.text:
            self.renderer.keep_shell(lease.url, fetched, policy)
        return Shown(
            page, rendered.fetched.body, redirect, rendered.resources.is_turned_away, failure
        )

    async def _redirect(
        self, lease: Lease, visitor: Visitor, rendered: Rendered, document: Document
    ) -> str:
        """Where a script has sent the browser, if the page is no more than the way there."""
        rendering, rules = rendered.rendering, lease.rules
        if not (url := resolve_route(rendering.departure or rendering.location)):
            return ""
        url = rules.page_url(url)
        if rendering.departure:
            is_left = rendering.left_at_once or len(document.text) <= _LONGEST_FAREWELL
            return url if is_left and not is_binary_url(url) else ""
        if _QUERY.sub("", canonical(url)) == _QUERY.sub("", canonical(lease.url)):
            return ""
        # A router has changed the address. The page is here, so it is given up only for sure.
        if isinstance(screen(rules, url, lease.entry.depth), Reason):
            return url if stand_in_target(lease.url, url) else ""
        is_route = without_route(url) == without_route(lease.url)
        return url if is_route or await self.renderer.is_served(visitor, url) else ""

    def _failure(self, lease: Lease, rendered: Rendered, document: Document) -> str:
        """Why the page is not to be published as it is."""
        rendering, resources = rendered.rendering, rendered.resources
        for url in resources.answered:
            self._broken.pop(_QUERY.sub("", url), None)
        failures = {_QUERY.sub("", url): why for url, why in resources.failures.items()}
        cause = next(iter(failures.values()), "")
        if not rendering.has_settled:
            cause = cause or "it does not settle within `render_timeout`"
        if not (rendering.has_awaited or stand_in_page(document)):
            why = cause or resources.refusal
            return f"it never holds {lease.rule.policy.wait_for} (see wait_for). {why}".rstrip()
        is_bare = shells.is_shell(document)
        if cause and (not document.text or (lease.may_be_held and has_shrunk(lease, document))):
            return cause
        # Another site's script is mostly an ornament. What is always broken is not waited for.
        vital = [url for url in failures if is_bare or resources.is_near(url)]
        if lease.entry.attempts < lease.rule.policy.retries and set(vital) - self._broken.keys():
            return cause
        self._broken |= dict.fromkeys(vital)
        while len(self._broken) > _MOST_BROKEN:
            del self._broken[next(iter(self._broken))]
        if why := cause or resources.refusal:
            level, text = logging.WARNING if is_bare else logging.INFO, "%s may lack content. %s"
            self._notices.tell("part rendered", lease.claim.origin, level, text, lease.url, why)
        return ""


def _leave_to_a_browser(lease: Lease) -> None:
    if not lease.needs_browser:
        lease.entry.payload = lease.payload._replace(render=True)


def _pass_cookies_on(lease: Lease, fetched: Fetched, cookies: str, target: str) -> None:
    """A gate sets a cookie by script, and sends the browser on. The redirect carries it."""
    if host_of(target) == host_of(lease.url):
        kept = {cookie[0] for cookie in fetched.jar.cookies} if fetched.jar else ()
        pairs = (pair for pair in cookies.split("; ") if pair and pair.split("=")[0] not in kept)
        lines = [f"{pair}; Path=/".encode(errors="replace") for pair in pairs]
        fetched.headers[b"Set-Cookie"] = [*fetched.headers.get(b"Set-Cookie", ()), *lines]


def _finds_more(lease: Lease, plain: Extraction, rendered: Extraction) -> bool:
    """More text, a field, or a link that the crawl would follow."""
    before, after = plain.document, rendered.document
    if set(after.holds) - set(before.holds) or shells.has_more_text(before, after):
        return True
    known = plain.fields or {}
    if any(is_match(v) and v != known.get(name) for name, v in (rendered.fields or {}).items()):
        return True
    if not (hrefs := set(after.hrefs) - set(before.hrefs)):
        return False
    links = _pages(lease, after, hrefs) - _pages(lease, before, {*before.hrefs, lease.url})
    return any(not isinstance(screen(lease.rules, url, 1), Reason) for url in links)


def _pages(lease: Lease, document: Document, hrefs: set[str]) -> set[str]:
    urls = (resolve_route(href, document.base, document.charset) for href in hrefs)
    return {lease.rules.page_url(url) for url in urls if url}
