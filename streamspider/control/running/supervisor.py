"""Runs a crawl's workers as processes, and restarts those that die."""

import asyncio
import json
import os
import signal
import socket
import sys
from asyncio.subprocess import PIPE, STDOUT, Process
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from time import monotonic, time
from typing import Protocol

from streamspider.control.control import Control
from streamspider.control.results import Status
from streamspider.control.running.job import Job
from streamspider.errors import ServerError, StreamSpiderError
from streamspider.frontier.catalog import Catalog
from streamspider.frontier.frontier import Frontier
from streamspider.rules import Rules
from streamspider.rules.stored import digest_of
from streamspider.servers.deployment import Redis
from streamspider.worker.age import STARTED
from streamspider.worker.joining import intended_rules
from streamspider.worker.named_paths import refuse_taken_paths

_ROLL_CALL = 0.05
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0
_MOST_KILLS_WHILE_STARTING = 3
_LONGEST_LINE = 2**20


class Log(Protocol):
    """Where a supervisor puts what its workers say, and what it has to say of them."""

    def relay(self, number: int, line: str) -> None: ...

    def log(self, level: str, message: str) -> None: ...


@asynccontextmanager
async def open_redis(job: Job) -> AsyncIterator[Redis]:
    """The job's Redis. Hold it throughout, so that a private server outlasts each worker."""
    async with job.deployment.redis() as redis:
        with suppress(ServerError):  # The first worker checks the server, and says more.
            await refuse_taken_paths(
                redis.connection, await intended_rules(redis.connection, job.plan)
            )
        yield redis


class Supervisor:
    """The parent of a crawl's worker processes. It restarts any that die, so the crawl goes on."""

    def __init__(
        self, job: Job, redis: Redis, log: Log, connect: Callable[[], socket.socket] | None = None
    ) -> None:
        """Workers that feed a loop in Python each get a new socket from `connect`."""
        self._job, self._redis, self._log, self._connect = job, redis, log, connect
        self._catalog = Catalog(redis.connection, job.plan.name)
        self._control: Control | None = None
        self._started = time()
        self._processes: set[Process] = set()
        self.any_joined, self._stopping = asyncio.Event(), asyncio.Event()

    @property
    def is_stopping(self) -> bool:
        return self._stopping.is_set()

    async def run(self, workers: int) -> bool:
        """Run until the crawl ends or is stopped. Returns whether all workers ended well."""
        # The others wait for the first, so that what keeps it from starting is reported once.
        slots = [asyncio.create_task(self._keep_running(1))]
        joined = asyncio.create_task(self.any_joined.wait())
        await asyncio.wait([slots[0], joined], return_when=asyncio.FIRST_COMPLETED)
        if not slots[0].done():
            slots += [asyncio.create_task(self._keep_running(n + 1)) for n in range(1, workers)]
        succeeded = await asyncio.gather(*slots)
        joined.cancel()
        return all(succeeded)

    async def status(self) -> Status:
        return await (await self._opened()).status()

    async def rules(self) -> Rules:
        return (await (await self._opened()).frontier()).rules

    async def _opened(self) -> Control:
        if self._control is None:
            frontier = await Frontier.join(self._redis.connection, self._job.plan.name)
            self._control = Control(self._redis, frontier)
        return self._control

    def stop(self) -> None:
        """Workers hand back what they hold. Asked again, they are killed."""
        number = signal.SIGKILL if self._stopping.is_set() else signal.SIGTERM
        self._stopping.set()
        for process in self._processes:
            with suppress(ProcessLookupError):
                os.kill(process.pid, number)

    async def _keep_running(self, number: int) -> bool:
        """Whether the worker, or the last one in its place, ended well."""
        pause, early_kills, joining = _FIRST_PAUSE, 0, False
        while not self._stopping.is_set():
            started = monotonic()
            code, had_joined = await self._run_worker(number, joining)
            if code == 0 or self._stopping.is_set():
                # The signal ends a worker that has not yet set its handler, and holds nothing.
                return code in (0, -signal.SIGTERM)
            early_kills = 0 if had_joined else early_kills + 1
            if not had_joined and (code > 0 or early_kills >= _MOST_KILLS_WHILE_STARTING):
                if code < 0 or self.any_joined.is_set():
                    self._log.log("ERROR", f"Worker {number} {_ending(code)} at its start.")
                return False
            if code > 0 and await self._is_over():
                return False  # as when no seed could be reached
            pause = _FIRST_PAUSE if monotonic() - started > _LONGEST_PAUSE else pause
            self._log.log(
                "WARNING", f"Worker {number} {_ending(code)}; restarting it in {pause:g}s."
            )
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
            joining = self.any_joined.is_set() and await self._rules_have_moved_on()
        return True

    async def _run_worker(self, number: int, joining: bool) -> tuple[int, bool]:
        """Returns its exit code, and whether it got as far as joining the crawl."""
        command = self._job.command(joining)
        with self._connect() if self._connect else nullcontext() as link:
            command += ["-s", f"STREAMSPIDER_LOOP_SOCKET={link.fileno()}"] if link else []
            process = await _spawn(self._started, link)
        assert process.stdin and process.stdout
        self._processes.add(process)
        if self._stopping.is_set():
            process.terminate()
        process.stdin.write(json.dumps(command).encode() + b"\n")
        roll_call = asyncio.create_task(self._await_joining(process))
        while not process.stdout.at_eof():
            with suppress(ValueError):  # a line past the limit
                if line := await process.stdout.readline():
                    self._log.relay(number, line.decode(errors="replace").rstrip())
        code = await process.wait()
        had_joined = roll_call.done()
        roll_call.cancel()
        process.stdin.close()
        self._processes.discard(process)
        return code, had_joined

    async def _await_joining(self, process: Process) -> None:
        while True:
            await asyncio.sleep(_ROLL_CALL)
            with suppress(ServerError):
                reports = (await self._catalog.pulse()).workers
                # A worker's id is its host, its process id and a random part.
                if any(report["id"].split("-")[-2] == str(process.pid) for report in reports):
                    self.any_joined.set()
                    return

    async def _is_over(self) -> bool:
        """Whether another worker could do nothing: the crawl has finished, or has been lost."""
        try:
            self._redis.check_folder()
        except ServerError:
            return True
        with suppress(StreamSpiderError):
            frontier = await (await self._opened()).frontier()
            return await frontier.has_ended()
        return False

    async def _rules_have_moved_on(self) -> bool:
        """If so, a restart with the first arguments would undo an operator's change."""
        plan = self._job.plan
        with suppress(StreamSpiderError):
            stored = await self.rules()
            return plan.rules is None or digest_of(stored) != digest_of(plan.rules)
        return False


async def _spawn(started: float, link: socket.socket | None) -> Process:
    environment = os.environ | {
        # With this set, Scrapy looks for no scrapy.cfg.
        "SCRAPY_SETTINGS_MODULE": "streamspider.settings",
        # With -P, a worker imports from where this process does, and not from its folder.
        "PYTHONPATH": os.pathsep.join(sys.path),
        "PYTHONIOENCODING": "utf-8",
        "PYTHONUNBUFFERED": "1",
        STARTED: repr(started),
    }
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "streamspider.scrapy_glue.child"),
        stdin=PIPE,
        stdout=PIPE,
        stderr=STDOUT,
        env=environment,
        limit=_LONGEST_LINE,
        pass_fds=[link.fileno()] if link else [],
        # Or Ctrl-C would reach it twice, which Scrapy takes as an order to drop everything.
        start_new_session=True,
    )


def _ending(code: int) -> str:
    return f"exited with code {code}" if code > 0 else f"was killed by signal {-code}"
