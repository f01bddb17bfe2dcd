"""Conditional requests, and when to go without them."""

from collections.abc import Sequence

from streamspider.frontier.entries import NO_PAYLOAD, Flag, Payload
from streamspider.frontier.lease import Lease
from streamspider.processing.fetched import Fetched
from streamspider.processing.opt_outs import site_opts_out
from streamspider.processing.revisits import in_vain
from streamspider.web.http import Headers

MOST_UNREAD = 3
_LONGEST_VALIDATOR = 200


def validators_of(headers: Headers) -> Sequence[bytes]:
    """The ETag and Last-Modified values, either of which may be empty."""
    values = [headers.get(name, [b""])[-1] for name in (b"Etag", b"Last-Modified")]
    values = [value if len(value) <= _LONGEST_VALIDATOR else b"" for value in values]
    return values if any(values) else ()


def after_reading(lease: Lease, fetched: Fetched, has_links: bool) -> Payload:
    """What the next visit should know of one that read the body.

    A rendered page gets no validators: its content changes while its shell stays the same.
    """
    if fetched.is_rendered:
        return Payload(render=lease.rule.policy.render == "auto")
    if lease.rules.mode != "continuous" or not (validators := validators_of(fetched.headers)):
        return NO_PAYLOAD
    return Payload(validators=validators, read_at=lease.claim.time, unread=0 if has_links else -1)


def after_not_modified(lease: Lease) -> Payload:
    unread = lease.payload.unread
    return in_vain(lease)._replace(unread=unread if unread < 0 else min(unread + 1, MOST_UNREAD))


def is_conditional(lease: Lease) -> bool:
    """Whether to send the stored validators.

    Not in mode `once`, which needs the page's links. Not after a crash, when nobody knows which
    version consumers hold, nor if they lack the page. Not to confirm an answer. And not if the
    links must be seen again: under new rules, and now and then for those that gave no page. Nor if
    its site opts it out, which the page's own tags may overrule.
    """
    record, payload, rules = lease.record, lease.payload, lease.rules
    if not payload.validators or rules.mode != "continuous":
        return False
    unread_for = (lease.claim.time - payload.read_at) / 1000
    return not (
        lease.entry.flags & Flag.DIRTY
        or (record.is_page and lease.rule.policy.publish and not record.published)
        or payload.check
        or payload.read_at < lease.versioned_rules.version
        or (payload.unread >= MOST_UNREAD and unread_for >= rules.shortest_expire)
        or (record.is_page and site_opts_out(lease))
    )
