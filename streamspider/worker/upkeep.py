"""The chores that every worker does beside fetching. Each rides out an outage."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from streamspider.frontier.admin.failures import index_failures
from streamspider.frontier.admin.requeue import requeue
from streamspider.frontier.budget import share_out
from streamspider.frontier.connection import Outage
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.worker.capacity import Capacity
from streamspider.worker.client import BatchingClient
from streamspider.worker.lane import Lane
from streamspider.worker.recorder import Recorder

logger = logging.getLogger(__name__)

IDLE_BEFORE_RECLAIM = 24 * 3600.0
_RETRY_PAUSE = 0.5
_SHARING_PAUSE = 0.1
_JOURNAL_PAUSE = 2.0
_SWEEP_PAUSE = 5.0
_BUSY_SWEEP_PAUSE = 0.05


async def listen_for_work(
    frontier: Frontier, lanes: list[Lane], capacity: Capacity, client: BatchingClient
) -> None:
    """Have a lane claim when another process says that its partition has URLs."""
    by_prefix = {each.prefix: [lane] for each, lane in zip(frontier.partitions, lanes, strict=True)}
    while True:
        subscribed = False
        with suppress(Outage):
            async for prefix in frontier.connection.listen(frontier.channel):
                subscribed = True
                for lane in lanes if prefix is None else by_prefix.get(prefix, ()):
                    capacity.await_room(lane)
                capacity.refill()
        if subscribed:
            # Other connections are reopened silently, and may miss a quick restart.
            client.begin_generation()
        await asyncio.sleep(_RETRY_PAUSE)


async def sweep(frontier: Frontier, capacity: Capacity, client: BatchingClient) -> None:
    """Reclaim what has expired: slowly, until there is some, and then for as long as there is."""
    for partition in frontier.partitions:
        with suppress(Outage):
            await index_failures(partition)
    while True:
        await asyncio.sleep(_SWEEP_PAUSE)
        for partition in frontier.partitions:
            pause = _SWEEP_PAUSE / 2
            with suppress(Outage):
                while not capacity.is_suspended and await partition.sweep(
                    IDLE_BEFORE_RECLAIM, pause, client.run_age
                ):
                    pause = 0
                    await asyncio.sleep(_BUSY_SWEEP_PAUSE)


async def keep_journal(recorder: Recorder, epoch: Callable[[], int]) -> None:
    while True:
        await asyncio.sleep(_JOURNAL_PAUSE)
        with suppress(Outage):
            await recorder.send(epoch())


async def share_budget(frontier: Frontier, run: Callable[[], int], needed: asyncio.Event) -> None:
    """Move `max_pages` to where the work is, for as long as a partition is short of it."""
    while await needed.wait():
        needed.clear()
        try:
            if await share_out(frontier, run()):
                needed.set()
        except Outage:
            needed.set()
        await asyncio.sleep(_SHARING_PAUSE)


async def apply_to_queued(frontier: Frontier, replaced: VersionedRules) -> None:
    while True:
        with suppress(Outage):
            dropped, withdrawn = await requeue(frontier, replaced)
            break
        await asyncio.sleep(_RETRY_PAUSE)
    if withdrawn:
        logger.info("Withdrawing %d pages that the new rules do not allow.", withdrawn)
    if dropped:
        logger.info("Dropped %d queued URLs that the new rules do not allow.", dropped)
