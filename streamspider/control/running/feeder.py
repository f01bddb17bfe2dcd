"""The process that runs a crawl for a loop in Python, and hands it one page at a time.

It is a process of its own so that it can stop the workers and clear up, however the loop's process
ends. Arguments: the descriptor of its socket, that process's id, and any temporary data folder.
"""

import asyncio
import gc
import json
import logging
import os
import shutil
import signal
import socket
import sys
from asyncio import StreamReader, StreamWriter
from collections import deque
from contextlib import suppress

from streamspider.control.running.feeding import END, LOG, PAGE, TAKEN, WANTED, Order
from streamspider.control.running.job import Job, checked_job, deployment_of, existing_name
from streamspider.control.running.loop_log import LoopLog
from streamspider.control.running.supervisor import Supervisor, open_redis
from streamspider.errors import InputError, ServerError, StreamSpiderError

_ANY_LENGTH = sys.maxsize // 2  # of a line: workers bound their pages, and how many wait
_PATIENCE = 30.0  # with workers that do not stop
_PARENT_POLL = 0.5


class Feeder:
    """Passes pages from the workers to the loop, and its word that it has taken each back."""

    def __init__(self, reader: StreamReader, writer: StreamWriter, parent: int) -> None:
        self._reader, self._writer, self._parent = reader, writer, parent
        self._log = LoopLog(lambda level, text: self._send(LOG, [level, text]))
        self._links: set[StreamWriter] = set()
        self._pages: deque[tuple[bytes, StreamWriter]] = deque()
        self._giver: StreamWriter | None = None  # the worker whose page was sent last
        self._is_wanted = False
        self._left = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()

    async def run(self, order: Order) -> None:
        logging.basicConfig(level=logging.INFO, handlers=[self._log], format="%(message)s")
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self._left.set)
        self._tasks |= {asyncio.create_task(each) for each in (self._listen(), self._watch())}
        try:
            await self._crawl(await _job_of(order), order.workers)
        except StreamSpiderError as error:
            self._send(END, [isinstance(error, InputError), str(error)])
        else:
            self._send(END, None)
        self._writer.close()
        with suppress(OSError, TimeoutError):
            await asyncio.wait_for(self._writer.wait_closed(), _PATIENCE)

    async def _crawl(self, job: Job, workers: int) -> None:
        async with open_redis(job) as redis:
            supervisor = Supervisor(job, redis, self._log, self._connect)
            self._log.hold_errors_until(supervisor.any_joined)
            self._tasks.add(asyncio.create_task(self._stop_when_left(supervisor)))
            has_ended_well = await supervisor.run(workers)
            if self._left.is_set():  # which a loop that has left does not hear
                raise ServerError("The crawl was stopped by a signal.")
            if not has_ended_well:
                raise self._log.failure()
            self._log.finish(None if self._giver else await supervisor.status())

    async def _stop_when_left(self, supervisor: Supervisor) -> None:
        await self._left.wait()
        for link in self._links:
            # Only half of it, or a worker might fail to write before it has read of its last page.
            with suppress(OSError):
                link.write_eof()
        supervisor.stop()
        await asyncio.sleep(_PATIENCE)
        supervisor.stop()

    async def _listen(self) -> None:
        with suppress(OSError):
            while word := await self._reader.read(1):
                if word == WANTED:
                    self._is_wanted = True
                    self._give()
                elif word == TAKEN and self._giver in self._links and not self._left.is_set():
                    self._giver.write(TAKEN)
        self._left.set()

    async def _watch(self) -> None:
        """The socket outlasts the loop's process, if a fork of that holds it too."""
        while os.getppid() == self._parent:
            await asyncio.sleep(_PARENT_POLL)
        self._left.set()

    def _connect(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        self._tasks.add(task := asyncio.create_task(self._receive(ours)))
        task.add_done_callback(self._tasks.discard)
        return theirs

    async def _receive(self, link: socket.socket) -> None:
        reader, writer = await asyncio.open_unix_connection(sock=link, limit=_ANY_LENGTH)
        self._links.add(writer)
        with suppress(OSError):
            while (line := await reader.readline()).endswith(b"\n"):
                self._pages.append((line, writer))
                self._give()
        self._links.remove(writer)
        writer.close()
        # Their URLs return to the frontier, so the loop would get these pages twice.
        self._pages = deque(page for page in self._pages if page[1] is not writer)

    def _give(self) -> None:
        if self._is_wanted and self._pages and not self._left.is_set():
            (line, self._giver), self._is_wanted = self._pages.popleft(), False
            self._write(PAGE + line)

    def _send(self, kind: bytes, value: object) -> None:
        self._write(kind + json.dumps(value).encode() + b"\n")

    def _write(self, line: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(line)


async def _job_of(order: Order) -> Job:
    deployment = deployment_of(order.settings)
    job = checked_job(order.arguments, order.settings, deployment)
    if job.plan.rules is None:
        await existing_name(deployment, job.plan.name)
    return job


async def _serve(link: socket.socket, parent: int) -> None:
    reader, writer = await asyncio.open_unix_connection(sock=link, limit=_ANY_LENGTH)
    if (line := await reader.readline()).endswith(b"\n"):
        await Feeder(reader, writer, parent).run(Order(**json.loads(line)))


def main() -> None:
    descriptor, parent, *folders = sys.argv[1:]
    gc.freeze()  # or the collector would go through every module at exit, while the loop waits
    try:
        asyncio.run(_serve(socket.socket(fileno=int(descriptor)), int(parent)))
    finally:
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
