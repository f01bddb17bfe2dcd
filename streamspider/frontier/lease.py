"""A claimed URL in a worker's hands, and the outcome that it is given."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from streamspider.frontier.entries import Check, Claim, Entry, Flag, Kind, Outcome, Payload, Verdict
from streamspider.frontier.fingerprints import fingerprint_of
from streamspider.frontier.permit import Interruptible, Permit
from streamspider.frontier.records import Record, Standing
from streamspider.frontier.versioned_rules import VersionedRules, milliseconds
from streamspider.reasons import Reason
from streamspider.web.traps.ledger import Tally

_LONGEST_RETRY_WAIT = 3600
_JUDGED = (Reason.FETCHED, Reason.UNCHANGED, Reason.UNPUBLISHED, Reason.OPTED_OUT)


class Lease(Interruptible):
    """A worker's hold on one URL, with the permit and the rules that it was claimed under.

    Its outcome goes to the frontier only when nothing retains it any more: not its request, not a
    link on its way to Redis, not an output that has yet to make its page safe.
    """

    def __init__(
        self,
        versioned: VersionedRules,
        claim: Claim,
        permit: Permit,
        conclude: Callable[[Outcome], None],
    ) -> None:
        self.versioned_rules, self.rules = versioned, versioned.rules
        self.claim, self.permit, self._conclude = claim, permit, conclude
        self.entry = entry = Entry.unpack(claim.entry)
        self.url = claim.origin + entry.target
        self.fingerprint = entry.fingerprint or fingerprint_of(self.url, claim.domain)
        self.record = record = Record.unpack(claim.record)
        if record.time <= claim.republished and record.published:
            self.record = record._replace(standing=Standing.OUTDATED)
        self.rule = versioned.rule_or_default(entry.rule)
        self.is_robots = entry.kind == Kind.ROBOTS  # other URLs wait for it, so it goes first
        self.refusal: Reason | None = None  # of the rules; if so, its request is never sent
        self.outcome: Outcome | None = None
        self.is_closed = self.is_published = False
        self.linked_in = 0  # the generation of Redis that confirmed the first of its links
        self.has_doubtful_links = False
        self.tallies: list[Tally] = []  # what its page has shown, for its origin's ledger
        self.if_dead: Sequence[Tally] = ()  # what an HTTP error would show instead
        self.sample: Sequence[int] = ()  # as in `Outcome`
        self.target, self.messages, self.is_original = "", 0, False  # likewise
        self._references = 1

    @property
    def payload(self) -> Payload:
        return self.entry.payload

    @property
    def is_seed(self) -> bool:
        return not self.entry.depth and (self.entry.kind == Kind.PAGE or self.payload.seed)

    @property
    def needs_browser(self) -> bool:
        """lua/lib/browser.lua is the twin."""
        render = self.rule.policy.render
        is_meant = bool(render) and self.entry.kind == Kind.PAGE and not self.refusal
        return is_meant and (render is True or self.payload.render)

    @property
    def may_be_held(self) -> bool:
        """Whether consumers may hold a page of this URL."""
        flags = self.entry.flags
        is_unrecorded = bool(flags & Flag.DIRTY) and self.entry.kind == Kind.PAGE
        return not flags & Flag.UNTRACKED and (self.record.is_held or is_unrecorded)

    @property
    def reason(self) -> Reason | None:
        """How the URL has ended; None while it is open, or is to be tried again."""
        outcome = self.outcome
        return Reason(outcome.reason) if outcome and outcome.verdict == Verdict.DONE else None

    def retain(self) -> None:
        self._references += 1

    def release(self) -> None:
        self._references -= 1
        if not self._references:
            assert self.outcome
            tallies = self.if_dead if self.outcome.reason == Reason.HTTP_ERROR else self.tallies
            is_original = self.is_original and self.outcome.reason < Reason.REDIRECTED
            self._conclude(
                self.outcome._replace(
                    tallies=tallies, messages=self.messages, is_original=is_original
                )
            )

    def close(self) -> None:
        """End the request's own hold. The lease must have been given an outcome."""
        self.is_closed = True
        self.permit.release()
        self.release()

    def finish(self, reason: Reason, **more: Any) -> None:
        """Be done with the URL. `more` are optional fields of `Outcome`, such as `error`."""
        self._end(Verdict.DONE, reason=reason, **more)

    def amend(self, reason: Reason) -> None:
        """Give a URL that has ended another reason, and leave all else as it is."""
        if self.outcome and self.reason:
            self.outcome = self.outcome._replace(reason=reason)

    def hand_back(self, **more: Any) -> None:
        """Put the entry back where it was, at no cost to its attempts."""
        self._end(Verdict.RETURN, next_entry=self.entry.pack(), **more)

    def set_aside(self, reason: Reason, account: int, stem: bytes) -> None:
        """Leave the URL unrequested. With a `stem`, only if another URL with it stands in."""
        more = {"lineage": self.claim.lineage, "account": account, "stem": stem}
        self._end(Verdict.ASIDE, reason=reason, **more)

    def start_again(self) -> Outcome:
        """Replace the outcome, so that the URL is fetched and published once more."""
        self.entry = Entry.unpack(self.claim.entry)
        self.entry.flags |= Flag.DIRTY
        self.hand_back()
        assert self.outcome
        return self.outcome

    def judge_again(self) -> Outcome:
        """The outcome, for a page that must be fetched at once, as the crawl has a new purpose."""
        assert self.outcome
        if self.is_robots or self.reason not in _JUDGED:
            return self.outcome
        return self.outcome._replace(wait=0) if self.outcome.next_entry else self.start_again()

    def retry(self, wait: float | None = None) -> bool:
        """Have the URL tried again later. False if it has had all its attempts."""
        policy, entry = self.rule.policy, self.entry
        if entry.attempts >= policy.retries:
            return False
        if wait is None:
            wait = min(policy.backoff * 2**entry.attempts, _LONGEST_RETRY_WAIT)
        flags = entry.flags | Flag.DIRTY if self.is_published else entry.flags
        again = replace(entry, attempts=entry.attempts + 1, flags=flags)
        self._end(Verdict.RETRY, next_entry=again.pack(), wait=milliseconds(wait))
        return True

    def confirm(self, check: Check, wait: float, payload: Payload) -> None:
        """Have the URL fetched again before its answer is believed, at no cost to its attempts."""
        again, wait = replace(self.entry, payload=payload).pack(), milliseconds(wait)
        self._end(Verdict.RETRY, next_entry=again, wait=wait, check=check)

    def _end(self, verdict: Verdict, **fields: Any) -> None:
        fields.setdefault("priority", self.claim.priority)
        self.outcome = Outcome(
            *self.claim[:5],
            verdict,
            self.fingerprint,
            sample=self.sample,
            target=self.target,
            claimed=self.claim.time,
            **fields,
        )
