"""Samples of what a frontier holds: URLs that wait or are leased, and a domain's origins."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgpack

from streamspider.frontier.entries import Entry
from streamspider.frontier.fingerprints import fingerprint_of
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.partition import Partition

PLACES = ("queued", "fetching", "retrying", "scheduled", "parked")
_MOST_ORIGINS = 200
_ASIDE_HEADER_SIZE, _SCORES_PER_ACCOUNT = 8, 2**20  # as in lua/lib/aside.lua


class Waiter(NamedTuple):
    """A URL that is not done."""

    url: str
    domain: str
    fingerprint: bytes
    due: int  # 0 if it has no time of its own
    error: str  # its origin's last


class Aside(NamedTuple):
    """The URLs that one account of an origin's ledger has set aside."""

    account: int
    example: str
    urls: int


async def peek(
    partitions: Sequence[Partition], place: str, most: int, origins: Sequence[str] | None = None
) -> list[Waiter]:
    """Up to `most` of those in one of `PLACES`, the soonest first."""
    found = []
    for partition in partitions:
        for origin, domain, packed, due, error in await partition.run(
            "peek", which=place, most=most, origins=origins
        ):
            entry, domain = Entry.unpack(packed), domain.decode()
            url = origin.decode() + entry.target
            fingerprint = entry.fingerprint or fingerprint_of(url, domain)
            found.append(Waiter(url, domain, fingerprint, due or 0, error.decode(errors="replace")))
    return sorted(found, key=lambda waiter: waiter.due)[:most]


async def origins_of(frontier: Frontier, domain: str) -> dict[str, dict[bytes, Any]]:
    """Their records, the fullest first. Only a search finds them, as no hot script needs a list."""
    found: dict[str, dict[bytes, Any]] = {}
    async for origins in frontier.partition_of(domain).scan("HSCAN", "origins", domain):
        records = ((name, msgpack.unpackb(packed, raw=True)) for name, packed in origins.items())
        found |= {name.decode(): r for name, r in records if r[b"domain"] == domain.encode()}
        if len(found) >= _MOST_ORIGINS:
            break
    return dict(sorted(found.items(), key=lambda each: (-each[1][b"found"], each[0])))


async def set_aside(partition: Partition, origin: str) -> list[Aside]:
    members = await partition.command("ZRANGE", f"aside:{origin}", 0, -1, "WITHSCORES")
    found: dict[int, Aside] = {}
    for member, score in zip(members[::2], members[1::2], strict=True):
        account = int(float(score)) // _SCORES_PER_ACCOUNT
        url = origin + Entry.unpack(member[_ASIDE_HEADER_SIZE:]).target
        found[account] = Aside(account, url, found[account].urls + 1 if account in found else 1)
    return list(found.values())
