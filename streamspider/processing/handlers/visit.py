"""What each status and each failure means for a URL, whatever its kind but robots.txt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from streamspider.errors import DocumentError, ExtractionError, RenderError
from streamspider.extract.children import ChildLost
from streamspider.frontier.entries import Check, Flag, Health
from streamspider.frontier.lease import Lease
from streamspider.processing.confirmations import ask_again, testimony
from streamspider.processing.fetched import Fetched
from streamspider.processing.handlers.base import Handler
from streamspider.processing.health import reason_for
from streamspider.processing.logins import Unproven
from streamspider.processing.messages import Message, message_for
from streamspider.processing.opt_outs import page_opts_out
from streamspider.processing.readers import Reader, Redirect
from streamspider.processing.reading import Reading
from streamspider.processing.revisits import finish_visit, in_vain
from streamspider.processing.surveys import Surveys
from streamspider.processing.validators import after_not_modified, has_same_bytes, is_conditional
from streamspider.processing.withdrawals import GONE, LOGIN, SOFT_404, lose, moved, withdrawn
from streamspider.reasons import Reason
from streamspider.transports.base import Fault
from streamspider.web.http import (
    MAX_REDIRECTS,
    REDIRECTS,
    describe_status,
    is_transient,
    retry_after,
)
from streamspider.web.stand_ins import StandIn, stand_in_target
from streamspider.web.urls import MAX_URL_LENGTH, escape_non_ascii, resolve, route_in

if TYPE_CHECKING:
    from streamspider.processing.logins.logins import Logins

_FORBIDDEN = (401, 402, 403, 451)
_DIRECTIVE_HEADERS = (b"X-Robots-Tag", b"Tdm-Reservation")
_NOT_A_PAGE = withdrawn(Reason.BINARY, "not_a_page")
_LOSSES = {StandIn.NOT_FOUND: SOFT_404, StandIn.LOGIN: LOGIN}


@dataclass
class VisitHandler(Handler):
    """Sends a body to its reader, and deals with all else: redirects, errors, pages that are gone.

    Each kind is a subclass that says only how it differs.
    """

    _surveys: Surveys
    _reading: Reading
    _logins: "Logins | None"
    _readers: Sequence[Reader]

    def wants_body(self, lease: Lease, content_type: str) -> bool:
        return any(reader.wants(lease, content_type) for reader in self._readers_for(lease))

    async def read(self, lease: Lease, fetched: Fetched) -> Message | None:
        try:
            if self._logins and fetched.jar and _is_verdict(fetched):
                await self._logins.vouch(lease, fetched)
            return await self._read_answer(lease, fetched)
        except Unproven as error:
            await self._fail(lease, Reason.LOGGED_OUT, str(error), transient=True)
            return None

    async def _read_answer(self, lease: Lease, fetched: Fetched) -> Message | None:
        status, record = fetched.status, lease.record
        is_refusal = 400 <= status < 500 and not is_transient(status) and status != 407
        is_banned = fetched.proxy and lease.payload.banned and not is_transient(status)
        if fetched.is_challenge:
            await self._challenged(lease, f"{describe_status(status)}, a challenge")
        elif is_banned and not (is_refusal and record.is_page and fetched.health < Health.DOWN):
            # A ban may pass, and its page is never published.
            error = f"{describe_status(status)} through every proxy"
            await self._try_later(lease, Reason.HTTP_ERROR, error, fetched.health)
        elif status == 206 and fetched.is_partial:
            await self._fail(lease, Reason.BAD_RESPONSE, "only a part was sent", transient=True)
        elif has_same_bytes(lease, fetched):
            return self._unchanged(lease, fetched)
        elif 200 <= status < 300:
            return await self._read_body(lease, fetched)
        elif status in REDIRECTS and b"Location" in fetched.headers:
            location = escape_non_ascii(fetched.headers[b"Location"][-1])
            # As in a browser, a route outlasts a redirect that names none.
            route = route_in(location if "#" in location else lease.url)
            url = resolve(location, lease.url)
            return await self._redirect(lease, fetched, url and url + route)
        elif status == 304 and is_conditional(lease):
            return self._not_modified(lease, fetched)
        elif status in (404, 410) and not is_banned and _was_a_page(lease):
            return lose(self._client, lease, fetched, GONE)
        elif is_refusal and lease.may_be_held:
            why = "forbidden" if status in _FORBIDDEN else "not_a_page"
            loss = withdrawn(Reason.HTTP_ERROR, why, error=describe_status(status))
            self._notices.seed_failed(lease, loss.error)
            return lose(self._client, lease, fetched, loss)
        else:
            wait, error = _retry_wait(lease, fetched), describe_status(status)
            await self._fail(lease, Reason.HTTP_ERROR, error, is_transient(status), wait)
        return None

    async def read_error(self, lease: Lease, fault: Fault | None, error: str, health: int) -> None:
        if fault is Fault.PRIVATE:
            await self.reject(lease, Reason.PRIVATE)
        elif fault is Fault.TOO_BIG:
            await self._fail(lease, Reason.TOO_BIG, error)
        else:
            await self._try_later(lease, reason_for(fault), error, health)

    async def reject(self, lease: Lease, reason: Reason) -> Message | None:
        """What forbids the request may change, so a revisit stands, unless that is the rules."""
        if lease.refusal:
            lease.entry.flags &= ~Flag.POLL
            loss = withdrawn(reason, "denied", Check.NOTHING)
            return lose(self._client, lease, None, loss, again=False)
        self._notices.seed_skipped(lease, reason.meaning)
        if reason is Reason.ROBOTS:
            return lose(self._client, lease, None, withdrawn(reason, "robots", Check.ROBOTS))
        finish_visit(lease, reason, lease.record, learnt=in_vain(lease), again=lease.record.is_page)
        return None

    def fail_locally(self, lease: Lease, error: str, reason: Reason = Reason.ERROR) -> None:
        if reason is Reason.OUTPUT or not lease.retry():
            self._notices.failed(lease, reason, error)
            finish_visit(lease, reason, lease.record, error=error)

    def _readers_for(self, lease: Lease) -> Sequence[Reader]:
        return self._readers

    async def _gave_no_page(self, lease: Lease) -> None:
        self._surveys.advance(lease, None)

    async def _read_body(self, lease: Lease, fetched: Fetched) -> Message | None:
        reader = next((r for r in self._readers_for(lease) if r.accepts(lease, fetched)), None)
        message = None
        if reader is None:
            label = fetched.content_type or "none"
            self._notices.seed_skipped(
                lease, f"it is no HTML page, nor one of `types` (Content-Type: {label})"
            )
            message = lose(self._client, lease, fetched, _NOT_A_PAGE)
        elif not reader.publishes and lease.may_be_held and lease.record.is_page:
            await reader.read(lease, fetched)
            message = lose(
                self._client, lease, fetched, _NOT_A_PAGE._replace(reason=Reason.SITEMAP)
            )
        elif not reader.publishes:
            await reader.read(lease, fetched)
        elif self.inherits_rule and not lease.rules.match(lease.url):
            finish_visit(lease, Reason.WHITELIST, lease.record, learnt=in_vain(lease), again=False)
        elif len(fetched.body) > lease.rule.policy.max_size:
            await self._fail(lease, Reason.TOO_BIG, Reason.TOO_BIG.meaning)
            return None
        else:
            return await self._read_page(lease, fetched, reader)
        await self._gave_no_page(lease)
        return message

    async def _read_page(self, lease: Lease, fetched: Fetched, reader: Reader) -> Message | None:
        try:
            result = await reader.read(lease, fetched)
        except ExtractionError as error:
            return await self._unreadable(lease, fetched, error)
        if isinstance(result, Redirect):
            return await self._redirect(lease, fetched, result.url)
        if result is StandIn.CHALLENGE:
            await self._challenged(lease, "a challenge, a ban or an empty page (see soft_errors)")
            return None
        if isinstance(result, StandIn):
            self._notices.seed_skipped(lease, f"it {_LOSSES[result].reason.meaning}")
            return lose(self._client, lease, fetched, _LOSSES[result])
        return result

    async def _unreadable(
        self, lease: Lease, fetched: Fetched, error: ExtractionError
    ) -> Message | None:
        """If it only wants more time or memory, consumers keep the version that they have."""
        reason, cause = Reason.UNREADABLE, str(error)
        if isinstance(error, RenderError):
            await self._fail(lease, Reason.UNRENDERED, cause, transient=True)
            return None
        if isinstance(error, DocumentError) and lease.may_be_held:
            self._notices.failed(lease, reason, cause)
            loss = withdrawn(reason, "not_a_page", Check.SITE_IF_ANY, cause)
            return lose(self._client, lease, fetched, loss)
        await self._fail(lease, reason, cause, transient=isinstance(error, ChildLost))
        return None

    async def _redirect(self, lease: Lease, fetched: Fetched, url: str | None) -> Message | None:
        if len(lease.payload.chain) >= MAX_REDIRECTS:
            error = f"more than {MAX_REDIRECTS} redirects"
            if lease.may_be_held:
                loss = _NOT_A_PAGE._replace(reason=Reason.REDIRECT_LOOP, error=error)
                return lose(self._client, lease, fetched, loss)
            await self._fail(lease, Reason.REDIRECT_LOOP, error)
            return None
        if not url:
            await self._fail(lease, Reason.BAD_RESPONSE, "redirects to no valid http(s) URL")
            return None
        url = lease.rules.page_url(url)
        lease.target = url[:MAX_URL_LENGTH]
        if refusal := self._follow_redirect(lease, fetched, url):
            why = f"it redirects to {url}, which is {refusal.meaning}."
            if refusal is Reason.WHITELIST:
                why += " Make that URL the seed, or add a pattern for it."
            self._notices.seed_skipped(lease, why)
            await self._gave_no_page(lease)
        if lease.outcome:
            return None
        is_judged = lease.record.is_page and lease.rule.policy.soft_errors
        stand_in = stand_in_target(lease.url, url) if is_judged else None
        if stand_in is StandIn.CHALLENGE:
            await self._challenged(lease, "redirects to a challenge or a ban")
            return None
        if stand_in:
            loss = _LOSSES[stand_in]
        else:
            loss = moved(url) if fetched.status in (301, 308) else _NOT_A_PAGE
        return lose(self._client, lease, fetched, loss._replace(reason=Reason.REDIRECTED))

    def _not_modified(self, lease: Lease, fetched: Fetched) -> Message | None:
        if lease.record.published and not fetched.headers.keys().isdisjoint(_DIRECTIVE_HEADERS):
            document = self._reading.read_headers(lease, fetched)
            if document.noindex or page_opts_out(lease, fetched, document):
                ask_again(lease, Check.PAGE)
                return None
        return self._unchanged(lease, fetched)

    def _unchanged(self, lease: Lease, fetched: Fetched) -> Message | None:
        record, learnt = lease.record, after_not_modified(lease, fetched)
        reason = Reason.UNCHANGED if record.is_page else Reason.SITEMAP
        finish_visit(
            lease, reason, record, changed=False, learnt=learnt, **testimony(lease, record)
        )
        return message_for(lease, fetched, "unchanged") if record.published else None

    async def _challenged(self, lease: Lease, error: str) -> None:
        await self._fail(lease, Reason.CHALLENGE, error, transient=True)

    async def _try_later(self, lease: Lease, reason: Reason, error: str, health: int) -> None:
        """If the whole origin is backed off, the URL waits with it, and keeps its attempts."""
        if health >= Health.DOWN:
            self._notices.unreachable(lease, health, error)
            lease.hand_back()
        else:
            await self._fail(lease, reason, error, transient=True)

    async def _fail(
        self,
        lease: Lease,
        reason: Reason,
        error: str,
        transient: bool = False,
        wait: float | None = None,
    ) -> None:
        self._notices.seed_failed(lease, error)
        if transient and lease.retry(wait):
            return
        self._notices.failed(lease, reason, error)
        await self._gave_no_page(lease)
        again, learnt = lease.record.is_page or transient, in_vain(lease, counts=not transient)
        finish_visit(lease, reason, lease.record, learnt=learnt, again=again, error=error)


def _is_verdict(fetched: Fetched) -> bool:
    """Whether it says what is at the URL, and is no page that could show who is logged in."""
    status = fetched.status
    is_page = 200 <= status < 300 and fetched.is_html
    return not (is_page or status == 304 or is_transient(status) or fetched.is_challenge)


def _was_a_page(lease: Lease) -> bool:
    record = lease.record
    return record.is_page or lease.may_be_held or record.reason in (Reason.GONE, Reason.SOFT_404)


def _retry_wait(lease: Lease, fetched: Fetched) -> float | None:
    """A URL that waits to be retried keeps a crawl open, which a parked site must not."""
    if (asked := retry_after(fetched.headers)) < 0:
        return None
    if fetched.health == Health.THROTTLED:
        return 0  # its whole domain waits
    return min(asked / 1000, lease.rule.policy.give_up)
