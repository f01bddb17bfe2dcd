"""A worker's life: it joins a crawl, notices its end, and leaves cleanly."""

import asyncio
import logging
import os
import re
import secrets
import socket
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import Any

from streamspider.errors import ServerError
from streamspider.frontier.census import Census, take_census
from streamspider.frontier.connection import Outage
from streamspider.outputs import Outputs
from streamspider.reasons import Reason
from streamspider.rules import Plan, Rules
from streamspider.servers.deployment import Deployment
from streamspider.strategies import load_strategy
from streamspider.web.http import Reply
from streamspider.worker import upkeep
from streamspider.worker.dispatcher import Dispatcher
from streamspider.worker.heartbeat import BEAT, Heartbeat
from streamspider.worker.jobs import Jobs
from streamspider.worker.joining import intended_rules, join, log_changes
from streamspider.worker.messages import Message
from streamspider.worker.notices import Notices
from streamspider.worker.offerer import Offerer
from streamspider.worker.reader import Reader
from streamspider.worker.readers import Readers
from streamspider.worker.report import log_progress, log_summary
from streamspider.worker.robots_cache import RobotsCache
from streamspider.worker.seeding import Seeding
from streamspider.worker.tasks import Task

logger = logging.getLogger(__name__)

GRACE = 2.0  # seconds that open downloads, then outputs, then Redis each get when a worker stops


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
        self.publishes, self.published = options.publishes, 0
        self.had_peers = False
        self.is_starting = False  # while a spider may still yield start requests
        self.can_start_over = True  # not once a spider has yielded any: it does so only once
        self.on_finished: Callable[[], None] = lambda: None
        self.on_fatal: Callable[[BaseException], None] = lambda error: None
        self.details: Callable[[], dict[str, Any]] = dict
        self.is_stopping = self.is_abandoning = False
        self.started_at, self._started = time.time(), time.monotonic()
        self._drained_at = -1  # the dispatcher's activity when the crawl was last seen to be over
        self._resources = AsyncExitStack()
        self._jobs = Jobs(lambda error: self.on_fatal(error))
        self._seeder: asyncio.Task[None] | None = None
        self._output_kinds: tuple[str, ...] = ()

    @property
    def is_finished(self) -> bool:
        return self._drained_at == self.dispatcher.activity and self.dispatcher.is_idle

    @property
    def is_seeding(self) -> bool:
        return self.is_starting or not (self._seeder and self._seeder.done())

    @property
    def progress(self) -> int:
        """Pages published; or, for a spider whose own pipelines take its items, requests done."""
        return self.published if self.publishes else self.dispatcher.finished.total()

    @property
    def reader(self) -> Reader:
        return self._readers.current

    async def start(self) -> None:
        """Check everything, and only then store anything."""
        try:
            await self._start()
        except BaseException:
            await self._resources.aclose()
            raise

    def stop(self) -> None:
        """Claim no more, and soon drop what is still open."""
        if not self.is_stopping:
            self.is_stopping = True
            self.dispatcher.suspend()
            asyncio.get_running_loop().call_later(GRACE, self._abandon)

    def publish(self, message: Message, task: Task | None, exchange: Reply | None) -> None:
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
        self.dispatcher.limit_backlog()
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
        await self._jobs.cancel()
        try:
            async with asyncio.timeout(GRACE):
                census = await self._leave()
            reached = not (finished and await self.seeding.none_reached())
        except (Outage, TimeoutError):
            logger.warning("Redis did not answer. This worker's URLs return when its lease ends.")
        await self._resources.aclose()
        log_summary(self, census, self._started)
        return reached

    def stop_seeding(self) -> None:
        if self._seeder:
            self._seeder.cancel()

    def start_over(self) -> None:
        """Forget what was learnt of a crawl that has been reset, and queue its seeds again."""
        if not self.can_start_over:
            raise ServerError(
                "the crawl has been reset, or Redis has lost it. Run the spider again."
            )
        logger.info("The crawl has been reset, or Redis has lost it; starting from the seeds.")
        self._readers.start_over()
        self._seed()
        self.dispatcher.resume()

    async def follow_outputs(self) -> None:
        if (kinds := self._outputs_for(self.reader.versioned_rules.rules)) != self._output_kinds:
            self._output_kinds = kinds
            await self.outputs.switch(kinds)

    async def _start(self) -> None:
        deployment, plan = self._deployment, self._plan
        if plan.rules:
            load_strategy(plan.rules.strategy, plan.rules.focus)
        self.redis = await self._resources.enter_async_context(deployment.redis())
        connection = self.redis.connection
        rules = await intended_rules(connection, plan)
        load_strategy(rules.strategy, rules.focus)
        await self._open_outputs(rules)
        for warning in (*plan.warnings, *await connection.risks()):
            logger.warning("%s", warning)

        self.frontier, replaced = await join(connection, plan, rules, deployment.partitions)
        self._resources.push_async_callback(self._jobs.cancel)
        self._assemble()
        await self.frontier.catalog.store_robots_token(self.dispatcher.robots.token)
        if replaced:
            log_changes(replaced.rules, self.frontier.rules)
            self._jobs.spawn(upkeep.apply_to_queued(self.frontier, replaced))
        self._seed()
        await self._heartbeat.start()
        if not self.had_peers:
            for partition in self.frontier.partitions:
                await partition.wake("parked")
        where = f"; pages go to {self.outputs.describe()}" if self.publishes else ""
        logger.info("Crawling %s%s.", plan.name, where)
        for job in (
            *(lane.run() for lane in self.dispatcher.lanes),
            self._heartbeat.run(),
            self._await_end(),
            upkeep.listen_for_work(self.dispatcher),
            upkeep.sweep(self.dispatcher),
            log_progress(self),
        ):
            self._jobs.spawn(job)

    async def _open_outputs(self, rules: Rules) -> None:
        deployment, name = self._deployment, self._plan.name
        self.outputs = Outputs(
            name,
            deployment.pages_folder(name),
            deployment.rabbitmq_url,
            deployment.rabbitmq_queue,
            self.id,
            deployment.file_size,
        )
        self._output_kinds = self._outputs_for(rules)
        await self.outputs.open(self._output_kinds)
        self._resources.push_async_callback(self.outputs.close, 0)

    def _outputs_for(self, rules: Rules) -> tuple[str, ...]:
        if not self.publishes:
            return ()
        default = ("rabbitmq",) if self._deployment.rabbitmq_url else ("jsonl",)
        return default if rules.outputs is None else rules.outputs

    def _assemble(self) -> None:
        options, notices = self._options, Notices()
        robots = RobotsCache(options.robots_token)
        self.dispatcher = Dispatcher(
            self.id, self.frontier, self.outputs, robots, options.concurrency, options.obey_robots
        )
        self.dispatcher.on_trap, self.dispatcher.delay_for = notices.trap, self._delay_for
        self.offerer = Offerer(self.dispatcher, notices)
        self.seeding = Seeding(self._plan, self.frontier, self.offerer, notices)
        self._readers = Readers(self.dispatcher, self.offerer, notices, on_new_mode=self._seed)
        self._heartbeat = Heartbeat(self)

    def _seed(self) -> None:
        self.stop_seeding()
        self._seeder = self._jobs.spawn(self.seeding.run())

    def _delay_for(self, task: Task) -> str:
        scoring = self.reader.scoring
        return "waiting for the example pages" if scoring and scoring.awaits_examples(task) else ""

    async def _await_end(self) -> None:
        dispatcher, frontier = self.dispatcher, self.frontier
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(BEAT):
                    await dispatcher.became_idle.wait()
            dispatcher.became_idle.clear()
            activity, drained = dispatcher.activity, False
            if frontier.rules.mode == "once" and dispatcher.is_idle and not self.is_seeding:
                with suppress(Outage):
                    drained = await frontier.is_finished([self.id], self._heartbeat.epoch)
            self._drained_at = activity if drained else -1
            if self.is_finished:
                self.on_finished()
            await asyncio.sleep(BEAT / 10)

    def _abandon(self) -> None:
        self.is_abandoning = True
        self.dispatcher.interrupt_all()

    async def _leave(self) -> Census:
        for lane in self.dispatcher.lanes:
            await lane.give_up_all()
        await self.frontier.catalog.sign_off(self.id)
        return await take_census(self.frontier.partitions)
