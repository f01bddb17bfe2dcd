"""A crawl's progress in words, for the log and for the command line."""

import math
from collections import Counter
from typing import Any

from streamspider.frontier.census import Census, Waiting
from streamspider.reasons import Reason
from streamspider.rules import format_duration
from streamspider.rules.error_text import printable


def counted(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def roughly(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * size:
            return f"{round(seconds / size)}{unit}"
    return f"{math.ceil(seconds)}s"


def tally(reasons: Counter[Reason], state: str) -> str:
    """Such as "12 whitelist, 3 robots"."""
    chosen = ((reason, n) for reason, n in reasons.most_common() if reason.state == state and n)
    return ", ".join(f"{amount:,} {reason.label}" for reason, amount in chosen)


def describe_queue(census: Any) -> str:
    """For a `Census`, or the operator's `Status`, which has the same counts."""
    parts = {
        "queued": census.queued,
        "fetching": census.fetching,
        "to retry": census.retrying,
        "scheduled": census.scheduled,
        "failed": census.failed,
    }
    return ", ".join(f"{n:,} {name}" for name, n in parts.items() if n or name == "queued")


def describe_obstacle(census: Census) -> str:
    """What the crawl is waiting for and how to change it; empty if nothing holds it back."""
    if census.awaiting_memory and not census.queued:
        return (
            f"Redis is nearly full, and the links of {counted(census.awaiting_memory, 'page')} "
            "wait for room. Raise its maxmemory."
        )
    return _describe_waiting(census.waiting) if census.waiting else ""


def describe_busy_address(address: str) -> str:
    return f"its server {address} has `address_parallelism` requests open"


def _describe_waiting(waiting: Waiting) -> str:
    domain, reason, seconds, error, limits, overridden, address = waiting
    when = f" for {roughly(seconds)}" if seconds else ""
    clear = f"end its overrides: streamspider site set {domain} --clear"
    if reason is Reason.LIMIT:
        limit = f"{limits['limitation']} per {format_duration(limits['interval'])}"
        edit = "raise `limitation` in the crawl file or with -a limitation=N (-1: no limit)."
        advice = clear if "limitation" in overridden else edit
        return f"Waiting{when}: {domain} is at its limitation of {limit}. To go faster, {advice}"
    if reason is Reason.ADDRESS:
        return f"Waiting: {domain} must take its turn, as {describe_busy_address(address)}."
    if reason is Reason.DELAY and (factor := limits.get("delay_factor")):
        gap = f"{factor:g} times its response time, and at least {format_duration(limits['delay'])}"
        advice = "lower `delay_factor` or `delay`."
        return f"Waiting{when}: {domain} gets a gap of {gap}. To go faster, {advice}"
    if reason is Reason.DELAY:
        gap = format_duration(limits["delay"])
        edit = "lower `delay` in the crawl file or with -a delay=SECONDS."
        advice = clear if "delay" in overridden else edit
        return f"Waiting: {domain} gets one request per {gap}. To go faster, {advice}"
    if reason is Reason.CRAWL_DELAY:
        return f"Waiting{when}: the robots.txt of {domain} sets a Crawl-delay."
    if reason is Reason.MAX_DOMAIN_PAGES:
        return f"{domain} has given its max_domain_pages. The rest waits for the next run."
    if reason is Reason.BROWSER:
        return f"The next pages of {domain} wait for their turn in a browser."
    if reason is Reason.LOGIN_REFUSED:
        return f"{domain} is paused, as its login has failed. For the cause: streamspider sites"
    if reason is Reason.PAUSED:
        return f"{domain} is paused. To go on: streamspider site resume {domain}"
    if reason in (Reason.BACKOFF, Reason.PARKED):
        cause = f" ({printable(error)})." if error else "."
        if reason is Reason.PARKED:
            return f"{domain} is parked{cause}"
        return f"Waiting{when}: {domain} is backed off{cause}"
    return ""
