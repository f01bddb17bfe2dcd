"""How much of a run is done, and how long the rest will take, where that can be known."""

from collections import deque
from typing import NamedTuple

from streamspider.control import Status
from streamspider.rules import Policy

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

    def after(self, status: Status, policy: Policy) -> Estimate | None:
        """Takes the crawl's statuses in turn, with the policy that most of its URLs have."""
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
            if not is_moving:
                return Estimate(min(done / total, 1), None)
            seconds = (total - done) * span / done_lately / 1000
            least = _least_time(done_lately, total - done, span / 1000, policy, status.domains)
            return Estimate(min(done / total, 1), max(seconds, least))

        if status.max_pages:
            estimates.append(estimate(now.pages, status.max_pages, now.pages - first.pages))
        # A crawl that only waits finds nothing new either.
        is_quiet = (
            now.time - self._grew.time >= _QUIET and now.urls - self._grew.urls >= _QUIET_URLS
        )
        if status.mode == "once" and is_quiet:
            estimates.append(estimate(now.urls, now.urls + left, now.urls - first.urls))
        return max(estimates, key=lambda each: each.share, default=None)


def _least_time(done: int, left: int, seconds: float, policy: Policy, domains: int) -> float:
    """By `limitation`, which lets a crawl race at first and then has it wait."""
    most = policy.limitation * domains
    if most <= 0 or not policy.interval or done > (seconds // policy.interval + 1) * most:
        return 0  # there is none, or the domains have another
    return (done + left - 1) // most * policy.interval - seconds
