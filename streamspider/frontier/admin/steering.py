"""An operator's changes to a frontier: overrides, second chances, and starting over."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from time import monotonic
from typing import Any

from streamspider.errors import ServerError
from streamspider.frontier.entries import Flag, Mode, Offer
from streamspider.frontier.fingerprints import domain_of
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.journal import Journal
from streamspider.frontier.offers import least_gap, priority_for, screen_entry
from streamspider.frontier.partition import Failure
from streamspider.frontier.versioned_rules import VersionedRules, milliseconds, stored_limits
from streamspider.reasons import Reason

_POLL = 0.05


async def set_paused(frontier: Frontier, domain: str, paused: bool) -> None:
    """Resuming also has the domain's parked and backed-off origins tried at once."""
    await _override(frontier, domain, paused=paused)
    if not paused:
        await probe(frontier, domain)


async def probe(frontier: Frontier, domain: str) -> None:
    partition = frontier.partition_of(domain)
    for waiting in ("held", "parked"):
        async for found in partition.scan("ZSCAN", waiting, domain):
            if found:
                await partition.run("override", domain=domain, probe=[name for name, _ in found])


async def set_overrides(
    frontier: Frontier, domain: str, limits: Mapping[str, Any], drop: Sequence[str]
) -> None:
    await _override(frontier, domain, overrides=stored_limits(limits), drop=drop)


async def forget_robots(frontier: Frontier, origin: str) -> None:
    domain = domain_of(origin)
    await frontier.partition_of(domain).run("override", domain=domain, reask=origin)


def second_chance(versioned: VersionedRules, failure: Failure) -> Offer | Reason:
    """The offer that queues a failed URL afresh, if the rules still allow it."""
    rule = screen_entry(versioned, failure.origin + failure.entry.target, failure.entry)
    if isinstance(rule, Reason):
        return rule
    flags = failure.entry.flags & ~Flag.REVISIT
    entry = replace(
        failure.entry, rule=versioned.numbers[rule.key], flags=flags, attempts=0, crashes=0
    )
    return Offer(
        failure.fingerprint,
        failure.origin,
        failure.domain,
        entry.pack(),
        priority_for(entry, rule, failure.priority),
        milliseconds(least_gap(versioned.rules, rule.policy, entry)),
        Mode.FORCE | Mode.UNCAPPED,
    )


async def forget_failures(frontier: Frontier, failures: Sequence[Failure]) -> None:
    """A URL that has failed again since stays listed."""
    for partition in frontier.partitions:
        if own := [f for f in failures if frontier.partition_of(f.domain) is partition]:
            await partition.run("forget", failures=[(f.fingerprint, f.time) for f in own])


async def reset(frontier: Frontier, patience: float) -> None:
    """Forget every URL. If this is cut short, workers stand by until it is run again."""
    catalog = frontier.catalog
    was_resetting = (await catalog.pulse()).resetting
    if not was_resetting:
        # A report left from the last reset must not pass for an answer to this one.
        await _await_workers(frontier, lambda report: not report["suspended"], patience)
    await catalog.begin_reset()
    try:
        await _await_workers(frontier, lambda report: report["suspended"], patience)
    except BaseException:
        if not was_resetting:
            await frontier.connection.command("HDEL", catalog.prefix + "crawl", "resetting")
        raise
    await _wipe(frontier)
    await catalog.end_reset()


async def delete(frontier: Frontier) -> None:
    """Remove every key of a crawl that has no workers."""
    await frontier.catalog.begin_reset()
    await _wipe(frontier, everything=True)
    await frontier.catalog.delete()


async def _override(frontier: Frontier, domain: str, **changes: Any) -> None:
    partition = frontier.partition_of(domain)
    await partition.run("override", replicated=True, domain=domain, **changes)
    await partition.wake("hosts:" + domain)


async def _wipe(frontier: Frontier, everything: bool = False) -> None:
    await Journal(frontier.catalog).clear()
    for partition in frontier.partitions:
        while not await partition.run("wipe", replicated=True, everything=everything):
            pass


async def _await_workers(
    frontier: Frontier, is_ready: Callable[[dict[str, Any]], bool], patience: float
) -> None:
    deadline = monotonic() + patience
    while True:
        pulse = await frontier.catalog.pulse()
        if not (late := [report["id"] for report in pulse.workers if not is_ready(report)]):
            return
        if monotonic() > deadline:
            raise ServerError(
                f"Nothing was reset: after {patience:g}s, these workers are still busy: "
                f"{', '.join(late)}. See whether their outputs are stuck, or stop them."
            )
        await asyncio.sleep(_POLL)
