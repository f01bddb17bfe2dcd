"""The way to Redis: one server, or the masters of a cluster."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import msgpack
from redis.asyncio import ConnectionPool, Redis
from redis.crc import key_slot
from redis.exceptions import NoScriptError, RedisError, ResponseError

from streamspider.errors import ServerError
from streamspider.frontier.redis_url import client_options, redact
from streamspider.frontier.scripts import Script, script

# Its debug lines ask a failed socket for its peer, which under uvloop raises in place of the error.
logging.getLogger("redis").setLevel(logging.INFO)

_CALLS_AT_ONCE = 64  # to one server; each takes a connection, and so an open file
_REPLICA_CHECK_SECONDS = 5
_REPLICA_WAIT_MILLISECONDS = 1000


class Outage(ServerError):
    """Redis did not carry a call out, or its reply was lost."""


class Node:
    """One server. Nothing is retried here: a script that ran twice could hand a URL out twice."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.client = Redis.from_pool(ConnectionPool(**options))
        self._turn = asyncio.Semaphore(_CALLS_AT_ONCE)
        self._replicas, self._replicas_checked = 0, float("-inf")

    async def run(self, lua: Script, prefix: str, arguments: bytes, replicated: bool) -> Any:
        async with self._turn:
            try:
                return await self._evaluate(lua, prefix, arguments, replicated)
            except NoScriptError:
                await self.client.script_load(lua.source)
                return await self._evaluate(lua, prefix, arguments, replicated)

    async def command(self, *words: Any) -> Any:
        async with self._turn:
            return await self.client.execute_command(*words)  # type: ignore[no-untyped-call]

    async def _evaluate(self, lua: Script, prefix: str, arguments: bytes, replicated: bool) -> Any:
        command = ("EVALSHA", lua.sha, 1, prefix, arguments)
        if not (replicated and await self._has_replicas()):
            return await self.client.execute_command(*command)  # type: ignore[no-untyped-call]
        # WAIT covers the writes of its own connection only, hence the pipeline.
        pipeline = self.client.pipeline(transaction=False)
        pipeline.execute_command(*command)
        pipeline.execute_command("WAIT", 1, _REPLICA_WAIT_MILLISECONDS)
        reply, copies = await pipeline.execute()
        if not copies:
            self._replicas_checked = float("-inf")
        return reply

    async def _has_replicas(self) -> bool:
        if time.monotonic() > self._replicas_checked + _REPLICA_CHECK_SECONDS:
            self._replicas = sum(
                isinstance(replica, dict) and replica.get("state") == "online"
                for replica in (await self.info("replication")).values()
            )
            self._replicas_checked = time.monotonic()
        return self._replicas > 0

    async def info(self, section: str) -> dict[str, Any]:
        """Empty where the server's access rules forbid the command."""
        try:
            return dict(await self.client.info(section))
        except ResponseError:
            return {}


class Connection:
    """Sends each call to the server that has its keys. Every failure is raised as an `Outage`."""

    def __init__(self, url: str, params: Mapping[str, Any] | None = None) -> None:
        self.address = redact(url)
        self._options = client_options(url, params or {})
        self._first = Node(self._options)
        self._nodes: dict[tuple[str, int], Node] = {}
        self._ranges: list[tuple[int, int, Node]] = []
        self._routes: dict[str, Node] = {}
        self._stale = False
        self.is_cluster = False

    async def open(self) -> None:
        with self._translated():
            await self._first.client.ping()
            version = str((await self._first.info("server")).get("redis_version", "7"))
            self.is_cluster = bool((await self._first.info("cluster")).get("cluster_enabled"))
            if self.is_cluster:
                await self._read_slots()
        if int(version.partition(".")[0]) < 7:
            raise ServerError(f"Redis at {self.address} is version {version}; 7 or later is needed")

    async def close(self) -> None:
        for node in (self._first, *self._nodes.values()):
            with suppress(RedisError, OSError):
                await node.client.aclose()

    @property
    def masters(self) -> list[Node]:
        return list(dict.fromkeys(node for _, _, node in self._ranges)) or [self._first]

    async def run(
        self, name: str, prefix: str, arguments: Mapping[str, Any], *, replicated: bool = False
    ) -> Any:
        """Run a script. Text in its result comes back as bytes.

        With `replicated`, return only once a replica has the writes, if the server has one.
        """
        packed = msgpack.packb(arguments, use_bin_type=False, unicode_errors="replace")
        with self._translated():
            node = await self._node_for(prefix)
            reply = await node.run(script(name), prefix, packed, replicated)
        return msgpack.unpackb(reply, raw=True, strict_map_key=False)

    async def command(self, name: str, key: str, *arguments: Any) -> Any:
        with self._translated():
            node = await self._node_for(key)
            return await node.command(name, key, *arguments)

    async def delete_matching(self, pattern: str) -> None:
        with self._translated():
            for node in self.masters:
                cursor = None
                while cursor != 0:
                    cursor, keys = await node.client.scan(cursor or 0, pattern, 1000)
                    pipeline = node.client.pipeline(transaction=False)
                    for key in keys:
                        pipeline.unlink(key)
                    await pipeline.execute()

    async def listen(self, channel: str) -> AsyncIterator[str | None]:
        """Yield None once subscribed, then each message, until the connection fails."""
        with self._translated():
            async with (await self._node_for(channel)).client.pubsub() as subscription:
                await subscription.subscribe(channel)
                while True:
                    message = await subscription.get_message(timeout=30)
                    if message is None:
                        # Finds out a connection that died silently, and keeps a live one open.
                        await subscription.ping()
                    elif message["type"] == "message":
                        yield message["data"].decode()
                    elif message["type"] == "subscribe":
                        yield None

    async def risks(self) -> list[str]:
        """Settings of the servers that can lose a crawl."""
        found = []
        with self._translated():
            for node in self.masters:
                memory = await node.info("memory")
                policy = memory.get("maxmemory_policy", "")
                if memory.get("maxmemory") and policy.startswith("allkeys"):
                    found.append(
                        f"Redis may evict the crawl's keys (maxmemory-policy {policy}), "
                        "which loses URLs. Set maxmemory-policy to noeviction."
                    )
                if (await node.info("persistence")).get("aof_enabled") == 0:
                    found.append(
                        "Redis does not persist each write (appendonly no), so a restart loses "
                        "the crawl back to its last snapshot, if any. Set appendonly to yes."
                    )
        return list(dict.fromkeys(found))

    @contextmanager
    def _translated(self) -> Iterator[None]:
        calling = asyncio.current_task()
        assert calling
        cancellations = calling.cancelling()
        try:
            yield
        except (RedisError, OSError) as error:
            self._stale = self.is_cluster
            if calling.cancelling() <= cancellations:
                problem = str(error) or type(error).__name__
                raise Outage(f"Redis at {self.address} cannot be used: {problem}") from error
        # redis-py writes under `wait_for`, which on Python 3.11 may swallow a cancellation.
        if calling.cancelling() > cancellations:
            raise asyncio.CancelledError

    async def _node_for(self, key: str) -> Node:
        if not self.is_cluster:
            return self._first
        if self._stale:
            await self._read_slots()
        tag = key[: key.find("}") + 1] or key
        if tag not in self._routes:
            slot = key_slot(key.encode())
            owners = [node for low, high, node in self._ranges if low <= slot <= high]
            if not owners:
                raise RedisError(f"no node of the cluster serves slot {slot}")
            self._routes[tag] = owners[0]
        return self._routes[tag]

    async def _read_slots(self) -> None:
        failure: Exception = RedisError("the cluster has no nodes")
        for address, node in [*self._nodes.items(), (None, self._first)]:
            try:
                slots = await node.command("CLUSTER", "SLOTS")
            except (RedisError, OSError) as error:
                failure = error
                if address:
                    self._nodes[address] = self._nodes.pop(address)  # ask it last from now on
                continue
            self._ranges = []
            for low, high, *servers in slots:
                # Replicas are noted too, since they can be asked when their master is gone.
                master, *_ = (self._node_at(*server[:2]) for server in servers)
                self._ranges.append((low, high, master))
            self._routes, self._stale = {}, False
            return
        raise failure

    def _node_at(self, host: bytes | None, port: int) -> Node:
        address = (host.decode() if host else str(self._options.get("host")), port)
        if address not in self._nodes:
            self._nodes[address] = Node({**self._options, "host": address[0], "port": port})
        return self._nodes[address]
