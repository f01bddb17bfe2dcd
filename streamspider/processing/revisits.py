"""Finishing a lease together with its record and, in continuous mode, its next visit."""

import math
import time
from typing import Any

from streamspider.frontier.entries import NO_PAYLOAD, Entry, Flag, Kind, Payload
from streamspider.frontier.lease import Lease
from streamspider.frontier.offers import least_gap
from streamspider.frontier.records import Record
from streamspider.frontier.versioned_rules import milliseconds
from streamspider.reasons import Reason
from streamspider.strategies.revisit import next_visit

_SHORTEST_GAP = 0.1
# How often an idle listing's gap grows. One of several pages may be its site's real feed.
_MOST_DOUBLINGS, _MOST_QUADRUPLINGS = 4, 6


def finish_visit(
    lease: Lease,
    reason: Reason,
    record: Record,
    *,
    changed: bool | None = None,
    learnt: Payload = NO_PAYLOAD,
    again: bool = True,
    **more: Any,
) -> None:
    """`changed` is None if the visit did not tell. With `again`, continuous mode comes back.

    `learnt` is what the next visit should know of this one. `more` is for `Lease.finish`.
    """
    entry, old, policy = lease.entry, lease.payload, lease.rule.policy
    if old.survey:
        # Each survey submits other queries, so there is no earlier version to compare with.
        lease.finish(reason, **more)
        return
    history = lease.record.history
    if lease.rules.mode == "continuous":
        polled, gap = entry.flags & Flag.POLL, least_gap(lease.rules, policy, entry)
        if entry.kind == Kind.SITEMAP and not record.is_page:
            polled, gap = _next_poll(lease, reason, learnt, gap)
        elif entry.kind == Kind.SITEMAP and not old.seed:
            polled, gap = 0, policy.expire  # it was named as a feed, and is a page
        elif not (again or polled):
            gap = math.inf
        elif changed is not None and not polled:
            elapsed = time.time() - lease.record.time / 1000 if lease.record.time else 0
            gap, history = next_visit(history, changed, max(elapsed, 0), gap, policy.max_expire)
        if math.isfinite(gap):
            is_unread = changed is None and reason is not Reason.SITEMAP
            flags = polled | Flag.REVISIT | (entry.flags & Flag.DIRTY if is_unread else 0)
            score = max(lease.claim.score, old.score)
            payload = learnt._replace(
                seed=old.seed, nesting=old.nesting, away=old.away, score=score
            )
            later = Entry(entry.target, entry.rule, entry.depth, entry.kind, flags, payload=payload)
            wait = milliseconds(max(gap, _SHORTEST_GAP))
            more |= {"next_entry": later.pack(), "priority": policy.priority, "wait": wait}
    is_kept = "next_entry" in more or record.is_page or lease.record.time
    stored = record._replace(reason=reason, history=history).pack() if is_kept else b""
    lease.finish(reason, record=stored, **more)


def in_vain(lease: Lease, counts: bool = True) -> Payload:
    """What a visit that read no body has learnt. A fault that will pass does not count."""
    old = lease.payload
    return Payload(
        validators=old.validators,
        checksum=old.checksum,
        read_at=old.read_at,
        unread=old.unread,
        listed=old.listed,
        render=old.render and lease.record.is_page,
        misses=old.misses + (counts and lease.entry.kind == Kind.SITEMAP),
    )


def _next_poll(lease: Lease, reason: Reason, learnt: Payload, least: float) -> tuple[int, float]:
    """Whether a listing goes before the revisits, and its gap.

    A seed is always polled, and so is what a seed or robots.txt names while it works. Any other
    waits longer each time that it brings nothing.
    """
    works, misses = reason.state == "done", learnt.misses
    if lease.payload.seed or (works and not (lease.entry.depth or lease.payload.nesting)):
        return Flag.POLL, least
    if works and learnt.listed % 2:
        return Flag.POLL * (not misses), least * 2 ** min(misses, _MOST_DOUBLINGS)
    if misses > _MOST_QUADRUPLINGS and not works:
        return 0, math.inf
    return 0, least * 4 ** min(misses, _MOST_QUADRUPLINGS)
