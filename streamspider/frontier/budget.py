"""Sharing `max_pages` out among a crawl's partitions, each of which spends its share alone.

The catalog holds all that each has been granted in this run, and each partition all that it has
returned. Both only grow, so any worker may take a step at any time, or die in the middle of one,
and no page is granted twice.
"""

from typing import NamedTuple

import orjson

from streamspider.frontier.frontier import Frontier
from streamspider.frontier.partition import Partition


class _Share(NamedTuple):
    returned: int
    is_short: bool  # it has work, and nothing to spend
    is_new: bool  # it has not heard of this run before


async def begin_run(frontier: Frontier, run: int) -> None:
    """Start the budgets afresh, unless they are this run's, and wake what waited for that."""
    for partition in frontier.partitions:
        if (await _tell(partition, run)).is_new and frontier.rules.caps_domains:
            await partition.wake("deferred")
            await partition.wake("ready")
    await share_out(frontier, run)


async def share_out(frontier: Frontier, run: int) -> bool:
    """One step toward a share for each partition that is short of one. Returns whether any was."""
    if (most := frontier.rules.max_pages) < 0 or not run:  # there is none if the crawl is lost
        return False
    stored, count = await frontier.catalog.grants(), len(frontier.partitions)
    of_run, granted = orjson.loads(stored or b"[0, []]")
    granted = granted if of_run == run else [0] * count

    async def settle(give_back: float = 0) -> tuple[int, list[int]]:
        pairs = zip(frontier.partitions, granted, strict=True)
        shares = [await _tell(partition, run, own, give_back) for partition, own in pairs]
        left = most - sum(granted) + sum(share.returned for share in shares)
        return left, [index for index, share in enumerate(shares) if share.is_short]

    if of_run > run:
        return False
    left, short = await settle()
    if left < 0:  # the limit has been lowered
        left, short = await settle(1)
    elif short and not left and count > 1:
        left, _ = await settle(0.5)
    if left > 0 and (takers := short if count > 1 else [0]):
        for turn, index in enumerate(takers):
            granted[index] += (left + turn) // len(takers)
        if await frontier.catalog.store_grants(stored, orjson.dumps([run, granted])):
            await settle()
    return bool(short)


async def _tell(partition: Partition, run: int, granted: int = 0, give_back: float = 0) -> _Share:
    arguments = {"run": run, "granted": granted, "give_back": give_back}
    return _Share(*await partition.run("share", replicated=True, **arguments))
