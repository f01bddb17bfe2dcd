"""Where a URL belongs, and the nine bytes by which the frontier knows it."""

from xxhash import xxh3_64_digest

from streamspider.web.domains import registered_domain
from streamspider.web.urls import canonical, host_of

SHARDS = 256


def shard_of(domain: str) -> int:
    """One of 256 groups of domains. A partition holds whole shards."""
    return xxh3_64_digest(domain.encode())[0]


def domain_of(url: str) -> str:
    return registered_domain(host_of(url))


def fingerprint_of(url: str, domain: str, key: bytes | None = None) -> bytes:
    """The URL's shard, then 64 bits of its canonical form, or of `key` in place of that."""
    return bytes((shard_of(domain),)) + xxh3_64_digest(key or canonical(url).encode())
