"""A crawl in Redis: its catalog and its partitions."""

from collections.abc import Callable, Iterable, Sequence
from typing import Self

from streamspider.errors import InputError
from streamspider.frontier.batch import Batch, in_parts
from streamspider.frontier.catalog import Catalog, Pulse, crawl_names
from streamspider.frontier.census import is_drained, pages_spent
from streamspider.frontier.connection import Connection
from streamspider.frontier.entries import Answer, Offer
from streamspider.frontier.fingerprints import shard_of
from streamspider.frontier.partition import Partition, partition_prefix
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.rules import Rules

MAX_PARTITIONS = 256
_PARTITIONS_PER_MASTER = 4


def default_partitions(connection: Connection) -> int:
    """Enough that a cluster can grow, and no more, as each one is a call of its own."""
    if not connection.is_cluster:
        return 1
    return min(_PARTITIONS_PER_MASTER * len(connection.masters), MAX_PARTITIONS)


class Frontier:
    def __init__(self, catalog: Catalog, versioned: VersionedRules, partitions: int) -> None:
        self.catalog, self.versioned_rules = catalog, versioned
        self.connection, self.name = catalog.connection, catalog.name
        self.channel = catalog.channel
        self.partitions = [
            Partition(self.connection, partition_prefix(self.name, index, partitions), self.channel)
            for index in range(partitions)
        ]

    @property
    def rules(self) -> Rules:
        return self.versioned_rules.rules

    @classmethod
    async def join(cls, connection: Connection, name: str) -> Self:
        catalog = Catalog(connection, name)
        if stored := await catalog.read():
            return cls(catalog, *stored)
        names = await crawl_names(connection)
        known = f"It has: {', '.join(names)}." if names else "It has no crawls."
        raise InputError(
            f"There is no crawl named {name!r} in Redis at {connection.address}. {known} "
            "Start one from seeds or a crawl file."
        )

    @classmethod
    async def apply(
        cls,
        connection: Connection,
        name: str,
        change: Callable[[Rules | None], Rules],
        partitions: int | None = None,
        upgrade: bool = False,
    ) -> tuple[Self, VersionedRules | None]:
        """Create the crawl or change its rules. Also returns the rules that it had."""
        catalog = Catalog(connection, name)
        old, versioned, count = await catalog.change(
            change, partitions or default_partitions(connection), upgrade
        )
        frontier = cls(catalog, versioned, count)
        for partition in frontier.partitions:
            await partition.install(versioned)
        for domain in {login.domain for login in old.rules.logins} if old else ():
            if all(login.domain != domain for login in versioned.rules.logins):
                await frontier.partition_of(domain).end_refusal(domain)
        return frontier, old

    async def reload(self) -> None:
        """Take up the stored rules. If Redis has lost the crawl, store these again."""
        while not (stored := await self.catalog.read()):
            await self.catalog.store(
                self.rules, self.versioned_rules.numbers, len(self.partitions), 0
            )
        if stored[0].version != self.versioned_rules.version:
            self.versioned_rules = stored[0]

    def partition_holding(self, key: bytes) -> Partition:
        """The first byte of a fingerprint, or of a digest, is its shard."""
        return self.partitions[key[0] % len(self.partitions)]

    def partition_of(self, domain: str) -> Partition:
        return self.partitions[shard_of(domain) % len(self.partitions)]

    async def offer(self, offers: Iterable[Offer]) -> list[tuple[Offer, Answer]]:
        """Offer URLs from outside a worker's batches, and wake the workers."""
        results: list[tuple[Offer, Answer]] = []
        for index, part in in_parts(offers, len(self.partitions)):
            batch, partition = Batch(offers=[(part, b"")]), self.partitions[index]
            finished = await partition.finish(self.versioned_rules, "", batch, announce=True)
            results += zip(part, finished.answers[0], strict=True)
        return results

    async def is_spent(self) -> bool:
        """Whether this run, or the last, has given `max_pages` messages."""
        return 0 < self.rules.max_pages <= await pages_spent(self.partitions)

    async def has_ended(self) -> bool:
        """Whether a worker would end now. In mode `continuous`, only `max_pages` ends a run."""
        return await (self.is_finished() if self.rules.mode == "once" else self.is_spent())

    async def is_finished(self, ignoring: Sequence[str] = (), epoch: int | None = None) -> bool:
        """Whether nothing is left that keeps a crawl in mode `once` open, or its run is spent.

        A crawl that has left `epoch` is empty because it was reset or lost, and is not finished.
        """

        def is_settled(pulse: Pulse) -> bool:
            others = [w for w in pulse.workers if w["id"] not in ignoring]
            # One that is still in an earlier epoch is about to queue its seeds again.
            seeding = any(
                w["seeding"] or w.get("epoch", pulse.epoch) != pulse.epoch for w in others
            )
            return not (seeding or pulse.resetting) and epoch in (None, pulse.epoch)

        pulse = await self.catalog.pulse()
        if await self.is_spent():
            return not pulse.resetting and epoch in (None, pulse.epoch)
        return (
            is_settled(pulse)
            and await is_drained(self.partitions, pulse.has_browser)
            and is_settled(await self.catalog.pulse())
        )
