"""What outputs to a disk share: pages are gathered into batches, and synced in a thread."""

import asyncio
import tempfile
from abc import abstractmethod
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from streamspider.errors import ServerError
from streamspider.outputs.base import Destination, Output, Settle
from streamspider.outputs.delivery import Delivery
from streamspider.outputs.pagefile import make_folder

BATCH_BYTES = 8 * 2**20
# The more pages the last batch had, the longer the next one gathers. A lone page is written at
# once, and a busy crawl settles at some twenty syncs a second.
GATHER_PER_PAGE = 0.01
LONGEST_GATHER = 0.05
RETRY_INTERVAL = 0.5


class DiskOutput(Output):
    """Writes under one folder. A batch stays in the backlog until it is synced."""

    def __init__(self, settle: Settle, to: Destination, folder: Path) -> None:
        super().__init__(settle, to)
        self._folder = folder
        # Its own thread keeps writing and closing in order, and clear of other blocking work.
        self._thread = ThreadPoolExecutor(1, "streamspider-pages")
        self._released = False

    async def prepare(self) -> None:
        try:
            await asyncio.wrap_future(self._thread.submit(self._try_folder))
        except OSError as error:
            other = "name another path" if self._to.path else "set STREAMSPIDER_PAGES_DIR"
            raise ServerError(f"{self._explain(error)}. Mend that, or {other}.") from None

    async def _deliver(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            while not self._backlog:
                self._wake.clear()
                await self._wake.wait()
            batch, full = self._next_batch()
            try:
                failures = await loop.run_in_executor(self._thread, self._commit, batch)
            except (OSError, MemoryError) as error:
                self._begin_outage(self._explain(error))
                await asyncio.sleep(RETRY_INTERVAL)
                self._shed()
                continue
            self._end_outage()
            for page in batch:
                self._settle(self._backlog.popleft(), failures.get(page))
            if len(batch) > 1 and not full:
                await asyncio.sleep(min(GATHER_PER_PAGE * (len(batch) - 1), LONGEST_GATHER))

    async def _release(self, timeout: float) -> None:
        if not self._released:
            self._released = True
            closing = asyncio.wrap_future(self._thread.submit(self._close))
            self._thread.shutdown(wait=False)
            await asyncio.wait([closing], timeout=timeout)

    def _next_batch(self) -> tuple[list[Delivery], bool]:
        """The oldest pages, and whether they fill the batch or the file."""
        room, most = self._room()
        batch = []
        for page in islice(self._backlog, most):
            batch.append(page)
            room -= len(page.line)
            if room <= 0:
                return batch, True
        return batch, len(batch) == most

    def _explain(self, error: Exception) -> str:
        if isinstance(error, FileExistsError):
            cause = f"{error.filename} is in the way"
        else:
            cause = getattr(error, "strerror", None) or type(error).__name__
        return f"Pages cannot be written to {self._place()}: {cause}"

    def _place(self) -> str:
        """What an error names."""
        return str(self._folder)

    @abstractmethod
    def _room(self) -> tuple[int, int | None]:
        """The bytes that the next batch may have, and the pages if those are limited too."""

    # The methods below run in the thread.

    def _try_folder(self) -> None:
        make_folder(self._folder)
        tempfile.TemporaryFile(dir=self._folder).close()

    @abstractmethod
    def _commit(self, batch: list[Delivery]) -> dict[Delivery, str]:
        """Make the pages safe, and return those that never can be, with why.

        After an OSError they all come again.
        """

    @abstractmethod
    def _close(self) -> None:
        """Let go of what is open."""
