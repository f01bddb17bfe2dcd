"""The URLs of pages that are in no queue. A record has none, so only the contents name them."""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from typing import Any, NamedTuple

from streamspider.frontier.admin.rows import state_of, table_rows
from streamspider.frontier.entries import COPY_KEY, FINGERPRINT_SIZE
from streamspider.frontier.fingerprints import domain_of, fingerprint_of, variant_of
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.partition import Partition
from streamspider.rules import Rules

_DIGEST_SIZE = 8


class KnownPage(NamedTuple):
    """A page that has been published."""

    url: str
    digest: bytes  # that its record must have; empty if it was not the first with its content

    def fingerprints(self, *rules: Rules) -> list[bytes]:
        """Those that it may have. Only Redis knows which it has."""
        url, domain = self.url, domain_of(self.url)
        plain = fingerprint_of(url, domain)
        forms = ((each.match(url) or each.default).policy.params for each in rules)
        own = (fingerprint_of(url, domain, None, *form) for form in forms)
        return list({plain, variant_of(url, plain), *own})


async def known_rows(
    frontier: Frontier, row_of: Callable[[KnownPage], tuple[Any, ...] | None]
) -> AsyncIterator[tuple[Partition, list[tuple[Any, ...]]]]:
    """A script's rows for the pages that have one, in batches, each with its domains' partition."""
    for partition in frontier.partitions:
        async for pages in _known_pages(partition):
            groups: defaultdict[Partition, list[tuple[Any, ...]]] = defaultdict(list)
            for page in pages:
                if row := row_of(page):
                    groups[frontier.partition_of(domain_of(page.url))].append(row)
            for group in groups.items():
                yield group


async def _known_pages(partition: Partition) -> AsyncIterator[list[KnownPage]]:
    """In batches. A page may come twice, and may belong to another partition."""
    shape = (await state_of(partition)).get(b"contents")
    async for rows in table_rows(partition, "contents", shape):
        keys = [k for _, k, _ in rows if len(k) == _DIGEST_SIZE or k[FINGERPRINT_SIZE:] == COPY_KEY]
        urls = await partition.run("owner", keys=keys)
        yield [
            KnownPage(url.decode(), key if len(key) == _DIGEST_SIZE else b"")
            for key, url in zip(keys, urls, strict=True)
            if url
        ]
