"""One crawl, as its operator sees and steers it.

What only some calls need is imported by them, so that `streamspider status` starts quickly.
"""

import asyncio
import math
import shlex
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from os import PathLike, fspath
from time import monotonic
from typing import Any, Self

from streamspider.control.results import Added, Applied, FailedUrl, Status, Why
from streamspider.control.status import domain_named, read_sites, read_status, sites_named
from streamspider.control.times import Duration, Time, epoch_milliseconds, seconds_in
from streamspider.errors import InputError, ServerError
from streamspider.frontier.admin import steering
from streamspider.frontier.admin.failures import newest_failures
from streamspider.frontier.admin.inspection import SiteStatus
from streamspider.frontier.admin.progress import counted
from streamspider.frontier.catalog import crawl_names
from streamspider.frontier.connection import Outage
from streamspider.frontier.entries import Mode
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.losses import describe_loss
from streamspider.frontier.offers import seed_offer
from streamspider.frontier.trail import found_on
from streamspider.rules import Seeds, parse_policy_keys, read_seeds
from streamspider.rules.crawl_keys import CRAWL_PARSERS
from streamspider.rules.description import describe_rules
from streamspider.rules.error_text import located
from streamspider.rules.seed_urls import parse_seed
from streamspider.servers.deployment import Deployment, Redis
from streamspider.servers.embedded import EmbeddedServer

PathText = str | PathLike[str]
LIMITS = ("limitation", "interval", "parallelism", "delay")
_POLL = 0.2
_RESET_PATIENCE = 60.0
_HOW_TO_START = "Start one with `streamspider crawl URL` or `streamspider apply FILE.toml`."


class Control:
    """The calls that watch and steer one crawl, for the commands, the dashboard and `Crawl`.

    Every call works on the crawl's current rules, since anyone may have changed them.
    """

    def __init__(self, redis: Redis, frontier: Frontier) -> None:
        self._redis, self._frontier = redis, frontier
        self.name = frontier.name

    @classmethod
    @asynccontextmanager
    async def open(cls, deployment: Deployment, name: str | None = None) -> AsyncIterator[Self]:
        """With no name, the only crawl. Nothing is created if there is none."""
        async with operators_redis(deployment) as redis:
            yield await cls.join(redis, await _only_name(redis) if name is None else name)

    @classmethod
    async def join(cls, redis: Redis, name: str) -> Self:
        return cls(redis, await Frontier.join(redis.connection, checked_name(name)))

    @staticmethod
    async def apply(
        deployment: Deployment,
        file: PathText,
        name: str | None = None,
        dry_run: bool = False,
    ) -> Applied:
        """Create or change the crawl that the file names, or `name`, and queue its seeds."""
        from streamspider.control.applying import apply_plan, read_plan, rehearse_plan

        plan = await read_plan(file, name)
        if dry_run and not has_storage(deployment):
            return await rehearse_plan(None, plan)
        async with deployment.redis() as redis:
            if dry_run:
                return await rehearse_plan(redis.connection, plan)
            return await apply_plan(redis.connection, plan, deployment.partitions)

    async def frontier(self) -> Frontier:
        """Under the current rules. A private server that has died is started again."""
        self._redis.check_folder()
        try:
            pulse = await self._frontier.catalog.pulse()
        except Outage:
            await self._redis.revive()
            pulse = await self._frontier.catalog.pulse()
        if pulse.version != self._frontier.versioned_rules.version:
            # Not `reload`, which would bring a deleted crawl back.
            self._frontier = await Frontier.join(self._redis.connection, self.name)
        return self._frontier

    async def status(self) -> Status:
        return await read_status(await self.frontier())

    async def sites(self, search: str = "", limit: int = 50, offset: int = 0) -> list[SiteStatus]:
        """The most troubled first. `search` is part of a domain's name, or a host or URL in it."""
        return await read_sites(await self.frontier(), search, limit, offset)

    async def why(self, url: str) -> Why:
        from streamspider.control.why import explain

        return await explain(await self.frontier(), url)

    async def rules(self) -> dict[str, Any]:
        """As JSON values, with secrets hidden."""
        return describe_rules((await self.frontier()).rules)

    async def add(
        self,
        sources: PathText | Sequence[PathText] | Seeds,
        *,
        priority: int | None = None,
        at: Time | None = None,
        force: bool = False,
    ) -> Added:
        """Queue URLs, and files of them, ahead of others of their priority.

        For text from other people, use `add_urls`.
        """
        options = _offer_options(priority, at, force)
        if not isinstance(sources, Seeds):
            listed = [sources] if isinstance(sources, str | PathLike) else sources
            sources = await asyncio.to_thread(read_seeds, [fspath(each) for each in listed])
        return await self._add(sources, sources.warnings, options)

    async def add_urls(
        self,
        urls: Sequence[str],
        *,
        priority: int | None = None,
        at: Time | None = None,
        force: bool = False,
    ) -> Added:
        """Like `add`, but no text is taken for a file. If one is no URL, nothing is added."""
        options = _offer_options(priority, at, force)
        if not urls:
            raise InputError("Give at least one URL.")
        resolved = [parse_seed(url) for url in ([urls] if isinstance(urls, str) else urls)]
        return await self._add(resolved, (), options)

    async def pause(self, domain: str) -> SiteStatus:
        """Requests that are open finish; no other is sent."""
        domain = domain_named(domain)
        await steering.set_paused(await self.frontier(), domain, True)
        return await self._site(domain)

    async def resume(self, domain: str) -> SiteStatus:
        """End a pause, and any backoff or parking."""
        domain = domain_named(domain)
        await steering.set_paused(await self.frontier(), domain, False)
        return await self._site(domain)

    async def set_limits(
        self,
        domain: str,
        *,
        limitation: int | None = None,
        interval: Duration | None = None,
        parallelism: int | None = None,
        delay: Duration | None = None,
        clear: bool = False,
    ) -> SiteStatus:
        """Set limits that go before the patterns'. `clear` first drops those set earlier."""
        limits = dict(zip(LIMITS, (limitation, interval, parallelism, delay), strict=True))
        given = {k: v.total_seconds() if isinstance(v, timedelta) else v for k, v in limits.items()}
        changes = {key: value for key, value in given.items() if clear or value is not None}
        return await self.change_limits(domain, changes)

    async def change_limits(self, domain: str, changes: Mapping[str, Any]) -> SiteStatus:
        """None drops an override. One that is not named stays as it is."""
        domain = domain_named(domain)
        if not (changes and set(changes) <= set(LIMITS)):
            raise InputError(f"Give a limit to set ({', '.join(LIMITS)}), or clear them.")
        parsed = parse_policy_keys({k: v for k, v in changes.items() if v is not None})
        dropped = [key for key in changes if key not in parsed]
        await steering.set_overrides(await self.frontier(), domain, parsed, dropped)
        return await self._site(domain)

    async def failed(self, limit: int | None = 100) -> list[FailedUrl]:
        """Newest first. With no limit, all that are kept."""
        if limit is not None and limit < 0:
            raise InputError("The limit cannot be negative.")
        frontier = await self.frontier()
        failures = await newest_failures(frontier, limit)
        pages = await found_on(frontier.partitions, [f.referrer for f in failures], True)
        return [
            FailedUrl(f.origin + f.entry.target, f.reason.label, f.error, f.time, page or None)
            for f, page in zip(failures, pages, strict=True)
        ]

    async def retry_failed(self) -> Added:
        from streamspider.control.adding import retry_failures

        frontier = await self.frontier()
        return await retry_failures(frontier, await newest_failures(frontier, None))

    async def republish(self) -> int:
        """Have every known page fetched and sent again. Returns about how many those are."""
        from streamspider.frontier.admin.republishing import republish

        frontier = await self.frontier()
        if frontier.rules.unrestricted:
            raise InputError(
                f"{self.name} is the crawl of a Scrapy project's own spider, whose pipelines take "
                "its items. To get them again, reset it and run the spider."
            )
        return await republish(frontier)

    async def wait(self, timeout: Duration | None = None) -> bool:
        """Wait until nothing is left to fetch now, through any outage. False if time ran out."""
        if isinstance(timeout, str | timedelta):
            with located("timeout"):
                timeout = seconds_in(timeout)
        deadline = monotonic() + (math.inf if timeout is None else timeout)
        while True:
            with suppress(Outage):
                frontier = await self.frontier()
                if await frontier.is_finished():
                    # A worker stores its rules a moment before it says that it has seeds.
                    await asyncio.sleep(_POLL)
                    if await frontier.is_finished():
                        if loss := await describe_loss(frontier):
                            raise ServerError(loss)
                        return True
            if monotonic() >= deadline:
                return False
            await asyncio.sleep(min(_POLL, deadline - monotonic()))

    async def reset(self, *, delete: bool = False) -> None:
        """Forget every URL and count; running workers then start from their seeds.

        Rules and overrides are kept, unless `delete` removes the crawl. Page files always are.
        """
        frontier = await self.frontier()
        if not delete:
            await steering.reset(frontier, _RESET_PATIENCE)
        elif workers := (await frontier.catalog.pulse()).workers:
            raise InputError(
                f"{self.name} has {counted(len(workers), 'worker')} running. "
                "Stop its workers before you delete it."
            )
        else:
            await steering.delete(frontier)
        await self._redis.compact()

    async def _add(
        self, urls: Iterable[str], warnings: Iterable[str], options: dict[str, Any]
    ) -> Added:
        from streamspider.control.adding import admit_hosts, offer_urls

        frontier, hosts = await admit_hosts(await self.frontier(), urls)
        added = await offer_urls(frontier, urls, partial(seed_offer, **options), warnings, True)
        return replace(added, hosts=hosts)

    async def _site(self, domain: str) -> SiteStatus:
        return (await sites_named(self._frontier, [domain]))[0]


@asynccontextmanager
async def operators_redis(deployment: Deployment) -> AsyncIterator[Redis]:
    """Raises InputError where connecting would only create an empty data folder."""
    if not has_storage(deployment):
        raise InputError(
            f"There is no crawl in the data folder {deployment.data_dir.absolute()}. "
            f"{_HOW_TO_START} For one kept elsewhere, set STREAMSPIDER_DATA_DIR or REDIS_URL."
        )
    async with deployment.redis() as redis:
        redis.connection.expires_writes = True
        yield redis


async def names_of_crawls(redis: Redis) -> list[str]:
    """Raises InputError if there is none."""
    if not (names := await crawl_names(redis.connection)):
        raise InputError(
            f"There is no crawl in Redis at {redis.connection.address}. {_HOW_TO_START}"
        )
    return names


def has_storage(deployment: Deployment) -> bool:
    """False where connecting would only create an empty data folder."""
    return bool(deployment.redis_url) or EmbeddedServer.exists(deployment.data_dir)


def checked_name(name: str) -> str:
    with located("name"):
        return str(CRAWL_PARSERS["name"](name))


async def _only_name(redis: Redis) -> str:
    if len(names := await names_of_crawls(redis)) > 1:
        listed = ", ".join(map(shlex.quote, names))
        raise InputError(f"There are several crawls: {listed}. Choose one with --name.")
    return names[0]


def _offer_options(priority: int | None, at: Time | None, force: bool) -> dict[str, Any]:
    options: dict[str, Any] = {"mode": Mode.FRONT | (Mode.FORCE if force else 0)}
    if priority is not None:
        options |= parse_policy_keys({"priority": priority})
    if at is not None:
        with located("at"):
            options["at"] = epoch_milliseconds(at)
    return options
