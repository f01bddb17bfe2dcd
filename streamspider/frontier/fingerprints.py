"""Where a URL belongs, and the nine bytes by which the frontier knows it."""

from collections.abc import Iterator, Sequence
from hashlib import sha1
from itertools import combinations

from xxhash import xxh3_64_digest

from streamspider.web.domains import registered_domain
from streamspider.web.urls import canonical, host_of, parameters

SHARDS = 256
_MOST_PARAMETERS = 8


def shard_of(domain: str) -> int:
    """One of 256 groups of domains. A partition holds whole shards."""
    return xxh3_64_digest(domain.encode())[0]


def domain_of(url: str) -> str:
    return registered_domain(host_of(url))


def fingerprint_of(
    url: str,
    domain: str,
    key: bytes | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
) -> bytes:
    """The URL's shard, then 64 bits of its canonical form, or of `key` in place of that."""
    return shard_of(domain).to_bytes() + xxh3_64_digest(
        key or canonical(url, ignore, keep).encode()
    )


def variant_of(url: str, fingerprint: bytes) -> bytes:
    """The URL's own fingerprint, for when another URL has the same canonical form, and came first.

    lua/lib/stems.lua is the twin, and Redis has no other hash than SHA-1.
    """
    return fingerprint[:1] + sha1(url.encode(), usedforsecurity=False).digest()[:8]


def is_variant(url: str, fingerprint: bytes) -> bool:
    return fingerprint == variant_of(url, fingerprint)


def identity(url: str, fingerprint: bytes, ignore: Sequence[str], keep: Sequence[str]) -> str:
    """What a message's `id` is made of: the form of the URL that gave it its fingerprint.

    So a page keeps its id when `ignore_params` or `keep_params` change.
    """
    plain = canonical(url)
    if xxh3_64_digest(plain.encode()) == fingerprint[1:]:
        return plain
    if is_variant(url, fingerprint):
        return f"variant {url}"
    forms = _forms(url, ignore, keep)
    return next((f for f in forms if xxh3_64_digest(f.encode()) == fingerprint[1:]), plain)


def _forms(url: str, ignore: Sequence[str], keep: Sequence[str]) -> Iterator[str]:
    yield canonical(url, ignore, keep)
    names = list(parameters(url))
    for size in range(len(names) + 1 if len(names) <= _MOST_PARAMETERS else 0):
        for kept in combinations(names, size):
            yield canonical(url, ["*"], kept)
