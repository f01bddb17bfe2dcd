"""Finishing a task together with its record and, in continuous mode, its next visit."""

import math
import time
from typing import Any

from streamspider.frontier.entries import Entry, Flag
from streamspider.frontier.offers import least_gap
from streamspider.frontier.records import Record
from streamspider.reasons import Reason
from streamspider.strategies.revisit import next_visit
from streamspider.web.http import Headers
from streamspider.worker.tasks import Task

_LONGEST_VALIDATOR = 200
_SHORTEST_GAP = 0.1
_LASTING_KEYS = ("nesting", "away")


def finish_visit(
    task: Task,
    reason: Reason,
    record: Record,
    *,
    changed: bool | None = None,
    validators: list[bytes] | None = None,
    again: bool = True,
    error: str = "",
    waste: int = 1,
) -> None:
    """`changed` is None if the visit did not tell. With `again`, continuous mode comes back."""
    entry, policy = task.entry, task.rule.policy
    polled = entry.flags & Flag.POLL
    least = least_gap(policy, entry.flags)
    revisit, gap, history = None, least, task.record.history
    if "survey" in entry.payload:
        # Each survey submits other queries, so there is no earlier version to compare with.
        task.finish(reason, error=error, waste=waste)
        return
    if (
        (again or polled)
        and task.versioned_rules.rules.mode == "continuous"
        and math.isfinite(least)
    ):
        if changed is not None and not polled:
            elapsed = time.time() - task.record.time / 1000 if task.record.time else 0
            gap, history = next_visit(history, changed, max(elapsed, 0), least, policy.max_expire)
        flags = polled | Flag.REVISIT | (entry.flags & Flag.DIRTY if changed is None else 0)
        payload = _next_payload(task, validators)
        revisit = Entry(entry.target, entry.rule, entry.depth, entry.kind, flags, payload=payload)
    worth_keeping = revisit or record.is_page or task.record.time
    task.finish(
        reason,
        error=error,
        record=record._replace(reason=reason, history=history) if worth_keeping else None,
        revisit=revisit,
        wait=max(gap, _SHORTEST_GAP) if revisit else 0,
        waste=waste,
    )


def _next_payload(task: Task, validators: list[bytes] | None) -> dict[str, Any]:
    old = task.entry.payload
    payload = {key: old[key] for key in _LASTING_KEYS if key in old}
    if validators:
        payload["validators"] = validators
    if best := max(task.claim.score, old.get("score", 0)):
        payload["score"] = best
    return payload


def validators_of(headers: Headers) -> list[bytes] | None:
    """The ETag and Last-Modified values, either of which may be empty."""
    values = [headers.get(name, [b""])[-1] for name in (b"Etag", b"Last-Modified")]
    values = [value if len(value) <= _LONGEST_VALIDATOR else b"" for value in values]
    return values if any(values) else None
