"""The requests of a login: its form, the answer to that, and pages that show if it holds."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from streamspider.errors import RenderError
from streamspider.frontier.fingerprints import domain_of
from streamspider.processing.fetched import Fetched
from streamspider.processing.rendering.renderer import Renderer
from streamspider.processing.side_requests import Fetcher, Initiator, NotSent
from streamspider.reasons import Reason
from streamspider.rules.logins import Login
from streamspider.transports.base import Fault, FetchError
from streamspider.web.html.document import Document, parse
from streamspider.web.html.shells import is_shell
from streamspider.web.http import MAX_REDIRECTS, REDIRECTS, describe_status, is_transient
from streamspider.web.login_forms import NoSuchForm, Submission, fill_in
from streamspider.web.urls import resolve, resolve_location, split, without_route

_BEFORE_SENDING = (Fault.DNS, Fault.CONNECT, Fault.TLS, Fault.PROXY, Fault.TUNNEL, Fault.LOCAL)


class Refused(Exception):
    """The login does not work as it is written. The message says why, and holds no secret."""


class Unanswered(Exception):
    """A site has failed, which says nothing of the login."""

    def __init__(self, url: str, why: object, is_password_unread: bool = False) -> None:
        super().__init__(f"{shown(url)}: {why}")
        self.is_password_unread = is_password_unread


class Proof(NamedTuple):
    """A page that shows whether the session holds."""

    url: str  # empty if none is known
    is_seen: bool = True  # False if only a browser could tell, and this worker has none


class LoginPage(NamedTuple):
    fetched: Fetched
    document: Document
    is_posted: bool  # it cannot be asked for again


@dataclass
class LoginClient:
    """These follow redirects at once, as a browser does. Each hop takes a permit."""

    _login: Login
    _initiator: Initiator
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

    async def submit(self, submission: Submission, source: str) -> Proof:
        """Once the site may have read the password, anything but success is a refusal."""
        try:
            answer = await self._visit(submission.url, submission.body, source)
            has_worked, document = await self._shows_success(answer), answer.document
        except Unanswered as error:
            if error.is_password_unread:
                raise
            raise Refused(f"after the form was sent, {error}") from None
        status = describe_status(answer.fetched.status)
        if document.asks_password and not has_worked:
            raise Refused(f"the site shows the form again ({status}). Check the name and password")
        # An answer may only say "welcome", and a page may be shown only once.
        others = [self._initiator.url] if answer.is_posted else [document.url, self._initiator.url]
        for url in dict.fromkeys(others):
            with suppress(Refused, Unanswered):
                page = await self._visit(url, is_form=False)
                if (is_shown := await self._shows_success(page)) is not False:
                    return Proof(page.document.url, bool(is_shown or has_worked))
        if has_worked:
            return Proof("")
        raise Refused(
            f"the site's answer ({status} at {shown(document.url)}) has no {self._login.success}. "
            "Check `success`, the name and the password"
        )

    async def still_holds(self, url: str, number: int) -> bool | None:
        """Whether the page is shown as before, to the session with this number and no later one."""
        try:
            page = await self._get(url, is_form=False)
        except Refused:
            return False
        is_same = page.fetched.jar and page.fetched.jar.number == number
        return await self._shows_success(page) if is_same else False

    async def _shows_success(self, page: LoginPage) -> bool | None:
        """None if only a browser could tell, and this worker has none."""
        if page.document.holds:
            return True
        url = page.document.url
        rule = self._initiator.request(url).rule
        if not rule.policy.render or page.fetched.status != 200 or page.document.asks_password:
            return False
        if not self._renderer:
            return None if is_shell(page.document) else False
        try:
            initiator = replace(self._initiator, url=url, rule=rule)
            rendered = await self._renderer.render(initiator, page.fetched, self._login.success)
        except RenderError as error:
            raise Unanswered(url, error) from None
        return rendered.rendering.has_awaited

    async def _visit(
        self, url: str, body: bytes | None = None, source: str = "", is_form: bool = True
    ) -> LoginPage:
        for _ in range(MAX_REDIRECTS):
            fetched, document, _ = page = await self._get(url, body, source, is_form)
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

    async def _get(
        self, url: str, body: bytes | None = None, source: str = "", is_form: bool = True
    ) -> LoginPage:
        """`is_form` is for the form, its answer and their redirects."""
        request, is_post = self._initiator.request(without_route(url), is_login=True), bool(body)
        request.obeys_robots = self._login.robots or not is_form
        if body:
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
                raise Unanswered(url, error, is_post) from None
            advice = ". If you may, set robots = false in its [[login]]"
            advice *= error.reason is Reason.ROBOTS
            raise Refused(f"{shown(url)}: {error}{advice}") from None
        except FetchError as error:
            if error.fault in (Fault.PRIVATE, Fault.TOO_BIG):
                raise Refused(f"{shown(url)}: {error}") from None
            raise Unanswered(url, error, is_post and error.fault in _BEFORE_SENDING) from None
        if is_transient(status := fetched.status):
            raise Unanswered(url, describe_status(status), is_post and status in (429, 502, 503))
        document = parse(fetched.body, url, fetched.content_type, sought=[self._login.success])
        return LoginPage(fetched, document, is_post)

    def _check_recipient(self, url: str, source: str) -> None:
        if domain_of(url) not in (self._login.domain, domain_of(source)):
            raise Refused(f"the form would send the password to another site, {split(url)[0]}")
        if url.startswith("http:") and "https:" in (self._login.url[:6], source[:6]):
            raise Refused(f"the form would send the password unencrypted, to {split(url)[0]}")


def shown(url: str) -> str:
    """Its query may hold a ticket."""
    return url.partition("?")[0].partition(";")[0]
