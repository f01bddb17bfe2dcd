"""A worker's progress lines and its closing summary."""

import asyncio
import logging
import shlex
from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING

from streamspider.frontier.admin.progress import (
    counted,
    describe_obstacle,
    describe_queue,
    roughly,
    tally,
)
from streamspider.frontier.census import Census, take_census
from streamspider.frontier.connection import Outage
from streamspider.reasons import Reason

if TYPE_CHECKING:
    from streamspider.worker.worker import Worker

logger = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE = 5.0, 60.0
_NEVER = 1e11


async def log_progress(worker: "Worker") -> None:
    """Often at first, then once a minute."""
    pause, before, said_full = _FIRST_PAUSE, 0, False
    while True:
        await asyncio.sleep(pause)
        with suppress(Outage):
            census = await take_census(worker.frontier.partitions)
            rate, before = (worker.progress - before) / pause, worker.progress
            line = f"{_progress(worker)} ({rate:.1f}/s); {describe_queue(census)}."
            if worker.outputs.trouble:
                line += f" Waiting: {worker.outputs.trouble}"
            elif not worker.dispatcher.downloads:
                line += f" {describe_obstacle(census)}"
            logger.info("%s", line.rstrip())
            is_full = bool(census.awaiting_memory or worker.offerer.awaiting_memory)
            if is_full and not said_full:
                logger.warning(
                    "Redis is nearly full: new URLs wait for room, and fetching goes on. "
                    "Nothing is lost. Raise its maxmemory."
                )
            said_full = is_full
        pause = min(2 * pause, _LONGEST_PAUSE)


def _progress(worker: "Worker") -> str:
    return counted(worker.progress, "page" if worker.publishes else "request")


def log_summary(worker: "Worker", census: Census | None, started: float) -> None:
    rules, seeding = worker.frontier.rules, worker.seeding
    took, mine = f"{monotonic() - started:.1f}s", worker.dispatcher.finished
    verb = "Finished" if worker.is_finished else "Stopped"
    where = f" to {worker.outputs.describe()}" if worker.published else ""
    logger.info("%s %s in %s: %s%s.", verb, rules.name, took, _progress(worker), where)
    if census is None:
        return
    others = census.reasons.copy()
    del others[Reason.FETCHED]
    for state, heading in (("done", "Also fetched"), ("rejected", "Skipped"), ("failed", "Failed")):
        if (text := tally(others, state)) and (worker.publishes or state != "done"):
            logger.info("%s, in the whole crawl: %s.", heading, text)
    if census.queued or census.retrying or census.scheduled:
        obstacle = describe_obstacle(census) if worker.is_finished else ""
        line = f"Left for the next run: {describe_queue(census)}. {obstacle}"
        logger.info("%s", line.rstrip())
    elif (
        worker.is_finished and worker.publishes and not (mine or worker.had_peers or seeding.queued)
    ):
        if seeding.refused and seeding.soonest_due is None:
            return  # A warning has said why, and starting over would not help.
        why, name = _why_idle(seeding.soonest_due, census), shlex.quote(rules.name)
        logger.info("Nothing to do: %s. To start over: streamspider reset --name %s", why, name)


def _why_idle(soonest_due: float | None, census: Census) -> str:
    if soonest_due is None:
        return "the crawl has no URLs queued"
    past = "have been crawled" if census.reasons[Reason.FETCHED] else "have given no page"
    expiry = "never expire" if soonest_due > _NEVER else f"do not expire for {roughly(soonest_due)}"
    return f"the seeds {past}, and {expiry}. To fetch again and publish what is new: -a expire=0"
