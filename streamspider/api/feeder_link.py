"""The loop's end of a feeder: it starts that process, talks to it, and sees it out."""

import json
import logging
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import orjson

from streamspider.control.running.feeding import END, LOG, PAGE, TAKEN, WANTED, Order
from streamspider.errors import InputError, ServerError

Message = dict[str, Any]
logger = logging.getLogger("streamspider")


class FeederLink:
    """Only `wait` and `close` block, so that it can serve an event loop too."""

    def __init__(
        self, order: Order, environment: dict[str, str], folder: Path, is_temporary: bool
    ) -> None:
        """`folder` is the working one."""
        self._order, self._environment, self._folder = order, environment, folder
        self._is_temporary, self._temporary_folders = is_temporary, list[str]()
        self._process: subprocess.Popen[bytes] | None = None
        self._owner = os.getpid()
        self._outgoing, self._incoming, self._searched = bytearray(), bytearray(), 0
        self._holds_page = False
        self._closing: threading.Thread | None = None
        self._has_ended = self.is_stopped = self._is_shut = False

    @property
    def is_started(self) -> bool:
        return self._process is not None

    @property
    def is_over(self) -> bool:
        return self._has_ended or self.is_stopped

    @property
    def has_unsent(self) -> bool:
        return bool(self._outgoing)

    def fileno(self) -> int:
        return self._socket.fileno()

    def start(self) -> None:
        order, self._owner = self._order, os.getpid()
        try:
            if self._is_temporary:
                self._temporary_folders.append(folder := tempfile.mkdtemp(prefix="streamspider-"))
                order = replace(order, settings=order.settings | {"STREAMSPIDER_DATA_DIR": folder})
            self._process = self._spawn()
        except OSError as error:
            self._remove_folders()
            raise ServerError(f"The crawl cannot be started: {error}.") from None
        self._outgoing += json.dumps(asdict(order)).encode() + b"\n"

    def ask(self) -> None:
        """For the next page. The last one is then done."""
        self._outgoing += TAKEN * self._holds_page + WANTED
        self._holds_page = False
        self._send()

    def wait(self) -> None:
        """Until `receive` has something to do."""
        poll = select.poll()
        poll.register(self._socket, select.POLLIN | select.POLLOUT * self.has_unsent)
        poll.poll()

    def receive(self) -> Message | None:
        """The page that was asked for, if it has come. Raises if the crawl has failed."""
        self._send()
        is_open = self._read()
        while not self.is_stopped and (line := self._next_line()):
            kind, value = line
            if kind == PAGE:
                self._holds_page = True
                return dict(orjson.loads(value))
            if kind == END:
                self._has_ended = True
                if failure := json.loads(value):
                    raise (InputError if failure[0] else ServerError)(failure[1])
                return None
            _log(value)
        if not (is_open or self.is_stopped):
            raise ServerError("The process that ran the crawl has died.")
        return None

    def stop(self, is_page_done: bool) -> None:
        """Have the crawl stop. A page that is not done comes again in the next run."""
        self.is_stopped = True
        if self._is_ours() and not self._is_shut:
            self._is_shut = True
            self._outgoing += TAKEN * (self._holds_page and is_page_done)
            self._send()
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        """After `stop`: wait until the crawl's processes and its temporary folder are gone."""
        if self._closing:
            self._closing.join()
        elif self._is_ours():
            self._see_out()

    def close_in_thread(self) -> threading.Thread | None:
        """As `close`, without waiting. The interpreter does wait for it, before it exits."""
        if self._is_ours() and not self._closing:
            thread = _Closing(target=self._see_out)
            try:
                thread.start()
                self._closing = thread
            except RuntimeError:  # it is exiting already
                self._see_out()
        return self._closing

    def _is_ours(self) -> bool:
        """Whether there is a feeder, and not one that this process has only by being a fork."""
        return self.is_started and self._owner == os.getpid() and self.fileno() >= 0

    def _spawn(self) -> "subprocess.Popen[bytes]":
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(False)
        with theirs:
            return subprocess.Popen(
                [
                    *(sys.executable, "-P", "-m", "streamspider.control.running.feeder"),
                    *(str(theirs.fileno()), str(self._owner), *self._temporary_folders),
                ],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                cwd=self._folder,
                env=self._environment | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                pass_fds=[theirs.fileno()],
                # Ctrl-C is for the user's code, which may catch it and go on.
                start_new_session=True,
            )

    def _send(self) -> None:
        if self._outgoing:
            try:
                del self._outgoing[: self._socket.send(self._outgoing, socket.MSG_NOSIGNAL)]
            except BlockingIOError:
                pass
            except OSError:
                self._outgoing.clear()  # the feeder's last words are still to be read

    def _read(self) -> bool:
        """Whether more may come."""
        try:
            self._incoming += (chunk := self._socket.recv(2**20))
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return bool(chunk)

    def _next_line(self) -> tuple[bytes, bytes] | None:
        if (end := self._incoming.find(b"\n", self._searched)) < 0:
            self._searched = len(self._incoming)
            return None
        line, self._searched = bytes(self._incoming[:end]), 0
        del self._incoming[: end + 1]
        return line[:1], line[1:]

    def _see_out(self) -> None:
        assert self._process
        with self._socket:
            self._outgoing.clear()
            is_open = True
            while is_open:
                self.wait()
                is_open = self._read()
                while line := self._next_line():
                    if line[0] == LOG:
                        _log(line[1])
        self._process.wait()
        self._remove_folders()  # which the feeder has done, unless it was killed

    def _remove_folders(self) -> None:
        for folder in self._temporary_folders:
            shutil.rmtree(folder, ignore_errors=True)


class _Closing(threading.Thread):
    """Sees out the feeder of a loop that could not wait for that."""


def closing_threads() -> list[threading.Thread]:
    """A new crawl waits for these, or it would become part of the run that they are ending."""
    return [thread for thread in threading.enumerate() if isinstance(thread, _Closing)]


def _log(value: bytes) -> None:
    level, text = json.loads(value)
    logger.log(level, "%s", text)
