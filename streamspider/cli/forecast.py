"""How much of a run is done, and how long the rest will take, where that can be known."""

from collections import deque
from typing import NamedTuple

from streamspider.control import Status

_WINDOW = 600_000  # long enough to take in the pauses of the default `limitation`
_QUIET = 3_000  # without a new URL, after which the crawl is taken to have found them all
_QUIET_URLS = 5
_LEAST_SPAN = 1_000


class Estimate(NamedTuple):
    share: float
    seconds_left: float | None


class _Sample(NamedTuple):
    time: int
    pages: int
    urls: int  # that are done


class Forecast:
    """The end is known under `max_pages`, and once pages have ceased to bring new links."""

    def __init__(self) -> None:
        self._samples: deque[_Sample] = deque()
        self._seen, self._grew = -1, _Sample(0, 0, 0)

    def after(self, status: Status) -> Estimate | None:
        """Takes the crawl's statuses in turn."""
        left = status.queued + status.fetching + status.retrying
        now = _Sample(status.time, status.run_pages, status.seen - left - status.scheduled)
        if status.seen != self._seen:
            self._seen, self._grew = status.seen, now
        self._samples.append(now)
        while self._samples[0].time < now.time - _WINDOW:
            self._samples.popleft()
        first, estimates = self._samples[0], []

        def estimate(done: int, total: int, done_lately: int) -> Estimate:
            span = now.time - first.time
            is_moving = done_lately > 0 and span >= _LEAST_SPAN
            seconds = (total - done) * span / done_lately / 1000 if is_moving else None
            return Estimate(min(done / total, 1), seconds)

        if status.max_pages:
            estimates.append(estimate(now.pages, status.max_pages, now.pages - first.pages))
        # A crawl that only waits finds nothing new either.
        is_quiet = (
            now.time - self._grew.time >= _QUIET and now.urls - self._grew.urls >= _QUIET_URLS
        )
        if status.mode == "once" and is_quiet:
            estimates.append(estimate(now.urls, now.urls + left, now.urls - first.urls))
        return max(estimates, key=lambda each: each.share, default=None)
