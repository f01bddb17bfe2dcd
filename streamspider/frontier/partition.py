"""One partition of a crawl: the URLs of some of its domains, under one hash tag."""

import re
from collections.abc import AsyncIterator, Collection, Sequence
from itertools import count
from typing import Any, NamedTuple

import msgpack
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from streamspider.frontier.batch import Batch, Claimed, Finished, Refetch, Trace
from streamspider.frontier.connection import Connection
from streamspider.frontier.entries import Answer, BrowserRoom, Claim, Entry, Slot
from streamspider.frontier.records import Record
from streamspider.frontier.versioned_rules import VersionedRules, milliseconds
from streamspider.reasons import Reason

_PAGE_SIZE = 300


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

    async def finish(
        self, versioned: VersionedRules, worker: str, batch: Batch, announce: bool
    ) -> Finished:
        fields = {name: getattr(batch, name) for name in Batch.__slots__}
        fields["lease"] = milliseconds(versioned.rules.lease)
        reply = await self._run_under(
            versioned, "finish", worker=worker, announce=announce, **fields
        )
        return Finished(
            [list(map(Answer, group[::2], group[1::2])) for group in reply[b"answers"]],
            [owner.decode() for owner in reply[b"owners"]],
            reply[b"news"],
            reply[b"slots"],
            reply[b"homes"],
            [Trace(url.decode(), key) for url, key in reply[b"traces"]],
        )

    async def claim(
        self,
        versioned: VersionedRules,
        worker: str,
        most: int,
        first_token: int,
        *,
        obey_robots: bool = True,
        announce: bool = False,
        slots: Sequence[Slot] = (),
        freed: Sequence[int] = (),
        tickets: Sequence[bytes] = (),
        browser: BrowserRoom = BrowserRoom(),  # noqa: B008
    ) -> Claimed:
        """With `announce`, other workers are told of URLs that this one leaves."""
        reply = await self._run_under(
            versioned,
            "claim",
            worker=worker,
            lease=milliseconds(versioned.rules.lease),
            version=versioned.version,
            most=most,
            first_token=first_token,
            obey_robots=obey_robots,
            announce=announce,
            slots=slots,
            freed=freed,
            tickets=tickets,
            browser=browser,
        )
        claims = [
            Claim(token, origin.decode(), domain.decode(), *rest)
            for token, origin, domain, *rest in reply[b"claims"]
        ]
        refetches = [Refetch(*refetch) for refetch in reply[b"refetches"]]
        wait, version = reply[b"wait"] / 1000, reply[b"version"]
        lent, to_carry = [Slot(*slot) for slot in reply[b"slots"]], reply[b"tickets"]
        leases, more = reply[b"leases"], reply[b"more"]
        return Claimed(
            claims,
            refetches,
            leases,
            more,
            wait,
            version,
            lent,
            to_carry,
            reply[b"unrendered"],
            reply[b"is_short"],
        )

    async def permit(self, versioned: VersionedRules, **arguments: Any) -> dict[bytes, Any]:
        return await self._run_under(
            versioned, "permit", lease=milliseconds(versioned.rules.lease), **arguments
        )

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

    async def failures(self, start: int, most: int) -> list[Failure]:
        """Newest first."""
        fingerprints = await self.command("ZREVRANGE", "failed", start, start + most - 1)
        stored = await self.command("HMGET", "failures", *fingerprints) if fingerprints else []
        return [
            read_failure(fingerprint, msgpack.unpackb(packed, raw=True))
            for fingerprint, packed in zip(fingerprints, stored, strict=True)
            if packed
        ]

    async def scan(self, command: str, key: str, *options: Any) -> AsyncIterator[Any]:
        cursor = None
        while cursor != 0:
            cursor, found = await self.command(
                command, key, cursor or 0, "COUNT", _PAGE_SIZE, *options
            )
            yield found

    def scan_containing(self, key: str, text: str) -> AsyncIterator[Any]:
        """Scan a sorted set for members that contain `text`, in which no sign is a wildcard."""
        return self.scan("ZSCAN", key, "MATCH", "*" + re.sub(r"([\\*?\[\]])", r"\\\1", text) + "*")

    async def _run_under(
        self, versioned: VersionedRules, script: str, **arguments: Any
    ) -> dict[bytes, Any]:
        """Run a script that does nothing, and says so, while the partition has older rules."""
        while True:
            reply: dict[bytes, Any] = await self.run(script, replicated=True, **arguments)
            if reply.get(b"version", versioned.version) >= versioned.version:
                return reply
            await self.install(versioned)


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
