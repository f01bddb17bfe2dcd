"""Downloader middlewares: the gate that every request passes, in this order."""

import logging
import random
import time
from functools import cached_property
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.misc import load_object

from streamspider.downloader import PermitDownloader
from streamspider.frontier.entries import Health, Kind
from streamspider.page_requests import Refused
from streamspider.reasons import Reason
from streamspider.rules import Rule
from streamspider.scheduler import Scheduler
from streamspider.transports.base import Fault
from streamspider.transports.proxies import BanPolicy, ProxyPools, redact
from streamspider.worker import health
from streamspider.worker.fetching import policy_headers, task_headers
from streamspider.worker.tasks import Abandoned, Task
from streamspider.worker.unqueued import rule_outside_queue

logger = logging.getLogger(__name__)

_LONGEST_PROXY_WAIT = 1.0  # so that a change of rules takes effect
_MOST_PROXY_WARNINGS = 20
# Fewer URLs in a row than this may be a members' area. More mean that every proxy is banned.
_BANS_IN_A_ROW = 25
_MOST_BANNING_ORIGINS = 10_000


class _Middleware:
    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @cached_property
    def scheduler(self) -> Scheduler:
        return Scheduler.of(self.crawler)

    def rule_of(self, request: Request, task: Task | None) -> Rule:
        return task.rule if task else rule_outside_queue(self.scheduler.worker, request.url)


class HeadersMiddleware(_Middleware):
    """Sets the pattern's headers, a user agent from its list, and the task's own headers."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._defaults = {
            **crawler.settings.getdict("DEFAULT_REQUEST_HEADERS"),
            "User-Agent": crawler.settings["USER_AGENT"],
        }

    def process_request(self, request: Request) -> None:
        task = self.scheduler.tasks.get(request)
        policy = self.rule_of(request, task).policy
        headers: dict[str, Any] = dict(policy_headers(task) if task else policy.headers)
        if policy.user_agents:
            headers.setdefault("User-Agent", random.choice(policy.user_agents))
        if task and task.entry.payload:
            own = task_headers(task)
            fixed = [value.encode() for name, value in headers.items() if name.lower() == "cookie"]
            if fixed and "Cookie" in own:
                own["Cookie"] = b"; ".join([*fixed, own["Cookie"]])
            for name, value in own.items():
                request.headers.setdefault(name, value)
        for source in (headers, self._defaults):
            for name, value in source.items():
                if value is not None:
                    request.headers.setdefault(name, value)


class PermitMiddleware(_Middleware):
    """Holds the per-domain counters and parallelism, across all workers.

    A claimed request brings its permit; any other waits for one here. The permit is freed the
    moment the download ends, with what that says about the site.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._bans_in_a_row: dict[str, int] = {}

    async def process_request(self, request: Request) -> None:
        downloader = self.crawler.engine.downloader
        assert isinstance(downloader, PermitDownloader)
        permit = await downloader.permit_for(request, request.url)
        if task := self.scheduler.tasks.get(request):
            task.permit = permit

    def process_response(self, request: Request, response: Response) -> Response:
        status = response.status
        verdict = health.health_of_status(status, self._is_retry(request))
        error = health.describe_status(status) if health.is_transient(status) else ""
        wait = health.retry_after(dict.copy(response.headers)) if error else -1
        if verdict == Health.GOOD and self._bans_every_proxy(request):
            verdict, error = Health.DOWN, f"{health.describe_status(status)} through every proxy"
        self._release(request, verdict, error, wait if verdict == Health.THROTTLED else -1)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        fault = health.fault_of(exception)
        if fault is Fault.LOCAL:
            self._release(request, Health.UNSENT, str(exception), 1000)
        elif isinstance(exception, Abandoned):
            self._release(request, Health.UNKNOWN)
        else:
            verdict = health.health_of_fault(fault, self._is_retry(request))
            self._release(request, verdict, "" if verdict < Health.FAILED_AGAIN else str(exception))

    def _bans_every_proxy(self, request: Request) -> bool:
        task, runs = self.scheduler.tasks.get(request), self._bans_in_a_row
        if not (task and task.permit.proxy) or task.permit.proxy_failed:
            return False
        run = runs.pop(task.claim.origin, 0)
        if "banned" not in task.entry.payload:
            return False
        runs[task.claim.origin] = run = run + (not task.entry.attempts)
        if len(runs) > _MOST_BANNING_ORIGINS:
            del runs[next(iter(runs))]
        return run >= _BANS_IN_A_ROW

    def _is_retry(self, request: Request) -> bool:
        task = self.scheduler.tasks.get(request)
        return bool(task and task.entry.attempts) or "retry_times" in request.meta

    def _release(self, request: Request, verdict: Health, error: str = "", wait: int = -1) -> None:
        permit = self.scheduler.permits.get(request)
        if permit is None:
            return
        if not permit.used:
            permit.release(Health.UNSENT)
            return
        # A site that asks for a pause gets it, whichever proxy it told.
        if permit.proxy_failed and error != health.describe_status(429):
            verdict, error = Health.UNKNOWN, ""
        permit.ended = time.time_ns() // 1_000_000
        latency = int(request.meta.get("download_latency", 0) * 1000)
        permit.release(verdict, latency, error, wait)


class RobotsMiddleware(_Middleware):
    """Obeys robots.txt. The frontier gives no permit for an origin until that file is known."""

    def process_request(self, request: Request) -> None:
        task, robots = self.scheduler.tasks.get(request), self.scheduler.permits[request].robots
        if task and task.entry.kind == Kind.ROBOTS:
            return
        if robots is None:
            raise Refused(Reason.PRIVATE)
        if not robots.allows(request.url) and not request.meta.get("dont_obey_robotstxt"):
            raise Refused(Reason.ROBOTS)


class ProxyMiddleware(_Middleware):
    """Sends each request through a live proxy of its pattern's list, or not at all.

    A ban may be the proxy's doing or the site's, so the URL carries its `suspects` on to another
    proxy. If it works there, they rest. If it works nowhere, it is `banned`: that is the site's
    own answer, and no proxy rests for it.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        self.pools = ProxyPools(
            settings.getfloat("ROTATING_PROXY_BACKOFF_BASE", 5),
            settings.getfloat("ROTATING_PROXY_BACKOFF_CAP", 300),
        )
        self._warned: set[str] = set()
        self._most_suspects = settings.getint("ROTATING_PROXY_PAGE_RETRY_TIMES", 5)
        policy = load_object(settings.get("ROTATING_PROXY_BAN_POLICY") or BanPolicy)
        self._policy = policy.from_crawler(crawler) if hasattr(policy, "from_crawler") else policy()

    @cached_property
    def _fallback(self) -> tuple[str, ...]:
        self.scheduler.worker.details = lambda: {"proxies": self.pools.health()}
        return self.scheduler.proxies

    def process_request(self, request: Request) -> None:
        task = self.scheduler.tasks.get(request)
        if not (proxies := self._proxies_for(request, task)):
            return
        permit = self.scheduler.permits[request]
        suspects = task.entry.payload.get("suspects", ()) if task else ()
        permit.proxy = self.pools.choose(proxies, suspects)
        if permit.proxy is None:
            if task:
                wait = min(self.pools.next_alive_in(proxies), _LONGEST_PROXY_WAIT)
                task.postpone(wait, "no proxy is alive")
            raise Abandoned("no proxy is alive")
        request.meta["proxy"] = permit.proxy

    def process_response(self, request: Request, response: Response) -> Response:
        permit, task = self.scheduler.permits.get(request), self.scheduler.tasks.get(request)
        if not (permit and permit.proxy and permit.used):
            return response
        if response.status == 407 and request.url.startswith("http:"):
            self._rest(request, f"the proxy {redact(permit.proxy)} wants other credentials (407)")
        elif self._policy.response_is_ban(request, response):
            self._suspect(request)
        else:
            payload = task.entry.payload if task else {}
            payload.pop("banned", None)
            self.pools.mark_good(permit.proxy, payload.pop("suspects", ()))
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        permit = self.scheduler.permits.get(request)
        if permit and permit.proxy and permit.used and not isinstance(exception, Abandoned):
            if health.fault_of(exception) is Fault.PROXY:
                self._rest(request, str(exception))
            elif self._policy.exception_is_ban(request, exception):
                self._suspect(request)

    def _proxies_for(self, request: Request, task: Task | None) -> tuple[str, ...]:
        fallback, rule = self._fallback, self.rule_of(request, task)
        if rule.policy.proxies or fallback:
            return rule.policy.proxies or fallback
        rules = self.scheduler.worker.frontier.rules
        if rule.key != rules.default.key or rules.whitelists_seed_hosts:
            return ()
        # No pattern names this URL (a seed's sitemap, say), so none has chosen to send it direct.
        return next((each.policy.proxies for each in rules.patterns if each.policy.proxies), ())

    def _rest(self, request: Request, error: str) -> None:
        permit = self.scheduler.permits[request]
        assert permit.proxy
        permit.proxy_failed = True
        self.pools.mark_dead(permit.proxy)
        if permit.proxy not in self._warned and len(self._warned) < _MOST_PROXY_WARNINGS:
            self._warned.add(permit.proxy)
            logger.warning("Resting a proxy, to try it again later: %s", error)

    def _suspect(self, request: Request) -> None:
        permit, task = self.scheduler.permits[request], self.scheduler.tasks.get(request)
        assert permit.proxy
        number = self.pools.mark_suspect(permit.proxy)
        if not task or "banned" in task.entry.payload:
            return
        suspects = [*task.entry.payload.pop("suspects", ()), number]
        proxies = self._proxies_for(request, task)
        if len(suspects) <= self._most_suspects and self.pools.has_other(proxies, suspects):
            task.entry.payload["suspects"], permit.proxy_failed = suspects, True
        else:
            task.entry.payload["banned"] = True
