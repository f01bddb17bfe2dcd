"""Downloader middlewares: the gate that every request passes, in this order."""

import random
import time
from functools import cached_property
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.misc import load_object

from streamspider.frontier.entries import Health, Kind
from streamspider.net.messages import Fault, FetchError
from streamspider.net.proxies import BanPolicy, ProxyPools
from streamspider.page_requests import Refused
from streamspider.reasons import Reason
from streamspider.rules import Rule
from streamspider.scheduler import Scheduler
from streamspider.worker import health
from streamspider.worker.fetching import policy_headers, task_headers
from streamspider.worker.tasks import Abandoned, Task
from streamspider.worker.unqueued import rule_outside_queue, wait_for_permit

_LONGEST_PROXY_WAIT = 1.0  # so that a change of rules takes effect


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
            headers |= task_headers(task)
        for source in (headers, self._defaults):
            for name, value in source.items():
                if value is not None:
                    request.headers.setdefault(name, value)


class PermitMiddleware(_Middleware):
    """Holds the per-domain counters and parallelism, across all workers.

    A claimed request brings its permit; any other waits for one here. The permit is freed the
    moment the download ends, with what that says about the site.
    """

    async def process_request(self, request: Request) -> None:
        if request not in self.scheduler.permits:
            permit = await wait_for_permit(self.scheduler.worker, request.url)
            if isinstance(permit, Reason):
                raise Refused(permit)
            self.scheduler.permits[request] = permit

    def process_response(self, request: Request, response: Response) -> Response:
        status = response.status
        verdict = health.health_of_status(status, self._is_retry(request))
        error = health.describe_status(status) if health.is_transient(status) else ""
        wait = health.retry_after(dict.copy(response.headers)) if error else -1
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
        if permit.proxy_failed and not (verdict == Health.THROTTLED and "429" in error):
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
    """Sends each request through a live proxy of its pattern's list, or not at all."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        self.pools = ProxyPools(
            settings.getfloat("ROTATING_PROXY_BACKOFF_BASE", 5),
            settings.getfloat("ROTATING_PROXY_BACKOFF_CAP", 300),
        )
        self._most_bans = settings.getint("ROTATING_PROXY_PAGE_RETRY_TIMES", 5)
        policy = load_object(settings.get("ROTATING_PROXY_BAN_POLICY") or BanPolicy)
        self._policy = policy.from_crawler(crawler) if hasattr(policy, "from_crawler") else policy()

    @cached_property
    def _fallback(self) -> tuple[str, ...]:
        self.scheduler.worker.details = lambda: {"proxies": self.pools.health()}
        return self.scheduler.proxies

    def process_request(self, request: Request) -> None:
        task, fallback = self.scheduler.tasks.get(request), self._fallback
        proxies = self.rule_of(request, task).policy.proxies or fallback
        if not proxies:
            return
        permit = self.scheduler.permits[request]
        permit.proxy = self.pools.choose(proxies)
        if permit.proxy is None:
            if task:
                wait = min(self.pools.next_alive_in(proxies), _LONGEST_PROXY_WAIT)
                task.postpone(wait, "no proxy is alive")
            raise Abandoned("no proxy is alive")
        request.meta["proxy"] = permit.proxy

    def process_response(self, request: Request, response: Response) -> Response:
        permit = self.scheduler.permits.get(request)
        if permit and permit.proxy and permit.used:
            if self._policy.response_is_ban(request, response):
                self._blame(request, surely=response.status == 407)
            else:
                self.pools.mark_good(permit.proxy)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        permit = self.scheduler.permits.get(request)
        if permit and permit.proxy and permit.used and not isinstance(exception, Abandoned):
            surely = isinstance(exception, FetchError) and exception.fault is Fault.PROXY
            if surely or self._policy.exception_is_ban(request, exception):
                self._blame(request, surely)

    def _blame(self, request: Request, surely: bool) -> None:
        """A URL that has been banned through several proxies gets that as the site's own answer."""
        permit, task = self.scheduler.permits[request], self.scheduler.tasks.get(request)
        assert permit.proxy
        bans = task.entry.payload.get("bans", 0) if task else 0
        if not surely and bans >= self._most_bans:
            return
        permit.proxy_failed = True
        if surely:
            self.pools.mark_dead(permit.proxy)
        else:
            self.pools.mark_suspect(permit.proxy)
            if task:
                task.entry.payload["bans"] = bans + 1
