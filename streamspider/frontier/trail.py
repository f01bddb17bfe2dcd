"""The page on which a URL was found. lua/lib/trail.lua says how that is stored."""

from collections import defaultdict
from collections.abc import Sequence

from streamspider.frontier.partition import Partition
from streamspider.web.http import MAX_REDIRECTS

MOST_STEPS = (
    MAX_REDIRECTS + 3
)  # from the URL, past its redirects and the page, to that one's digest
_AT_ONCE = 200


async def found_on(
    partitions: Sequence[Partition], fingerprints: Sequence[bytes], are_referrers: bool = False
) -> list[str]:
    """For each URL, that of a page which links to it. Empty for a seed, and if it is not known."""
    urls, asking = [""] * len(fingerprints), {i: f for i, f in enumerate(fingerprints) if f}
    for step in range(MOST_STEPS):
        groups: defaultdict[int, list[int]] = defaultdict(list)
        for index, key in asking.items():
            groups[key[0] % len(partitions)].append(index)
        elsewhere, are_on_trail = {}, are_referrers or step > 0
        for home, group in groups.items():
            for part in (group[at : at + _AT_ONCE] for at in range(0, len(group), _AT_ONCE)):
                traces = await partitions[home].trace([asking[i] for i in part], are_on_trail)
                for index, (url, key) in zip(part, traces, strict=True):
                    urls[index] = url
                    if key and key[0] % len(partitions) != home:
                        elsewhere[index] = key
        asking = elsewhere
    return urls
