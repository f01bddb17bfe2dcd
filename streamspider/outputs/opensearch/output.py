"""Pages into OpenSearch, a batch at a time. A page stays in the backlog until the index has it."""

import asyncio
import random
from itertools import islice

from streamspider.errors import InputError, ServerError
from streamspider.outputs.base import Destination, Output, Settle
from streamspider.outputs.delivery import Delivery
from streamspider.outputs.opensearch.client import Refusal
from streamspider.outputs.opensearch.index import Index
from streamspider.outputs.opensearch.url import parse_url
from streamspider.outputs.revisions import Revision

_BATCH_BYTES, _BATCH_PAGES = 4 * 2**20, 500
_GATHER = 0.05  # after a batch that was not full, as the server syncs each request to its disk
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 3.0
_TOO_LARGE = 413


class OpenSearchOutput(Output):
    """Halves its batches when the server refuses them, and lets them grow while it does not."""

    def __init__(self, settle: Settle, to: Destination) -> None:
        super().__init__(settle, to)
        self._index: Index | None = None
        self._room = _BATCH_BYTES

    def describe(self) -> str:
        return str(self._index.url) if self._index else "OpenSearch"

    async def prepare(self) -> None:
        try:
            await (await self._opened()).check()
        except Refusal as refusal:
            if not refusal.is_busy:
                raise ServerError(f"{self._explain(refusal)}.") from None

    async def _deliver(self) -> None:
        pause = 0.0
        while True:
            while not self._backlog:
                self._wake.clear()
                await self._wake.wait()
            batch = self._next_batch()
            is_all = len(batch) == len(self._backlog)
            try:
                await self._send(batch)
            except (Refusal, InputError) as error:
                # One failure is no news: a connection has gone stale, or a queue was full.
                if pause:
                    is_busy = isinstance(error, Refusal) and error.is_busy
                    self._begin_outage(self._explain(error), is_down=not is_busy)
                pause = min(2 * pause or _FIRST_PAUSE, _LONGEST_PAUSE)
                await asyncio.sleep(pause * random.uniform(0.5, 1))
                self._shed()
            else:
                pause = 0.0
                self._end_outage()
                await asyncio.sleep(_GATHER if is_all and len(batch) > 1 else 0)

    async def _release(self, timeout: float) -> None:
        if self._index:
            await self._index.close()

    async def _opened(self) -> Index:
        if self._index is None:
            self._index = Index(await asyncio.to_thread(parse_url, self._to.opensearch_url))
        return self._index

    def _next_batch(self) -> list[Delivery]:
        batch: list[Delivery] = []
        room = self._room
        for page in islice(self._backlog, _BATCH_PAGES):
            if (room := room - len(page.line)) < 0 and batch:
                break
            batch.append(page)
        return batch

    async def _send(self, batch: list[Delivery]) -> None:
        """Settle what can be settled. Raises the reason for which any other page must wait."""
        index, size = await self._opened(), sum(len(page.line) for page in batch)
        revisions = {page: revision for page in batch if (revision := Revision.of(page))}
        try:
            results = await index.apply(list(revisions.values())) if revisions else []
        except Refusal as refusal:
            # Whatever the refusal, since a proxy may hang up on a request that is too large.
            self._room = size // 2
            if refusal.status != _TOO_LARGE:
                raise
            if len(batch) == 1:
                why = f"its {size:,} bytes are more than {self.describe()} takes in one request"
                self._settle(self._backlog.popleft(), why)
            return
        refusals, waiting = dict(zip(revisions, results, strict=True)), {}
        for page in batch:
            self._backlog.popleft()
            if (failure := refusals.get(page)) and not failure.is_of_the_document:
                waiting[page] = failure
            else:
                self._settle(page, f"{self.describe()} rejects it: {failure}" if failure else None)
        self._backlog.extendleft(reversed(waiting))
        if waiting:
            self._room = size // 2
            raise next(iter(waiting.values()))
        self._room = min(max(self._room, size) * 5 // 4, _BATCH_BYTES)

    def _explain(self, error: Exception) -> str:
        return f"Pages cannot be sent to {self.describe()}: {error}"
