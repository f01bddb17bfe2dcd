"""All that processing may ask of the frontier. `worker/client.py` carries it out."""

from asyncio import Future
from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

from streamspider.frontier.entries import Answer, Offer, RobotsReport
from streamspider.frontier.lease import Lease
from streamspider.frontier.records import Record
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.reasons import Reason

OnAnswer = Callable[[Offer, Answer], None]


class FrontierClient(Protocol):
    """A call that is given a lease retains it until Redis has the news, so nothing is lost."""

    redis_generation: int
    """Rises whenever Redis may have gone back to an earlier state, and lost what it confirmed."""

    @property
    def versioned_rules(self) -> VersionedRules: ...

    @property
    def run_age(self) -> float:
        """Seconds since the first of the run's workers started. 0 in mode `continuous`."""

    def offer(
        self,
        offers: Sequence[Offer],
        lease: Lease | None = None,
        on_answer: OnAnswer | None = None,
        *,
        refetchable: bool = False,
    ) -> Future[None]:
        """Put URLs to the frontier. The result is done when Redis has answered them all.

        If Redis has no room for one, it fetches a `refetchable` lease's URL again later. Without
        that, the offer waits in the worker, and is made again until it is taken.
        """

    def skip(self, lease: Lease | None, url: str | None, reason: Reason, amount: int = 1) -> None:
        """Account for links that are not offered."""

    def report_robots(self, lease: Lease, report: RobotsReport) -> None:
        """Tell all workers how the fetch of an origin's robots.txt ended."""

    def first_url(self, digest: bytes, url: str) -> Future[str]:
        """The URL at which any worker first saw this content; `url` itself if none has."""

    def keep_url(self, lease: Lease) -> None:
        """Store the URL of a page that its content does not lead to, for `republish`."""

    def found_on(self, lease: Lease) -> Awaitable[str]:
        """The URL of a page that links to the lease's, or ""."""

    def disown(self, lease: Lease, digest: bytes = b"") -> None:
        """The URL no longer has this content, or that of its last fetch. Another may be first."""

    def is_news(self, lease: Lease, marks: Sequence[int]) -> Future[bool]:
        """Whether any of the marks of the lease's page is new to all workers."""

    async def record_of(self, fingerprint: bytes) -> Record:
        """What is remembered of another URL's last fetch. One under way gets a moment to end."""

    async def examples(self) -> dict[str, dict[str, float]]:
        """The summaries of a focused crawl's example pages so far, by URL."""

    async def store_example(self, url: str, summary: dict[str, float]) -> None: ...
