"""Name resolution that never blocks, with a bounded cache."""

import asyncio
import socket
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from ipaddress import IPv4Address, IPv6Address
from time import monotonic
from typing import NamedTuple
from urllib.parse import urlsplit

import aiodns
import pycares

from streamspider.errors import InputError
from streamspider.transports.addresses import evident_addresses
from streamspider.transports.base import Fault, FetchError

_MAX_TTL = 3600
_MAX_ADDRESSES_PER_FAMILY = 4
_TROUBLE_TTL = 2
_NO_SUCH_NAME = (aiodns.error.ARES_ENOTFOUND, aiodns.error.ARES_ENODATA)
_ARES_AI_NOSORT = 1 << 7  # Sorting opens a socket for each address.


class _Answer(NamedTuple):
    expires: float
    addresses: tuple[str, ...]
    problem: str = ""


@dataclass
class Resolver:
    """Looks names up in the hosts file, then in DNS. No `nameservers` means the system's."""

    nameservers: Sequence[str] = ()
    cache_size: int = 20_000
    min_ttl: float = 5
    negative_ttl: float = 15

    def __post_init__(self) -> None:
        self._nameservers = [_checked_nameserver(entry) for entry in self.nameservers]
        self._cache: OrderedDict[str, _Answer] = OrderedDict()
        self._in_flight: dict[str, asyncio.Task[_Answer]] = {}
        self._channel: aiodns.DNSResolver | None = None
        self._channel_queries = 0

    async def resolve(self, host: str) -> tuple[str, ...]:
        """Return at least one address, IPv4 first. Raises OSError when out of file descriptors."""
        if addresses := evident_addresses(host):
            return addresses
        answer = self._cache.get(host)
        if answer is None or answer.expires <= monotonic():
            lookup = self._in_flight.get(host)
            if lookup is None:
                lookup = self._in_flight[host] = asyncio.create_task(self._look_up(host))
                lookup.add_done_callback(partial(self._remember, host))
            answer = await asyncio.shield(lookup)
        if not answer.addresses:
            raise FetchError(Fault.DNS, f"could not resolve {host}: {answer.problem}")
        return answer.addresses

    async def close(self) -> None:
        """End the lookups in flight, which fail as DNS faults."""
        channel, self._channel = self._channel, None
        if channel is not None:
            await channel.close()

    async def _look_up(self, host: str) -> _Answer:
        try:
            channel = self._open_channel()
            result = await channel.getaddrinfo(host, type=socket.SOCK_STREAM, flags=_ARES_AI_NOSORT)
        except (aiodns.error.DNSError, pycares.AresError, UnicodeError) as error:
            if error.args[0] in _NO_SUCH_NAME:
                return _Answer(monotonic() + self.negative_ttl, (), "no such host")
            # c-ares blames the nameserver when it cannot open a socket. This raises if so.
            socket.socket().close()
            return _Answer(monotonic() + _TROUBLE_TTL, (), str(error.args[-1]))
        addresses: list[str] = []
        for family in (socket.AF_INET, socket.AF_INET6):
            found = dict.fromkeys(node.addr[0] for node in result.nodes if node.family == family)
            addresses += [address.decode() for address in found][:_MAX_ADDRESSES_PER_FAMILY]
        ttls = [record.ttl for record in result.nodes] + [alias.ttl for alias in result.cnames]
        ttl = max(self.min_ttl, min([_MAX_TTL, *ttls]))
        return _Answer(monotonic() + ttl, tuple(addresses), "" if addresses else "no address")

    def _remember(self, host: str, lookup: asyncio.Task[_Answer]) -> None:
        del self._in_flight[host]
        if lookup.cancelled() or lookup.exception():
            return
        self._cache[host] = lookup.result()
        self._cache.move_to_end(host)
        if len(self._cache) > self.cache_size:
            self._cache.popitem(last=False)

    def _open_channel(self) -> aiodns.DNSResolver:
        # c-ares has a cache of its own with no bound on size, so a channel is retired now and
        # then. It closes when its last lookup lets go of it.
        if self._channel is None or self._channel_queries >= self.cache_size:
            # The system's search domains mean nothing to other nameservers.
            no_search = pycares.ARES_FLAG_NOSEARCH if self._nameservers else 0
            self._channel = aiodns.DNSResolver(
                self._nameservers,
                flags=pycares.ARES_FLAG_EDNS | no_search,
                timeout=2,
                # After quick answers c-ares waits only 250 ms at first, doubling with each try.
                tries=6,
                socket_receive_buffer_size=1 << 20,
            )
            self._channel_queries = 0
        self._channel_queries += 1
        return self._channel


def _checked_nameserver(entry: str) -> str:
    entry = entry.strip()
    try:
        if entry.count(":") > 1 and not entry.startswith("["):
            return f"[{IPv6Address(entry)}]:53"
        parts = urlsplit(f"//{entry}")
        host, port = parts.hostname or "", parts.port or 53
        return f"[{IPv6Address(host)}]:{port}" if ":" in host else f"{IPv4Address(host)}:{port}"
    except ValueError:
        raise InputError(
            f"{entry!r} is not a DNS server: give an IP address, with :port if it is not 53"
        ) from None
