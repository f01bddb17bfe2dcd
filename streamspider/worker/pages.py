"""Reading an HTML page: its links, whether it has changed, and its message."""

import asyncio

from streamspider.extract.article import extract
from streamspider.frontier.entries import Flag
from streamspider.frontier.records import Record
from streamspider.reasons import Reason
from streamspider.web.html.document import Document
from streamspider.web.traps.novelty import Novelty
from streamspider.web.traps.shapes import without_tokens
from streamspider.web.urls import canonical
from streamspider.worker.contents import Contents
from streamspider.worker.fetching import Fetched
from streamspider.worker.links import Links
from streamspider.worker.messages import Message, message_for
from streamspider.worker.offerer import Offerer
from streamspider.worker.revisits import finish_visit, validators_of
from streamspider.worker.scoring import Scoring
from streamspider.worker.surveys import Surveys
from streamspider.worker.tasks import Task


class Pages:
    def __init__(
        self,
        links: Links,
        scoring: Scoring | None,
        surveys: Surveys,
        contents: Contents,
        novelty: Novelty,
        offerer: Offerer,
    ) -> None:
        self._links, self._scoring, self._surveys = links, scoring, surveys
        self._contents, self._novelty, self._offerer = contents, novelty, offerer

    async def read(self, task: Task, fetched: Fetched, document: Document) -> Message | None:
        old = task.record
        fruitful = not task.rule.policy.traps or await self._is_fruitful(task, document)
        relevance = await self._follow(task, document, fruitful)
        if task.entry.flags & Flag.RELINK:
            task.finish(Reason.UNPUBLISHED)
            return None

        changed = document.digest != old.digest
        if changed:
            self._contents.disown(task)
        withheld = _withheld(task, document, relevance)
        if not old.published:
            event = "new"
        else:
            event = "changed" if changed or task.entry.flags & Flag.DIRTY else "unchanged"
        message = None if withheld else message_for(task, fetched, event, document)
        if message:
            await self._enrich(message, task, document, relevance)

        plain = Reason.FETCHED if message else Reason.UNPUBLISHED
        finish_visit(
            task,
            withheld or (Reason.UNCHANGED if event == "unchanged" else plain),
            Record(digest=document.digest, published=not withheld),
            changed=changed,
            validators=validators_of(fetched.headers),
            again=fruitful or not task.claim.lineage,
            waste=-1 if fruitful else 1,
        )
        return message

    async def _is_fruitful(self, task: Task, document: Document) -> bool:
        if not self._novelty.is_worthwhile(document):
            return False
        # Under another session id, another worker may have had this page. Asking delays the
        # page's links, so it is done only where the URL may hold one.
        plain = without_tokens(task.url)
        if plain == task.url or _withheld(task, document, None):
            return True
        first = await self._original(task, document)
        return first is None or without_tokens(first) != plain

    async def _original(self, task: Task, document: Document) -> str | None:
        """The other URL at which this content was first seen, if any."""
        if not document.has_text:
            return None
        first = await self._contents.first_url(document.digest, task.url)
        return None if first == task.url or canonical(first) == canonical(task.url) else first

    async def _follow(self, task: Task, document: Document, fruitful: bool) -> float | None:
        policy, relevance = task.rule.policy, None
        if self._scoring:
            relevance = await self._scoring.follow(task, document, fruitful)
        self._surveys.advance(task, document)
        if document.nofollow:
            self._links.refuse(task, document, Reason.NOFOLLOW)
            return relevance
        if not self._scoring:
            await self._links.follow(task, document, fruitful)
        if document.links_cut:
            self._offerer.skip(task, None, Reason.TOO_MANY_LINKS, document.links_cut)
        if document.feeds and policy.sitemaps and not task.claim.lineage:
            self._links.follow_feeds(task, document)
        if policy.forms:
            self._surveys.start(task, document)
        return relevance

    async def _enrich(
        self, message: Message, task: Task, document: Document, relevance: float | None
    ) -> None:
        if relevance is not None:
            message["relevance"] = round(relevance, 4)
        if original := await self._original(task, document):
            message["duplicate_of"] = original
        if task.rule.policy.text:
            article = await asyncio.to_thread(extract, document.html, task.url)
            message |= {"title": article.title, "language": article.language, "text": article.text}


def _withheld(task: Task, document: Document, relevance: float | None) -> Reason | None:
    if not task.rule.policy.publish:
        return Reason.UNPUBLISHED
    if document.noindex:
        return Reason.NOINDEX
    if relevance is not None and relevance < task.versioned_rules.rules.focus.threshold:
        return Reason.IRRELEVANT
    return None
