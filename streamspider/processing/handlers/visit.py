"""What each status and each failure means for a URL, whatever its kind but robots.txt."""

from collections.abc import Sequence
from dataclasses import dataclass

from streamspider.frontier.entries import Flag, Health
from streamspider.frontier.lease import Lease
from streamspider.frontier.records import Record
from streamspider.processing.fetched import Fetched
from streamspider.processing.handlers.base import MAX_REDIRECTS, Handler
from streamspider.processing.health import reason_for
from streamspider.processing.messages import Message, message_for
from streamspider.processing.readers import Reader
from streamspider.processing.revisits import finish_visit, is_conditional
from streamspider.processing.surveys import Surveys
from streamspider.reasons import Reason
from streamspider.transports.base import Fault
from streamspider.web.http import REDIRECTS, describe_status, is_transient, retry_after
from streamspider.web.urls import resolve_location


@dataclass
class VisitHandler(Handler):
    """Sends a body to its reader, and deals with all else: redirects, errors, pages that are gone.

    Each kind is a subclass that says only how it differs.
    """

    _surveys: Surveys
    _readers: Sequence[Reader]

    def wants_body(self, lease: Lease, content_type: str) -> bool:
        return any(reader.wants(lease, content_type) for reader in self._readers_for(lease))

    async def read(self, lease: Lease, fetched: Fetched) -> Message | None:
        status = fetched.status
        if fetched.proxy and lease.payload.banned and not is_transient(status):
            # A ban may pass, and its page is never published.
            error = f"{describe_status(status)} through every proxy"
            await self._try_later(lease, Reason.HTTP_ERROR, error, fetched.health)
        elif status == 206 and fetched.is_partial:
            await self._fail(lease, Reason.BAD_RESPONSE, "only a part was sent", transient=True)
        elif 200 <= status < 300:
            return await self._read_body(lease, fetched)
        elif status in REDIRECTS and b"Location" in fetched.headers:
            return await self._redirect(lease, fetched)
        elif status == 304 and is_conditional(lease):
            return self._unchanged(lease, fetched)
        elif status in (404, 410) and lease.record.is_page:
            return self._vanish(lease, fetched, Reason.GONE, "gone")
        elif status in (404, 410) and lease.record.reason == Reason.GONE:
            finish_visit(lease, Reason.GONE, lease.record, again=False)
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

    async def reject(self, lease: Lease, reason: Reason) -> None:
        """What forbids the request may change, so a revisit stands."""
        self._notices.seed_skipped(lease, reason.meaning)
        finish_visit(lease, reason, lease.record, again=lease.record.is_page)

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
        if reader is None:
            label = fetched.content_type or "none"
            self._notices.seed_skipped(lease, f"it is no HTML page (Content-Type: {label})")
            finish_visit(lease, Reason.BINARY, lease.record, again=lease.record.is_page)
        elif not reader.publishes:
            await reader.read(lease, fetched)
        elif self.inherits_rule and not lease.rules.match(lease.url):
            finish_visit(lease, Reason.WHITELIST, lease.record, again=False)
        elif len(fetched.body) > lease.rule.policy.max_size:
            await self._fail(lease, Reason.TOO_BIG, Reason.TOO_BIG.meaning)
            return None
        else:
            return await reader.read(lease, fetched)
        await self._gave_no_page(lease)
        return None

    async def _redirect(self, lease: Lease, fetched: Fetched) -> Message | None:
        url = resolve_location(fetched.headers[b"Location"][-1], lease.url)
        if len(lease.payload.chain) >= MAX_REDIRECTS:
            await self._fail(lease, Reason.REDIRECT_LOOP, f"more than {MAX_REDIRECTS} redirects")
            return None
        if not url:
            await self._fail(lease, Reason.BAD_RESPONSE, "redirects to no valid http(s) URL")
            return None
        if refusal := self._follow_redirect(lease, fetched, url):
            why = f"it redirects to {url}, which is {refusal.meaning}."
            if refusal is Reason.WHITELIST:
                why += " Make that URL the seed, or add a pattern for it."
            self._notices.seed_skipped(lease, why)
            await self._gave_no_page(lease)
        if lease.outcome:
            return None
        if fetched.status in (301, 308) and lease.record.is_page:
            message = self._vanish(lease, fetched, Reason.REDIRECTED, "moved")
            return message and message | {"moved_to": url}
        finish_visit(lease, Reason.REDIRECTED, lease.record, again=lease.record.is_page)
        return None

    def _unchanged(self, lease: Lease, fetched: Fetched) -> Message | None:
        record = lease.record
        reason = Reason.UNCHANGED if record.is_page else Reason.SITEMAP
        finish_visit(lease, reason, record, changed=False, validators=lease.payload.validators)
        return message_for(lease, fetched, "unchanged") if record.published else None

    def _vanish(self, lease: Lease, fetched: Fetched, reason: Reason, event: str) -> Message | None:
        """A page that is gone gets one more visit, in case that was a mistake."""
        self._client.disown(lease)
        finish_visit(lease, reason, Record(), again=reason is Reason.GONE)
        held = lease.record.published or lease.entry.flags & Flag.DIRTY
        return message_for(lease, fetched, event) if held else None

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
        again, validators = lease.record.is_page or transient, lease.payload.validators
        finish_visit(lease, reason, lease.record, validators=validators, again=again, error=error)


def _retry_wait(lease: Lease, fetched: Fetched) -> float | None:
    """A URL that waits to be retried keeps a crawl open, which a parked site must not."""
    if (asked := retry_after(fetched.headers)) < 0:
        return None
    if fetched.health == Health.THROTTLED:
        return 0  # its whole domain waits
    return min(asked / 1000, lease.rule.policy.give_up)
