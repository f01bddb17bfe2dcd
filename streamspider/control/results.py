"""What an operator is told. The fields are the JSON keys; times are epoch milliseconds."""

from dataclasses import dataclass, field
from typing import Literal

from streamspider.control.health import Health
from streamspider.frontier.admin.inspection import SiteStatus
from streamspider.reasons import State

MOST_LISTED = 1000  # rejections in one result; its counts go on
CrawlState = Literal["running", "stopped", "finished", "incomplete"]


@dataclass(frozen=True, slots=True)
class WorkerStatus:
    """One live worker's last report. `trouble` says what holds it up, if anything does."""

    id: str
    started: int
    pages: int
    rate: float
    downloads: int
    trouble: str
    round_trip: int = 0  # to Redis, in milliseconds
    backlog: int = 0  # links that wait for their turn to go to Redis


@dataclass(frozen=True, slots=True)
class ProxyStatus:
    """One proxy's health, summed over the live workers since each judges it alone.

    A proxy is good if it is for any of them.
    """

    name: str
    state: str
    requests: int
    failures: int


@dataclass(frozen=True, slots=True)
class Status:
    """A whole crawl at one moment. The command line, the dashboard and the metrics all show it."""

    name: str
    mode: str
    finished: bool  # nothing is left that a worker would wait for
    time: int
    pages: int
    requests: int
    errors: int
    rate: float  # pages a second, over the last few seconds
    queued: int
    fetching: int
    retrying: int
    scheduled: int
    seen: int
    domains: int
    failed: int
    reasons: dict[str, int]
    waiting: str
    workers: list[WorkerStatus]
    proxies: list[ProxyStatus]
    state: CrawlState
    left: int  # URLs that an incomplete crawl has ended without
    left_on: list[SiteStatus]  # the domains with most of them
    unmatched: list[str]  # a sentence for each field that live workers no longer find on a site
    health: Health
    troubled: dict[str, int]  # how many domains are `down`, `partly_down`, `blocking` or `paused`
    run_pages: int = 0  # messages of this run, or of the last
    max_pages: int | None = None


@dataclass(frozen=True, slots=True)
class Why:
    """What became of one URL, or what the rules would do with it, and the reason in words."""

    url: str
    state: State
    reason: str | None
    pattern: str | None  # None if no pattern matches, as for a URL on a seed's host
    explanation: str
    depth: int | None = None
    last_fetch: int | None = None
    next_due: int | None = None
    error: str = ""
    domain: str | None = None
    address: str | None = None  # where its host was last found
    found_on: str | None = None  # a page that links to it
    redirects_to: str | None = None
    ahead: int | None = None  # about how many of its domain's URLs go before it


@dataclass(frozen=True, slots=True)
class Rejection:
    """A URL that the crawl turned away, with the reason so that its user can mend it."""

    url: str
    reason: str
    explanation: str


@dataclass(frozen=True, slots=True)
class Added:
    """What became of URLs offered to a crawl. Only the first rejections are listed, for size."""

    queued: int
    scheduled: int
    seen: int  # waiting already, or fetched within `expire`
    rejected: int
    rejections: list[Rejection]
    warnings: list[str]
    hosts: list[str] = field(default_factory=list)  # the first that have joined the whitelist


@dataclass(frozen=True, slots=True)
class Applied:
    """What a crawl file changed or, in a dry run, would change."""

    name: str
    dry_run: bool
    created: bool
    changes: list[str]
    dropped: int  # queued URLs that the new rules do not allow
    drops: list[Rejection]  # which ones, in a dry run
    seeds: Added | None  # None in a dry run
    warnings: list[str]
    withdrawn: int = 0  # published pages that the new rules do not allow


@dataclass(frozen=True, slots=True)
class FailedUrl:
    """A URL that the crawl gave up, with its last error. It is kept so that it can be retried."""

    url: str
    reason: str
    error: str
    time: int
    found_on: str | None = None  # a page that links to it
