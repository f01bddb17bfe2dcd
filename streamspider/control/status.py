"""How a crawl and its domains are doing."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from ipaddress import IPv6Address
from typing import Any

from streamspider.control.health import MOST_NAMED, TROUBLED, Evidence, Health, judge
from streamspider.control.results import CrawlState, ProxyStatus, Status, WorkerStatus
from streamspider.errors import InputError
from streamspider.frontier.admin.inspection import SiteStatus, describe_domains, domains_by_trouble
from streamspider.frontier.admin.leftovers import describe_leftovers, sites_left
from streamspider.frontier.admin.progress import describe_obstacle
from streamspider.frontier.catalog import Pulse
from streamspider.frontier.census import Census, take_census
from streamspider.frontier.entries import Condition
from streamspider.frontier.fingerprints import domain_of
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.losses import describe_loss
from streamspider.reasons import Reason
from streamspider.rules.error_text import quoted
from streamspider.rules.seed_urls import parse_seed

_PROXY_STATES = ("good", "dead", "unchecked")  # the first that any worker reports stands
_LONGEST_SEARCH = 2000
_LONG_BACKLOG = 1000
_FAR = 15  # milliseconds
_OUTLASTING = (Reason.BROWSER.label, Reason.MAX_DOMAIN_PAGES.label)  # a new worker may not help


async def read_status(frontier: Frontier) -> Status:
    pulse, census = await frontier.catalog.pulse(), await take_census(frontier.partitions)
    workers = [_worker(report) for report in sorted(pulse.workers, key=lambda r: r["started"])]
    mode, loss = frontier.rules.mode, await describe_loss(frontier)
    is_spent = census.is_spent(frontier.rules)
    finished = not loss and (is_spent or not census.active) and await frontier.has_ended()
    left = census.left if finished else 0
    left_on = await sites_left(frontier) if left else []
    leftovers = describe_leftovers(frontier.rules, census, left_on) if left else ""
    is_troubled = any(census.conditions[each] for each in TROUBLED)
    names = await domains_by_trouble(frontier, "", MOST_NAMED) if is_troubled else []
    worst = await describe_domains(frontier, names)
    proxies = _proxies(await frontier.catalog.worker_details())
    # A dead proxy counts as unchecked again while it is given another try.
    are_dead = bool(proxies) and all(p.failures and p.state != "good" for p in proxies)
    evidence = Evidence(frontier.rules, pulse, census, worst, finished, leftovers, loss, are_dead)
    health = judge(evidence)
    return Status(
        name=frontier.name,
        mode=mode,
        finished=finished,
        time=int(time.time() * 1000),
        pages=census.totals["messages"],
        requests=census.totals["requests"],
        errors=census.totals["errors"],
        rate=round(sum((worker.rate for worker in workers), 0.0), 2),
        queued=census.queued,
        fetching=census.fetching,
        retrying=census.retrying,
        scheduled=census.scheduled,
        seen=census.seen,
        domains=census.domains,
        failed=census.failed,
        reasons={reason.label: amount for reason, amount in census.reasons.most_common() if amount},
        waiting=loss or leftovers or _waiting(health, census, workers),
        workers=workers,
        proxies=proxies,
        state=_state(finished, left, workers),
        left=left,
        left_on=left_on,
        unmatched=_unmatched(pulse),
        health=health,
        troubled={each.name.lower(): census.conditions[each] for each in Condition if each},
        run_pages=census.spent,
        max_pages=frontier.rules.max_pages if frontier.rules.max_pages > 0 else None,
    )


async def read_sites(frontier: Frontier, search: str, limit: int, offset: int) -> list[SiteStatus]:
    if limit < 0 or offset < 0:
        raise InputError("The limit and the offset cannot be negative.")
    text = search.strip().lower()
    if len(text) > _LONGEST_SEARCH or not text.isprintable() or not limit:
        return []
    if "/" in text or ":" in text or text.count(".") > 1 or not text.isascii():
        # The start of an address, such as 10.1.2, would be read as the whole of another.
        with suppress(InputError):
            text = text if text.replace(".", "").isdecimal() else domain_named(text)
    names = await domains_by_trouble(frontier, text, offset + limit)
    return await sites_named(frontier, names[offset:])


async def sites_named(frontier: Frontier, names: Sequence[str]) -> list[SiteStatus]:
    sites = await describe_domains(frontier, names)
    return sites if (await frontier.catalog.pulse()).workers else list(map(_unattended, sites))


def _unattended(site: SiteStatus) -> SiteStatus:
    """With no worker nothing is being fetched, whatever a dead one still holds, nor about to be."""
    if site.state not in ("fetching", "waiting"):
        return replace(site, open=0, next_request=None)
    waiting_for = site.waiting_for if site.waiting_for in _OUTLASTING else Reason.NO_WORKER.label
    return replace(site, state="waiting", open=0, next_request=None, waiting_for=waiting_for)


def domain_named(text: str) -> str:
    """The registered domain of a host or a URL."""
    written = text.strip()
    with suppress(ValueError):
        written = f"[{IPv6Address(written)}]"
    try:
        return domain_of(parse_seed(written if "://" in written else f"http://{written}"))
    except InputError:
        raise InputError(f"{quoted(text)} is not a domain, a host or an http URL.") from None


def _worker(report: dict[str, Any]) -> WorkerStatus:
    return WorkerStatus(
        report["id"],
        int(report["started"] * 1000),
        report["pages"],
        float(report.get("rate", 0)),
        report["downloads"],
        report["trouble"] or "",
        report.get("round_trip", 0),
        report.get("backlog", 0),
    )


def _unmatched(pulse: Pulse) -> list[str]:
    """Workers that report the same field of a site differ only in their examples."""
    return list({k: v for w in pulse.workers for k, v in w.get("unmatched", {}).items()}.values())


def _state(finished: bool, left: int, workers: list[WorkerStatus]) -> CrawlState:
    if finished:
        return "incomplete" if left else "finished"
    return "running" if workers else "stopped"


def _waiting(health: Health, census: Census, workers: list[WorkerStatus]) -> str:
    if health.state in ("resetting", "no_workers"):
        return health.summary
    if trouble := next((worker.trouble for worker in workers if worker.trouble), ""):
        return f"Waiting: {trouble}"
    if behind := next((worker for worker in workers if worker.backlog >= _LONG_BACKLOG), None):
        return (
            f"The worker {behind.id} finds links faster than Redis, or the line to it, takes them. "
            f"{behind.backlog:,} are waiting."
        )
    obstacle = "" if census.fetching else describe_obstacle(census)
    far = max(workers, key=lambda worker: worker.round_trip, default=None)
    if obstacle or not (census.active and far and far.round_trip >= _FAR):
        return obstacle
    return (
        f"Redis is {far.round_trip:,} ms away from the worker {far.id}. "
        "A site waits that long after each of its requests."
    )


def _proxies(details: dict[str, dict[str, Any]]) -> list[ProxyStatus]:
    views: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    for worker in details.values():
        for view in worker.get("proxies", ()):
            views[view["name"]].append(view)
    return [
        ProxyStatus(
            name,
            min((view["state"] for view in own), key=_PROXY_STATES.index),
            sum(view["requests"] for view in own),
            sum(view["failures"] for view in own),
        )
        for name, own in sorted(views.items())
    ]
