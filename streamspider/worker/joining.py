"""How a starting worker comes by its rules: it applies its own, or takes up the stored ones."""

import logging

from streamspider.frontier.admin.name_clash import note_file, refuse_name_clash
from streamspider.frontier.admin.progress import counted
from streamspider.frontier.catalog import Catalog
from streamspider.frontier.census import take_census
from streamspider.frontier.connection import Connection
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.rules import Plan, Rules
from streamspider.rules.description import describe_changes
from streamspider.rules.stored import digest_of, replacing

logger = logging.getLogger(__name__)


async def intended_rules(connection: Connection, plan: Plan) -> Rules:
    """The rules that the worker would run under. Nothing is stored."""
    if plan.rules:
        await refuse_name_clash(connection, plan)
        return plan.rules
    stored = (await Frontier.join(connection, plan.name)).rules
    return plan.amend(stored) if plan.amends else stored


async def join(
    connection: Connection, plan: Plan, rules: Rules, partitions: int | None
) -> tuple[Frontier, VersionedRules | None]:
    """Also returns the rules that this worker has replaced, if any."""
    catalog, has_rules = Catalog(connection, plan.name), bool(plan.rules or plan.amends)
    if await catalog.is_outdated():
        logger.info("Upgrading the stored crawl. Workers of earlier versions will stop.")
    elif not has_rules:
        return await Frontier.join(connection, plan.name), None
    is_stale = await catalog.has_had(rules) and bool((await catalog.pulse()).workers)

    def change(stored: Rules | None) -> Rules:
        return stored if stored and (is_stale or not has_rules) else replacing(rules, stored)

    frontier, old = await Frontier.apply(connection, plan.name, change, partitions, upgrade=True)
    if has_rules and digest_of(frontier.rules) != digest_of(rules):
        logger.warning(
            "The crawl has had the rules of %s before, and other workers are running under newer "
            "ones, so they are not applied again. To go back to them, use `streamspider apply`.",
            plan.source,
        )
    elif plan.rules:
        await note_file(catalog, plan)
        if old and old.rules.seeds_digest != rules.seeds_digest and old.rules.under == rules.under:
            await _warn_of_old_queue(frontier, plan)
    return frontier, old if old and old.version != frontier.versioned_rules.version else None


async def _warn_of_old_queue(frontier: Frontier, plan: Plan) -> None:
    """A crawl that is named after its host is shared by all commands for that host."""
    if plan.file or plan.is_named_by_argument or not frontier.rules.has_budget:
        return
    if queued := (await take_census(frontier.partitions)).queued:
        logger.warning(
            "This goes on with the crawl %s, whose %s from other seeds come first. For a crawl of "
            "its own, give it a name.",
            plan.name,
            counted(queued, "queued URL"),
        )


def log_changes(old: Rules, new: Rules) -> None:
    for change in describe_changes(old, new):
        logger.info("Rules changed: %s", change)
