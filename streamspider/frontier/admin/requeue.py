"""Running new rules over the URLs that are already queued, or await a revisit."""

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import NamedTuple

from streamspider.frontier.admin.denying import Denial, await_workers
from streamspider.frontier.entries import Entry, Flag, priority_at
from streamspider.frontier.fingerprints import fingerprint_of
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.offers import least_gap, priority_for, screen_entry
from streamspider.frontier.partition import Partition, Queued
from streamspider.frontier.versioned_rules import VersionedRules, milliseconds
from streamspider.reasons import Reason
from streamspider.rules import Rule, Rules


class Misfit(NamedTuple):
    """A queued URL that the rules drop, or keep under another rule or priority."""

    url: str
    queued: Queued
    entry: Entry
    verdict: Rule | Reason

    @property
    def fingerprint(self) -> bytes:
        return self.entry.fingerprint or fingerprint_of(self.url, self.queued.domain)

    @property
    def waiting(self) -> tuple[bytes, str, bytes]:
        return self.fingerprint, self.queued.origin, self.queued.entry


async def misfits(
    partition: Partition, versioned: VersionedRules, before: VersionedRules | None = None
) -> AsyncIterator[list[Misfit]]:
    """With `before`, an entry keeps a priority that did not come from its rule there."""
    async for batch in partition.queued():
        found = []
        for queued in batch:
            entry = Entry.unpack(queued.entry)
            url = queued.origin + entry.target
            verdict = screen_entry(versioned, url, entry)
            if isinstance(verdict, Rule) and versioned.numbers[verdict.key] == entry.rule:
                old = before.rule_numbered(entry.rule) if before else None
                if old is None or old.policy.priority == verdict.policy.priority:
                    continue
            found.append(Misfit(url, queued, entry, verdict))
        if found:
            yield found


async def requeue(frontier: Frontier, before: VersionedRules) -> tuple[int, int]:
    """Drop, or move, what the rules now say. Returns how many URLs are dropped, and withdrawn.

    Workers match each URL again as they claim it, so none is fetched wrongly in the meantime.
    """
    versioned, dropped = frontier.versioned_rules, 0
    denial = Denial(frontier, before.rules)
    for partition in () if versioned.rules.admits_like(before.rules) else frontier.partitions:
        async for found in misfits(partition, versioned, before):
            await denial.of_waiting(partition, (misfit.waiting for misfit in found))
            changes = [_change(versioned, misfit) for misfit in found]
            dropped += await partition.run("requeue", changes=changes)
    await denial.of_the_rest()
    if versioned.rules.mode == "continuous" and _timing(versioned.rules) != _timing(before.rules):
        for partition in frontier.partitions:
            await reschedule(partition, versioned)
    if versioned.rules.mode == "continuous" and versioned.rules.purpose != before.rules.purpose:
        await await_workers(frontier)
        for partition in frontier.partitions:
            await reschedule(partition, versioned, at_once=True)
    if _skipping(versioned.rules) != _skipping(before.rules):
        for partition in frontier.partitions:
            await partition.bring_back()
    return dropped, denial.pages


def _skipping(rules: Rules) -> list[object]:
    """All that decides whether a URL may be set aside."""
    return [
        (rule.key, rule.policy.traps, rule.policy.keep_params, rule.policy.robots_meta)
        for rule in (rules.default, *rules.patterns)
    ]


def _timing(rules: Rules) -> tuple[str, list[object]]:
    """All that decides how long a revisit may wait."""
    return rules.mode, [
        (rule.key, rule.policy.expire, rule.policy.max_expire, rule.policy.poll)
        for rule in (rules.default, *rules.patterns)
        if not rule.deny
    ]


async def reschedule(
    partition: Partition, versioned: VersionedRules, at_once: bool = False
) -> None:
    async for batch in partition.timed("later"):
        revisits = []
        for member, origin, packed in batch:
            entry = Entry.unpack(packed)
            rule = screen_entry(versioned, origin + entry.target, entry)
            if entry.flags & Flag.REVISIT and isinstance(rule, Rule):
                least = most = least_gap(versioned.rules, rule.policy, entry)
                if at_once:
                    least = most = 0
                elif not entry.flags & Flag.POLL:
                    most = max(least, rule.policy.max_expire or 0)
                revisits.append((member, milliseconds(least), milliseconds(min(most, 2**36))))
        if revisits:
            await partition.run("reschedule", revisits=revisits)


def _change(versioned: VersionedRules, misfit: Misfit) -> tuple[object, ...]:
    _, (origin, domain, packed, place), entry, verdict = misfit
    start = (origin, domain, packed, misfit.fingerprint, place)
    if isinstance(verdict, Reason):
        return *start, b"", verdict
    moved = replace(entry, rule=versioned.numbers[verdict.key])
    return *start, moved.pack(), priority_for(entry, verdict, priority_at(place))
