"""A partition's contents as rows that fit any partition count. lua/restore.lua takes them back.

Queue sizes, open counts and the sets that order sites are not among them: those are rebuilt.
"""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import Any

import msgpack

from streamspider.frontier.fingerprints import SHARDS, domain_of, shard_of
from streamspider.frontier.partition import Partition

Rows = list[tuple[Any, ...]]
TABLES = ("seen", "records", "contents")
_BUCKETS_AT_ONCE = 8
_SKIP_SIZE = 7


async def state_of(partition: Partition) -> dict[bytes, Any]:
    stored = await partition.command("GET", "state")
    return dict(msgpack.unpackb(stored, raw=True)) if stored else {}


async def rows_of(partition: Partition, shards: bytes) -> AsyncIterator[tuple[str, Rows]]:
    """In the order in which they must be restored. A row starts with the shards it belongs to."""
    state = await state_of(partition)
    yield "sequence", [(bytes(range(SHARDS)), state.get(b"sequence", 0))]
    if b"republished" in state:
        yield "republished", [(shards, state[b"republished"])]
    counts = await partition.command("HGETALL", "counts")
    yield "counts", [(shards[:1], name, int(amount)) for name, amount in counts.items()]
    for source in (_sites, _origins, _urls):
        async for kind, rows in source(partition):
            yield kind, rows
    for table in TABLES:
        async for rows in table_rows(partition, table, state.get(table.encode())):
            yield table, rows
    async for kind, rows in _overflow(partition, b"", shards[:1]):
        yield kind, rows
    # A note does not say which shard it is about, so it goes wherever one of them does.
    notes = await partition.command("GET", "skips") or b""
    offsets = (at for at in range(0, len(notes), _SKIP_SIZE) if notes[at + _SKIP_SIZE - 1])
    yield "skips", [(shards, at, notes[at : at + _SKIP_SIZE]) for at in offsets]


async def _sites(partition: Partition) -> AsyncIterator[tuple[str, Rows]]:
    async for sites in partition.scan("HSCAN", "sites"):
        rows = [(_shard(_domain_of_site(name)), name, record) for name, record in sites.items()]
        yield "sites", list(rows)
        for shard, name, record in rows:
            if b"overflow" in msgpack.unpackb(record, raw=True):
                async for found in _overflow(partition, name, shard):
                    yield found


async def _origins(partition: Partition) -> AsyncIterator[tuple[str, Rows]]:
    async for origins in partition.scan("HSCAN", "origins"):
        names = list(origins)
        texts = await partition.robots_texts([name.decode() for name in names]) if names else []
        domains = (msgpack.unpackb(origins[name], raw=True)[b"domain"] for name in names)
        shards = (_shard(domain.decode()) for domain in domains)
        rows = list(zip(shards, names, origins.values(), texts, strict=True))
        yield "origins", [(shard, name, record, *both) for shard, name, record, both in rows]
        for shard, name, record, _ in rows:
            if b"aside" in msgpack.unpackb(record, raw=True):
                async for members in partition.scan("ZSCAN", f"aside:{name.decode()}"):
                    yield "aside", [(shard, name, member, int(score)) for member, score in members]


async def _urls(partition: Partition) -> AsyncIterator[tuple[str, Rows]]:
    for batches in (partition.queued(), partition.deferred()):
        async for batch in batches:
            yield "queued", [(_shard(queued.domain), *queued) for queued in batch]
    for kind in ("retry", "later", "denied"):
        async for members in partition.scan("ZSCAN", kind):
            yield kind, [(member[:1], member, due) for member, due in members]
    async for failures in partition.scan("HSCAN", "failures"):
        yield "failures", _by_key(failures.items())


async def _overflow(
    partition: Partition, domain: bytes, shard: bytes
) -> AsyncIterator[tuple[str, Rows]]:
    async for sources in partition.scan("ZSCAN", f"overflow:{domain.decode()}"):
        yield "overflow", [(shard, domain, source, int(stamp)) for source, stamp in sources]


async def table_rows(
    partition: Partition, name: str, shape: dict[bytes, int] | None
) -> AsyncIterator[Rows]:
    size = shape[b"base"] + shape[b"split"] if shape else 0
    for start in range(0, size, _BUCKETS_AT_ONCE):
        indexes = range(start, min(start + _BUCKETS_AT_ONCE, size))
        for bucket in await asyncio.gather(
            *(partition.command("HGETALL", f"{name}:{index}") for index in indexes)
        ):
            yield _by_key(bucket.items())


def _by_key(pairs: Iterable[tuple[bytes, bytes]]) -> Rows:
    return [(key[:1], key, value) for key, value in pairs]


def _shard(domain: str) -> bytes:
    return bytes((shard_of(domain),))


def _domain_of_site(name: bytes) -> str:
    site = name.decode()
    return domain_of(f"http://{site[1:]}/") if site.startswith("@") else site
