"""Scripts and styles that a worker's pages share."""

import asyncio
from collections import OrderedDict
from collections.abc import Hashable
from time import monotonic
from weakref import WeakValueDictionary

from streamspider.rules import Policy
from streamspider.transports.browser.model import Resource

_MOST_BYTES, _BYTES_BESIDE_BODY = 64_000_000, 2000
_SHORTEST_LIFE, _LONGEST_LIFE = 10.0, 3600.0


def lifetime_under(policy: Policy) -> float:
    """A script may hold the content, so it is kept no longer than its page may go unvisited."""
    return max(min(policy.expire, _LONGEST_LIFE), _SHORTEST_LIFE)


class ResourceCache:
    """When it is full, what has gone unused for longest is dropped."""

    def __init__(self, size: int = _MOST_BYTES) -> None:
        self._room = size
        self._kept: OrderedDict[Hashable, tuple[Resource, float]] = OrderedDict()
        self._turns: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    def turn(self, key: Hashable) -> asyncio.Lock:
        """Held while it is fetched, so that pages which start together ask once."""
        return self._turns.setdefault(key, asyncio.Lock())

    def get(self, key: Hashable, longest: float) -> Resource | None:
        """With the lifetime that it has left. It is no older than `longest`."""
        if key not in self._kept:
            return None
        resource, since = self._kept[key]
        if (left := since + min(resource.lifetime, longest) - monotonic()) <= 0:
            self._drop(key)
            return None
        self._kept.move_to_end(key)
        return resource._replace(lifetime=left)

    def put(self, key: Hashable, resource: Resource) -> None:
        if key in self._kept:
            self._drop(key)
        headers = {name: each for name, each in resource.headers.items() if name != b"Set-Cookie"}
        self._kept[key] = (resource := resource._replace(headers=headers)), monotonic()
        self._room -= _size(resource)
        while self._room < 0:
            self._drop(next(iter(self._kept)))

    def _drop(self, key: Hashable) -> None:
        self._room += _size(self._kept.pop(key)[0])


def _size(resource: Resource) -> int:
    headers = sum(len(value) for values in resource.headers.values() for value in values)
    return len(resource.body) + headers + _BYTES_BESIDE_BODY
