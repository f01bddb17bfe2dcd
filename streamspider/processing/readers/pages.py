"""Reading a page or a document: its links, whether it has changed, and its message."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from streamspider.errors import ExtractionError, RenderError
from streamspider.extract.page import Extraction, kind_of
from streamspider.frontier.entries import Check, Flag, Kind
from streamspider.frontier.lease import Lease
from streamspider.frontier.records import Record
from streamspider.processing.changes import compare, may_be_a_ban, record_of
from streamspider.processing.client import FrontierClient
from streamspider.processing.confirmations import ask_again, is_confirmed, testimony
from streamspider.processing.fetched import Fetched
from streamspider.processing.following import Followed, Following
from streamspider.processing.messages import Message, finish_page
from streamspider.processing.notices import Notices
from streamspider.processing.opt_outs import page_opts_out
from streamspider.processing.readers import Redirect
from streamspider.processing.reading import Reading
from streamspider.processing.rendering import Shown
from streamspider.processing.unmatched import UnmatchedFields
from streamspider.processing.validators import after_reading
from streamspider.processing.watching import compare_extraction
from streamspider.processing.withdrawals import Loss, keep_page, lose, withdrawn
from streamspider.reasons import Reason
from streamspider.web.document_types import may_be_document
from streamspider.web.html.document import Document
from streamspider.web.media import is_named_sitemap, media_kind
from streamspider.web.stand_ins import StandIn, stand_in_page
from streamspider.web.urls import canonical, resolve, resolve_route

if TYPE_CHECKING:
    from streamspider.processing.logins.logins import Logins
    from streamspider.processing.rendering.stage import RenderStage

_LONGEST_SHELL = 1000


@dataclass
class PageReader:
    """Reads HTML, and the documents of `types`. Links, digest and message come from one parse."""

    _client: FrontierClient
    _following: Following
    _reading: Reading
    _unmatched: UnmatchedFields
    _notices: Notices
    _stage: "RenderStage | None"
    _logins: "Logins | None"
    publishes: ClassVar[bool] = True

    def wants(self, lease: Lease, content_type: str) -> bool:
        """XHTML may be typed as XML."""
        kind = media_kind(content_type)
        if kind in ("html", "unknown") or (kind == "xml" and not is_named_sitemap(lease.url)):
            return True
        return may_be_document(lease.url, content_type, lease.rule.policy.types)

    def accepts(self, lease: Lease, fetched: Fetched) -> bool:
        return _kind(lease, fetched) is not None

    async def read(self, lease: Lease, fetched: Fetched) -> Message | Redirect | StandIn | None:
        is_html = _kind(lease, fetched) == "html"
        shown = await self._show(lease, fetched, is_html)
        page, document = shown.page, shown.page.document
        fetched.on_page(page)
        target, failure = shown.redirect, shown.failure
        if self._logins and fetched.jar and is_html:
            await self._logins.vouch(lease, fetched, shown)
        if shown.html:
            fetched.is_rendered = True
            fetched.on_rendering(shown.html)
        stand_in = _stand_in(lease, document) if is_html and not (target or failure) else None
        if stand_in is StandIn.CHALLENGE:
            return stand_in  # its links are not the site's
        if document.redirect and not (target or failure):
            target = resolve_route(document.redirect, document.base, document.charset) or ""
            document.hrefs = [href for href in document.hrefs if href != document.redirect]
        followed = await self._following.follow(lease, page)
        if failure:
            raise RenderError(failure)
        loss = _withheld(lease, fetched, document, followed.relevance, is_html)
        if (target or stand_in or loss) and "?" in lease.url and not lease.record.is_page:
            self._client.disown(lease, document.digest)  # the test of its parameters has taken it
        if target or stand_in:
            return Redirect(target) if target else stand_in
        if page.failure and not (loss or lease.entry.flags & Flag.RELINK):
            raise ExtractionError(page.failure)
        record, soft_errors = record_of(lease, document), lease.rule.policy.soft_errors
        is_suspect = soft_errors and may_be_a_ban(lease.record, record, document.noindex)
        if lease.entry.flags & Flag.RELINK:
            lease.finish(Reason.UNPUBLISHED, **testimony(lease, record))
        elif followed.is_copy:
            lease.finish(Reason.SAME_PAGE)
        elif is_suspect and not is_confirmed(lease, Check.SITE_IF_ANY, record):
            if not ask_again(lease, Check.SITE_IF_ANY):
                keep_page(lease, Reason.CHALLENGE, "it has turned into a short notice")
        else:
            return await self._conclude(lease, fetched, page, record, followed, loss)
        return None

    async def _show(self, lease: Lease, fetched: Fetched, is_html: bool) -> Shown:
        needs_link_text, renders = self._following.needs_link_text, lease.rule.policy.render
        if renders and self._stage and is_html and lease.entry.kind == Kind.PAGE:
            return await self._stage.read(lease, fetched, needs_link_text)
        page = await self._reading.read(lease, fetched, is_html, needs_link_text)
        if is_html and not (renders or self._notices.has_met_shell) and _is_shell(page.document):
            self._notices.shell(lease)
        return Shown(page)

    async def _conclude(
        self,
        lease: Lease,
        fetched: Fetched,
        page: Extraction,
        record: Record,
        followed: Followed,
        loss: Loss | None,
    ) -> Message | None:
        old, document = lease.record, page.document
        has_links, extraction = (
            bool(document.hrefs or document.feeds),
            compare_extraction(old, page),
        )
        record, changed = compare(lease, fetched, document, record, extraction)
        more: dict[str, Any] = {"changed": changed, "again": followed.again}
        if loss:
            more |= testimony(lease, record)
            more["learnt"] = after_reading(lease, fetched, has_links)
            return lose(self._client, lease, fetched, loss, record, **more)
        if changed is None:
            ask_again(lease, Check.BLOCKS, blocks=document.blocks)
            return None
        if record.digest != old.digest:
            self._client.disown(lease)
        if page.fields:
            self._unmatched.note(lease, page.fields, extraction.before, page.content_type)
        message = finish_page(lease, fetched, document, record, has_links=has_links, **more)
        if message:
            message |= page.made()
            if fetched.is_rendered:
                message["rendered"] = True
            if extraction.previous and message["event"] == "changed":
                message["previous"] = extraction.previous
            await self._enrich(message, lease, document, followed.relevance)
        elif old.has_old_digest or record.digest != old.digest:
            await self._original(lease, document)  # so that copies, and `republish`, can name it
        return message

    async def _original(self, lease: Lease, document: Document) -> str | None:
        """The other URL at which this content was first seen, if any. Its own is stored too."""
        first = document.text and await self._client.first_url(document.digest, lease.url)
        if first and (first == lease.url or canonical(first) == canonical(lease.url)):
            lease.is_original = True
            return None
        self._client.keep_url(lease)
        return first or None

    async def _enrich(
        self, message: Message, lease: Lease, document: Document, relevance: float | None
    ) -> None:
        if relevance is not None:
            message["relevance"] = round(relevance, 4)
        if document.canonical and (
            url := resolve(document.canonical, document.base, document.charset)
        ):
            message["canonical"] = url
        # A digest that only noise has moved is not the page's, and must not be stored.
        is_own = message["digest"] == document.digest.hex()
        found_on = self._client.found_on(lease)  # it travels with the next question
        if is_own and (original := await self._original(lease, document)):
            message["duplicate_of"] = original
        if url := await found_on:
            message["found_on"] = url


def _is_shell(document: Document) -> bool:
    """Its patterns are loaded only for a page that has a script and hardly any text."""
    if len(document.text) > _LONGEST_SHELL or "<script" not in document.html:
        return False
    from streamspider.web.html.shells import is_shell

    return is_shell(document)


def _kind(lease: Lease, fetched: Fetched) -> str | None:
    if not fetched.has_content:
        return None
    types = lease.rule.policy.types
    return kind_of(lease.url, fetched.content_type, fetched.body, types, fetched.disposition)


def _stand_in(lease: Lease, document: Document) -> StandIn | None:
    if not lease.rule.policy.soft_errors:
        return None
    if stand_in := stand_in_page(document):
        return stand_in
    old = lease.record
    if document.text or document.redirect or not old.is_page or document.digest == old.digest:
        return None
    is_emptied = not document.html.strip() or (old.size and not document.images)
    return StandIn.CHALLENGE if is_emptied else None


def _withheld(
    lease: Lease, fetched: Fetched, document: Document, relevance: float | None, is_html: bool
) -> Loss | None:
    policy = lease.rule.policy
    if not policy.publish or (is_html and "html" not in policy.types):
        return withdrawn(Reason.UNPUBLISHED, "denied", Check.NOTHING)
    if lease.rules.is_outside(lease.url) and not lease.may_be_held:
        return withdrawn(Reason.UNPUBLISHED, "denied", Check.NOTHING)
    if document.noindex:
        return withdrawn(Reason.NOINDEX, "noindex", Check.PAGE)
    if lease.rules.purpose and page_opts_out(lease, fetched, document):
        return withdrawn(Reason.OPTED_OUT, "opted_out", Check.NOTHING)
    if relevance is not None and relevance < lease.rules.focus.threshold:
        return withdrawn(Reason.IRRELEVANT, "denied", Check.NOTHING)
    return None
