"""Results as lines for people. Whoever prints them escapes control characters."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from streamspider.control import Added, Applied, FailedUrl, Rejection, SiteStatus, Status, Why
from streamspider.frontier.admin.progress import counted, describe_queue, roughly, tally
from streamspider.reasons import Reason
from streamspider.rules import format_duration
from streamspider.web.domains import is_public_suffix
from streamspider.web.readable import readable

_MOST_PROXIES, _MOST_HOSTS = 20, 5


def status_lines(status: Status) -> Iterator[str]:
    workers = counted(len(status.workers), "worker")
    yield f"{status.name}: {status.state}, {workers}, mode {status.mode}"
    reasons = Counter({Reason[label.upper()]: n for label, n in status.reasons.items()})
    del reasons[Reason.FETCHED]
    health, faults = status.health, counted(status.errors, "error")
    faults += f" and {counted(status.failed, 'failed URL')}" * bool(status.failed)
    yield from _labelled(
        ("Health", f"{health.state.replace('_', ' ')}. {health.summary}"),
        ("Pages", f"{status.pages:,} ({status.rate:,.1f}/s)"),
        (
            "Requests",
            f"{status.requests:,}, with {faults}",
        ),
        ("Queue", describe_queue(status)),
        ("Seen", f"{counted(status.seen, 'URL')} on {counted(status.domains, 'domain')}"),
        ("Also fetched", tally(reasons, "done")),
        ("Skipped", tally(reasons, "rejected")),
        ("Failures", tally(reasons, "failed")),
    )
    if status.waiting not in health.summary and (status.finished or health.level != "critical"):
        yield status.waiting
    yield from status.unmatched
    if status.workers:
        yield ""
        yield from _table(
            ("WORKER", ">UP", ">PAGES", ">RATE", ">OPEN", "TROUBLE"),
            [
                (w.id, _span(w.started), w.pages, f"{w.rate:,.1f}/s", w.downloads, w.trouble)
                for w in status.workers
            ],
        )
    if status.proxies:
        worst = sorted(status.proxies, key=lambda p: (p.state != "dead", -p.failures))
        yield ""
        yield from _table(
            ("PROXY", "STATE", ">REQUESTS", ">FAILURES"),
            [(p.name, p.state, p.requests, p.failures) for p in worst[:_MOST_PROXIES]],
        )
        if len(worst) > _MOST_PROXIES:
            yield f"and {len(worst) - _MOST_PROXIES:,} more, which --json lists"


def sites_lines(sites: Sequence[SiteStatus]) -> Iterator[str]:
    if not sites:
        return iter(["No domains."])
    counts = (">QUEUED", ">REQUESTS", ">ERRORS", ">FAILED")
    headings = ("DOMAIN", "STATE", *counts, ">LATENCY", "NEXT", "NOTES")
    return _table(headings, list(map(_site_row, sites)))


def site_lines(site: SiteStatus, news: str) -> Iterator[str]:
    yield f"{site.domain} {news}; {counted(site.queued, 'URL')} queued."
    if not (site.queued or site.requests or site.open):
        yield "The crawl has not met this domain yet. The setting holds when it does."
        if is_public_suffix(site.domain) and not site.domain.startswith("["):
            yield f"It does not cover *.{site.domain}: each of those is a domain of its own."


def limits_in_words(limits: dict[str, Any]) -> str:
    return ", ".join(
        f"{key} {format_duration(value) if key in ('interval', 'delay') else value}"
        for key, value in sorted(limits.items())
    )


def why_lines(why: Why) -> Iterator[str]:
    due = "Due again" if why.state != "queued" else "Due about" if why.ahead else "Next due"
    yield (shown := readable(why.url))
    yield from _labelled(
        ("Sent as", why.url if shown != why.url else ""),
        ("State", why.state + (f" ({why.reason})" if why.reason else "")),
        ("Why", why.explanation),
        ("Pattern", why.pattern or ""),
        ("Depth", "" if why.depth is None else str(why.depth)),
        ("Found on", readable(why.found_on or "")),
        ("Last fetch", _moment(why.last_fetch)),
        (due, _moment(why.next_due)),
        ("Error", why.error),
    )


def added_lines(added: Added, heading: str = "") -> Iterator[str]:
    others = {"scheduled": added.scheduled, "seen before": added.seen, "rejected": added.rejected}
    parts = [f"{added.queued:,} queued", *(f"{n:,} {what}" for what, n in others.items() if n)]
    yield f"{heading}{', '.join(parts)}."
    if added.hosts:
        named, more = added.hosts[:_MOST_HOSTS], len(added.hosts) > _MOST_HOSTS
        yield (
            f"The whitelist now has all of {', '.join(named)}{' and other hosts' * more}, "
            "as the crawl has no `match` pattern."
        )
    yield from _rejections(added.rejections, added.rejected)


def applied_lines(applied: Applied) -> Iterator[str]:
    create, change = ("Would create", "Would change") if applied.dry_run else ("Created", "Changed")
    if applied.created:
        yield f"{create} {applied.name}."
    elif applied.changes:
        yield f"{change} {applied.name}:"
        yield from (f"  {line}" for line in applied.changes)
    else:
        yield f"{applied.name} has these rules already."
    if applied.dropped or (applied.dry_run and applied.changes):
        verb = "Would drop" if applied.dry_run else "Dropped"
        yield f"{verb} {counted(applied.dropped, 'queued URL')}."
    if applied.dry_run:
        yield from _rejections(applied.drops, applied.dropped)
    if applied.withdrawn:
        verb = "Would withdraw" if applied.dry_run else "Withdrawing"
        yield f"{verb} {counted(applied.withdrawn, 'published page')}."
    if applied.seeds:
        yield from added_lines(applied.seeds, "Seeds: ")


def failed_lines(failures: Sequence[FailedUrl]) -> Iterator[str]:
    if not failures:
        yield "No failed URLs."
    for failure in failures:
        url, cause = readable(failure.url), f"{failure.reason}: {failure.error}"
        source = f"  (found on {readable(failure.found_on)})" if failure.found_on else ""
        yield f"{_date(failure.time)}  {url}  {cause}{source}"


def _site_row(site: SiteStatus) -> tuple[object, ...]:
    upcoming = site.waiting_for or ("now" if site.next_request else "")
    if site.waiting_for == Reason.ADDRESS.label:
        upcoming = f"address {site.address}"
    elif site.waiting_for and site.next_request:
        upcoming = f"{_span(site.next_request)} ({site.waiting_for})"
    latency = "" if site.latency is None else f"{site.latency:,}ms"
    age = f" ({_span(site.error_time)} ago)" if site.error_time else ""
    error = "seems to be blocking us: " * site.blocking + site.error + age
    notes = "; ".join(filter(None, (limits_in_words(site.overrides), error)))
    counts = site.queued, site.requests, site.errors, site.failed
    return site.domain, site.state, *counts, latency, upcoming, notes


def _rejections(rejections: Sequence[Rejection], total: int) -> Iterator[str]:
    yield from (f"  {readable(each.url)}  {each.reason}: {each.explanation}" for each in rejections)
    if total > len(rejections):
        yield f"  and {total - len(rejections):,} more"


def _date(milliseconds: int) -> str:
    return f"{datetime.fromtimestamp(milliseconds / 1000):%Y-%m-%d %H:%M:%S}"


def _span(milliseconds: int) -> str:
    return roughly(abs(milliseconds / 1000 - time.time()))


def _moment(milliseconds: int | None) -> str:
    if milliseconds is None:
        return ""
    form = "in {}" if milliseconds / 1000 > time.time() else "{} ago"
    return f"{_date(milliseconds)} ({form.format(_span(milliseconds))})"


def _labelled(*rows: tuple[str, str]) -> Iterator[str]:
    width = max(len(label) for label, text in rows if text)
    return (f"  {label:{width}}  {text}" for label, text in rows if text)


def _table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[str]:
    """A heading that starts with ">" aligns its column right. No cell is cut or wrapped."""
    cells = [[heading.lstrip(">") for heading in headings]]
    cells += [[f"{c:,}" if isinstance(c, int) else str(c) for c in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  ".join(
            cell.rjust(width) if heading.startswith(">") else cell.ljust(width)
            for cell, width, heading in zip(row, widths, headings, strict=True)
        ).rstrip()
