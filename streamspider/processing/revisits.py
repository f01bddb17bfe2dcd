"""Finishing a lease together with its record and, in continuous mode, its next visit."""

import math
import time
from collections.abc import Sequence

from streamspider.frontier.entries import Entry, Flag, Payload
from streamspider.frontier.lease import Lease
from streamspider.frontier.offers import least_gap
from streamspider.frontier.records import Record
from streamspider.frontier.versioned_rules import milliseconds
from streamspider.reasons import Reason
from streamspider.strategies.revisit import next_visit
from streamspider.web.http import Headers

_LONGEST_VALIDATOR = 200
_SHORTEST_GAP = 0.1


def finish_visit(
    lease: Lease,
    reason: Reason,
    record: Record,
    *,
    changed: bool | None = None,
    validators: Sequence[bytes] = (),
    again: bool = True,
    error: str = "",
    waste: int = 1,
) -> None:
    """`changed` is None if the visit did not tell. With `again`, continuous mode comes back."""
    entry, old, policy = lease.entry, lease.payload, lease.rule.policy
    if old.survey:
        # Each survey submits other queries, so there is no earlier version to compare with.
        lease.finish(reason, error=error, waste=waste)
        return
    polled, least = entry.flags & Flag.POLL, least_gap(policy, entry.flags)
    revisit, gap, history = {}, least, lease.record.history
    if (again or polled) and lease.rules.mode == "continuous" and math.isfinite(least):
        if changed is not None and not polled:
            elapsed = time.time() - lease.record.time / 1000 if lease.record.time else 0
            gap, history = next_visit(history, changed, max(elapsed, 0), least, policy.max_expire)
        flags = polled | Flag.REVISIT | (entry.flags & Flag.DIRTY if changed is None else 0)
        score = max(lease.claim.score, old.score)
        payload = Payload(nesting=old.nesting, away=old.away, validators=validators, score=score)
        later = Entry(entry.target, entry.rule, entry.depth, entry.kind, flags, payload=payload)
        wait = milliseconds(max(gap, _SHORTEST_GAP))
        revisit = {"next_entry": later.pack(), "priority": policy.priority, "wait": wait}
    is_kept = revisit or record.is_page or lease.record.time
    stored = record._replace(reason=reason, history=history).pack() if is_kept else b""
    lease.finish(reason, error=error, record=stored, waste=waste, **revisit)


def validators_of(headers: Headers) -> Sequence[bytes]:
    """The ETag and Last-Modified values, either of which may be empty."""
    values = [headers.get(name, [b""])[-1] for name in (b"Etag", b"Last-Modified")]
    values = [value if len(value) <= _LONGEST_VALIDATOR else b"" for value in values]
    return values if any(values) else ()


def is_conditional(lease: Lease) -> bool:
    """Whether to send the stored validators.

    Not in mode `once`, which needs the page's links. Not after a crash, when nobody knows which
    version consumers hold. And not if they lack the page, as when `publish` has been turned on.
    """
    record = lease.record
    return (
        bool(lease.payload.validators)
        and lease.rules.mode == "continuous"
        and not lease.entry.flags & Flag.DIRTY
        and not (record.is_page and lease.rule.policy.publish and not record.published)
    )
