"""Sharing `max_pages` out among a crawl's partitions, each of which spends its share alone.

The catalog holds all that each has been granted in this run, and each partition all that it has
returned. Both only grow, so any worker may take a step at any time, or die in the middle of one,
and no page is granted twice.
"""

from typing import NamedTuple

import orjson

from streamspider.frontier.frontier import Frontier


class _Share(NamedTuple):
    returned: int
    is_short: bool  # it has work, and nothing to spend


async def begin_run(frontier: Frontier, run: int) -> None:
    """Start the budgets afresh, unless they are this run's, and wake what waited for that."""
    await share_out(frontier, run)
    for partition in frontier.partitions if frontier.rules.caps_domains else ():
        await partition.wake("deferred")
        await partition.wake("ready")


async def share_out(frontier: Frontier, run: int) -> None:
    """One step toward a share for each partition that is short of one."""
    stored, count = await frontier.catalog.grants(), len(frontier.partitions)
    of_run, granted = orjson.loads(stored or b"[0, []]")
    granted = granted if of_run == run else [0] * count

    async def settle(give_back: float = 0) -> tuple[int, list[int]]:
        shares = [
            _Share(
                *await each.run("share", replicated=True, run=run, granted=n, give_back=give_back)
            )
            for each, n in zip(frontier.partitions, granted, strict=True)
        ]
        left = frontier.rules.max_pages - sum(granted) + sum(each.returned for each in shares)
        return left, [index for index, each in enumerate(shares) if each.is_short or count == 1]

    left, short = await settle()
    if frontier.rules.max_pages < 0 or of_run > run:
        return
    if left < 0:  # the limit has been lowered
        left, short = await settle(1)
    elif short and not left and count > 1:
        left, _ = await settle(0.5)
    if left > 0 and short:
        for turn, index in enumerate(short):
            granted[index] += (left + turn) // len(short)
        if await frontier.catalog.store_grants(stored, orjson.dumps([run, granted])):
            await settle()
