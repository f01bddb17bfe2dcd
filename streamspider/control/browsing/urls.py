"""The URLs behind each of a crawl's numbers."""

from dataclasses import dataclass, replace

from streamspider.errors import InputError
from streamspider.frontier.admin.failures import newest_failures
from streamspider.frontier.admin.peeking import PLACES, origins_of, peek
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.journal import ERRORS, MOST_ROWS, PAGES, Journal, Row, list_of
from streamspider.frontier.trail import found_on
from streamspider.reasons import OUTCOMES, Reason
from streamspider.rules.error_text import quoted
from streamspider.web.readable import readable


@dataclass(frozen=True, slots=True)
class ListedUrl:
    """`time` is when it came to this or, if it waits, when it is due."""

    url: str
    shown: str  # as people read it
    label: str  # a reason, a place or an event
    time: float | None
    note: str  # its error, or a page's title
    domain: str | None = None  # if it waits
    found_on: str | None = None  # as people read it
    fingerprint: str = ""  # in hex, if it is done


_Found = list[tuple[ListedUrl, bytes]]  # each with the start of its trail


async def list_urls(frontier: Frontier, name: str, domain: str = "") -> list[ListedUrl]:
    """`name` is an outcome, a place in the frontier, `failed`, `errors`, `pages` or `seen`.

    A domain has the lists `seen`, `failed`, `queued` and `parked`.
    """
    reason, journal = OUTCOMES.get(name), Journal(frontier.catalog)
    if name == "failed" or (reason and reason.state == "failed"):
        return await _traced(frontier, await _failed(frontier, reason or domain), True)
    if name in PLACES:
        return await _traced(frontier, await _waiting(frontier, name, domain))
    if name == "seen":
        subjects = [domain] if domain else [r for r in OUTCOMES.values() if r.state != "rejected"]
        rows = [row for each in subjects for row in await journal.rows(list_of(each))]
        rows = sorted(rows, reverse=True)[:MOST_ROWS]
    elif reason or name in (PAGES, ERRORS):
        rows = await journal.rows(name)
    else:
        raise InputError(f"There is no list named {quoted(name)}.")
    return await _traced(frontier, [(_listed(row), row.fingerprint) for row in rows])


def _listed(row: Row) -> ListedUrl:
    url, key = row.url, row.fingerprint.hex()
    return ListedUrl(url, readable(url), row.label, row.time, row.error, None, row.found_on, key)


async def _failed(frontier: Frontier, of: str | Reason) -> _Found:
    failures = await newest_failures(frontier, MOST_ROWS, of)
    return [
        (
            _listed(Row(f.time, f.origin + f.entry.target, f.reason.label, f.error, f.fingerprint)),
            f.referrer,
        )
        for f in failures
    ]


async def _waiting(frontier: Frontier, place: str, domain: str) -> _Found:
    partitions = [frontier.partition_of(domain)] if domain else frontier.partitions
    origins = list(await origins_of(frontier, domain)) if domain else None
    rows = await Journal(frontier.catalog).rows(ERRORS) if place == "retrying" else []
    errors = {row.url: row.error for row in reversed(rows)}
    return [
        (
            ListedUrl(url, readable(url), place, due or None, errors.get(url, error), its_domain),
            fingerprint,
        )
        for url, its_domain, fingerprint, due, error in await peek(
            partitions, place, MOST_ROWS, origins
        )
        if domain in ("", its_domain)
    ]


async def _traced(
    frontier: Frontier, found: _Found, are_referrers: bool = False
) -> list[ListedUrl]:
    keys = [key for _, key in found]
    pages = await found_on(frontier.partitions, keys, are_referrers)
    return [
        replace(listed, found_on=readable(page or listed.found_on or "") or None)
        for (listed, _), page in zip(found, pages, strict=True)
    ]
