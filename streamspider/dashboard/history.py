"""What the plots show: the last day of a crawl, coarser as it gets older."""

from collections import deque
from itertools import pairwise
from typing import Any, NamedTuple

# The seconds that each span covers, and those between two of its points.
SPANS = {"5m": (300, 4), "1h": (3600, 20), "24h": (86400, 480)}
_SHORTEST_STRETCH = 4000  # milliseconds; a rate over less is noise


class Sample(NamedTuple):
    """A crawl's totals and queue at one moment. Two of them give the rates in between."""

    time: int  # epoch milliseconds
    pages: int
    requests: int
    errors: int
    failures: int  # URLs given up
    queued: int
    retrying: int


class History:
    """The samples behind the plots, for up to a day.

    They hold running totals, so that a rate is the exact mean between two points however far.
    """

    def __init__(self) -> None:
        self._samples = {
            span: deque[Sample](maxlen=length // step + 1) for span, (length, step) in SPANS.items()
        }
        self._latest: Sample | None = None

    def record(self, sample: Sample) -> None:
        self._latest = sample
        for span, samples in self._samples.items():
            step = 1000 * SPANS[span][1]
            while samples and samples[-1].time >= sample.time:  # the clock was set back
                samples.pop()
            if not samples or sample.time // step > samples[-1].time // step:
                samples.append(sample)

    def points(self, span: str) -> list[dict[str, Any]]:
        """Oldest first. Values are left out where nothing was seen, and rates after a reset."""
        if self._latest is None:
            return []
        length, step = (1000 * seconds for seconds in SPANS[span])
        samples = [each for each in self._samples[span] if each.time >= self._latest.time - length]
        # A coarse span would lag by minutes without the newest sample.
        if self._latest.time - samples[-1].time >= _SHORTEST_STRETCH:
            samples.append(self._latest)
        points = [_levels(samples[0])]
        for before, after in pairwise(samples):
            if after.time - before.time > 3 * step:
                points += [{"time": before.time + step}, _levels(after)]
            else:
                points.append(_levels(after) | _rates(before, after))
        return points


def _levels(sample: Sample) -> dict[str, Any]:
    return {"time": sample.time, "queued": sample.queued, "retrying": sample.retrying}


def _rates(before: Sample, after: Sample) -> dict[str, float]:
    seconds = (after.time - before.time) / 1000
    rates = {
        name: round((getattr(after, name) - getattr(before, name)) / seconds, 4)
        for name in ("pages", "requests", "errors", "failures")
    }
    return rates if min(rates.values()) >= 0 else {}
