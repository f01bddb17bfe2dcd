"""The messages that a crawl publishes."""

from typing import Any

from xxhash import xxh3_128_hexdigest

from streamspider.web.html.document import Document
from streamspider.web.urls import canonical
from streamspider.worker.fetching import Fetched
from streamspider.worker.tasks import Task

Message = dict[str, Any]


def page_id(url: str) -> str:
    return xxh3_128_hexdigest(canonical(url).encode())


def message_for(
    task: Task, fetched: Fetched, event: str, document: Document | None = None
) -> Message | None:
    """None if the crawl does not publish this. Without a document, the `html` is empty."""
    rules = task.versioned_rules.rules
    if event not in rules.events or not task.rule.policy.publish:
        return None
    return {
        "url": task.url,
        "html": document.html if document else "",
        "charset": document.charset if document else "utf-8",
        "time": fetched.time,
        "id": page_id(task.url),
        "event": event,
        "status": fetched.status,
        "crawl": rules.name,
        "depth": task.entry.depth,
        "digest": (document.digest if document else task.record.digest).hex(),
    }
