"""The few things in which the generic spider and another project's spider differ."""

import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Protocol, Self

from scrapy import Request
from scrapy.http import Response
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from streamspider.frontier.lease import Lease
from streamspider.frontier.permit import Abandoned, Permit
from streamspider.reasons import Reason
from streamspider.rules import Plan
from streamspider.rules.env import Env
from streamspider.scrapy_glue.context import LeasedContext, RequestContext
from streamspider.scrapy_glue.internals import Engine
from streamspider.scrapy_glue.results import Refused
from streamspider.scrapy_glue.start_urls import StartUrls
from streamspider.servers.deployment import Deployment
from streamspider.transports.open_files import raise_open_file_limit
from streamspider.worker.capacity import LEASES_PER_DOWNLOAD
from streamspider.worker.worker import Options, Worker

logger = logging.getLogger(__name__)

_SPARE_FILES = 128

Result = Response | Request | Failure
StartWorker = Callable[[Plan, Options], Awaitable[Worker]]


class Adapter(Protocol):
    """Turns leases into one kind of spider's requests, and their results into outcomes.

    Everything between the two is shared. A method with a body has a default.
    """

    start_urls: Sequence[StartUrls]
    """The keys in Redis that are watched while the engine runs."""
    obeys_robots: bool = True
    backs_off: bool = True
    """False where the spider's own retry middleware decides when to give a failing site up."""
    parts: Mapping[str, object] = {}
    """What it adds to the arguments of `worker_opened`, for components that only it installs."""

    @classmethod
    async def open(cls, engine: Engine, deployment: Deployment, start: StartWorker) -> Self:
        """Check the spider's settings, and `start` a worker with its plan."""

    def request_for(self, lease: Lease) -> LeasedContext | None:
        """None if the lease is not for the engine, and is taken care of. Raises `Unstorable`."""

    def enqueue(self, request: Request, parent: LeasedContext | None) -> bool:
        """Offer a request that the spider or a middleware has made."""

    def processed(self, context: LeasedContext, result: Result) -> None:
        """See that the lease has its outcome: its items have left the pipelines."""

    async def close(self) -> None: ...

    def url_of(self, request: Request) -> str:
        """The URL that the request counts under; empty if it needs no permit."""
        return request.url

    def proxies_for(self, context: RequestContext) -> tuple[str | Env, ...]:
        return context.rule.policy.proxies

    def robots_refusal(self, permit: Permit) -> Exception:
        """The error for a request that robots.txt forbids."""
        return Refused(Reason.ROBOTS)

    def known_response(self, context: RequestContext) -> Response | None:
        """For a URL with a route, the page that its other routes have brought."""
        return None

    def prepare(self, context: RequestContext) -> None:
        """Make the request ready for the download handler."""

    def dropped(self, error: Abandoned) -> Exception:
        """The error for a download from outside the queue that has been given up."""
        return error

    def is_copy(self, copy: Request, request: Request) -> bool:
        """Whether what a middleware has answered with is sent at once, under the same lease."""
        return False


def concurrency_in(settings: BaseSettings) -> int:
    """`CONCURRENT_REQUESTS`, or as many as the limit on open files can be made to allow."""
    wanted = settings.getint("CONCURRENT_REQUESTS") or 1024
    # Each download may have an idle connection beside it. Where the hard limit allows, so may each
    # other lease have a file, in which its body waits to be read.
    files = raise_open_file_limit((1 + LEASES_PER_DOWNLOAD) * wanted + _SPARE_FILES)
    possible = max((files - _SPARE_FILES) // 2, 1)
    if possible < wanted:
        text = "The limit on open files allows %d downloads at once, not %d. Raise `ulimit -n`."
        logger.warning(text, possible, wanted)
    return min(wanted, possible)
