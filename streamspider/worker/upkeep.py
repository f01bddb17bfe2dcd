"""The chores that every worker does beside fetching. Each rides out an outage."""

import asyncio
import logging
from contextlib import suppress

from streamspider.frontier.admin.requeue import requeue
from streamspider.frontier.connection import Outage
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.worker.dispatcher import Dispatcher

logger = logging.getLogger(__name__)

IDLE_BEFORE_RECLAIM = 24 * 3600.0
_RETRY_PAUSE = 0.5
_SWEEP_PAUSE = 5.0
_BUSY_SWEEP_PAUSE = 0.05


async def listen_for_work(dispatcher: Dispatcher) -> None:
    frontier = dispatcher.frontier
    lanes = {lane.partition.prefix: [lane] for lane in dispatcher.lanes}
    while True:
        subscribed = False
        with suppress(Outage):
            async for prefix in frontier.connection.listen(frontier.channel):
                subscribed = True
                for lane in dispatcher.lanes if prefix is None else lanes.get(prefix, ()):
                    dispatcher.notice_work(lane)
        if subscribed:
            # Other connections are reopened silently, and may miss a quick restart.
            dispatcher.begin_era()
        await asyncio.sleep(_RETRY_PAUSE)


async def sweep(dispatcher: Dispatcher) -> None:
    """Goes slowly until it finds something to reclaim, and then for as long as it does."""
    while True:
        await asyncio.sleep(_SWEEP_PAUSE)
        for partition in dispatcher.frontier.partitions:
            pause = _SWEEP_PAUSE / 2
            with suppress(Outage):
                while not dispatcher.suspended and await partition.sweep(
                    IDLE_BEFORE_RECLAIM, pause
                ):
                    pause = 0
                    await asyncio.sleep(_BUSY_SWEEP_PAUSE)


async def apply_to_queued(frontier: Frontier, replaced: VersionedRules) -> None:
    with suppress(Outage):
        if dropped := await requeue(frontier, replaced):
            logger.info("Dropped %d queued URLs that the new rules do not allow.", dropped)
