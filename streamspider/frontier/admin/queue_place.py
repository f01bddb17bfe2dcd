"""Where a URL stands in its domain's queue, and roughly when its turn will come."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from streamspider.frontier.admin.inspection import UrlFacts, describe_domains
from streamspider.frontier.entries import Entry
from streamspider.frontier.fingerprints import domain_of
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.partition import Partition
from streamspider.rules import Policy
from streamspider.web.urls import split

_MOST_ORIGINS = 100
_MOST_SCANS = 1000  # of some hundred entries each


class QueuePlace(NamedTuple):
    ahead: int
    wait: float  # seconds that those take, by the domain's limits and its latency


async def place_in_queue(
    frontier: Frontier, url: str, facts: UrlFacts, crawl_delay: float
) -> QueuePlace | None:
    """None if the URL is not found. URLs that are found later may yet go before it."""
    domain, (origin, target) = domain_of(url), split(url)
    partition, policy = frontier.partition_of(domain), frontier.versioned_rules.rule_for(url).policy
    if not (found := await _find(partition, origin, target, facts)):
        return None
    queue, place = found
    ahead = await partition.command("ZCOUNT", queue + origin, "-inf", f"({place}")
    # Revisits and found URLs take turns.
    other = "q:" if queue == "r:" else "r:"
    ahead += min(ahead, await partition.command("ZCARD", other + origin))
    for name in await partition.command("ZRANGE", f"o:{domain}", 0, _MOST_ORIGINS):
        if name.decode() != origin:
            ahead += await partition.command("ZCOUNT", queue + name.decode(), "-inf", f"({place}")
    [site] = await describe_domains(frontier, [domain])
    latency = (site.latency or 0) / 1000
    return QueuePlace(ahead, _time_for(ahead, policy, site.overrides, latency, crawl_delay))


async def _find(
    partition: Partition, origin: str, target: str, facts: UrlFacts
) -> tuple[str, int] | None:
    """Its queue and its place there. Only an entry that carries nothing more can be looked up."""
    for fingerprint in (b"", facts.fingerprint):
        plain = Entry(target, facts.rule or 0, facts.depth or 0, fingerprint=fingerprint).pack()
        if (place := await partition.command("ZSCORE", f"q:{origin}", plain)) is not None:
            return "q:", int(place)
    for queue in ("r:", "q:"):
        scans = 0
        async for members in partition.scan("ZSCAN", queue + origin, target):
            for packed, place in members:
                entry = Entry.unpack(packed)
                if entry.target == target or entry.fingerprint == facts.fingerprint:
                    return queue, int(float(place))
            if (scans := scans + 1) == _MOST_SCANS:
                break
    return None


def _time_for(
    requests: int, policy: Policy, overrides: Mapping[str, Any], latency: float, crawl_delay: float
) -> float:
    limitation, interval, parallelism, delay = (
        overrides.get(key, getattr(policy, key))
        for key in ("limitation", "interval", "parallelism", "delay")
    )
    gap = max(delay, crawl_delay, min(policy.delay_factor * latency, policy.max_delay))
    pace = max(gap + latency * (parallelism == 1), latency / parallelism)
    windows, rest = divmod(requests, limitation) if limitation > 0 else (0, requests)
    return float(max(requests * pace, windows * interval + rest * pace))
