"""Moving a crawl whole from one Redis to another, through a file."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from streamspider.errors import InputError, ServerError
from streamspider.frontier.admin import archive
from streamspider.frontier.admin.rows import rows_of, state_of
from streamspider.frontier.catalog import WORKER_LIFETIME, Catalog
from streamspider.frontier.census import take_census
from streamspider.frontier.connection import Connection, Outage
from streamspider.frontier.fingerprints import SHARDS
from streamspider.frontier.frontier import Frontier, default_partitions
from streamspider.frontier.partition import Partition
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.rules.stored import dump_rules, load_rules

_ROWS_AT_ONCE = 300


async def export_crawl(frontier: Frontier, path: Path) -> dict[str, int]:
    """Returns how many URLs and domains the file holds. What dead workers held is queued again."""
    catalog, count = frontier.catalog, len(frontier.partitions)
    await _check_at_rest(catalog)
    await frontier.reload()
    for partition in frontier.partitions:
        for worker in await partition.command("ZRANGE", "holders", 0, -1):
            await partition.reconcile(worker.decode(), ())
    before, versioned = await _marks(frontier), frontier.versioned_rules
    header = {
        "rules": dump_rules(versioned.rules),
        "numbers": versioned.numbers,
        "version": versioned.version,
        "history": await catalog.history(),
        "notes": await catalog.notes(),
    }
    with archive.writing(path, header) as write:
        for index, partition in enumerate(frontier.partitions):
            async for kind, rows in rows_of(partition, bytes(range(index, SHARDS, count))):
                if rows:
                    write(kind, rows)
        await _check_at_rest(catalog)
        if await _marks(frontier) != before:
            raise InputError(f"The crawl {catalog.name!r} changed during the export. Try again.")
    return await _summary(frontier)


async def import_crawl(
    connection: Connection, path: Path, name: str | None, partitions: int | None
) -> tuple[str, dict[str, int]]:
    """Returns the crawl's name, and the same figures as the export did.

    The crawl exists only once it is whole. What a killed import left is removed by the next.
    """
    header = await asyncio.to_thread(_checked_header, path)
    rules = load_rules(header["rules"])
    rules = replace(rules, name=name or rules.name)
    catalog, count = Catalog(connection, rules.name), partitions or default_partitions(connection)
    frontier = Frontier(catalog, VersionedRules(rules, header["version"], header["numbers"]), count)
    await catalog.hold_for_import()
    try:
        await catalog.delete_partitions()
        await _restore(frontier, islice(archive.read(path), 1, None))
        for start in range(0, len(notes := header["notes"]), _ROWS_AT_ONCE):
            await catalog.store_notes(notes[start : start + _ROWS_AT_ONCE])
    except BaseException:
        with suppress(Outage, InputError):
            await catalog.hold_for_import()
            await catalog.delete_partitions()
            await catalog.delete()
        raise
    await catalog.end_import(frontier.versioned_rules, count, header["history"])
    return rules.name, await _summary(frontier)


async def _check_at_rest(catalog: Catalog) -> None:
    pulse = await catalog.pulse()
    if pulse.workers:
        raise InputError(
            f"The crawl {catalog.name!r} has running workers. Stop them, then export it. "
            f"A killed one counts as running for {WORKER_LIFETIME:.0f} seconds."
        )
    if pulse.resetting:
        raise InputError(f"The crawl {catalog.name!r} is being reset. Let that finish first.")


async def _marks(frontier: Frontier) -> list[object]:
    """Something here moves whenever the crawl does."""
    states = [await state_of(partition) for partition in frontier.partitions]
    return [*(state.get(b"changes") for state in states), (await frontier.catalog.pulse()).version]


async def _summary(frontier: Frontier) -> dict[str, int]:
    census = await take_census(frontier.partitions)
    names = ("seen", "queued", "retrying", "scheduled", "failed", "domains")
    return {name: getattr(census, name) for name in names}


def _checked_header(path: Path) -> dict[str, Any]:
    """Reads the whole file, so that a bad one is refused before Redis is touched."""
    values = archive.read(path)
    header: dict[str, Any] = next(values)
    for _ in values:
        pass
    return header


async def _restore(frontier: Frontier, values: Iterable[tuple[str, list[Any]]]) -> None:
    for partition in frontier.partitions:
        await partition.install(frontier.versioned_rules)
    for partition, kind, rows in _batches(frontier.partitions, values):
        await frontier.catalog.keep_holding()
        if not await partition.run("restore", kind=kind, rows=rows):
            raise ServerError(
                f"Redis at {frontier.connection.address} has too little memory for this crawl, "
                "so nothing was imported. Raise its maxmemory."
            )


def _batches(
    partitions: list[Partition], values: Iterable[tuple[str, list[Any]]]
) -> Iterator[tuple[Partition, str, list[Any]]]:
    """Each partition's rows keep their order."""

    @cache
    def homes(shards: bytes) -> set[Partition]:
        return {partitions[shard % len(partitions)] for shard in shards}

    waiting: defaultdict[Partition, list[Any]] = defaultdict(list)
    current = ""
    for kind, rows in values:
        if kind != current:
            yield from ((partition, current, rest) for partition, rest in waiting.items())
            waiting, current = defaultdict(list), kind
        for shards, *row in rows:
            for partition in homes(shards):
                waiting[partition].append(row)
                if len(waiting[partition]) == _ROWS_AT_ONCE:
                    yield partition, kind, waiting.pop(partition)
    yield from ((partition, current, rest) for partition, rest in waiting.items())
