"""The operator's side of a crawl, as coroutines. `streamspider.Crawl` is the blocking form."""

from streamspider.control.control import Control
from streamspider.control.results import (
    Added,
    Applied,
    FailedUrl,
    Rejection,
    Status,
    Why,
)
from streamspider.frontier.admin.inspection import SiteStatus

__all__ = ["Added", "Applied", "Control", "FailedUrl", "Rejection", "SiteStatus", "Status", "Why"]
