"""Which event a visit is, and its message."""

from typing import Any, Protocol

from xxhash import xxh3_128_hexdigest

from streamspider.frontier.entries import Flag
from streamspider.frontier.lease import Lease
from streamspider.frontier.records import Record
from streamspider.processing.fetched import Fetched
from streamspider.processing.revisits import finish_visit, validators_of
from streamspider.reasons import Reason
from streamspider.web.urls import canonical

Message = dict[str, Any]


class Content(Protocol):
    """What a reader has made of a body. The digest, of 8 bytes, changes when the content does."""

    html: str
    charset: str
    digest: bytes


def message_for(
    lease: Lease, fetched: Fetched, event: str, content: Content | None = None
) -> Message | None:
    """None if the crawl does not publish this. Without content, the `html` is empty."""
    if event not in lease.rules.events or not lease.rule.policy.publish:
        return None
    return {
        "url": lease.url,
        "html": content.html if content else "",
        "charset": content.charset if content else "utf-8",
        "time": fetched.time,
        "id": xxh3_128_hexdigest(canonical(lease.url).encode()),
        "event": event,
        "status": fetched.status,
        "crawl": lease.rules.name,
        "depth": lease.entry.depth,
        "digest": (content or lease.record).digest.hex(),
    }


def finish_page(
    lease: Lease, fetched: Fetched, content: Content, withheld: Reason | None = None, **more: Any
) -> Message | None:
    """End the lease of a page that has been read. Returns its message, if consumers need one.

    `more` is for `finish_visit`.
    """
    old, event = lease.record, "new"
    changed = content.digest != old.digest
    if old.published:
        event = "changed" if changed or lease.entry.flags & Flag.DIRTY else "unchanged"
    withheld = withheld if lease.rule.policy.publish else Reason.UNPUBLISHED
    message = None if withheld else message_for(lease, fetched, event, content)
    plain = Reason.FETCHED if message else Reason.UNPUBLISHED
    reason = withheld or (Reason.UNCHANGED if event == "unchanged" else plain)
    record, validators = Record(0, content.digest, not withheld), validators_of(fetched.headers)
    finish_visit(lease, reason, record, changed=changed, validators=validators, **more)
    return message
