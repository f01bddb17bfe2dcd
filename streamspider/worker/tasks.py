"""What a worker holds: tasks, which are leased URLs, and permits to send one request."""

import asyncio
from dataclasses import replace
from types import TracebackType
from typing import TYPE_CHECKING, Any

from streamspider.frontier.entries import (
    Claim,
    Entry,
    Flag,
    Health,
    Outcome,
    Release,
    Verdict,
    fingerprint_of,
)
from streamspider.frontier.records import Record
from streamspider.frontier.versioned_rules import VersionedRules, milliseconds
from streamspider.reasons import Reason
from streamspider.rules import Rule
from streamspider.web.http import Reply
from streamspider.web.robots import Robots

if TYPE_CHECKING:
    from streamspider.worker.lane import Lane

_LONGEST_RETRY_WAIT = 3600


class Abandoned(Exception):
    """The worker is stopping, or could not renew its leases. The URL goes back to the frontier."""


class Interruptible:
    """A stretch of a coroutine that `interrupt` ends with `Abandoned`, now or on entry."""

    __slots__ = ("_running", "interrupted")

    def __init__(self) -> None:
        self._running: asyncio.Task[Any] | None = None
        self.interrupted = False

    def __enter__(self) -> None:
        if self.interrupted:
            raise Abandoned
        self._running = asyncio.current_task()

    def __exit__(
        self, kind: type[BaseException] | None, _: object, __: TracebackType | None
    ) -> None:
        running, self._running = self._running, None
        if running and self.interrupted and kind is asyncio.CancelledError:
            running.uncancel()
            raise Abandoned from None

    def interrupt(self) -> None:
        if self._running and not self.interrupted:
            self._running.cancel()
        self.interrupted = True


class Permit(Interruptible):
    """Leave to send one request. The download runs inside it, so that it can be dropped."""

    __slots__ = (
        "ended",
        "lane",
        "proxy",
        "proxy_failed",
        "released",
        "reply",
        "robots",
        "token",
        "used",
    )

    def __init__(self, lane: "Lane", token: int, robots: Robots | None) -> None:
        super().__init__()
        self.lane, self.token = lane, token
        self.robots = robots  # None if the origin's address is private
        self.used = False
        self.ended = 0  # when the download did, in epoch milliseconds
        self.proxy: str | None = None
        self.proxy_failed = False
        self.reply: Reply | None = None
        self.released: Release | None = None

    def use(self) -> None:
        """Call just before sending: once the lease is over, another worker may have the permit."""
        if self.interrupted or not self.lane.is_renewed():
            raise Abandoned
        self.used = True

    def release(
        self, health: int | None = None, latency: int = 0, error: str = "", retry_after: int = -1
    ) -> None:
        """Only the first call counts."""
        if self.released is None:
            if health is None:
                health = Health.UNKNOWN if self.used else Health.UNSENT
            self.released = Release(self.token, health, latency, error, retry_after)
            self.lane.release(self.released)


class Task(Interruptible):
    """A leased URL.

    Its outcome goes to the frontier only when nothing holds it any more: not the engine, not a
    link on its way to Redis, not an output that has yet to make its page safe.
    """

    __slots__ = (
        "_holds",
        "claim",
        "entry",
        "fingerprint",
        "has_message",
        "is_closed",
        "is_published",
        "linked_in",
        "outcome",
        "permit",
        "record",
        "rule",
        "url",
        "versioned_rules",
    )

    def __init__(self, book: VersionedRules, claim: Claim, permit: Permit) -> None:
        super().__init__()
        self.versioned_rules, self.claim, self.permit = book, claim, permit
        self.entry = Entry.unpack(claim.entry)
        self.url = claim.origin + self.entry.target
        self.fingerprint = self.entry.fingerprint or fingerprint_of(self.url, claim.domain)
        self.record = Record.unpack(claim.record)
        self.rule: Rule = book.rule_numbered(self.entry.rule) or book.rules.default
        self.outcome: Outcome | None = None
        self.has_message = self.is_closed = self.is_published = False
        self.linked_in = 0  # the era in which Redis confirmed the first of its links
        self._holds = 1

    def hold(self) -> None:
        self._holds += 1

    def unhold(self) -> None:
        self._holds -= 1
        if not self._holds:
            assert self.outcome
            self.permit.lane.conclude(self.outcome)

    def close(self) -> None:
        """Let go of the task. It must have been given an outcome."""
        self.is_closed = True
        self.permit.reply = None
        self.permit.release()
        self.unhold()

    def finish(
        self,
        reason: Reason,
        *,
        error: str = "",
        record: Record | None = None,
        revisit: Entry | None = None,
        wait: float = 0,
        waste: int = 0,
    ) -> None:
        self.outcome = self._outcome(
            Verdict.DONE,
            reason=reason,
            next_entry=revisit.pack() if revisit else b"",
            priority=self.rule.policy.priority if revisit else self.claim.priority,
            wait=milliseconds(wait),
            record=record.pack() if record else b"",
            error=error,
            lineage=self.claim.lineage,
            waste=waste,
        )

    def hand_back(self, entry: Entry | None = None, priority: int | None = None) -> None:
        """Put the URL back where it was, at no cost to its attempts."""
        self.outcome = self._outcome(
            Verdict.RETURN,
            next_entry=entry.pack() if entry else self.claim.entry,
            priority=self.claim.priority if priority is None else priority,
        )

    def start_again(self) -> Outcome:
        """Replace the outcome, so that the URL is fetched and published once more."""
        entry = Entry.unpack(self.claim.entry)
        self.hand_back(replace(entry, flags=entry.flags | Flag.DIRTY))
        assert self.outcome
        return self.outcome

    def postpone(self, seconds: float, why: str) -> None:
        """Hand the URL back unsent, and leave its whole origin alone for a moment."""
        self.permit.release(Health.UNSENT, error=why, retry_after=max(milliseconds(seconds), 1))
        self.hand_back()

    def retry(self, wait: float | None = None) -> bool:
        """Have the URL tried again later. False if it has had all its attempts."""
        policy, entry = self.rule.policy, self.entry
        if entry.attempts >= policy.retries:
            return False
        if wait is None:
            wait = min(policy.backoff * 2**entry.attempts, _LONGEST_RETRY_WAIT)
        flags = entry.flags | Flag.DIRTY if self.is_published else entry.flags
        self.outcome = self._outcome(
            Verdict.RETRY,
            next_entry=replace(entry, attempts=entry.attempts + 1, flags=flags).pack(),
            priority=self.claim.priority,
            wait=milliseconds(wait),
        )
        return True

    def _outcome(self, verdict: Verdict, **fields: Any) -> Outcome:
        token, origin, domain, entry, place = self.claim[:5]
        return Outcome(token, origin, domain, entry, place, verdict, self.fingerprint, **fields)
