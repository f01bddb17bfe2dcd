"""A spider's `start()`, which every worker runs and whose requests are queued once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from scrapy import Request

from streamspider.cancellation import is_cancelled, with_errors
from streamspider.foreign.project_plan import start_backlog
from streamspider.foreign.project_requests import ProjectRequests
from streamspider.foreign.stored_requests import Occurrences
from streamspider.frontier.census import take_census
from streamspider.frontier.connection import Outage
from streamspider.worker.worker import Worker

if TYPE_CHECKING:
    from streamspider.scheduler import Scheduler

_BATCH_SIZE = 500
_FULL_PAUSE = 0.25


async def queue_starts(
    start: AsyncIterator[Any], scheduler: "Scheduler", requests: ProjectRequests
) -> AsyncIterator[Any]:
    """Queues the requests, no faster than they are crawled, and yields the items."""
    backlog = start_backlog(scheduler.crawler.settings)
    source, count = Occurrences(b"start"), 0
    try:
        async for output in with_errors(start):
            if scheduler.worker.is_stopping:
                return
            if not isinstance(output, Request):
                yield output
                continue
            with requests.coming_from(source):
                scheduler.crawler.engine.crawl(output)
            scheduler.worker.can_start_over = False
            count += 1
            if count % min(_BATCH_SIZE, backlog):
                await asyncio.sleep(0)
                continue
            if unstored := requests.unstored:
                await asyncio.wait(unstored)
            while await _is_full(scheduler.worker, backlog):
                await asyncio.sleep(_FULL_PAUSE)
    finally:
        # A run whose start was cut short must not pass for finished.
        scheduler.set_starting("start", scheduler.worker.is_stopping or is_cancelled())


async def _is_full(worker: Worker, backlog: int) -> bool:
    if worker.is_stopping:
        return False
    with suppress(Outage):
        census = await take_census(worker.frontier.partitions)
        return bool(census.active) and census.queued >= backlog
    return True
