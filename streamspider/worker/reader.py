"""Gives each task its outcome, from its response or from the error in place of one."""

from streamspider.frontier.entries import Flag, Health, Kind
from streamspider.frontier.records import Record
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.reasons import Reason
from streamspider.strategies import Strategy
from streamspider.transports.base import Fault
from streamspider.web.html.directives import refresh_target
from streamspider.web.html.document import Document, parse
from streamspider.web.media import is_html, sniff_html
from streamspider.web.sitemaps import is_listing
from streamspider.web.traps.novelty import Novelty
from streamspider.web.urls import escape_non_ascii, resolve_location
from streamspider.worker.contents import Contents
from streamspider.worker.dispatcher import Dispatcher
from streamspider.worker.fetching import REDIRECTS, Fetched, is_conditional, may_be_listing
from streamspider.worker.health import describe_status, fault_of, header, is_transient, retry_after
from streamspider.worker.links import Links
from streamspider.worker.listings import Listings
from streamspider.worker.messages import Message, message_for
from streamspider.worker.notices import Notices
from streamspider.worker.offerer import Offerer
from streamspider.worker.pages import Pages
from streamspider.worker.redirects import MAX_REDIRECTS, follow_redirect, hops_of
from streamspider.worker.revisits import finish_visit
from streamspider.worker.robots_fetch import RobotsFetch, describe_refusal, hides_rules
from streamspider.worker.scoring import Scoring
from streamspider.worker.surveys import Surveys
from streamspider.worker.tasks import Task

_NO_CONTENT = (204, 205)
_REASON_OF_FAULT = {
    Fault.TIMEOUT: Reason.TIMEOUT,
    Fault.CUT_OFF: Reason.BAD_RESPONSE,
    Fault.PROTOCOL: Reason.BAD_RESPONSE,
}


class Reader:
    """One for each version of the rules."""

    def __init__(
        self,
        book: VersionedRules,
        dispatcher: Dispatcher,
        offerer: Offerer,
        novelty: Novelty,
        notices: Notices,
        strategy: Strategy | None,
    ) -> None:
        self.versioned_rules, self._offerer, self._notices = book, offerer, notices
        self._token = dispatcher.robots.token
        links, catalog = Links(book, offerer, novelty), dispatcher.frontier.catalog
        self.scoring = Scoring(strategy, links, offerer, catalog) if strategy else None
        self._surveys, self._contents = Surveys(links, offerer), Contents(dispatcher)
        self._pages = Pages(links, self.scoring, self._surveys, self._contents, novelty, offerer)
        self._listings = Listings(links, self.scoring, offerer, notices)
        self._robots = RobotsFetch(dispatcher, links, offerer)

    async def read(self, task: Task, fetched: Fetched) -> Message | None:
        status = fetched.status
        if task.permit.proxy_failed:
            task.hand_back(task.entry)
        elif task.entry.kind == Kind.ROBOTS:
            if hides_rules(task, fetched):
                self._notices.unreachable(task, describe_refusal(task, fetched))
            self._robots.read(task, fetched)
        elif task.permit.proxy and "banned" in task.entry.payload and not is_transient(status):
            await self._banned(task, f"{describe_status(status)} through every proxy")
        elif status == 206 and fetched.is_partial:
            await self._fail(task, Reason.BAD_RESPONSE, "only a part was sent", transient=True)
        elif 200 <= status < 300:
            return await self._read_body(task, fetched)
        elif status in REDIRECTS and b"Location" in fetched.headers:
            return await self._redirect(task, fetched)
        elif status == 304 and is_conditional(task):
            return self._unchanged(task, fetched)
        elif status in (404, 410) and task.record.is_page:
            return self._vanish(task, fetched, Reason.GONE, "gone")
        elif status in (404, 410) and task.record.reason == Reason.GONE:
            finish_visit(task, Reason.GONE, task.record, again=False)
        else:
            wait, error = _retry_wait(task, fetched), describe_status(status)
            await self._fail(task, Reason.HTTP_ERROR, error, is_transient(status), wait)
        return None

    async def read_error(self, task: Task, error: BaseException) -> None:
        fault = fault_of(error)
        release, problem = task.permit.released, str(error) or type(error).__name__
        health = release.health if release else Health.UNSENT
        if task.permit.proxy_failed:
            task.hand_back(task.entry)
        elif fault in (Fault.STALE, Fault.LOCAL):
            task.hand_back()
        elif task.entry.kind == Kind.ROBOTS and fault is Fault.PRIVATE:
            self._robots.private(task)
        elif task.entry.kind == Kind.ROBOTS:
            self._notices.unreachable(task, problem)
            self._robots.unreachable(task, max(health, Health.DOWN), problem)
        elif health >= Health.DOWN:
            # The whole origin is backed off, so this URL keeps its attempts.
            self._notices.unreachable(task, problem)
            task.hand_back(task.entry)
        elif fault is Fault.PRIVATE:
            await self.reject(task, Reason.PRIVATE)
        elif fault is Fault.TOO_BIG:
            await self._fail(task, Reason.TOO_BIG, problem)
        else:
            reason = _REASON_OF_FAULT.get(fault, Reason.CONNECT) if fault else Reason.ERROR
            await self._fail(task, reason, problem, transient=True)

    def read_fault(self, task: Task, error: str, reason: Reason = Reason.ERROR) -> None:
        """Something on our side failed after the download. This replaces the task's outcome."""
        if task.entry.kind == Kind.ROBOTS:
            self._robots.unreachable(task, Health.DOWN, f"robots.txt: {error}")
        elif reason is Reason.OUTPUT or not task.retry():
            self._notices.failed(task, reason, error)
            finish_visit(task, reason, task.record, error=error)

    async def reject(self, task: Task, reason: Reason) -> None:
        """Finish a task that was not sent. What forbids it may change, so a revisit stands."""
        if task.entry.kind == Kind.ROBOTS:
            return self._robots.unreachable(task, Health.DOWN, f"robots.txt: {reason.meaning}")
        self._notices.seed_skipped(task, reason.meaning)
        await self._end_example(task, None)
        return finish_visit(task, reason, task.record, again=task.record.is_page)

    async def _read_body(self, task: Task, fetched: Fetched) -> Message | None:
        body = fetched.body
        is_page = fetched.status not in _NO_CONTENT and is_html(fetched.content_type, body)
        if task.entry.kind == Kind.EXAMPLE:
            await self._end_example(task, self._parse(task, fetched) if is_page else None)
            task.finish(Reason.UNPUBLISHED)
            return None
        if body and _is_list(task, body, is_page):
            await self._listings.read(task, fetched)
        elif not is_page:
            label = fetched.content_type or "none"
            self._notices.seed_skipped(task, f"it is no HTML page (Content-Type: {label})")
            finish_visit(task, Reason.BINARY, task.record, again=task.record.is_page)
        elif task.entry.kind == Kind.SITEMAP and not task.versioned_rules.rules.match(task.url):
            finish_visit(task, Reason.WHITELIST, task.record, again=False)
        elif len(body) > task.rule.policy.max_size:
            await self._fail(task, Reason.TOO_BIG, Reason.TOO_BIG.meaning)
        else:
            return await self._pages.read(task, fetched, self._parse(task, fetched))
        self._surveys.advance(task, None)
        return None

    def _parse(self, task: Task, fetched: Fetched) -> Document:
        tags = [tag.decode("latin-1") for tag in fetched.headers.get(b"X-Robots-Tag", ())]
        document = parse(fetched.body, task.url, fetched.content_type, tags, self._token)
        if b"Refresh" in fetched.headers and (
            href := refresh_target(header(fetched.headers, b"Refresh"))
        ):
            document.hrefs.append(escape_non_ascii(href.encode("latin-1")))
        return document

    async def _redirect(self, task: Task, fetched: Fetched) -> Message | None:
        url = resolve_location(fetched.headers[b"Location"][-1], task.url)
        if hops_of(task) >= MAX_REDIRECTS:
            await self._fail(task, Reason.REDIRECT_LOOP, f"more than {MAX_REDIRECTS} redirects")
            return None
        if not url:
            await self._fail(task, Reason.BAD_RESPONSE, "redirects to no valid http(s) URL")
            return None
        if refusal := follow_redirect(self._offerer, task, fetched, url):
            why = f"it redirects to {url}, which is {refusal.meaning}."
            if refusal is Reason.WHITELIST:
                why += " Make that URL the seed, or add a pattern for it."
            self._notices.seed_skipped(task, why)
            self._surveys.advance(task, None)
            await self._end_example(task, None)
        if task.outcome:
            return None
        if fetched.status in (301, 308) and task.record.is_page:
            message = self._vanish(task, fetched, Reason.REDIRECTED, "moved")
            return message and message | {"moved_to": url}
        finish_visit(task, Reason.REDIRECTED, task.record, again=task.record.is_page)
        return None

    def _unchanged(self, task: Task, fetched: Fetched) -> Message | None:
        record, validators = task.record, task.entry.payload["validators"]
        reason = Reason.UNCHANGED if record.is_page else Reason.SITEMAP
        finish_visit(task, reason, record, changed=False, validators=validators)
        return message_for(task, fetched, "unchanged") if record.published else None

    def _vanish(self, task: Task, fetched: Fetched, reason: Reason, event: str) -> Message | None:
        """A page that is gone gets one more visit, in case that was a mistake."""
        self._contents.disown(task)
        finish_visit(task, reason, Record(), again=reason is Reason.GONE)
        held = task.record.published or task.entry.flags & Flag.DIRTY
        return message_for(task, fetched, event) if held else None

    async def _banned(self, task: Task, error: str) -> None:
        """A ban may pass, and its page is never published."""
        if task.permit.released and task.permit.released.health >= Health.DOWN:
            self._notices.unreachable(task, error)
            task.hand_back(task.entry)
        else:
            await self._fail(task, Reason.HTTP_ERROR, error, transient=True)

    async def _fail(
        self,
        task: Task,
        reason: Reason,
        error: str,
        transient: bool = False,
        wait: float | None = None,
    ) -> None:
        self._notices.seed_failed(task, error)
        if transient and task.retry(wait):
            return
        self._notices.failed(task, reason, error)
        self._surveys.advance(task, None)
        await self._end_example(task, None)
        validators = task.entry.payload.get("validators")
        again = task.record.is_page or transient
        finish_visit(task, reason, task.record, validators=validators, again=again, error=error)

    async def _end_example(self, task: Task, document: Document | None) -> None:
        if task.entry.kind == Kind.EXAMPLE and self.scoring:
            await self.scoring.store_example(task, document)


def _is_list(task: Task, body: bytes, is_page: bool) -> bool:
    """Feeds and sitemaps are often served as HTML."""
    if may_be_listing(task):
        return not is_page or is_listing(body, or_text=True)
    return task.rule.policy.sitemaps and not (is_page and sniff_html(body)) and is_listing(body)


def _retry_wait(task: Task, fetched: Fetched) -> float | None:
    """A URL that waits to be retried keeps a crawl open, which a parked site must not."""
    if (asked := retry_after(fetched.headers)) < 0:
        return None
    if task.permit.released and task.permit.released.health == Health.THROTTLED:
        return 0  # its whole domain waits
    return min(asked / 1000, task.rule.policy.give_up)
