"""A worker's life: it joins a crawl, follows its rules, notices its end, and leaves cleanly."""

import asyncio
import logging
import math
import os
import re
import secrets
import socket
import time
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import Any

from streamspider.deployment import Deployment
from streamspider.frontier.catalog import Pulse
from streamspider.frontier.census import Census, take_census
from streamspider.frontier.connection import Outage
from streamspider.frontier.requeue import requeue
from streamspider.frontier.rulebook import Rulebook
from streamspider.outputs import Exchange, Outputs
from streamspider.reasons import Reason
from streamspider.rules import Plan, Rules
from streamspider.strategies import load_strategy
from streamspider.web.novelty import Novelty
from streamspider.worker.dispatcher import Dispatcher
from streamspider.worker.joining import intended_rules, join, log_changes
from streamspider.worker.messages import Message
from streamspider.worker.notices import Notices
from streamspider.worker.offerer import Offerer
from streamspider.worker.reader import Reader
from streamspider.worker.report import log_progress, log_summary
from streamspider.worker.robots_cache import RobotsCache
from streamspider.worker.seeding import Seeding
from streamspider.worker.tasks import Task

logger = logging.getLogger(__name__)

GRACE = 2.0  # seconds that open downloads, then outputs, then Redis each get when a worker stops
_BEAT = 0.5
_BEATS_PER_DETAILS = 4
_SHARING_TIME = 0.15
_SWEEP_PAUSE = 5.0
_IDLE_BEFORE_RECLAIM = 24 * 3600.0


@dataclass(frozen=True, slots=True)
class Options:
    concurrency: int
    robots_token: str
    obey_robots: bool = True
    publishes: bool = True  # False where a spider's own pipelines take its items


class Worker:
    def __init__(self, deployment: Deployment, plan: Plan, options: Options) -> None:
        self._deployment, self._plan, self._options = deployment, plan, options
        host = re.sub(r"[^A-Za-z0-9.-]", "", socket.gethostname())[:40]
        self.id = f"{host}-{os.getpid()}-{secrets.token_hex(3)}"
        self.published = 0
        self.had_peers = False
        self.is_starting = False  # while a spider may still yield start requests
        self.on_finished: Callable[[], None] = lambda: None
        self.on_fatal: Callable[[BaseException], None] = lambda error: None
        self.details: Callable[[], dict[str, Any]] = dict
        self._stopping = self.is_abandoning = False
        self._drained_at = -1  # the dispatcher's activity when the crawl was last seen to be over
        self._epoch, self._reconnections = 0, 0
        self._started, self._started_at = time.monotonic(), time.time()
        self._resources = AsyncExitStack()
        self._jobs: set[asyncio.Task[None]] = set()
        self._seeder: asyncio.Task[None] | None = None
        self._novelty, self._notices = Novelty(), Notices()

    @property
    def is_finished(self) -> bool:
        return self._drained_at == self.dispatcher.activity and self.dispatcher.is_idle

    @property
    def reader(self) -> Reader:
        if self._reader.book is not self.frontier.book:
            self._take_up_rules()
        return self._reader

    async def start(self) -> None:
        """Check everything, and only then store anything."""
        try:
            await self._start()
        except BaseException:
            await self._resources.aclose()
            raise

    def stop(self) -> None:
        """Claim no more, and soon drop what is still open."""
        if not self._stopping:
            self._stopping = True
            self.dispatcher.suspend()
            asyncio.get_running_loop().call_later(GRACE, self._abandon)

    def publish(self, message: Message, task: Task | None, exchange: Exchange | None) -> None:
        """Hand a message to the outputs. Its task is held until it is safe in all of them."""

        def done(failure: str | None) -> None:
            if not failure:
                self.published += 1
                self.offerer.count(task, "messages")
            elif task:
                self.reader.read_fault(task, failure, Reason.OUTPUT)
            else:
                logger.error("Could not publish an item: %s", failure)
            if task:
                task.unhold()

        self.outputs.write(message, exchange, done)
        if task:
            task.is_published = True
            task.hold()

    async def close(self) -> bool:
        """Finish or return all that is held. False if the crawl ended with no seed reached."""
        self.stop()
        reached, census, finished = True, None, self.is_finished
        await self.outputs.close(GRACE)
        with suppress(TimeoutError):
            async with asyncio.timeout(GRACE):
                while any(lane.has_news for lane in self.dispatcher.lanes):
                    await asyncio.sleep(0.005)
        for job in self._jobs:
            job.cancel()
        await asyncio.gather(*self._jobs, return_exceptions=True)
        try:
            async with asyncio.timeout(GRACE):
                census = await self._leave()
            reached = not (finished and await self.seeding.none_reached())
        except (Outage, TimeoutError):
            logger.warning("Redis did not answer. This worker's URLs return when its lease ends.")
        await self._resources.aclose()
        log_summary(self, census, self._started)
        return reached

    async def _start(self) -> None:
        deployment, plan, options = self._deployment, self._plan, self._options
        if plan.rules:
            load_strategy(plan.rules.strategy, plan.rules.focus)
        self.redis = await self._resources.enter_async_context(deployment.redis())
        connection = self.redis.connection
        rules = await intended_rules(connection, plan)
        self._strategy = load_strategy(rules.strategy, rules.focus)
        self._strategy_of = rules.strategy, rules.focus
        self.outputs = Outputs(
            plan.name,
            deployment.pages_folder(plan.name),
            deployment.rabbitmq_url,
            deployment.rabbitmq_queue,
            self.id,
            deployment.file_size,
        )
        self._output_kinds = self._outputs_for(rules)
        await self.outputs.open(self._output_kinds)
        self._resources.push_async_callback(self.outputs.close, 0)
        for warning in (*plan.warnings, *await connection.risks()):
            logger.warning("%s", warning)

        self.frontier, replaced = await join(connection, plan, rules, deployment.partitions)
        robots = RobotsCache(options.robots_token)
        self.dispatcher = Dispatcher(
            self.id, self.frontier, self.outputs, robots, options.concurrency, options.obey_robots
        )
        self.dispatcher.on_trap, self.dispatcher.delay_for = self._notices.trap, self._delay_for
        self.offerer = Offerer(self.dispatcher, self._notices)
        self.seeding = Seeding(plan, self.frontier, self.offerer, self._notices)
        self._reader = self._new_reader()
        if replaced:
            log_changes(replaced.rules, self.frontier.book.rules)
            self._spawn(self._requeue(replaced))
        self._seed()
        pulse = await self.frontier.catalog.beat(self._report())
        self._epoch = pulse.epoch
        await self._follow(pulse)
        if not self.had_peers:
            for partition in self.frontier.partitions:
                await partition.wake("parked")
        where = f"; pages go to {self.outputs.describe()}" if options.publishes else ""
        logger.info("Crawling %s%s.", plan.name, where)
        for lane in self.dispatcher.lanes:
            self._spawn(lane.run())
        for job in (self._beat, self._listen, self._await_end, self._sweep):
            self._spawn(job())
        self._spawn(log_progress(self))

    def _abandon(self) -> None:
        self.is_abandoning = True
        self.dispatcher.interrupt_all()

    async def _leave(self) -> Census:
        for lane in self.dispatcher.lanes:
            await lane.give_up_all()
        await self.frontier.catalog.sign_off(self.id)
        return await take_census(self.frontier.partitions)

    def _spawn(self, job: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        def ended(task: "asyncio.Task[None]") -> None:
            self._jobs.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self.on_fatal(error)

        task = asyncio.create_task(job)
        self._jobs.add(task)
        task.add_done_callback(ended)
        return task

    def _seed(self) -> None:
        if self._seeder:
            self._seeder.cancel()
        self._seeder = self._spawn(self.seeding.run())

    @property
    def _is_seeding(self) -> bool:
        return self.is_starting or not (self._seeder and self._seeder.done())

    def _outputs_for(self, rules: Rules) -> tuple[str, ...]:
        if not self._options.publishes:
            return ()
        default = ("rabbitmq",) if self._deployment.rabbitmq_url else ("jsonl",)
        return default if rules.outputs is None else rules.outputs

    def _new_reader(self) -> Reader:
        book = self.frontier.book
        if (book.rules.strategy, book.rules.focus) != self._strategy_of:
            self._strategy = load_strategy(book.rules.strategy, book.rules.focus)
            self._strategy_of = book.rules.strategy, book.rules.focus
        return Reader(
            book, self.dispatcher, self.offerer, self._novelty, self._notices, self._strategy
        )

    def _take_up_rules(self) -> None:
        old, new = self._reader.book.rules, self.frontier.book.rules
        self._reader = self._new_reader()
        log_changes(old, new)
        if old.mode != new.mode:
            self._seed()

    def _delay_for(self, task: Task) -> str:
        scoring = self.reader.scoring
        return "waiting for the example pages" if scoring and scoring.awaits_examples(task) else ""

    def _report(self) -> dict[str, Any]:
        dispatcher = self.dispatcher
        return {
            "id": self.id,
            "started": self._started_at,
            "pages": self.published,
            "downloads": dispatcher.downloads,
            "room": dispatcher.room(),
            "seeding": self._is_seeding and not self._stopping,
            "suspended": dispatcher.suspended and dispatcher.is_idle,
            "trouble": self.outputs.trouble,
        }

    async def _beat(self) -> None:
        beats = 0
        while True:
            await asyncio.sleep(_BEAT)
            details = None if beats % _BEATS_PER_DETAILS else self.details()
            beats += 1
            try:
                await self._follow(await self.frontier.catalog.beat(self._report(), details))
                self.dispatcher.note_contact(self)
            except Outage as outage:
                self.dispatcher.note_outage(self, outage)
                await self.redis.revive()

    async def _follow(self, pulse: Pulse) -> None:
        dispatcher = self.dispatcher
        if pulse.version != self.frontier.book.version:
            await self.frontier.reload()
            for lane in dispatcher.lanes:
                lane.claim_soon()
        if (kinds := self._outputs_for(self.reader.book.rules)) != self._output_kinds:
            self._output_kinds = kinds
            await self.outputs.switch(kinds)
        self._follow_reset(pulse)
        if dispatcher.reconnections != self._reconnections:
            self._reconnections, self._reader = dispatcher.reconnections, self._new_reader()
        if self._reader.scoring and not dispatcher.suspended:
            await self._reader.scoring.catch_up(pulse.examples)

        peers = [report for report in pulse.workers if report["id"] != self.id]
        dispatcher.has_peers = bool(peers)
        self.had_peers |= bool(peers)
        loads = [peer["downloads"] for peer in peers if peer["room"]]
        share = math.ceil((dispatcher.downloads + sum(loads)) / (len(loads) + 1))
        if dispatcher.downloads > 1.2 * share:
            dispatcher.share_with_peers(share, _SHARING_TIME)
        dispatcher.refill()

    def _follow_reset(self, pulse: Pulse) -> None:
        dispatcher = self.dispatcher
        if self._stopping:
            return
        if pulse.resetting:
            if not dispatcher.suspended:
                logger.info("Waiting for `streamspider reset` to finish.")
            if self._seeder:
                self._seeder.cancel()
            dispatcher.suspend()
            dispatcher.interrupt_all()
        elif pulse.version and (pulse.epoch != self._epoch or dispatcher.suspended):
            logger.info("The crawl has been reset; starting from the seeds.")
            self._epoch, self._novelty = pulse.epoch, Novelty()
            self._reader = self._new_reader()
            self._seed()
            dispatcher.resume()

    async def _listen(self) -> None:
        lanes = {lane.partition.prefix: lane for lane in self.dispatcher.lanes}
        while True:
            with suppress(Outage):
                async for prefix in self.frontier.connection.listen(self.frontier.channel):
                    for lane in (
                        lanes.values() if prefix is None else filter(None, [lanes.get(prefix)])
                    ):
                        self.dispatcher.notice_work(lane)
            await asyncio.sleep(_BEAT)

    async def _await_end(self) -> None:
        dispatcher = self.dispatcher
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_BEAT):
                    await dispatcher.became_idle.wait()
            dispatcher.became_idle.clear()
            activity, drained = dispatcher.activity, False
            if (
                self.frontier.book.rules.mode == "once"
                and dispatcher.is_idle
                and not self._is_seeding
            ):
                with suppress(Outage):
                    drained = await self.frontier.is_finished(ignoring=[self.id])
            self._drained_at = activity if drained else -1
            if self.is_finished:
                self.on_finished()
            await asyncio.sleep(_BEAT / 10)

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_PAUSE)
            with suppress(Outage):
                for partition in self.frontier.partitions if not self.dispatcher.suspended else ():
                    pause = _SWEEP_PAUSE / 2
                    while await partition.sweep(_IDLE_BEFORE_RECLAIM, pause):
                        pause = 0
                        await asyncio.sleep(_BEAT / 10)

    async def _requeue(self, replaced: Rulebook) -> None:
        with suppress(Outage):
            if dropped := await requeue(self.frontier, replaced):
                logger.info("Dropped %d queued URLs that the new rules do not allow.", dropped)
