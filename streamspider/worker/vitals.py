"""How a worker's latest requests have gone. The crawl's health is judged by this."""

from collections import deque
from time import monotonic
from typing import Any, NamedTuple

from streamspider.frontier.journal import LONGEST_ERROR
from streamspider.frontier.lease import Lease
from streamspider.reasons import Reason

# Recent is half a minute. A slow crawl looks further back, since a few requests show nothing.
_RECENT, _OLDEST, _ENOUGH_REQUESTS = 30.0, 300.0, 20
_DEAD_LINKS = ("HTTP 404", "HTTP 410")  # the site has answered as it should


class _Tally(NamedTuple):
    time: float
    requests: int
    faults: int


class Vitals:
    """A fault is a request that went wrong, or whose URL was given up."""

    def __init__(self) -> None:
        self._requests, self._faults, self._last_fault = 0, 0, ""
        self._tallies = deque([_Tally(monotonic(), 0, 0)])
        self._succeeded_at: float | None = None
        self._failed_at: list[float] = []  # since then: the first time, and the last two

    def note(self, lease: Lease, error: str) -> None:
        """For a lease whose request was tried, with the download's error."""
        assert lease.outcome
        is_given_up = (lease.reason or 0) >= Reason.HTTP_ERROR
        fault = error or (lease.outcome.error if is_given_up else "")
        if fault.startswith(_DEAD_LINKS):
            fault = ""
        # A site that was never reached is asked for robots.txt over and over, however well all is.
        if not lease.is_robots:
            self._requests, self._faults = self._requests + 1, self._faults + bool(fault)
        if fault:
            self._last_fault = fault
            self._failed_at = [*self._failed_at[:1], *self._failed_at[1:][-1:], monotonic()]
        else:
            self._succeeded_at, self._failed_at = monotonic(), []

    def report(self) -> dict[str, Any]:
        """Call it at each beat. Times are in seconds before now."""
        now, tallies = _Tally(monotonic(), self._requests, self._faults), self._tallies
        if now.requests != tallies[-1].requests:
            tallies.append(now)
        while len(tallies) > 1 and (age := now.time - tallies[1].time) > _RECENT:
            if age < _OLDEST and now.requests - tallies[1].requests < _ENOUGH_REQUESTS:
                break
            tallies.popleft()
        return {
            "requests": now.requests - tallies[0].requests,
            "faults": now.faults - tallies[0].faults,
            "fault": self._last_fault[:LONGEST_ERROR],
            "succeeded": self._succeeded_at and round(now.time - self._succeeded_at, 2),
            "failed": [round(now.time - time, 2) for time in self._failed_at],
        }
