"""Idle connections that wait for another request."""

import asyncio
from collections import OrderedDict
from collections.abc import Hashable
from time import monotonic

from streamspider.transports.addresses import is_allowed
from streamspider.transports.base import AddressCheck
from streamspider.transports.http1.connection import HttpConnection

_SWEEP_INTERVAL = 1


class Pool:
    """When it is full, the connection that has been idle longest is closed."""

    def __init__(self, max_idle: int) -> None:
        self._max_idle = max_idle
        self._by_route: dict[Hashable, dict[HttpConnection, None]] = {}
        self._idle: OrderedDict[HttpConnection, tuple[Hashable, float]] = OrderedDict()
        self._sweeper: asyncio.TimerHandle | None = None

    def take(self, route: Hashable, may_connect: AddressCheck | None) -> HttpConnection | None:
        """The route's freshest connection whose peer this request may talk to."""
        for connection in reversed(self._by_route.get(route, ())):
            if (
                self._idle[connection][1] > monotonic()
                and connection.address is not None
                and is_allowed(connection.address, may_connect)
            ):
                self.forget(connection)
                return connection
        return None

    def put(self, route: Hashable, connection: HttpConnection, idle_time: float) -> None:
        if connection.closed:
            return
        self._by_route.setdefault(route, {})[connection] = None
        self._idle[connection] = (route, monotonic() + idle_time)
        if len(self._idle) > self._max_idle:
            self._close(next(iter(self._idle)))
        if self._sweeper is None:
            self._sweeper = asyncio.get_running_loop().call_later(_SWEEP_INTERVAL, self._sweep)

    def forget(self, connection: HttpConnection) -> None:
        if entry := self._idle.pop(connection, None):
            siblings = self._by_route[entry[0]]
            del siblings[connection]
            if not siblings:
                del self._by_route[entry[0]]

    def clear(self) -> None:
        for connection in list(self._idle):
            self._close(connection)
        if self._sweeper is not None:
            self._sweeper.cancel()
            self._sweeper = None

    def _close(self, connection: HttpConnection) -> None:
        self.forget(connection)
        connection.close()

    def _sweep(self) -> None:
        now = monotonic()
        for connection, (_, expires) in list(self._idle.items()):
            if expires <= now:
                self._close(connection)
        loop = asyncio.get_running_loop()
        self._sweeper = loop.call_later(_SWEEP_INTERVAL, self._sweep) if self._idle else None
