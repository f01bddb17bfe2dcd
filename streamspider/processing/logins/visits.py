"""The requests of a login: its form, the answer to that, and pages that show if it holds."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from streamspider.errors import RenderError
from streamspider.frontier.fingerprints import domain_of
from streamspider.processing.fetched import Fetched
from streamspider.processing.rendering.renderer import Renderer
from streamspider.processing.side_requests import Fetcher, NotSent, Visitor
from streamspider.reasons import Reason
from streamspider.rules.logins import Login
from streamspider.transports.base import Fault, FetchError
from streamspider.web.html.document import Document, parse
from streamspider.web.http import MAX_REDIRECTS, REDIRECTS, describe_status, is_transient
from streamspider.web.login_forms import NoSuchForm, Submission, fill_in
from streamspider.web.urls import resolve, resolve_location, split, without_route


class Refused(Exception):
    """The login does not work as it is written. The message says why, and holds no secret."""


class Unanswered(Exception):
    """The site has failed, which says nothing of the login."""


class Page(NamedTuple):
    fetched: Fetched
    document: Document
    is_posted: bool  # it cannot be asked for again


@dataclass
class Visits:
    """These follow redirects at once, as a browser does. Each hop takes a permit."""

    _login: Login
    _visitor: Visitor
    _fetcher: Fetcher
    _renderer: Renderer | None  # None if this worker has no browser

    async def fill_form(self) -> tuple[Submission, str]:
        """Also returns the URL of the form's page."""
        fetched, form, _ = await self._visit(self._login.url)
        if fetched.status != 200:
            raise Refused(f"{shown(form.url)} answers {describe_status(fetched.status)}")
        try:
            submission = fill_in(form, self._login.values())
        except NoSuchForm as error:
            raise Refused(f"{shown(form.url)} {error}") from None
        self._check_recipient(submission.url, form.url)
        return submission, form.url

    async def submit(self, submission: Submission, source: str) -> str:
        """Returns the URL of a page that shows the session to hold; empty if none is known."""
        answer = await self._visit(submission.url, submission.body, source)
        has_worked, document = await self._shows_success(answer), answer.document
        # An answer may only say "welcome", and a page may be shown only once.
        others = [self._visitor.url] if answer.is_posted else [document.url, self._visitor.url]
        is_form_again = document.asks_password and not has_worked
        for url in () if is_form_again else dict.fromkeys(others):
            with suppress(Refused):
                if await self._shows_success(page := await self._visit(url)):
                    return page.document.url
        if has_worked:
            return ""
        status = describe_status(answer.fetched.status)
        if is_form_again:
            raise Refused(f"the site shows the form again ({status}). Check the name and password")
        raise Refused(
            f"the site's answer ({status} at {shown(document.url)}) has no {self._login.success}. "
            "Check `success`, the name and the password"
        )

    async def still_holds(self, url: str, number: int) -> bool:
        """Whether the page is shown as before, to the session with this number and no later one."""
        try:
            page = await self._get(url)
            is_same = page.fetched.jar and page.fetched.jar.number == number
            return bool(is_same) and await self._shows_success(page)
        except Refused:
            return False

    async def _shows_success(self, page: Page) -> bool:
        if page.document.holds:
            return True
        url = page.document.url
        rule = self._visitor.request(url).rule
        if not (self._renderer and rule.policy.render) or page.fetched.status != 200:
            return False
        try:
            visitor = replace(self._visitor, url=url, rule=rule)
            rendered = await self._renderer.render(visitor, page.fetched, self._login.success)
        except RenderError as error:
            raise Unanswered(f"{shown(url)}: {error}") from None
        return rendered.rendering.has_awaited

    async def _visit(self, url: str, body: bytes | None = None, source: str = "") -> Page:
        for _ in range(MAX_REDIRECTS):
            fetched, document, _ = page = await self._get(url, body, source)
            if fetched.status in REDIRECTS and b"Location" in fetched.headers:
                target = resolve_location(fetched.headers[b"Location"][-1], url)
            else:
                target = document.redirect and resolve(document.redirect, document.base)
            if not target:
                return page
            if body is not None and fetched.status in (307, 308):
                self._check_recipient(target, url)
            else:
                body = None
            url = target
        raise Refused(f"{shown(url)} redirects more than {MAX_REDIRECTS} times")

    async def _get(self, url: str, body: bytes | None = None, source: str = "") -> Page:
        request = self._visitor.request(without_route(url))
        request.obeys_robots = self._login.robots
        if body is not None:
            request.method, request.body = "POST", body
            request.headers = {
                "Content-Type": "application/x-www-form-urlencoded",
                "Origin": split(source)[0],
                "Referer": source,
            }
        try:
            fetched = await self._fetcher.fetch(request)
        except NotSent as error:
            if error.reason.state == "queued":
                raise Unanswered(f"{shown(url)}: {error}") from None
            advice = ". If you may, set robots = false in its [[login]]"
            advice *= error.reason is Reason.ROBOTS
            raise Refused(f"{shown(url)}: {error}{advice}") from None
        except FetchError as error:
            is_lasting = error.fault in (Fault.PRIVATE, Fault.TOO_BIG)
            raise (Refused if is_lasting else Unanswered)(f"{shown(url)}: {error}") from None
        # An application may answer a wrong password with a 500, and count it.
        if is_transient(fetched.status) and not (body is not None and fetched.status == 500):
            raise Unanswered(f"{shown(url)}: {describe_status(fetched.status)}")
        document = parse(fetched.body, url, fetched.content_type, sought=[self._login.success])
        return Page(fetched, document, body is not None)

    def _check_recipient(self, url: str, source: str) -> None:
        if domain_of(url) not in (self._login.domain, domain_of(source)):
            raise Refused(f"the form would send the password to another site, {split(url)[0]}")
        if url.startswith("http:") and self._login.url.startswith("https:"):
            raise Refused(f"the form would send the password unencrypted, to {split(url)[0]}")


def shown(url: str) -> str:
    """Its query may hold a ticket."""
    return url.partition("?")[0].partition(";")[0]
