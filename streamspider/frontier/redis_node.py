"""One address of Redis, whose connections are all replaced after a failure."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from redis import exceptions
from redis.exceptions import NoPermissionError

from streamspider.frontier.redis_pool import FAILURES, Call, Pool, is_refusal

_CALLS_AT_ONCE = 64  # to one server; each takes a connection, and so an open file
_PATIENCE = 8.0
_ABOUT_THE_CALL = (exceptions.AskError, exceptions.TryAgainError, exceptions.DataError)


class Node:
    """Nothing is retried here: a script that ran twice could hand a URL out twice.

    After a failure all connections are dropped, since the address may lead to another server by
    now. Those that stayed would hang, or reach a master that has been demoted.
    """

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options, self._pool = options, Pool(options)
        self._turn = asyncio.Semaphore(_CALLS_AT_ONCE)
        self._closing: set[asyncio.Task[None]] = set()

    async def run(self, calls: Sequence[Call], key: str, replicated: bool = False) -> list[Any]:
        async with self._using() as pool:
            replies = await pool.run(calls, key, replicated)
            # A replica answers reads without complaint, however stale they are.
            if not any(lua.writes for lua, _ in calls) and await pool.is_demoted():
                self._drop(pool)
            return replies

    async def command(self, *words: Any) -> Any:
        async with self._using() as pool:
            return await pool.command(*words)

    async def try_command(self, *words: Any) -> Any:
        """None if the command is forbidden."""
        async with self._using() as pool:
            return await pool.try_command(*words)

    async def deadline(self) -> float:
        """A time on the server's clock, before that at which a call made now would be given up."""
        seconds, microseconds = await self.command("TIME")
        patience = min(self.options["socket_timeout"] or _PATIENCE, _PATIENCE)
        return float(seconds + microseconds / 1e6 + patience)

    async def identify(self) -> dict[str, str]:
        """The server's `version`, `mode` and `role`."""
        async with self._using() as pool:
            return await pool.identify()

    async def unlink(self, keys: list[bytes]) -> None:
        """One at a time, as they may lie in different slots."""
        async with self._using() as pool:
            pipeline = pool.client.pipeline(transaction=False)
            for key in keys:
                pipeline.unlink(key)
            await pipeline.execute()

    async def listen(self, channel: str) -> AsyncIterator[str | None]:
        """Yield None once subscribed, then each message, until the connections are dropped."""
        async with self._using() as pool, pool.client.pubsub() as subscription:
            await subscription.subscribe(channel)
            patience, is_answer_due = self.options["socket_timeout"] or 30, True
            while not pool.is_dropped:
                message = None
                with suppress(TimeoutError):
                    async with asyncio.timeout(None) as wait:
                        with pool.ending(wait):
                            try:
                                message = await subscription.get_message(timeout=patience)
                            except NoPermissionError:
                                # The caller must still learn when the server may have changed.
                                message, patience = {"type": "subscribe"}, None
                if message is None and not pool.is_dropped:
                    if is_answer_due:
                        raise exceptions.TimeoutError("its connection has gone silent")
                    await subscription.ping()
                is_answer_due = message is None
                if message and message["type"] == "message":
                    yield message["data"].decode()
                elif message and message["type"] == "subscribe":
                    yield None

    def reconnect(self) -> None:
        """Calls under way run to their end, and later ones get new connections."""
        self._drop(self._pool)

    async def close(self) -> None:
        for closing in self._closing:
            closing.cancel()
        await asyncio.gather(self._pool.close(), *self._closing, return_exceptions=True)

    @asynccontextmanager
    async def _using(self) -> AsyncIterator[Pool]:
        async with self._turn:
            pool = self._pool
            pool.calls += 1
            try:
                yield pool
            except FAILURES as error:
                if _is_about_the_server(error):
                    self._drop(pool)
                raise
            finally:
                pool.calls -= 1

    def _drop(self, pool: Pool) -> None:
        if pool is self._pool:
            self._pool = Pool(self.options)
            closing = pool.drop()
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)


def _is_about_the_server(error: BaseException) -> bool:
    is_in_the_call = isinstance(error, _ABOUT_THE_CALL) or str(error).startswith("WRONGTYPE")
    return not (is_in_the_call or is_refusal(error))
