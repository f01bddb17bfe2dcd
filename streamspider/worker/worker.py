"""A worker's life: it joins a crawl, follows its rules and resets, and leaves cleanly."""

import asyncio
import logging
import os
import re
import secrets
import socket
import time
from collections import deque
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, Protocol, Self

from streamspider.errors import ServerError
from streamspider.frontier import budget
from streamspider.frontier.catalog import Catalog, Pulse
from streamspider.frontier.census import Census, take_census
from streamspider.frontier.connection import Outage
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.journal import Journal
from streamspider.frontier.losses import describe_loss, mark_partitions
from streamspider.frontier.robots_cache import RobotsCache
from streamspider.frontier.sessions import Sessions
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.outputs import Outputs
from streamspider.processing.handlers.robots import RobotsHandler
from streamspider.processing.jars import Jars
from streamspider.processing.notices import Notices
from streamspider.processing.processor import Browsing, Processor
from streamspider.processing.rendering.capacity import BrowserCapacity
from streamspider.processing.side_requests import Fetcher
from streamspider.reasons import Reason
from streamspider.rules import Plan, Rules
from streamspider.rules.secrets import check_environment
from streamspider.servers.deployment import Deployment, Redis
from streamspider.strategies import load_strategy
from streamspider.transports.browser.finding import find_chromium
from streamspider.transports.memory import MemoryBudget, Reservation
from streamspider.worker import upkeep
from streamspider.worker.age import command_age
from streamspider.worker.capacity import Capacity
from streamspider.worker.client import BatchingClient
from streamspider.worker.dispatcher import Dispatcher
from streamspider.worker.filling import fill, unfilled_outputs
from streamspider.worker.jobs import Jobs
from streamspider.worker.joining import intended_rules, join, log_changes
from streamspider.worker.lane import Lane
from streamspider.worker.named_paths import refuse_taken_paths
from streamspider.worker.publisher import Publisher
from streamspider.worker.recorder import Recorder
from streamspider.worker.report import Report
from streamspider.worker.seeding import Seeding
from streamspider.worker.vitals import Vitals

logger = logging.getLogger(__name__)

BEAT = 0.5
_BEATS_PER_DETAILS = 4
GRACE = 2.0  # seconds that open downloads, then outputs, then Redis each get when a worker stops


class Host(Protocol):
    """Whoever runs a worker, and sends its requests."""

    def wake(self) -> None:
        """Leases are ready, or the crawl has finished."""

    def fail(self, error: BaseException) -> None:
        """The worker cannot go on."""

    def details(self) -> dict[str, Any]:
        """What only the operator needs to know, such as the health of proxies."""


@dataclass(frozen=True, slots=True)
class Options:
    """How one worker runs. What it crawls is in its plan."""

    deployment: Deployment
    concurrency: int
    robots_agent: str
    obey_robots: bool = True
    publishes: bool = True  # False where a spider's own pipelines take its items
    robots_handler: type[RobotsHandler] = RobotsHandler
    memory: MemoryBudget = field(default_factory=MemoryBudget)
    fetcher: Fetcher | None = None  # for the requests of a browser or a login
    check_rules: Callable[[Rules], None] = check_environment
    """Raises an `InputError` for rules that this worker cannot follow."""

    def outputs_for(self, rules: Rules) -> tuple[str, ...]:
        return self.deployment.outputs_for(rules) if self.publishes else ()


class Worker:
    """Puts a worker's parts together. Its host takes the public ones, and hands them on."""

    @classmethod
    async def start(cls, host: Host, plan: Plan, options: Options) -> Self:
        """Check everything, and only then store anything."""
        machine = re.sub(r"[^A-Za-z0-9.-]", "", socket.gethostname())[:40]
        name, deployment = f"{machine}-{os.getpid()}-{secrets.token_hex(3)}", options.deployment
        started = time.monotonic()
        if plan.rules:
            load_strategy(plan.rules.strategy, plan.rules.focus)
            options.check_rules(plan.rules)
        async with AsyncExitStack() as resources:
            redis = await resources.enter_async_context(deployment.redis())
            rules = await intended_rules(redis.connection, plan)
            load_strategy(rules.strategy, rules.focus)
            options.check_rules(rules)
            if rules.renders:
                find_chromium(deployment.browser)
            risks = await Catalog(redis.connection, plan.name).check_server()
            await refuse_taken_paths(redis.connection, rules)
            folder = deployment.pages_folder(plan.name)
            unfilled = await unfilled_outputs(redis.connection, rules, folder)
            outputs = Outputs(deployment.destination(plan.name, name))
            await outputs.open(options.outputs_for(rules))
            resources.push_async_callback(outputs.close, 0)
            for warning in (*plan.warnings, *risks):
                logger.warning("%s", warning)
            frontier, replaced = await join(redis.connection, plan, rules, deployment.partitions)
            options.check_rules(frontier.rules)  # other workers may be running under newer ones
            if unfilled and frontier.rules.outputs == rules.outputs:
                news, is_under_way = await fill(frontier, unfilled, options.outputs_for(rules))
                logger.log(logging.INFO if is_under_way else logging.WARNING, "%s", news)
            worker = cls(name, host, plan, options, redis, frontier, outputs)
            resources.push_async_callback(worker._jobs.cancel)
            resources.push_async_callback(worker.processor.close)
            await worker._begin(replaced)
            worker._resources, worker._started = resources.pop_all(), started
        return worker

    def __init__(
        self,
        name: str,
        host: Host,
        plan: Plan,
        options: Options,
        redis: Redis,
        frontier: Frontier,
        outputs: Outputs,
    ) -> None:
        self._name, self._host, self._options, self._outputs = name, host, options, outputs
        self.redis, self.frontier, self._jobs = redis, frontier, Jobs(host.fail)
        self.spawn, self.memory = self._jobs.spawn, options.memory
        self.notices = notices = Notices()
        self._robots = robots = RobotsCache(options.robots_agent)
        self._lanes = lanes = [
            Lane(name, p, robots, options.obey_robots) for p in frontier.partitions
        ]
        self._vitals = Vitals()
        self._recorder = recorder = Recorder(Journal(frontier.catalog), self._vitals)
        self.client = client = BatchingClient(frontier, lanes, notices, recorder)
        sessions = Sessions(frontier, name, client.persist)
        self.jars, self._room = Jars(sessions), BrowserCapacity(options.deployment.browser_pages)
        browsing = None
        if options.fetcher:
            browsing = Browsing(options.fetcher, self._room, sessions, self.jars, self.spawn)
        self.processor = processor = Processor(
            client, notices, robots, options.robots_handler, browsing
        )
        self.publisher = Publisher(
            outputs, client, processor, Reservation(options.memory), recorder
        )
        self.capacity = capacity = Capacity(lanes, options.concurrency, options.memory, outputs)
        self.dispatcher = Dispatcher(
            frontier, lanes, client, capacity, self._room, processor, notices, recorder, host.wake
        )
        self._became_idle, finished = self.dispatcher.became_idle, self.dispatcher.finished
        self.seeding = Seeding(plan, frontier, client, notices, self._jobs, self._became_idle.set)
        publisher = self.publisher if options.publishes else None
        self._report = Report(
            frontier, client, capacity, outputs, self.seeding, finished, publisher
        )

        self.is_stopping = False
        self.is_incomplete = False  # finished, but for URLs that wait for the next run
        self._resources = AsyncExitStack()
        self._started_at, self._started = time.time(), time.monotonic()
        self._rules = frontier.rules  # as last followed
        self._epoch = self._first_epoch = 0  # of the crawls whose seeds this worker has queued
        self._run = 0
        self._round_trips: deque[float] = deque(maxlen=20)
        self._drained_at = -1  # the dispatcher's activity when the crawl was last seen to be over

    @property
    def is_finished(self) -> bool:
        is_drained = self._drained_at == self.dispatcher.activity and self.dispatcher.is_idle
        return is_drained and not self.seeding.is_busy

    def stop(self) -> None:
        """Claim no more, and soon drop what is still open."""
        if not self.is_stopping:
            self.is_stopping = True
            self.dispatcher.suspend(True)
            asyncio.get_running_loop().call_later(GRACE, self._abandon)

    async def close(self) -> bool:
        """Finish or return all that is held. False if the crawl ended with no seed reached."""
        self.stop()
        reached, census, leftovers, finished = True, None, "", self.is_finished
        await self._outputs.close(GRACE)
        with suppress(TimeoutError):
            async with asyncio.timeout(GRACE):
                while any(lane.has_news for lane in self._lanes):
                    await asyncio.sleep(0.005)
        await self._jobs.cancel()
        try:
            async with asyncio.timeout(GRACE):
                census = await self._leave()
            leftovers = await self._report.leftovers(census) if finished else ""
            reached = bool(census.spent) or not (finished and await self.seeding.none_reached())
        except (Outage, TimeoutError):
            logger.warning("Redis did not answer. This worker's URLs return when its lease ends.")
        await self._resources.aclose()
        seconds = time.monotonic() - self._started
        self._report.log_summary(census, leftovers, self.is_finished, seconds)
        waiting = census.waiting.reason if census and census.waiting else None
        if not (reached or waiting in (Reason.BROWSER, Reason.LOGIN_REFUSED)):  # those were told
            logger.error("No seed could be reached.")
        return reached

    async def _begin(self, replaced: VersionedRules | None) -> None:
        frontier, lanes = self.frontier, self._lanes
        await frontier.catalog.store_robots_agent(self._robots.agent)
        if replaced:
            log_changes(replaced.rules, frontier.rules)
            # It may find pages to withdraw, so the crawl is not finished until it is done.
            applying = self.spawn(upkeep.apply_to_queued(frontier, replaced))
            self.seeding.set_busy(applying, True)
            applying.add_done_callback(partial(self.seeding.set_busy, is_busy=False))
        await self._prepare_for(frontier.rules)
        pulse = await frontier.catalog.beat(self._status(), age=command_age())
        self.client.run_started = time.time() - pulse.run_age
        await mark_partitions(frontier)
        self.seeding.start()
        self._epoch = self._first_epoch = pulse.epoch
        await self._follow(pulse)
        for partition in () if self.capacity.had_peers else frontier.partitions:
            await partition.wake("parked")
        where = f"; pages go to {self._outputs.describe()}" if self._options.publishes else ""
        logger.info("Crawling %s%s.", frontier.name, where)
        self._report.log_hints()
        for job in (
            *map(self.dispatcher.run, lanes),
            self._beat(),
            self._await_end(),
            upkeep.listen_for_work(frontier, lanes, self.capacity, self.client),
            upkeep.sweep(frontier, self.capacity, self.client),
            upkeep.share_budget(frontier, lambda: self._run, self.dispatcher.needs_budget),
            upkeep.keep_journal(self._recorder, lambda: self._epoch),
            self._report.log_progress(),
        ):
            self.spawn(job)

    async def _beat(self) -> None:
        """The heartbeat: say how this worker is doing, and learn how the crawl stands."""
        for beats in count():
            await asyncio.sleep(BEAT)
            self.redis.check_folder()
            details = None if beats % _BEATS_PER_DETAILS else self._host.details()
            try:
                report, asked = self._status(), time.monotonic()
                pulse = await self.frontier.catalog.beat(report, details)
                self._round_trips.append(time.monotonic() - asked)
                await self._follow(pulse)
                self.client.note_contact(self)
            except Outage as outage:
                self.client.note_outage(self, outage)
                await self.redis.revive()

    def _status(self) -> dict[str, Any]:
        return {
            "id": self._name,
            "started": self._started_at,
            "pages": self._report.progress,
            "rate": self._report.rate(),
            "downloads": self.capacity.downloads,
            "room": self.capacity.room(),
            "epoch": self._epoch,
            "seeding": self.seeding.is_busy and not self.is_stopping,
            "suspended": self.capacity.is_suspended and self.dispatcher.is_idle,
            "browser": bool(self._room.program),
            "trouble": self._outputs.trouble,
            # The least, since a busy worker is late to read the answer.
            "round_trip": round(1000 * min(self._round_trips, default=0)),
            "backlog": self.dispatcher.backlog,
            "recent": self._vitals.report(),
            "unmatched": self.processor.unmatched.reports,
        }

    async def _follow(self, pulse: Pulse) -> None:
        if pulse.version != self.frontier.versioned_rules.version:
            await self.frontier.reload()
            self.dispatcher.claim_soon()
        self._follow_rules()
        if pulse.run != self._run:
            await budget.begin_run(self.frontier, pulse.run)
            self._run = pulse.run
        await self._outputs.switch(self._options.outputs_for(self._rules))
        if not self.is_stopping:
            await self._follow_reset(pulse)
        if not self.capacity.is_suspended:
            await self.processor.learn_examples(pulse.examples)
        peers = [each for each in pulse.workers if each["id"] != self._name]
        self.capacity.share_with(peers)
        self.publisher.hand_over_to(peers)
        self._room.peers_have_browser = any(each.get("browser") for each in peers)
        if self._options.fetcher and self._rules.renders:
            self._report.note_browser(bool(self._room.program) or self._room.peers_have_browser)

    async def _prepare_for(self, rules: Rules) -> None:
        """Only a crawl that renders looks for a browser."""
        if self._options.fetcher:
            program = find_chromium(self._options.deployment.browser) if rules.renders else None
            self._room.program = program
            await self.processor.reconsider_logins()

    def _follow_rules(self) -> None:
        old, self._rules = self._rules, self.frontier.rules
        if old is not self._rules:
            log_changes(old, self._rules)
            self._options.check_rules(self._rules)
            self.spawn(self._prepare_for(self._rules))
            self.dispatcher.needs_budget.set()
            if old.mode != self._rules.mode:
                self.seeding.start()

    async def _follow_reset(self, pulse: Pulse) -> None:
        if pulse.resetting:
            if not self.capacity.is_suspended:
                logger.info("Waiting for `streamspider reset` to finish.")
            self.seeding.stop()
            self.dispatcher.suspend(True)
            self.dispatcher.interrupt_all()
        elif pulse.version and (pulse.epoch != self._epoch or self.capacity.is_suspended):
            if not self.seeding.can_start_over:
                raise ServerError(
                    "the crawl has been reset, or Redis has lost it. Run the spider again."
                )
            await mark_partitions(self.frontier)
            logger.info("The crawl has been reset, or Redis has lost it; starting from the seeds.")
            self.processor.start_over()
            self._recorder.forget()
            self.seeding.start()
            self.dispatcher.suspend(False)
            self._epoch = pulse.epoch

    async def _await_end(self) -> None:
        dispatcher, frontier = self.dispatcher, self.frontier
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(BEAT):
                    await self._became_idle.wait()
            self._became_idle.clear()
            self._follow_rules()  # a claim may have brought new ones since the last beat
            activity, drained = dispatcher.activity, False
            if dispatcher.is_idle and not self.seeding.is_busy:
                with suppress(Outage):
                    may_end = frontier.rules.mode == "once" or await frontier.is_spent()
                    drained = may_end and await self._is_drained()
            self._drained_at = activity if drained else -1
            if self.is_finished:
                self._host.wake()
            await asyncio.sleep(BEAT / 10)

    async def _is_drained(self) -> bool:
        """Raises ServerError if nothing is left because something has been lost."""
        frontier, epoch = self.frontier, self._epoch
        if not await frontier.is_finished([self._name], epoch):
            return False
        census, loss = await take_census(frontier.partitions), await describe_loss(frontier)
        # A write shows that these answers came from a master, and not from a stale replica.
        pulse = await frontier.catalog.beat(self._status())
        if pulse.resetting or pulse.epoch != epoch:
            return False
        self.redis.check_folder()
        if not census.seen and (self.seeding.queued or epoch != self._first_epoch):
            loss = "the crawl has been reset, or Redis has lost it. Start it again from its seeds."
        if loss:
            raise ServerError(loss)
        self.is_incomplete = bool(census.left)
        return True

    def _abandon(self) -> None:
        self.client.abandon()
        self.dispatcher.interrupt_all()

    async def _leave(self) -> Census:
        for lane in self._lanes:
            await lane.give_up_all()
        await self._recorder.send(self._epoch)
        await self.frontier.catalog.sign_off(self._name)
        return await take_census(self.frontier.partitions)
