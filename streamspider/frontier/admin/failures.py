"""The failed URLs that a crawl keeps: all of them, or those of one domain or one reason."""

from collections.abc import AsyncIterator

from streamspider.frontier.frontier import Frontier
from streamspider.frontier.partition import Failure, Partition
from streamspider.reasons import Reason

_AT_ONCE = 200


async def newest_failures(
    frontier: Frontier, most: int | None, of: str | Reason = ""
) -> list[Failure]:
    partitions = [frontier.partition_of(of)] if of and isinstance(of, str) else frontier.partitions
    failures: dict[bytes, Failure] = {}
    for partition in partitions:
        key = _list_of(of) if of and await _is_indexed(partition) else "failed"
        before = len(failures)
        async for batch in _batches(partition, key):
            found = await partition.failures(batch)
            failures |= {f.fingerprint: f for f in found if of in ("", f.domain, f.reason)}
            if most is not None and len(failures) - before >= most:
                break
    return sorted(failures.values(), key=lambda failure: -failure.time)[:most]


async def index_failures(partition: Partition) -> None:
    """List by domain and by reason those that format 1 has left."""
    if not await _is_indexed(partition):
        async for batch in _batches(partition, "failed"):
            await partition.run("index", fingerprints=batch)


async def _is_indexed(partition: Partition) -> bool:
    """The oldest failure is the last to be indexed."""
    for oldest in await partition.failures(await partition.command("ZRANGE", "failed", 0, 0)):
        return bool(await partition.command("ZSCORE", _list_of(oldest.reason), oldest.fingerprint))
    return True


def _list_of(subject: str | Reason) -> str:
    return f"failed:#{subject.value}" if isinstance(subject, Reason) else f"failed:{subject}"


async def _batches(partition: Partition, key: str) -> AsyncIterator[list[bytes]]:
    """Of fingerprints, newest first."""
    start = 0
    while batch := await partition.command("ZREVRANGE", key, start, start + _AT_ONCE - 1):
        yield batch
        start += _AT_ONCE
