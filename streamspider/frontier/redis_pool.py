"""Connections to one Redis server, and what they have learnt of its role, replicas and memory."""

import asyncio
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any

import msgpack
from redis import exceptions
from redis.asyncio import ConnectionPool, Redis
from redis.exceptions import NoPermissionError, NoScriptError, RedisError, ResponseError

from streamspider.frontier.scripts import Script, script

Call = tuple[Script, bytes]  # with its packed arguments
FAILURES = (RedisError, OSError)
_REPLICA_WAIT_MILLISECONDS, _REPLICA_PROBE_MILLISECONDS = 1000, 100
# For how many seconds each answer of a server is relied on.
_ROLE_AGE, _REPLICAS_AGE, _REPLICA_PROBE_AGE, _MEMORY_AGE = 5.0, 1.0, 5.0, 0.05
_LARGE_CALL = 20_000  # bytes; memory is measured afresh before it
_ROOMY = 0.5  # of maxmemory; above it, memory is measured between calls too
_REFUSAL = re.compile(
    r"unknown (sub)?command|not (allowed|supported|available)|unsupported|ACL failure"
    r"|user executing the script",
    re.IGNORECASE,
)
# Redis refuses a script with no flags, before it runs, when it is over its maxmemory.
_ROOM_CHECK = "#!lua\nreturn 1"


def is_refusal(error: BaseException) -> bool:
    """Whether access rules, or a managed service, forbid the command."""
    return isinstance(error, NoPermissionError) or (
        type(error) is ResponseError and bool(_REFUSAL.search(str(error)))
    )


class Pool:
    """The connections made since the last failure, and what is known of the server behind them."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.client = Redis.from_pool(ConnectionPool(**options))
        self.calls, self.is_dropped = 0, False
        self._waits: set[asyncio.Timeout] = set()
        self._role_until = monotonic() + _ROLE_AGE
        self._has_replicas, self._replicas_until = False, 0.0
        self._scripts_see_memory: bool | None = None
        self._memory_used, self._memory_until = 0.0, 0.0

    async def command(self, *words: Any) -> Any:
        return await self.client.execute_command(*words)  # type: ignore[no-untyped-call]

    async def try_command(self, *words: Any) -> Any:
        try:
            return await self.command(*words)
        except ResponseError as error:
            if not is_refusal(error):
                raise
            return None

    async def identify(self) -> dict[str, str]:
        """By HELLO, which no access rule can forbid, and which a server in any state answers."""
        if hello := await self.try_command("HELLO", 2):
            pairs = zip(hello[::2], hello[1::2], strict=True)
            return {name.decode(): text.decode() for name, text in pairs if type(text) is bytes}
        info = await self.command("INFO")
        mode = info.get("redis_mode", "standalone")
        return {"version": str(info["redis_version"]), "mode": mode, "role": info.get("role", "")}

    async def is_demoted(self) -> bool:
        if monotonic() < self._role_until:
            return False
        self._role_until = monotonic() + _ROLE_AGE
        return (await self.identify())["role"] != "master"

    async def run(self, calls: Sequence[Call], key: str, replicated: bool = False) -> list[Any]:
        """In order, and in one round trip. With no `key`, a node runs them whatever its slots."""
        keys, memory = (1, key) if key else (0,), []
        if any(lua.writes for lua, _ in calls) and not await self._do_scripts_see_memory(key):
            if sum(len(arguments) for _, arguments in calls) > _LARGE_CALL:
                self._memory_until = 0
            memory = [await self._measure_memory(key)]
            if memory[0] > _ROOMY and len(calls) > 1:
                return [(await self.run([call], key, replicated))[0] for call in calls]
        commands = [("EVALSHA", lua.sha, *keys, arguments, *memory) for lua, arguments in calls]
        waits = replicated and await self._check_replicas()
        replies = await self._evaluate(commands, waits)
        if unknown := [n for n, each in enumerate(replies) if type(each) is NoScriptError]:
            for lua in {calls[n][0] for n in unknown}:
                await self.client.script_load(lua.source)
            again = await self._evaluate([commands[n] for n in unknown], waits)
            for n, reply in zip(unknown, again, strict=True):
                replies[n] = reply
        if failure := next((each for each in replies if isinstance(each, Exception)), None):
            raise failure
        return replies

    @contextmanager
    def ending(self, wait: asyncio.Timeout) -> Iterator[None]:
        """Cut this wait short if the pool is dropped."""
        self._waits.add(wait)
        try:
            yield
        finally:
            self._waits.remove(wait)

    def drop(self) -> asyncio.Task[None]:
        self.is_dropped = True
        for wait in self._waits:
            wait.reschedule(0)
        return asyncio.create_task(self._close_when_unused())

    async def close(self) -> None:
        with suppress(*FAILURES):
            await self.client.aclose()

    async def _close_when_unused(self) -> None:
        try:
            while self.calls:
                await asyncio.sleep(0.1)
        finally:
            await self.close()

    async def _evaluate(self, commands: Sequence[tuple[Any, ...]], waits: bool) -> list[Any]:
        """An error stands in place of its reply. redis-py's own would quote the arguments."""
        pipeline = self.client.pipeline(transaction=False)
        for words in commands:
            pipeline.execute_command(*words)
        if waits:  # WAIT covers the writes of its own connection only
            pipeline.execute_command("WAIT", 1, _REPLICA_WAIT_MILLISECONDS)
        replies: list[Any] = await pipeline.execute(raise_on_error=False)
        copies = replies.pop() if waits else 1
        if any(isinstance(reply, Exception) for reply in replies):
            return replies
        if isinstance(copies, Exception) and not is_refusal(copies):
            raise copies
        if isinstance(copies, Exception) or not copies:
            self._replicas_until = 0
            await self._check_replicas()
        return replies

    async def _check_replicas(self) -> bool:
        """Whether there is one to wait for. Losing the last is a failure, until the pool is new.

        It may have been promoted, and then all that this server confirms from now on is lost.
        """
        if monotonic() > self._replicas_until:
            has_replicas, age = await self._look_for_replicas()
            if self._has_replicas and not has_replicas:
                raise exceptions.ConnectionError("its replica has gone, and may have taken over")
            self._has_replicas, self._replicas_until = has_replicas, monotonic() + age
        return self._has_replicas

    async def _look_for_replicas(self) -> tuple[bool, float]:
        """Also for how long the answer holds."""
        if (info := await self.try_command("INFO", "replication")) is None:
            copies = await self.try_command("WAIT", 1, _REPLICA_PROBE_MILLISECONDS)
            return bool(copies), _REPLICA_PROBE_AGE
        found = any(type(each) is dict and each.get("state") == "online" for each in info.values())
        return found and await self.try_command("WAIT", 0, 0) is not None, _REPLICAS_AGE

    async def _do_scripts_see_memory(self, key: str) -> bool:
        if self._scripts_see_memory is None:
            [reply] = await self.run([(script("sees_memory"), msgpack.packb({}))], key)
            self._scripts_see_memory = bool(msgpack.unpackb(reply))
        return self._scripts_see_memory

    async def _measure_memory(self, key: str) -> float:
        """As a share of maxmemory. Without INFO, all that can be told is whether it is over."""
        if monotonic() > self._memory_until:
            if (info := await self.try_command("INFO", "memory")) and "maxmemory" in info:
                self._memory_used = info["maxmemory"] and info["used_memory"] / info["maxmemory"]
            else:
                try:
                    await self.try_command("EVAL", _ROOM_CHECK, 1, key)
                    self._memory_used = 0
                except exceptions.OutOfMemoryError:
                    self._memory_used = 1
            self._memory_until = monotonic() + _MEMORY_AGE
        return self._memory_used
