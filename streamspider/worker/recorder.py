"""Collects what a worker has lately done, for the journal."""

import asyncio
from collections import deque
from time import monotonic, time

from streamspider.frontier import journal
from streamspider.frontier.entries import Flag, Verdict
from streamspider.frontier.journal import ERRORS, MOST_ROWS, PAGES, Journal, Row, list_of
from streamspider.frontier.lease import Lease
from streamspider.outputs import preview
from streamspider.processing.messages import Message
from streamspider.reasons import Reason
from streamspider.worker.vitals import Vitals

_PAGES_A_SECOND, _DOMAINS_AT_ONCE = 5, 100


class Recorder:
    """Keeps only the newest rows until they are sent, so a fast crawl pays for few of them."""

    def __init__(self, stored: Journal, vitals: Vitals) -> None:
        self._journal = stored
        self._lists: dict[str, deque[Row]] = {}
        self._domains = 0  # how many of those are a domain's
        self._pages: deque[tuple[Row, Message]] = deque(maxlen=MOST_ROWS)
        self._sent_at, self._vitals = monotonic(), vitals

    def note_lease(self, lease: Lease) -> None:
        """Call when it has ended."""
        outcome, release, reason = lease.outcome, lease.permit.released, lease.reason
        assert outcome and release
        error = release.error if lease.permit.used or release.reached_nobody else ""
        if lease.permit.used or error:
            self._vitals.note(lease, error)
        if error:
            self._note(lease, ERRORS, Row(_now(), lease.url, "error", error, lease.fingerprint))
        reason = Reason(outcome.reason) if outcome.verdict == Verdict.ASIDE else reason
        if reason and not (lease.is_robots or lease.entry.flags & Flag.RELINK):
            row = Row(_now(), lease.url, reason.label, outcome.error, lease.fingerprint)
            self._note(lease, list_of(reason), row)

    def note_link(self, page: Lease | None, url: str | None, reason: Reason) -> None:
        """For one that is not queued."""
        row = Row(_now(), url or "", reason.label, "", b"", page.url if page else "")
        self._add(list_of(reason), row)

    def note_page(self, message: Message) -> None:
        """Call when it is safe. A pipeline may have changed any of its fields."""
        url, event, title = (str(message.get(key) or "") for key in ("url", "event", "title"))
        row = Row(_now(), url, event, title, b"", str(message.get("found_on") or ""))
        self._pages.append((row, preview.excerpt(message)))

    async def send(self, epoch: int) -> None:
        """What an outage loses is not sent again."""
        lists, pages, now = self._lists, self._pages, monotonic()
        assert pages.maxlen
        room = pages.maxlen - len(pages) + max(round(_PAGES_A_SECOND * (now - self._sent_at)), 1)
        self._lists, self._domains, self._sent_at = {}, 0, now
        self._pages = deque(maxlen=min(room, MOST_ROWS))
        if pages:
            lists[PAGES] = deque(row for row, _ in pages)
        if lists:
            previews = await asyncio.to_thread(lambda: {row: preview.pack(m) for row, m in pages})
            await self._journal.add(epoch, lists, previews)

    def forget(self) -> None:
        self._lists, self._domains = {}, 0
        self._pages.clear()

    def _note(self, lease: Lease, name: str, row: Row) -> None:
        self._add(name, row)
        if (own := list_of(lease.claim.domain)) not in self._lists:
            if self._domains >= _DOMAINS_AT_ONCE:
                return
            self._domains += 1
        self._add(own, row)

    def _add(self, name: str, row: Row) -> None:
        if (rows := self._lists.get(name)) is None:
            rows = self._lists[name] = deque(maxlen=journal.rows_kept(name))
        rows.append(row)


def _now() -> float:
    return time() * 1000
