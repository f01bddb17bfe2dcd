"""The operator's side of a crawl, as coroutines. `streamspider.Crawl` is the blocking form."""

from streamspider.control.control import Control
from streamspider.control.health import Health
from streamspider.control.results import (
    Added,
    Applied,
    FailedUrl,
    ProxyStatus,
    Rejection,
    Status,
    Why,
    WorkerStatus,
)
from streamspider.frontier.admin.inspection import SiteStatus

__all__ = [
    "Added",
    "Applied",
    "Control",
    "FailedUrl",
    "Health",
    "ProxyStatus",
    "Rejection",
    "SiteStatus",
    "Status",
    "Why",
    "WorkerStatus",
]
