"""The step between a page's fetch and its links: whether it is rendered, and what that shows."""

import re
from dataclasses import dataclass, field

from streamspider.errors import RenderError
from streamspider.extract.page import Extraction
from streamspider.frontier.entries import Kind
from streamspider.frontier.lease import Lease
from streamspider.frontier.offers import screen
from streamspider.frontier.permit import Abandoned
from streamspider.processing.fetched import Fetched
from streamspider.processing.reading import Reading
from streamspider.processing.rendering import Shown
from streamspider.processing.rendering.capacity import BrowserCapacity
from streamspider.processing.rendering.redirects import redirect_of, script_cookies
from streamspider.processing.rendering.renderer import Renderer
from streamspider.processing.rendering.samples import Choice, Samples
from streamspider.processing.rendering.shortfalls import Shortfalls
from streamspider.processing.side_requests import Initiator
from streamspider.processing.watching import is_match
from streamspider.reasons import Reason
from streamspider.web.html import shells
from streamspider.web.html.document import MAX_LINKS, Document
from streamspider.web.stand_ins import is_firewall
from streamspider.web.urls import resolve_route, without_route

_REST = 1000  # milliseconds for which an origin's queue rests, unless a sample ends that sooner
_HEADING_OF_DOCSIFY = re.compile(r"\?id=[^&#]*$")


@dataclass
class RenderStage:
    """Under "auto", a sample costs no second fetch: the browser gets the body that was read."""

    _room: BrowserCapacity
    _renderer: Renderer
    _reading: Reading
    _shortfalls: Shortfalls
    _samples: Samples = field(default_factory=Samples)

    def admit(self, lease: Lease) -> bool:
        """Whether to fetch a claimed URL now. If not, it has been handed back, with no request."""
        if not lease.rule.policy.render or lease.entry.kind != Kind.PAGE:
            return True
        choice = Choice.RENDER if lease.rule.policy.render is True else self._choose(lease)
        is_first = choice is Choice.FIRST_SAMPLE
        if is_first and self._samples.is_trial_open(lease):
            lease.hand_back(wait=_REST)
            return False
        is_first = is_first and not self._samples.gives_no_sample(lease)
        needs_room = is_first or choice is Choice.RENDER or lease.needs_browser
        if needs_room and not self._room.take(lease):
            _leave_to_a_browser(lease)
            lease.hand_back(wait=_REST * is_first)
            return False
        if is_first:
            self._samples.begin_trial(lease)
        return True

    async def read(self, lease: Lease, fetched: Fetched, needs_link_text: bool) -> Shown:
        """Raises `Abandoned` if the page must wait for a browser."""
        plain, is_optional = None, False
        if lease.rule.policy.render == "auto":
            plain = await self._reading.read(lease, fetched, True, needs_link_text)
            if (choice := self._choose_by(lease, plain.document)) is Choice.PLAIN:
                return Shown(plain)
            is_optional = choice is not Choice.RENDER
            if not self._room.take(lease, is_fetched=True):
                if choice is Choice.SPOT_CHECK:
                    return Shown(plain)
                _leave_to_a_browser(lease)
                raise Abandoned
        try:
            shown = await self._render(lease, fetched, needs_link_text)
        except RenderError as error:
            plain = plain or await self._reading.read(lease, fetched, True, needs_link_text)
            if is_optional:
                self._samples.note_failure(lease, shells.template_of(plain.document))
            return Shown(plain, failure="" if is_optional else str(error))
        if plain is None or shown.failure:
            return shown
        finds_more = bool(shown.redirect) or _finds_more(lease, plain, shown.page)
        if "#" in lease.url:
            # With nothing of its own, it was an anchor that only looked like a route.
            return shown if finds_more else Shown(plain, redirect=without_route(lease.url))
        self._samples.note(lease, shells.template_of(plain.document), finds_more)
        return shown if finds_more else shown._replace(page=plain, html=b"")

    def _choose(self, lease: Lease, template: str | None = None) -> Choice:
        choice = self._samples.choose(lease, template)
        has_browser = self._room.program or self._room.peers_have_browser
        return choice if has_browser or choice is Choice.RENDER else Choice.PLAIN

    def _choose_by(self, lease: Lease, plain: Document) -> Choice:
        wait_for, is_route = lease.rule.policy.wait_for, "#" in lease.url
        if not is_route and (plain.redirect or not shells.has_scripts(plain.html)):
            return Choice.PLAIN
        is_lacking = shells.is_shell(plain) or (wait_for and wait_for not in plain.holds)
        choice = Choice.RENDER if is_lacking else self._choose(lease, shells.template_of(plain))
        return Choice.PLAIN if choice is not Choice.PLAIN and is_firewall(plain) else choice

    async def _render(self, lease: Lease, fetched: Fetched, needs_link_text: bool) -> Shown:
        policy, jar = lease.rule.policy, fetched.jar.name if fetched.jar else ""
        initiator = Initiator(lease.rules, lease.url, lease.rule, jar)
        rendered = await self._renderer.render(
            initiator, fetched, policy.wait_for, lease.payload.cookies
        )
        page = await self._reading.read(lease, rendered.fetched, True, needs_link_text)
        document, rendering = page.document, rendered.rendering
        document.charset, document.redirect = rendered.charset, ""
        if redirect := await redirect_of(lease, initiator, rendering, document, self._renderer):
            fetched.script_cookies = script_cookies(lease, fetched, rendering, redirect)
        elif rendering.departure:
            document.hrefs.append(rendering.departure)
        document.hrefs = [*document.hrefs, *rendering.passing_links][:MAX_LINKS]
        if "$docsify" in document.html:
            document.hrefs = [_HEADING_OF_DOCSIFY.sub("", href) for href in document.hrefs]
        resources = rendered.resources
        if resources.refusal and not redirect:
            # An application that is denied a request may wipe out a page that was sent whole.
            plain = await self._reading.read(lease, fetched, True, needs_link_text)
            is_wiped = len(plain.document.text) > 2 * len(document.text)
            if is_wiped and not shells.is_shell(plain.document):
                return Shown(plain)
        failure = self._shortfalls.judge(lease, rendered, document, bool(redirect))
        if not failure and "#" in rendering.location and document.text:
            self._renderer.keep_shell(lease.url, fetched, policy)
        html = rendered.fetched.body
        return Shown(page, html, redirect, resources.is_turned_away, resources.has_asked, failure)


def _leave_to_a_browser(lease: Lease) -> None:
    if not lease.needs_browser:
        lease.entry.payload = lease.payload._replace(render=True)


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
