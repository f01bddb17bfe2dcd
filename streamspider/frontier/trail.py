"""The page on which a URL was found. lua/lib/trail.lua says how that is stored."""

from collections import defaultdict
from collections.abc import Sequence

from streamspider.frontier.partition import Partition
from streamspider.web.http import MAX_REDIRECTS

_AT_ONCE = 200


async def found_on(
    partitions: Sequence[Partition], fingerprints: Sequence[bytes], are_referrers: bool = False
) -> list[str]:
    """For each URL, that of a page which links to it. Empty for a seed, and if it is not known."""
    urls, asking = [""] * len(fingerprints), {i: f for i, f in enumerate(fingerprints) if f}
    for _ in range(MAX_REDIRECTS + 2):
        groups: defaultdict[int, list[int]] = defaultdict(list)
        for index, fingerprint in asking.items():
            groups[fingerprint[0] % len(partitions)].append(index)
        elsewhere = {}
        for home, group in groups.items():
            for part in (group[at : at + _AT_ONCE] for at in range(0, len(group), _AT_ONCE)):
                traces = await partitions[home].trace([asking[i] for i in part], are_referrers)
                for index, (url, referrer) in zip(part, traces, strict=True):
                    urls[index] = url
                    if referrer and referrer[0] % len(partitions) != home:
                        elsewhere[index] = referrer
        asking, are_referrers = elsewhere, True
    return urls
