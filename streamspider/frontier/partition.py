"""One partition of a crawl: the URLs of some of its domains, under one hash tag."""

import re
from collections.abc import AsyncIterator, Collection, Sequence
from itertools import count
from typing import Any, NamedTuple

import msgpack
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from streamspider.frontier.batch import Batch, Claimed, Finished, Trace, Wish
from streamspider.frontier.connection import Connection
from streamspider.frontier.entries import Entry
from streamspider.frontier.records import Record
from streamspider.frontier.versioned_rules import VersionedRules, milliseconds
from streamspider.reasons import Reason

_PAGE_SIZE, _SEARCHED = 300, 3000


class Queued(NamedTuple):
    origin: str
    domain: str
    entry: bytes
    place: int


class Failure(NamedTuple):
    fingerprint: bytes
    origin: str
    domain: str
    entry: Entry
    priority: int
    reason: Reason
    error: str
    time: int
    referrer: bytes = b""


def partition_prefix(name: str, index: int, partitions: int) -> str:
    """A prefix whose slot lies in the partition's own share of the slots, so they spread evenly."""
    prefixes = (f"ss:{{{name}:{index}:{salt}}}:" for salt in count())
    return next(
        prefix
        for prefix in prefixes
        if key_slot(prefix.encode()) * partitions // REDIS_CLUSTER_HASH_SLOTS == index
    )


class Partition:
    def __init__(self, connection: Connection, prefix: str, channel: str) -> None:
        self.connection, self.prefix, self._channel = connection, prefix, channel

    async def run(self, script: str, *, replicated: bool = False, **arguments: Any) -> Any:
        arguments["channel"] = self._channel
        return await self.connection.run(script, self.prefix, arguments, replicated=replicated)

    async def command(self, name: str, key: str, *arguments: Any) -> Any:
        return await self.connection.command(name, self.prefix + key, *arguments)

    async def install(self, versioned: VersionedRules) -> None:
        """Give the partition these rules, unless it has them or newer ones."""
        continuous = versioned.rules.mode == "continuous"
        if await self.run(
            "install",
            version=versioned.version,
            continuous=continuous,
            switches=versioned.switches(),
            purpose=versioned.rules.purpose,
            tdmrep=versioned.rules.is_for_ai,
            address_parallelism=versioned.rules.address_parallelism,
            max_pages=versioned.rules.max_pages,
            limits=versioned.limits(),
        ):
            for waiting in ("deferred", "ready", "unrendered"):
                await self.wake(waiting)

    async def wake(self, which: str) -> None:
        cursor = await self.run("wake", set=which, cursor="0")
        while cursor != b"0":
            cursor = await self.run("wake", set=which, cursor=cursor)

    async def end_refusal(self, domain: str, unless: str = "") -> None:
        """Resume a domain that is paused for its login, `unless` that had this hash."""
        await self.run("override", replicated=True, domain=domain, offered=unless)
        await self.wake(f"hosts:{domain}")

    async def exchange(
        self,
        versioned: VersionedRules,
        worker: str,
        batches: Sequence[Batch],
        wish: Wish | None = None,
        announce: bool = False,
    ) -> tuple[list[Finished], Claimed | None]:
        """Finish the batches and then claim, all in one round trip.

        Each is a script of its own, so that none holds Redis for long.
        """
        common = {"worker": worker, "lease": milliseconds(versioned.rules.lease)}
        calls = [
            ("finish", common | {"announce": announce} | {n: getattr(b, n) for n in b.__slots__})
            for b in batches
        ]
        if wish:
            calls.append(("claim", common | {"version": versioned.version} | wish._asdict()))
        replies = await self._run_under(versioned, calls)
        claimed = Claimed.of(replies.pop()) if wish else None
        return list(map(Finished.of, replies)), claimed

    async def finish(
        self, versioned: VersionedRules, worker: str, batch: Batch, announce: bool
    ) -> Finished:
        return (await self.exchange(versioned, worker, [batch], announce=announce))[0][0]

    async def permit(self, versioned: VersionedRules, **arguments: Any) -> dict[bytes, Any]:
        arguments["lease"] = milliseconds(versioned.rules.lease)
        return (await self._run_under(versioned, [("permit", arguments)]))[0]

    async def reconcile(
        self,
        worker: str,
        tokens: Collection[int],
        last_token: int = 2**53,
        released: Collection[int] = (),
    ) -> list[int]:
        """Return what the worker does not know it holds. The result is what it has lost.

        Tokens after `last_token` are left alone: they were asked for while this call was under way.
        """
        arguments = {"worker": worker, "tokens": list(tokens), "last_token": last_token}
        arguments["released"] = list(released)
        while True:
            lost, more = await self.run("reconcile", replicated=True, **arguments)
            if not more:
                return list(lost)

    async def sweep(self, idle: float, pause: float, run_age: float = 0) -> int:
        """What was seen within `run_age` stays, lest a long run take it for new and never end."""
        idle, kept, pause = map(milliseconds, (idle, max(idle, run_age), pause))
        return int(await self.run("sweep", idle=idle, kept=kept, pause=pause))

    async def bring_back(self) -> None:
        """Queue every URL that has been set aside, to be judged again."""
        async for origins in self.scan("HSCAN", "origins"):
            for name, packed in origins.items():
                if b"aside" in msgpack.unpackb(packed, raw=True):
                    await self.run("bring_back", origin=name)

    async def record_of(self, fingerprint: bytes) -> tuple[Record, bool]:
        """Also whether the URL is queued or being fetched."""
        facts = await self.run("inspect", fingerprint=fingerprint, origin="", domain="", rule=0)
        is_pending = facts.get(b"reason") in (Reason.QUEUED, Reason.DOUBTFUL)
        return Record.unpack(facts.get(b"record", b"")), is_pending

    async def trace(self, keys: Sequence[bytes], are_on_trail: bool) -> list[Trace]:
        found = await self.run("trace", keys=keys, are_on_trail=are_on_trail)
        return [Trace(url.decode(), key) for url, key in found]

    async def robots_texts(self, origins: Sequence[str]) -> list[tuple[bytes, bytes]]:
        """Each one's robots.txt, and the rules of its tdmrep.json."""
        fields = (field for origin in origins for field in (origin, f"{origin} tdmrep"))
        texts = [text or b"" for text in await self.command("HMGET", "robots", *fields)]
        return list(zip(texts[::2], texts[1::2], strict=True))

    async def current_robots(self, origins: Sequence[str]) -> dict[str, bytes]:
        """The robots.txt of those that have one which has not expired."""
        texts = await self.run("current_robots", origins=origins)
        return {origin: text for origin, text in zip(origins, texts, strict=True) if text}

    async def is_leased(self, origin: str, target: str) -> bool:
        for worker in await self.command("ZRANGE", "holders", 0, -1):
            for lease in await self.command("HVALS", f"leases:{worker.decode()}"):
                at, _, entry, *_ = msgpack.unpackb(lease, raw=True)
                if at.decode() == origin and Entry.unpack(entry).target == target:
                    return True
        return False

    async def queued(self) -> AsyncIterator[list[Queued]]:
        """Every queued entry, in batches. One that moves meanwhile may come twice or not at all."""
        async for origins in self.scan("HSCAN", "origins"):
            for name, packed in origins.items():
                origin, record = name.decode(), msgpack.unpackb(packed, raw=True)
                domain = record[b"domain"].decode()
                for queue, size in (("q:", b"found"), ("r:", b"revisits")):
                    if record[size]:
                        async for entries in self.scan("ZSCAN", queue + origin):
                            yield [Queued(origin, domain, e, int(float(p))) for e, p in entries]

    async def deferred(self) -> AsyncIterator[list[Queued]]:
        """The entries that have left their queues until the next run, in batches."""
        async for members in self.scan("ZSCAN", "deferred"):
            parts = ((*member.split(b"\0", 2), place) for member, place in members)
            yield [Queued(o.decode(), d.decode(), e, int(float(p))) for o, d, e, p in parts]

    async def timed(self, which: str) -> AsyncIterator[list[tuple[bytes, str, bytes]]]:
        """The members of "retry" or "later", in batches, each with its origin and its entry."""
        async for members in self.scan("ZSCAN", which):
            found = await self.run("unpack_timed", members=[member for member, _ in members])
            yield [(member, origin.decode(), entry) for member, origin, entry in found]

    async def failures(self, fingerprints: Sequence[bytes]) -> list[Failure]:
        """Of those that are still on the list."""
        stored = await self.command("HMGET", "failures", *fingerprints) if fingerprints else []
        return [
            read_failure(fingerprint, msgpack.unpackb(packed, raw=True))
            for fingerprint, packed in zip(fingerprints, stored, strict=True)
            if packed
        ]

    async def scan(self, command: str, key: str, containing: str = "") -> AsyncIterator[Any]:
        """Scan a hash or a sorted set, or only for the names `containing` some text."""
        pattern = "*" + re.sub(r"([\\*?\[\]])", r"\\\1", containing) + "*"
        options = ("COUNT", _SEARCHED, "MATCH", pattern) if containing else ("COUNT", _PAGE_SIZE)
        cursor = None
        while cursor != 0:
            cursor, found = await self.command(command, key, cursor or 0, *options)
            yield found

    async def _run_under(
        self, versioned: VersionedRules, calls: Sequence[tuple[str, dict[str, Any]]]
    ) -> list[dict[bytes, Any]]:
        """Run scripts that do nothing, and say so, while the partition has older rules."""
        calls = [(name, arguments | {"channel": self._channel}) for name, arguments in calls]
        replies = await self.connection.run_all(calls, self.prefix, replicated=True)
        for n, call in enumerate(calls):
            while replies[n].get(b"version", versioned.version) < versioned.version:
                await self.install(versioned)
                [replies[n]] = await self.connection.run_all([call], self.prefix, replicated=True)
        return replies


def read_failure(fingerprint: bytes, stored: list[Any]) -> Failure:
    origin, domain, entry, priority, reason, error, time, *referrer = stored
    return Failure(
        fingerprint,
        origin.decode(),
        domain.decode(),
        Entry.unpack(entry),
        priority,
        Reason(reason),
        error.decode(errors="replace"),
        time,
        *referrer,  # which format 1 lacks
    )
