"""Which event a visit is, and its message."""

import time
from typing import Any, Protocol

from xxhash import xxh3_128_hexdigest

from streamspider.frontier.entries import Flag
from streamspider.frontier.fingerprints import identity
from streamspider.frontier.lease import Lease
from streamspider.frontier.records import Record, Standing
from streamspider.processing.confirmations import testimony
from streamspider.processing.fetched import Fetched
from streamspider.processing.revisits import finish_visit
from streamspider.processing.validators import after_reading
from streamspider.reasons import Reason

Message = dict[str, Any]


class Content(Protocol):
    """What a reader has made of a body. The digest, of 8 bytes, changes when the content does."""

    html: str
    charset: str
    digest: bytes


def message_for(
    lease: Lease, fetched: Fetched | None, event: str, content: Content | None = None
) -> Message | None:
    """None if the crawl does not publish this. Without content, the `html` is empty."""
    if event not in lease.rules.tracked_events or (content and not lease.rule.policy.publish):
        return None
    form = lease.rule.policy.params
    return {
        "url": lease.url,
        "html": content.html if content else "",
        "charset": content.charset if content else "utf-8",
        "content_type": "",  # a reader knows it
        "time": fetched.time if fetched else time.time_ns() // 1_000_000,
        "id": xxh3_128_hexdigest(identity(lease.url, lease.fingerprint, *form).encode()),
        "event": event,
        "status": fetched.status if fetched else 0,
        "crawl": lease.rules.name,
        "depth": lease.entry.depth,
        "digest": (content or lease.record).digest.hex(),
    }


def finish_page(
    lease: Lease,
    fetched: Fetched,
    content: Content,
    record: Record | None = None,
    changed: bool | None = None,
    *,
    has_links: bool = True,
    **more: Any,
) -> Message | None:
    """End the lease of a page that is on offer. Returns its message, if consumers need one.

    `record` and `changed` are for a reader that compares more than digests. `more` is for
    `finish_visit`.
    """
    old, record, event = lease.record, record or Record(digest=content.digest), "new"
    changed = record.digest != old.digest if changed is None else changed
    if old.published:
        event = "changed" if changed or lease.entry.flags & Flag.DIRTY else "unchanged"
    message = message_for(lease, fetched, event, content)
    if message and event == "unchanged":
        message["digest"] = record.digest.hex()  # noise does not move it
    plain = Reason.FETCHED if message else Reason.UNPUBLISHED
    finish_visit(
        lease,
        Reason.UNCHANGED if event == "unchanged" else plain,
        record._replace(standing=Standing.PUBLISHED),
        changed=changed,
        learnt=after_reading(lease, fetched, has_links),
        **testimony(lease, record),
        **more,
    )
    return message
