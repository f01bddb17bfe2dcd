"""Whether a worker has a browser, and how many more pages it can take for it."""

from collections import Counter
from collections.abc import Callable

from streamspider.frontier.entries import BrowserRoom
from streamspider.frontier.lease import Lease

# Pages that turn out to need the browser only once they are fetched may wait for it, so many.
_DOMAINS_BACKLOG, _WORKERS_BACKLOG = 8, 64


class BrowserCapacity:
    """A worker claims few such pages, so that they keep no plain download waiting."""

    def __init__(self, pages: int) -> None:
        self.program: str | None = None
        self.pages, self.peers_have_browser = pages, False
        # One slow site must leave some tabs to the others.
        self._most_each = max(pages - max(pages // 4, 1), 1)
        self.postponed: Callable[[], int] = lambda: 0  # how many pages have given their tab up
        self._leases: set[Lease] = set()

    def left(self) -> BrowserRoom:
        """As many again as are open may be on their way to the browser."""
        if not self.program:
            return BrowserRoom()
        self._leases = {lease for lease in self._leases if not lease.is_closed}
        held = Counter(lease.claim.domain for lease in self._leases)
        pages = 2 * self.pages + self.postponed() - len(self._leases)
        return BrowserRoom(pages, self._most_each, held)

    def take(self, lease: Lease, is_fetched: bool = False) -> bool:
        """Whether the lease may have the browser. The frontier has asked for one that needs it."""
        if self.program and (lease.needs_browser or lease in self._leases):
            self._leases.add(lease)
            return True
        pages, most_each, held = self.left()
        most_each = min(most_each, lease.rule.policy.parallelism + 1)
        if is_fetched and self.program:
            pages, most_each = pages + _WORKERS_BACKLOG, most_each + _DOMAINS_BACKLOG
        if has_room := pages > 0 and held.get(lease.claim.domain, 0) < most_each:
            self._leases.add(lease)
        return has_room
