"""A worker's progress lines and its closing summary."""

import asyncio
import logging
import shlex
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic

from streamspider.frontier.admin import progress
from streamspider.frontier.admin.leftovers import describe_leftovers, is_by_budget, sites_left
from streamspider.frontier.census import Census, take_census
from streamspider.frontier.connection import Outage
from streamspider.frontier.frontier import Frontier
from streamspider.outputs import Outputs
from streamspider.reasons import Reason
from streamspider.rules.crawl_keys import REMOVALS
from streamspider.rules.output_names import MIRRORS, output_kinds
from streamspider.worker.capacity import Capacity
from streamspider.worker.client import BatchingClient
from streamspider.worker.publisher import Publisher
from streamspider.worker.seeding import Seeding

logger = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE = 5.0, 60.0
_NEVER = 1e11
_FEW_PAGES = 10
_HEADINGS = {"done": "Also fetched", "rejected": "Skipped", "failed": "Failed"}


@dataclass
class Report:
    """Tells the log how this worker, and the whole crawl, are getting on."""

    _frontier: Frontier
    _client: BatchingClient
    _capacity: Capacity
    _outputs: Outputs
    _seeding: Seeding
    _finished: Counter[Reason]
    _publisher: Publisher | None  # None where a spider's own pipelines take its items
    _recent: deque[tuple[float, int]] = field(default_factory=lambda: deque(maxlen=11))
    _has_asked_for_browser: bool = False
    _has_had_browser: bool = False
    _has_browser: bool = True
    _is_by_budget: bool = False

    @property
    def progress(self) -> int:
        """Pages published; or, without a publisher, requests done."""
        return self._publisher.published if self._publisher else self._finished.total()

    def rate(self) -> float:
        """Progress a second, over the last ten calls."""
        self._recent.append((now := monotonic(), self.progress))
        then, before = self._recent[0]
        return round((self.progress - before) / (now - then), 2) if now > then else 0.0

    def log_hints(self) -> None:
        rules = self._frontier.rules
        missing = [event for event in REMOVALS if event not in rules.events]
        is_mirrored = rules.outputs and MIRRORS.issuperset(output_kinds(rules.outputs))
        if self._publisher and rules.mode == "continuous" and missing and not is_mirrored:
            logger.info(
                "Consumers will not hear of every page that is removed. To keep an index true, "
                "add %s to `events`.",
                ", ".join(f'"{event}"' for event in missing),
            )

    def note_browser(self, is_anywhere: bool) -> None:
        """For a crawl that renders: whether any of its workers has a browser."""
        self._has_browser, self._has_had_browser = is_anywhere, self._has_had_browser or is_anywhere
        if not self._has_had_browser:
            self._ask_for_browser()

    def _ask_for_browser(self) -> None:
        if not (self._has_browser or self._has_asked_for_browser):
            self._has_asked_for_browser = True
            logger.warning(
                "No worker of this crawl has a browser, so pages that need one wait. Install "
                "Chromium (on Debian: apt install chromium-headless-shell), or name it in "
                "STREAMSPIDER_BROWSER."
            )

    async def log_progress(self) -> None:
        """Often at first, then once a minute."""
        pause, before, said_full = _FIRST_PAUSE, 0, False
        while True:
            await asyncio.sleep(pause)
            with suppress(Outage):
                census = await take_census(self._frontier.partitions)
                rate, before = (self.progress - before) / pause, self.progress
                line = f"{self._counted()} ({rate:.1f}/s); {progress.describe_queue(census)}."
                if self._outputs.trouble:
                    line += f" Waiting: {self._outputs.trouble}"
                elif self._publisher and not (census.seen or self._seeding.refused):
                    line += f" Waiting: {_lacks_seeds(self._frontier.name)}"
                elif census.fetching and not (self._capacity.leases or self._capacity.has_peers):
                    line += (
                        " Waiting: a worker has died, and its URLs return when its `lease` ends."
                    )
                elif not self._capacity.downloads:
                    line += f" {progress.describe_obstacle(census)}"
                logger.info("%s", line.rstrip())
                if census.unrendered:
                    self._ask_for_browser()
                is_full = bool(census.awaiting_memory or self._client.awaiting_memory)
                if is_full and not said_full:
                    logger.warning(
                        "Redis is nearly full: new URLs wait for room, and fetching goes on. "
                        "Nothing is lost. Raise its maxmemory."
                    )
                said_full = is_full
            pause = min(2 * pause, _LONGEST_PAUSE)

    async def leftovers(self, census: Census) -> str:
        """What a crawl that has ended leaves undone, if anything."""
        if not census.left:
            return ""
        rules, sites = self._frontier.rules, await sites_left(self._frontier)
        self._is_by_budget = is_by_budget(rules, census, sites)
        return describe_leftovers(rules, census, sites)

    def log_summary(
        self, census: Census | None, leftovers: str, is_finished: bool, seconds: float
    ) -> None:
        name, seeding = self._frontier.name, self._seeding
        is_whole = census is not None and not census.left
        verb = "Finished" if is_finished and is_whole else "Stopped"
        where = f" to {self._outputs.describe()}" if self._publisher and self.progress else ""
        if self._publisher and self._publisher.removed:
            where += f"; {progress.counted(self._publisher.removed, 'page')} removed"
        logger.info("%s %s in %.1fs: %s%s.", verb, name, seconds, self._counted(), where)
        if census is None:
            return
        if census.unrendered:
            self._ask_for_browser()
        others = census.reasons.copy()
        del others[Reason.FETCHED]
        for state, heading in _HEADINGS.items():
            if (text := progress.tally(others, state)) and (self._publisher or state != "done"):
                logger.info("%s, in the whole crawl: %s.", heading, text)
        obeys = self._publisher and self._frontier.rules.default.policy.robots_meta
        if obeys and (advice := _why_nearly_empty(census.reasons)):
            logger.warning("%s", advice)
        if census.reasons[Reason.OUTSIDE] and not (census.totals["messages"] or census.left):
            paths = " or ".join(self._frontier.rules.under)
            logger.warning("No page was found below %s. Check `under`, or start from there.", paths)
        if census.reasons[Reason.OPTED_OUT] and "withdrawn" not in self._frontier.rules.events:
            logger.info(
                "Consumers keep any page that they got before it opted out. To have those "
                'withdrawn, add "withdrawn" to `events`.'
            )
        had_work = self._finished or self._capacity.had_peers or seeding.queued or census.spent
        if leftovers and self._is_by_budget:
            logger.info("%s", leftovers)
        elif leftovers:
            logger.warning("The crawl is incomplete. %s", leftovers)
        elif census.queued or census.retrying or census.scheduled:
            logger.info("Left for the next run: %s.", progress.describe_queue(census))
        elif is_finished and self._publisher and not had_work:
            if seeding.refused and seeding.soonest_due is None:
                return  # A warning has said why, and starting over would not help.
            logger.info("Nothing to do: %s", _why_idle(name, seeding.soonest_due, census))

    def _counted(self) -> str:
        return progress.counted(self.progress, "page" if self._publisher else "request")


def _why_nearly_empty(reasons: Counter[Reason]) -> str:
    pages = reasons[Reason.FETCHED] + reasons[Reason.UNCHANGED]
    noindex, nofollow, causes = reasons[Reason.NOINDEX], reasons[Reason.NOFOLLOW], []
    if noindex > pages * (1 if pages < _FEW_PAGES else _FEW_PAGES):
        causes.append(f"noindex held back {progress.counted(noindex, 'page')}")
    if pages < _FEW_PAGES and nofollow >= max(pages, 1):
        causes.append(f"nofollow held back {progress.counted(nofollow, 'link')}")
    if not causes:
        return ""
    return (
        f"The crawl is nearly empty: {' and '.join(causes)}. "
        "If the site is your own, set robots_meta = false."
    )


def _lacks_seeds(crawl: str) -> str:
    return (
        "the crawl has no URLs, and Redis does not keep its seeds. Give the seeds or the crawl "
        f"file: streamspider crawl URL_OR_FILE --name {shlex.quote(crawl)}"
    )


def _why_idle(crawl: str, soonest_due: float | None, census: Census) -> str:
    reset = f"streamspider reset --name {shlex.quote(crawl)}"
    if soonest_due is None and not census.seen:
        return _lacks_seeds(crawl)
    if soonest_due is None:
        return f"the crawl has no URLs queued. To start over, give the seeds again after: {reset}"
    past = "have been crawled" if census.reasons[Reason.FETCHED] else "have given no page"
    expiry = (
        "never expire"
        if soonest_due > _NEVER
        else f"do not expire for {progress.roughly(soonest_due)}"
    )
    return (
        f"the seeds {past}, and {expiry}. To fetch again and publish what is new: -a expire=0. "
        f"To send every page again: streamspider republish. To start over: {reset}"
    )
