"""What a loop in Python is told of its crawl: the log, and why it has failed or given nothing."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable

from streamspider.control.results import Status
from streamspider.control.running.logs import LOG_LINE, Echoes
from streamspider.errors import InputError, ServerError, StreamSpiderError
from streamspider.rules.error_text import printable

_LEVELS = logging.getLevelNamesMapping()
_BAD_INPUT = "Error: "  # begins the last words of a worker that cannot load a setting's code
_MOST_HELD = 200


class LoopLog(logging.Handler):
    """Takes the lines of the workers, of their supervisor and of this process's own loggers."""

    def __init__(self, send: Callable[[int, str], None]) -> None:
        super().__init__()
        self._send, self._echoes, self._loop = send, Echoes(), asyncio.get_running_loop()
        self._started = asyncio.Event()
        self._held: deque[tuple[int, str]] = deque(maxlen=_MOST_HELD)
        self._levels: dict[int, int] = {}  # of each worker's last record
        self._last_error = self._last_warning = ""

    def hold_errors_until(self, started: asyncio.Event) -> None:
        """What keeps a crawl from starting is raised, and need not be logged as well."""
        self._started = started

    def relay(self, number: int, line: str) -> None:
        if parts := LOG_LINE.match(line):
            level = self._levels[number] = _LEVELS.get(parts["level"], logging.INFO)
            if not self._echoes.is_echo(number, parts["message"]):
                self.log(parts["level"], parts["text"])
        elif line:  # the rest of a record, a crash, or what a user's own code prints
            level = max(self._levels.get(number, logging.WARNING), logging.WARNING)
            self._tell(level, line, is_trouble=True)

    def log(self, level: str, message: str) -> None:
        number = _LEVELS.get(level, logging.INFO)
        if number >= logging.ERROR:
            self._last_error = message
        elif number == logging.WARNING:
            self._last_warning = message
        self._tell(number, message, is_trouble=number >= logging.ERROR)

    def emit(self, record: logging.LogRecord) -> None:
        self._loop.call_soon_threadsafe(self._send, record.levelno, self.format(record))

    def failure(self) -> StreamSpiderError:
        if self._held and self._held[-1][1].startswith(_BAD_INPUT):
            return InputError(self._held[-1][1].removeprefix(_BAD_INPUT))
        if self._held and not self._started.is_set():
            return ServerError("\n".join(text for _, text in self._held))
        self._release()
        causes = (self._last_error or "The crawl has failed.", self._last_warning)
        return ServerError(printable(" ".join(causes).strip()))

    def finish(self, empty: Status | None) -> None:
        """The crawl has ended well. `empty` is its status, if it has given the loop no page."""
        self._release()
        if empty:
            self._send(logging.WARNING, f"The crawl {empty.name} gave no page. {_why_none(empty)}")

    def _tell(self, level: int, text: str, is_trouble: bool) -> None:
        if self._started.is_set():
            self._release()
        elif is_trouble:
            return self._held.append((level, printable(text.expandtabs())))
        return self._send(level, printable(text.expandtabs()))

    def _release(self) -> None:
        while self._held:
            self._send(*self._held.popleft())


def _why_none(status: Status) -> str:
    if status.pages and not status.left:
        return (
            "Earlier runs have had all that it found, and nothing is new since. To look for "
            f"changes now, give expire=0. To start over, call Crawl({status.name!r}).reset()."
        )
    if not status.seen:
        return "It has no URLs: give it seeds that its rules allow."
    ends = ", ".join(f"{count:,} {reason}" for reason, count in status.reasons.items())
    left = f"; {status.left:,} left for the next run" if status.left else ""
    return f"Its URLs: {ends or 'none done'}{left}."
