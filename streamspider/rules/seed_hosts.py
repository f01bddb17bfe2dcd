"""The hosts of a crawl's seeds, as sorted 8-byte hashes."""

import base64
import sys
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b
from ipaddress import IPv6Address
from itertools import chain

from streamspider.web.urls import split


def _hash(text: str) -> int:
    # Membership opens private addresses, so a site must not be able to craft a collision.
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())


def _plain_host(host: str) -> str:
    if ":" in host:
        with suppress(ValueError):
            return f"[{int(IPv6Address(host.strip('[]'))):x}]"
    return host.lower().removesuffix(".").removeprefix("www.")


def _host_and_port(origin: str) -> tuple[str, str]:
    authority = origin.partition("://")[2]
    host, colon, port = authority.rpartition(":")
    if not colon or authority.endswith("]"):
        host, port = authority, ""
    return _plain_host(host), port


@lru_cache(maxsize=4096)
def _origin_hash(origin: str) -> int:
    host, port = _host_and_port(origin)
    return _hash(f"{host}:{port}" if port else host)


def site_hash(url: str) -> int:
    """Equal for URLs of one host and non-default port, whatever the scheme and `www.`."""
    return _origin_hash(split(url)[0])


@lru_cache(maxsize=4096)
def any_port_hashes(host: str) -> tuple[int, int]:
    """One of these is in a set that has `host` at any port."""
    host = _plain_host(host)
    return _hash(host), _hash(f"{host}:*")


def hashes_of(urls: Iterable[str]) -> Iterator[int]:
    previous = None
    for url in urls:
        if (origin := split(url)[0]) != previous:
            previous = origin
            host, port = _host_and_port(origin)
            yield from (_hash(f"{host}:{port}"), _hash(f"{host}:*")) if port else (_hash(host),)


class HostSet:
    """An immutable set of hosts' hashes, in a sorted array so that a million take 8 MB."""

    __slots__ = ("_hashes",)

    def __init__(self, hashes: Iterable[int] = ()) -> None:
        # Sorting a bucket at a time avoids a Python object for each of a million hosts.
        buckets = [array("Q") for _ in range(256)]
        for value in hashes:
            buckets[value >> 56].append(value)
        self._hashes = array("Q")
        while buckets:
            self._hashes.extend(sorted(set(buckets.pop(0))))

    def __contains__(self, value: int) -> bool:
        position = bisect_left(self._hashes, value)
        return position < len(self._hashes) and self._hashes[position] == value

    def __iter__(self) -> Iterator[int]:
        return iter(self._hashes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HostSet) and self._hashes == other._hashes

    def union(self, hashes: Iterable[int]) -> "HostSet":
        return HostSet(chain(self, hashes))

    def dumps(self) -> str:
        return base64.b64encode(_little_endian(self._hashes)).decode()

    @classmethod
    def loads(cls, text: str) -> "HostSet":
        hosts = cls()
        hosts._hashes = _little_endian(array("Q", base64.b64decode(text)))
        return hosts


def _little_endian(hashes: "array[int]") -> "array[int]":
    if sys.byteorder == "big":
        hashes = hashes[:]
        hashes.byteswap()
    return hashes
