"""Having every published page fetched and sent again, for consumers that have lost theirs."""

from dataclasses import replace
from functools import partial
from typing import Any

from streamspider.frontier.admin.known_pages import KnownPage, known_rows
from streamspider.frontier.admin.requeue import reschedule
from streamspider.frontier.entries import Entry
from streamspider.frontier.fingerprints import domain_of
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.offers import screen
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.rules import Rule
from streamspider.web.urls import split


async def republish(frontier: Frontier) -> int:
    """Returns about how many pages will be sent. If this is cut short, it must be run again.

    From here on, whatever was fetched before has expired, so links lead to any page that is missed.
    """
    for partition in frontier.partitions:
        await partition.run("republish", replicated=True)
    # A new version of the rules makes workers forget which links are settled.
    frontier, _ = await Frontier.apply(
        frontier.connection, frontier.name, lambda stored: replace(stored or frontier.rules)
    )
    versioned, count = frontier.versioned_rules, 0
    for partition in frontier.partitions:
        await reschedule(partition, versioned, at_once=True)
    async for home, rows in known_rows(frontier, partial(_row, versioned)):
        count += await home.run("republish", replicated=True, pages=rows)
    return count


def _row(versioned: VersionedRules, page: KnownPage) -> tuple[Any, ...] | None:
    """One whose depth is forgotten is taken to be as deep as it may, so the crawl does not grow."""
    rules, url = versioned.rules, page.url
    limit = versioned.rule_for(url).policy.max_depth
    for depth in () if rules.is_outside(url) else (limit if limit >= 0 else 1, 0):
        if isinstance(rule := screen(rules, url, depth), Rule):
            origin, target = split(url)
            entry = Entry(target, versioned.numbers[rule.key], depth).pack()
            priority = rule.policy.priority
            return page.fingerprints(rules), origin, domain_of(url), entry, priority, page.digest
    return None
