"""Telling that a page is unmodified without reading it, and when to read it all the same."""

from collections.abc import Sequence

from streamspider.frontier.entries import NO_PAYLOAD, Flag, Payload
from streamspider.frontier.lease import Lease
from streamspider.processing.fetched import Fetched
from streamspider.processing.opt_outs import site_opts_out
from streamspider.processing.revisits import in_vain
from streamspider.reasons import Reason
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

    A rendered page gets no validators: its content changes while its shell stays the same. A
    checksum takes room in Redis, so there is none while the server answers with a 304. Nor is
    there one for a page with links in doubt: what was cut as a trap gets its next chance from them.
    """
    if fetched.is_rendered:
        return Payload(render=lease.rule.policy.render == "auto")
    if lease.rules.mode != "continuous":
        return NO_PAYLOAD
    validators = validators_of(fetched.headers)
    needs_checksum = not validators or lease.payload.checksum or is_conditional(lease)
    return Payload(
        validators=validators,
        checksum=fetched.checksum if needs_checksum and not lease.has_doubtful_links else 0,
        read_at=lease.claim.time,
        unread=0 if has_links else -1,
    )


def after_not_modified(lease: Lease, fetched: Fetched) -> Payload:
    """What the next visit should know of a 304, or of the same bytes."""
    old = lease.payload
    return in_vain(lease)._replace(
        validators=old.validators if fetched.status == 304 else validators_of(fetched.headers),
        unread=old.unread if old.unread < 0 else min(old.unread + 1, MOST_UNREAD),
    )


def is_conditional(lease: Lease) -> bool:
    """Whether to send the stored validators."""
    return bool(lease.payload.validators) and _may_go_unread(lease)


def has_same_bytes(lease: Lease, fetched: Fetched) -> bool:
    """Whether a body is the one that was last read, and can be taken for a 304.

    Not if something else needs the page: an `unchanged` message, a browser, or a login that it
    must vouch for. Nor while a side block counts as noise, since it may have come to rest.
    """
    checksum, rules = lease.payload.checksum, lease.rules
    if not checksum or checksum != fetched.checksum or lease.record.noise:
        return False
    is_needed = (
        "unchanged" in rules.events or lease.rule.policy.render or rules.login_for(lease.url)
    )
    return not is_needed and _may_go_unread(lease)


def _may_go_unread(lease: Lease) -> bool:
    """Whether it is enough to know that the body is unmodified.

    Not in mode `once`, which needs the page's links. Not after a crash, when nobody knows which
    version consumers hold, nor if they lack the page, as after it was gone. Not to confirm an
    answer. And not if the links must be seen again: under new rules, and now and then for those
    that gave no page. Nor if its site opts it out, which the page's own tags may overrule.
    """
    record, payload, rules = lease.record, lease.payload, lease.rules
    if rules.mode != "continuous" or not (record.is_page or record.reason == Reason.SITEMAP):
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
