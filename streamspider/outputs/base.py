"""What all outputs share: a backlog, one task that delivers it, and the reporting of outages."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from streamspider.outputs.delivery import Delivery

logger = logging.getLogger(__name__)

Settle = Callable[[Delivery, str | None], None]


@dataclass(frozen=True, slots=True)
class Destination:
    """Whose pages these are, and where each kind of output puts them."""

    crawl: str
    folder: Path
    rabbitmq_url: str | None = field(repr=False)
    rabbitmq_queue: str
    worker: str
    rotate_size: int = 256 * 2**20
    loop_socket: int | None = None  # its file descriptor
    path: Path | None = None  # the file or folder that the user has named for one output
    opensearch_url: str | None = field(default=None, repr=False)
    database_link: Path | None = None  # for a link to the database, by which a search finds it


class Output(ABC):
    """Calls `settle` once for each page: when it is safe, or with why it never can be."""

    def __init__(self, settle: Settle, to: Destination) -> None:
        self.trouble: str | None = None
        self.down_since: float | None = None  # on the monotonic clock
        self._settle, self._to = settle, to
        self._backlog: deque[Delivery] = deque()
        self._wake = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    @abstractmethod
    def describe(self) -> str:
        """Where pages go, without any password."""

    @abstractmethod
    async def prepare(self) -> None:
        """Try the destination once. Raises a StreamSpiderError if it cannot be used."""

    @abstractmethod
    async def _deliver(self) -> None:
        """Deliver pages until cancelled, riding out every outage."""

    @abstractmethod
    async def _release(self, timeout: float) -> None:
        """Close the destination, and put any page still in flight back in the backlog."""

    @property
    def idle(self) -> bool:
        return not self._backlog

    @property
    def takes_pages(self) -> bool:
        """Whether more pages would get anywhere now."""
        return self.down_since is None

    def start(self) -> None:
        self._task = asyncio.create_task(self._deliver())

    def put(self, page: Delivery) -> None:
        self._backlog.append(page)
        self._wake.set()

    async def close(self, timeout: float) -> list[Delivery]:
        """Stop at once, and return the pages that were not settled."""
        if self._task is not None:
            self._task.cancel()
            await asyncio.wait([self._task])
        await self._release(timeout)
        left = list(self._backlog)
        self._backlog.clear()
        return left

    def _shed(self) -> None:
        """Drop the recalled pages from the backlog. Call it before an attempt, during an outage.

        The first one stays: only by delivering it can the output tell that it works again.
        """
        backlog, self._backlog = self._backlog, deque()
        for page in backlog:
            if page.is_recalled and self._backlog:
                self._settle(page, None)
            else:
                self._backlog.append(page)

    def _begin_outage(self, trouble: str, is_down: bool = True) -> None:
        """An output is not down if it only waits for room, as it would under any worker."""
        self.down_since = (self.down_since or time.monotonic()) if is_down else None
        if self.trouble is None:
            logger.warning("%s. Pages wait, and none is lost.", trouble.rstrip("."))
        self.trouble = trouble.rstrip(".")

    def _end_outage(self) -> None:
        if self.trouble is not None:
            logger.info("Pages are going to %s again.", self.describe())
            self.trouble = self.down_since = None
