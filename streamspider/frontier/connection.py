"""The way to Redis: one server, the masters of a cluster, or the master that sentinels name."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import msgpack
from redis.exceptions import AuthenticationError, ResponseError

from streamspider.errors import InputError, ServerError
from streamspider.frontier import safeguards
from streamspider.frontier.redis_node import Node
from streamspider.frontier.redis_pool import FAILURES, is_refusal
from streamspider.frontier.redis_topology import Cluster, Sentinel, Topology
from streamspider.frontier.redis_url import address_of, client_options, sentinels_of
from streamspider.frontier.scripts import script

# Its debug lines ask a failed socket for its peer, which under uvloop raises in place of the error.
logging.getLogger("redis").setLevel(logging.INFO)


class Outage(ServerError):
    """Redis did not carry a call out, or its reply was lost."""


class Forbidden(Outage):
    """Redis's access rules do not allow a call."""


class Connection:
    """Sends each call to the server that has its keys. Every failure is raised as an `Outage`."""

    def __init__(self, url: str, params: Mapping[str, Any] | None = None) -> None:
        options, sentinels = client_options(url, params or {}), sentinels_of(url, params or {})
        self.address = address_of(url)
        self._topology = Sentinel(options, sentinels) if sentinels else Topology([Node(options)])
        self.expires_writes = False
        """Whether a write that has failed must never happen later, as it would in a frozen server
        that wakes. It costs a round trip. A worker has no need of it, as it tries again anyway."""
        self._unchecked_keys: set[str] = set()
        self._checked_keys: set[str] = set()

    @property
    def is_cluster(self) -> bool:
        return isinstance(self._topology, Cluster)

    @property
    def masters(self) -> list[Node]:
        return self._topology.masters

    async def open(self) -> None:
        with self._translated():
            first = await self._topology.node_for("")
            server = await first.identify()
            if server["mode"] == "cluster" and not isinstance(self._topology, Sentinel):
                self._topology = Cluster(first)
                await self._topology.refresh()
        if server["mode"] == "sentinel":
            raise InputError(
                f"Redis at {self.address} is a sentinel. "
                "Write REDIS_URL as redis+sentinel://HOST:PORT,HOST:PORT/MASTER."
            )
        if int((version := server["version"]).partition(".")[0]) < 7:
            raise ServerError(f"Redis at {self.address} is version {version}; 7 or later is needed")

    async def close(self) -> None:
        await self._topology.close()

    def expect_keys(self, keys: Iterable[str]) -> None:
        """Have the permissions for keys like these checked before anything more is written."""
        self._unchecked_keys |= set(keys) - self._checked_keys

    async def check_permissions(self, *more_commands: str) -> None:
        """A script that met a forbidden command would stop there, with half of its writes made."""
        keys = sorted(self._unchecked_keys or self._checked_keys)
        with self._translated():
            await self._topology.refresh()
            for node in self.masters:
                key = "" if self.is_cluster else keys[0]
                if missing := await safeguards.missing_permissions(node, key, keys, more_commands):
                    raise self._forbidden(f"its user may not {missing}")
        self._checked_keys.update(keys)
        self._unchecked_keys.difference_update(keys)

    async def risks(self, channel: str) -> list[str]:
        """Settings of the servers that can lose a crawl, and the safeguards that they forbid."""
        with self._translated():
            found = [await safeguards.risks(node, channel) for node in self.masters]
        return list(dict.fromkeys(risk for each in found for risk in each))

    async def run(
        self, name: str, prefix: str, arguments: Mapping[str, Any], *, replicated: bool = False
    ) -> Any:
        """Run a script. Text in its result comes back as bytes.

        With `replicated`, return only once a replica has the writes, if the server has one.
        """
        return (await self.run_all([(name, arguments)], prefix, replicated=replicated))[0]

    async def run_all(
        self,
        calls: Sequence[tuple[str, Mapping[str, Any]]],
        prefix: str,
        *,
        replicated: bool = False,
    ) -> list[Any]:
        """Run several in one round trip. After an outage, any of them may have been run."""
        scripts = [script(name) for name, _ in calls]
        writes = any(lua.writes for lua in scripts)
        if self._unchecked_keys and writes:
            await self.check_permissions()
        with self._translated():
            node = await self._topology.node_for(prefix)
            more = {"deadline": await node.deadline()} if self.expires_writes and writes else {}
            packed = (_packed({**arguments, **more}) for _, arguments in calls)
            replies = await node.run(list(zip(scripts, packed, strict=True)), prefix, replicated)
        return [msgpack.unpackb(reply, raw=True, strict_map_key=False) for reply in replies]

    async def command(self, name: str, key: str, *arguments: Any) -> Any:
        with self._translated():
            node = await self._topology.node_for(key)
            return await node.command(name, key, *arguments)

    async def delete_matching(self, pattern: str) -> None:
        with self._translated():
            await self._topology.refresh()
            for node in self.masters:
                cursor = None
                while cursor != 0:
                    words = ("SCAN", cursor or 0, "MATCH", pattern, "COUNT", 1000)
                    cursor, keys = await node.command(*words)
                    await node.unlink(keys)

    async def rewrite_log(self) -> None:
        """Have a single server rewrite its append-only file, and wait until it has."""
        with self._translated():
            [node] = self.masters
            await _await_rewrite(node)  # one that is under way began with the old data
            with suppress(ResponseError):  # another has begun since
                await node.command("BGREWRITEAOF")
            await _await_rewrite(node)

    async def listen(self, channel: str) -> AsyncIterator[str | None]:
        """Yield None once subscribed, then each message, until the server may have changed."""
        with self._translated():
            async for message in (await self._topology.node_for(channel)).listen(channel):
                yield message

    @contextmanager
    def _translated(self) -> Iterator[None]:
        calling = asyncio.current_task()
        assert calling
        cancellations = calling.cancelling()
        try:
            yield
        except FAILURES as error:
            self._topology.is_stale |= not is_refusal(error)
            if calling.cancelling() <= cancellations:
                raise self._outage(error) from error
        # redis-py writes under `wait_for`, which on Python 3.11 may swallow a cancellation.
        if calling.cancelling() > cancellations:
            raise asyncio.CancelledError

    def _outage(self, error: Exception) -> Outage:
        problem = str(error) or type(error).__name__
        if is_refusal(error):
            return self._forbidden(problem.rstrip(". "))
        if isinstance(error, AuthenticationError) and problem.startswith("HELLO"):
            problem = "it wants a password, which REDIS_URL does not give"
        elif "certificate is not valid for" in problem:
            problem = (
                f"{problem.rstrip('.')}. Have each server announce the name in its certificate, "
                "or add ssl_check_hostname=false to the query of REDIS_URL."
            )
        return Outage(f"Redis at {self.address} cannot be used: {problem}")

    def _forbidden(self, problem: str) -> Forbidden:
        return Forbidden(
            f"Redis at {self.address} cannot be used: {problem}. "
            "See docs/permissions.md for what is needed."
        )


def _packed(arguments: Mapping[str, Any]) -> bytes:
    return msgpack.packb(arguments, use_bin_type=False, unicode_errors="replace")


async def _await_rewrite(node: Node) -> None:
    while (await node.command("INFO", "persistence"))["aof_rewrite_in_progress"]:
        await asyncio.sleep(0.02)
