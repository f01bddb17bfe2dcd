"""Telling consumers that a page is no longer on offer: `withdrawn`, `gone` and `moved`."""

from typing import Any, NamedTuple

from streamspider.frontier.entries import Check, Flag
from streamspider.frontier.lease import Lease
from streamspider.frontier.records import Record, Standing
from streamspider.processing.client import FrontierClient
from streamspider.processing.confirmations import ask_again, is_confirmed
from streamspider.processing.fetched import Fetched
from streamspider.processing.messages import Message, message_for
from streamspider.processing.revisits import finish_visit, in_vain
from streamspider.reasons import Reason

_UNWITNESSED = "the site's other pages are no better, so this may be a ban"


class Loss(NamedTuple):
    """How a URL has ceased to give a page."""

    reason: Reason  # for `why`
    event: str
    check: Check  # what must agree before it is believed
    fields: dict[str, str]  # of its message
    error: str = ""


def withdrawn(reason: Reason, why: str, check: Check = Check.SITE, error: str = "") -> Loss:
    return Loss(reason, "withdrawn", check, {"reason": why}, error)


def moved(url: str) -> Loss:
    return Loss(Reason.REDIRECTED, "moved", Check.NOTHING, {"moved_to": url})


GONE = Loss(Reason.GONE, "gone", Check.NOTHING, {})
SOFT_404 = Loss(Reason.SOFT_404, "gone", Check.SITE_IF_ANY, {})
LOGIN = withdrawn(Reason.LOGIN, "login")


def lose(
    client: FrontierClient,
    lease: Lease,
    fetched: Fetched | None,
    loss: Loss,
    record: Record | None = None,
    **more: Any,
) -> Message | None:
    """End the lease of a URL that gives no page, or have it confirmed first.

    `record` is of a body that was read all the same. `more` is for `finish_visit`.
    """
    old, is_withdrawal = lease.record, loss.event == "withdrawn"
    # Those who do not hear of withdrawals still need to know when the page is gone.
    is_due = lease.may_be_held or (old.standing == Standing.WITHDRAWN and not is_withdrawal)
    message = message_for(lease, fetched, loss.event) if is_due else None
    more = dict[str, Any](again=old.is_page, learnt=in_vain(lease), error=loss.error) | more
    if lease.entry.flags & Flag.RELINK:
        lease.finish(loss.reason)
        return None
    if loss.check and (message or old.published) and not is_confirmed(lease, loss.check):
        if not ask_again(lease, loss.check):
            keep_page(lease, loss.reason if loss.error else Reason.CHALLENGE, loss.error)
        return None
    client.disown(lease)
    if message:
        standing = Standing.WITHDRAWN if is_withdrawal else Standing.NOTHING
    else:
        standing = Standing.OUTDATED if lease.may_be_held else Standing(old.standing)
    if standing == Standing.OUTDATED:
        client.keep_url(lease)  # an index that has missed this may yet need to hear of it
    lease.entry.flags &= ~Flag.DIRTY  # the standing says it all now
    if not is_withdrawal:
        # A page that is gone gets one more visit, in case that was a mistake.
        record, more["again"] = Record(), old.is_page and loss.event == "gone"
    finish_visit(lease, loss.reason, (record or old)._replace(standing=standing), **more)
    return message and message | loss.fields


def keep_page(lease: Lease, reason: Reason, error: str = "") -> None:
    """End a visit whose answer could not be confirmed. Consumers keep what they have."""
    record = lease.record
    if lease.may_be_held and not record.is_held:
        record = record._replace(standing=Standing.OUTDATED)
    error = f"{error}; {_UNWITNESSED}" if error else _UNWITNESSED
    finish_visit(lease, reason, record, learnt=in_vain(lease, counts=False), error=error)
