"""Watches crawls, through outages, so that any number of viewers cost Redis one status of each."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from streamspider.control import Control, Health, Status
from streamspider.control.control import names_of_crawls, operators_redis
from streamspider.control.health import verdict
from streamspider.dashboard.history import History, Sample
from streamspider.errors import InputError, ServerError, StreamSpiderError
from streamspider.reasons import Reason
from streamspider.rules.error_text import printable, quoted
from streamspider.servers.deployment import Deployment, Redis

logger = logging.getLogger(__name__)

_PAUSE = 2.0
SILENCE = 7.0  # a frozen Redis keeps its connections, so no error comes for a long time
_FAILURES = [reason.label for reason in Reason if reason.state == "failed"]


class Monitor:
    """What is known of one crawl. `status` is the last that was read, and may be stale."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.status: Status | None = None
        self.health = verdict("no_crawl", "The crawl has not been read yet.")
        self.is_current = False
        self.history = History()
        self._control: Control | None = None

    @property
    def control(self) -> Control:
        """Raises ServerError while the crawl cannot be reached."""
        if not (self._control and self.is_current):
            raise ServerError(self.health.summary)
        return self._control

    async def look(self, redis: Redis) -> None:
        self._control = self._control or await Control.join(redis, self.name)
        self.status = status = await self._control.status()
        self.health, self.is_current = status.health, True
        failures = sum(status.reasons.get(label, 0) for label in _FAILURES)
        totals = (status.pages, status.requests, status.errors, failures)
        self.history.record(Sample(status.time, *totals, status.queued, status.retrying))

    def fail(self, health: Health) -> None:
        if self.is_current:
            logger.warning("%s: %s", printable(self.name), printable(health.summary))
        self.health, self.is_current = health, False

    def disconnect(self) -> None:
        self._control = None


class Monitors:
    """Those of every crawl in one Redis, or of the one that is named."""

    def __init__(self, deployment: Deployment, name: str | None) -> None:
        self.deployment, self._only = deployment, name
        self.has_looked = asyncio.Event()
        self._monitors: dict[str, Monitor] = {}
        self._stand_in = Monitor(name or "")  # it says why there is no other

    def __iter__(self) -> Iterator[Monitor]:
        return iter(self._monitors.values() or [self._stand_in])

    def named(self, name: str) -> Monitor:
        """With no name, the only one. For a crawl that is not served, one that says so."""
        if name in self._monitors:
            return self._monitors[name]
        if not self._monitors or (not name and len(self._monitors) == 1):
            return next(iter(self))
        absent = Monitor(name)
        problem = f"There is no crawl named {quoted(name)} here." if name else "Choose a crawl."
        absent.fail(verdict("no_crawl", problem))
        return absent

    async def watch(self) -> None:
        """Never returns."""
        while True:
            with self._reporting():
                async with operators_redis(self.deployment) as redis:
                    await self._follow(redis)
            for monitor in self:
                monitor.disconnect()
            await asyncio.sleep(_PAUSE)

    async def _follow(self, redis: Redis) -> None:
        """Raises ServerError if a private server's folder has gone."""
        while True:
            await redis.revive()
            names = None
            with self._watchdog(redis), self._reporting():
                names = [self._only] if self._only else await names_of_crawls(redis)
            if names:
                monitors = [self._monitors.get(name) or Monitor(name) for name in names]
                for monitor in monitors:
                    with self._watchdog(redis), self._reporting(monitor):
                        await monitor.look(redis)
                self._monitors = {monitor.name: monitor for monitor in monitors}
            self.has_looked.set()
            await asyncio.sleep(_PAUSE)

    @contextmanager
    def _reporting(self, only: Monitor | None = None) -> Iterator[None]:
        try:
            yield
        except StreamSpiderError as error:
            state = "no_crawl" if isinstance(error, InputError) else "no_redis"
            self._fail(verdict(state, str(error)), only)

    @contextmanager
    def _watchdog(self, redis: Redis) -> Iterator[None]:
        silent = verdict("no_redis", f"Redis at {redis.connection.address} does not answer.")
        timer = asyncio.get_running_loop().call_later(SILENCE, self._fail, silent)
        try:
            yield
        finally:
            timer.cancel()

    def _fail(self, health: Health, only: Monitor | None = None) -> None:
        for monitor in [only] if only else self:
            monitor.fail(health)
        if not only:
            self.has_looked.set()
