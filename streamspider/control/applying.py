"""Creating or changing a crawl from its file."""

import asyncio
from functools import partial
from os import PathLike

from streamspider.control.adding import offer_urls
from streamspider.control.results import MOST_LISTED, Applied, Rejection
from streamspider.control.why import refusal_in_words
from streamspider.frontier.admin.denying import Denial
from streamspider.frontier.admin.name_clash import note_file
from streamspider.frontier.admin.requeue import misfits, requeue
from streamspider.frontier.catalog import Catalog
from streamspider.frontier.connection import Connection
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.offers import starting_offer
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.reasons import Reason
from streamspider.rules import Plan, load
from streamspider.rules.description import describe_changes
from streamspider.rules.stored import replacing
from streamspider.strategies import load_strategy
from streamspider.worker.filling import fill, unfilled_outputs
from streamspider.worker.named_paths import refuse_taken_paths


async def read_plan(file: str | PathLike[str], name: str | None) -> Plan:
    plan = await asyncio.to_thread(load, {"config": file, "name": name})
    assert plan.rules
    load_strategy(plan.rules.strategy, plan.rules.focus)
    return plan


async def apply_plan(connection: Connection, plan: Plan, partitions: int | None) -> Applied:
    """Store the rules, bring the queue into line with them, and queue the seeds."""
    rules = plan.rules
    assert rules
    await refuse_taken_paths(connection, rules)
    unfilled = await unfilled_outputs(connection, rules)
    frontier, old = await Frontier.apply(
        connection, plan.name, partial(replacing, rules), partitions
    )
    await note_file(frontier.catalog, plan)
    # Seeds first: if the new rules drop all else, workers must not take the crawl for finished.
    seeds = await offer_urls(frontier, plan.seeds(), starting_offer)
    dropped, withdrawn = await requeue(frontier, old) if old else (0, 0)
    changes = describe_changes(old.rules, rules) if old else []
    news = [(await fill(frontier, unfilled, rules.outputs or ())).news] if unfilled else []
    warnings = plan.warnings + news
    return Applied(plan.name, False, old is None, changes, dropped, [], seeds, warnings, withdrawn)


async def rehearse_plan(connection: Connection | None, plan: Plan) -> Applied:
    """What `apply_plan` would change and drop."""
    assert plan.rules
    catalog = Catalog(connection, plan.name) if connection else None
    if catalog is None or (stored := await catalog.read()) is None:
        return Applied(plan.name, True, True, [], 0, [], None, plan.warnings)
    frontier = Frontier(catalog, *stored)
    old = frontier.versioned_rules
    rules = plan.rules.keeping_added(old.rules)
    versioned = VersionedRules(rules, old.version, VersionedRules.number(rules, old.numbers))
    dropped, drops = 0, []
    denial = Denial(Frontier(catalog, versioned, stored[1]), old.rules, True)
    for partition in () if rules.admits_like(old.rules) else frontier.partitions:
        async for found in misfits(partition, versioned, old):
            await denial.of_waiting(partition, (misfit.waiting for misfit in found))
            for url, _, _, verdict in found:
                if isinstance(verdict, Reason):
                    dropped += 1
                    if dropped <= MOST_LISTED:
                        words = refusal_in_words(rules, url, verdict)
                        drops.append(Rejection(url, verdict.label, words))
    await denial.of_the_rest()
    changes = describe_changes(old.rules, rules)
    return Applied(
        plan.name, True, False, changes, dropped, drops, None, plan.warnings, denial.pages
    )
