"""The rules under which pages are replayed, and what the stored crawl knows of those pages."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from typing import Self

from streamspider.control.control import Control, has_storage
from streamspider.control.replay.captures import Capture, Origin
from streamspider.errors import InputError
from streamspider.frontier.admin.inspection import inspect_url
from streamspider.frontier.catalog import crawl_names
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.offers import screen
from streamspider.frontier.records import Standing
from streamspider.reasons import Reason
from streamspider.rules import Policy, Rules, load
from streamspider.servers.deployment import Deployment
from streamspider.web.document_types import may_be_document
from streamspider.web.media import media_kind

_DEFAULT_NAME = "replay"
_REMOVED = (Reason.GONE, Reason.SOFT_404, Reason.REDIRECTED)


@dataclass(frozen=True, slots=True)
class Today:
    """A crawl as it is now. Nothing that is stored of it is changed."""

    rules: Rules
    warnings: list[str]
    _frontier: Frontier | None

    @classmethod
    @asynccontextmanager
    async def open(
        cls, deployment: Deployment, arguments: Mapping[str, str], has_files: bool
    ) -> AsyncIterator[Self]:
        """By a crawl file or the stored crawl. Files that are given need neither."""
        async with AsyncExitStack() as resources:
            names, redis = [], None
            if has_storage(deployment):
                redis = await resources.enter_async_context(deployment.redis())
                names = await crawl_names(redis.connection)
            if not arguments.keys() & {"name", "config", "seeds", "seeds_file"}:
                name = await _only_name(deployment) if names else _DEFAULT_NAME
                arguments = {**arguments, "name": name}
            plan, frontier = await asyncio.to_thread(load, arguments), None
            if redis and plan.name in names:
                frontier = await Frontier.join(redis.connection, plan.name)
            if frontier:
                stored = frontier.rules
                rules = plan.rules.keeping_added(stored) if plan.rules else plan.amend(stored)
            elif plan.rules:
                rules = replace(plan.rules, unrestricted=not plan.rules.seed_count)
            elif has_files:
                rules = plan.amend(Rules(plan.name, unrestricted=True))
            else:
                named = f" named {plan.name!r}" if plan.name != _DEFAULT_NAME else ""
                raise InputError(
                    f"There is no crawl{named}. Say what to replay: page files, or a crawl file."
                )
            yield cls(rules, plan.warnings, frontier)

    def policy(self, capture: Capture) -> Policy | None:
        """That of its page. None if the page may not be published."""
        url = self.rules.page_url(capture.url)
        rule = screen(self.rules, url, capture.message.get("depth", 0))
        if rule is Reason.OUTSIDE:  # it stays on offer, as in an index
            rule = screen(self.rules, url, 0)
        return (
            rule.policy
            if not isinstance(rule, Reason) and _may_publish(rule.policy, capture)
            else None
        )

    async def removed_at(self, url: str, time: int) -> int | None:
        """When the crawl found a page that was fetched at `time` to be no longer on offer.

        Its page files say so only if `events` asked for that.
        """
        if self._frontier is None:
            return None
        record = (await inspect_url(self._frontier, url, 0)).record
        if record.published or record.time <= time or record.reason == Reason.CHALLENGE:
            return None
        is_removed = record.standing != Standing.NOTHING or record.reason in _REMOVED
        return record.time if is_removed else None


def _may_publish(policy: Policy, capture: Capture) -> bool:
    """A body is judged when it is read. Without one, its message's type must do, if it has one."""
    if capture.body is not None or capture.origin == Origin.ROW or not policy.publish:
        return policy.publish
    content_type = capture.message.get("content_type") or "text/html"
    if media_kind(content_type) == "html":
        return "html" in policy.types
    return may_be_document(capture.url, content_type, policy.types)


async def _only_name(deployment: Deployment) -> str:
    async with Control.open(deployment) as control:
        return control.name
