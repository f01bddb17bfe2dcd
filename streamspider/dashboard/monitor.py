"""Watches one crawl, through outages, so that any number of viewers cost Redis one status."""

import asyncio
import logging

from streamspider.control import Control, Status
from streamspider.dashboard.history import History, Sample
from streamspider.errors import ServerError, StreamSpiderError
from streamspider.reasons import Reason
from streamspider.rules.error_text import printable
from streamspider.servers.deployment import Deployment

logger = logging.getLogger(__name__)

_PAUSE = 2.0
_FAILURES = [reason.label for reason in Reason if reason.state == "failed"]


class Monitor:
    """The one reader of a crawl's status, so that more viewers cost Redis no more.

    `status` is the last that was read. It is current only while there is no `problem`.
    """

    def __init__(self, deployment: Deployment, name: str | None) -> None:
        self.name = name
        self.status: Status | None = None
        self.problem: str | None = None
        self.history = History()
        self.has_looked = asyncio.Event()
        self._deployment = deployment
        self._control: Control | None = None

    async def control(self) -> Control:
        """Raises ServerError while the crawl cannot be reached."""
        await self.has_looked.wait()
        if self._control is None:
            raise ServerError(self.problem)
        return self._control

    async def watch(self) -> None:
        """Never returns."""
        while True:
            try:
                async with Control.open(self._deployment, self.name) as control:
                    # Stay with this crawl, though others may be created beside it.
                    self.name = control.name
                    while True:
                        self._record(await control.status())
                        self._control = control
                        await asyncio.sleep(_PAUSE)
            except StreamSpiderError as error:
                self._fail(str(error))
            await asyncio.sleep(_PAUSE)

    def _record(self, status: Status) -> None:
        self.status, self.problem = status, None
        failures = sum(status.reasons.get(label, 0) for label in _FAILURES)
        totals = (status.pages, status.requests, status.errors, failures)
        self.history.record(Sample(status.time, *totals, status.queued, status.retrying))
        self.has_looked.set()

    def _fail(self, problem: str) -> None:
        if self.problem is None:
            logger.warning("%s", printable(problem))
        self._control, self.problem = None, problem
        self.has_looked.set()
