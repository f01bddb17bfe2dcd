"""The operator's side of a crawl, as coroutines. `streamspider.Crawl` is the blocking form."""

from streamspider.control.control import Control
from streamspider.control.results import (
    Added,
    Applied,
    FailedUrl,
    ProxyStatus,
    Rejection,
    SiteStatus,
    Status,
    Why,
    WorkerStatus,
)

__all__ = [
    "Added",
    "Applied",
    "Control",
    "FailedUrl",
    "ProxyStatus",
    "Rejection",
    "SiteStatus",
    "Status",
    "Why",
    "WorkerStatus",
]
