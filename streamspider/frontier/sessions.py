"""The cookies that all workers share, for a login or for a domain. They are never exported."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import msgpack

from streamspider.frontier.frontier import Frontier

Persist = Callable[[Callable[[], Awaitable[Any]]], Awaitable[Any]]


class Session(NamedTuple):
    """Stored as an array, so a field may be added only at the end."""

    cookies: Sequence[list[Any]] = ()
    number: int = 0  # of its login. What was sent under another must not change its cookies.
    login: int = 0  # a hash of the `[[login]]` that has opened it; 0 once it has lapsed
    proof: str = ""  # a page that shows whether it still holds
    holder: str = ""  # the worker that is logging in
    refusals: int = 0  # in a row
    expires: int = 0  # when a domain's may be dropped, if no cookie is set before; 0: never

    def is_like(self, other: "Session") -> bool:
        """Whether they differ at most in their cookies."""
        return self._replace(cookies=()) == other._replace(cookies=())


class Sessions:
    """Every call rides out an outage of Redis."""

    def __init__(self, frontier: Frontier, worker: str, persist: Persist) -> None:
        self._frontier, self.worker, self._persist = frontier, worker, persist
        self._catalog = frontier.catalog
        self._changing: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def read(self, name: str) -> Session:
        return _unpack(await self._read(name))

    async def change(self, name: str, change: Callable[[Session], Session]) -> Session:
        """Store `change(session)`. It may be called again, even with its own result."""
        async with self._changing.setdefault(name, asyncio.Lock()):
            stored = await self._read(name)
            while (new := change(old := _unpack(stored))) != old:
                arguments: dict[str, Any] = {
                    "name": name,
                    "expected": stored,
                    "packed": msgpack.packb(new),
                }
                arguments["time"] = time.time_ns() // 1_000_000
                run = self._catalog.connection.run
                swap = partial(run, "swap", self._catalog.prefix, arguments, replicated=True)
                if (stored := await self._persist(swap)) == arguments["packed"]:
                    break
            return new

    async def is_alive(self, worker: str) -> bool:
        pulse = await self._persist(self._catalog.pulse)
        return any(each["id"] == worker for each in pulse.workers)

    async def pause(self, domain: str, credentials: str, error: str) -> None:
        """Leave the domain alone, since the credentials with this hash have been refused."""
        run = partial(self._frontier.partition_of(domain).run, "override", replicated=True)
        await self._persist(partial(run, domain=domain, refused=credentials, error=error))

    async def resume_unless(self, domain: str, credentials: str) -> None:
        """End such a pause, unless it was for these very credentials."""
        partition = self._frontier.partition_of(domain)
        await self._persist(partial(partition.end_refusal, domain, credentials))

    async def _read(self, name: str) -> bytes:
        key = self._catalog.prefix + "sessions"
        read = partial(self._catalog.connection.command, "HGET", key, name)
        return await self._persist(read) or b""


def _unpack(packed: bytes) -> Session:
    return Session(*msgpack.unpackb(packed)[: len(Session._fields)]) if packed else Session()
