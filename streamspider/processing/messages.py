"""The messages that a crawl publishes."""

from typing import Any

from xxhash import xxh3_128_hexdigest

from streamspider.frontier.lease import Lease
from streamspider.processing.fetched import Fetched
from streamspider.web.html.document import Document
from streamspider.web.urls import canonical

Message = dict[str, Any]


def page_id(url: str) -> str:
    return xxh3_128_hexdigest(canonical(url).encode())


def message_for(
    lease: Lease, fetched: Fetched, event: str, document: Document | None = None
) -> Message | None:
    """None if the crawl does not publish this. Without a document, the `html` is empty."""
    rules = lease.rules
    if event not in rules.events or not lease.rule.policy.publish:
        return None
    return {
        "url": lease.url,
        "html": document.html if document else "",
        "charset": document.charset if document else "utf-8",
        "time": fetched.time,
        "id": page_id(lease.url),
        "event": event,
        "status": fetched.status,
        "crawl": rules.name,
        "depth": lease.entry.depth,
        "digest": (document.digest if document else lease.record.digest).hex(),
    }
