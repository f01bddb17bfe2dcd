"""Downloader middlewares: the gate that every request of any spider passes, in this order."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.misc import load_object

from streamspider.errors import InputError
from streamspider.frontier.entries import Health
from streamspider.frontier.permit import Abandoned
from streamspider.frontier.versioned_rules import milliseconds
from streamspider.processing.health import SiteHealth, judge_fault, judge_response, without_backoff
from streamspider.processing.notices import Notices
from streamspider.processing.processor import Processor
from streamspider.processing.sending.headers import plain_headers
from streamspider.processing.sending.proxying import MOST_SUSPECTS, Proxying
from streamspider.reasons import Reason
from streamspider.rules.secrets import read_proxies
from streamspider.scrapy_glue.adapter import Adapter
from streamspider.scrapy_glue.chosen_proxy import ChosenProxy
from streamspider.scrapy_glue.context import Component, Contexts, RequestContext
from streamspider.scrapy_glue.internals import forget_environment_proxy
from streamspider.scrapy_glue.results import Refused, describe, fault_of
from streamspider.transports.base import Fault, FetchError
from streamspider.transports.proxies import BanPolicy, ProxyPools, redact
from streamspider.web.http import REDIRECTS, SAFE_METHODS, describe_status
from streamspider.worker.client import BatchingClient

_LONGEST_PROXY_WAIT = 1.0  # so that a change of rules takes effect
# Fewer URLs in a row than this may be a members' area. More mean that every proxy is banned.
_BANS_IN_A_ROW = 25
_MOST_BANNING_ORIGINS = 10_000


class HeadersMiddleware(Component):
    """Sets the pattern's headers, a user agent from its list, and the entry's own headers.

    Then come Scrapy's defaults. None replaces a header that a user has set on the request.
    """

    def worker_opened(self, contexts: Contexts, processor: Processor) -> None:
        self._contexts, self._processor, settings = contexts, processor, self.crawler.settings
        defaults = settings.getdict("DEFAULT_REQUEST_HEADERS") | {
            "User-Agent": settings["USER_AGENT"]
        }
        self._defaults = {name: value for name, value in defaults.items() if value is not None}

    def process_request(self, request: Request) -> None:
        for headers in (self._headers_for(self._contexts[request]), self._defaults):
            for name, value in headers.items():
                request.headers.setdefault(name, value)

    def _headers_for(self, context: RequestContext) -> dict[str, Any]:
        if lease := context.lease:
            return plain_headers(context, self._processor.handler_for(lease))
        if context.side and (cookie := context.request.headers.pop("Cookie", None)):
            own = context.side.headers.get("Cookie", "").encode() or cookie[-1]
            return plain_headers(context, None, own)
        return plain_headers(context, None)


class PermitMiddleware(Component):
    """Lets no request go without a permit, which keeps its domain's counters and parallelism.

    A claimed request brings its permit; any other waits for one here. The permit is freed the
    moment the download ends, with what that says about the site.
    """

    def worker_opened(
        self,
        contexts: Contexts,
        client: BatchingClient,
        adapter: Adapter,
        release_idle_permits: Callable[[], None],
    ) -> None:
        self._contexts, self._client, self._adapter = contexts, client, adapter
        self._release_idle_permits = release_idle_permits
        self._bans_in_a_row: dict[str, int] = {}

    async def process_request(self, request: Request) -> None:
        context = self._contexts[request]
        context.url, context.idle_since = self._adapter.url_of(request), math.inf
        if context.lease and context.lease.refusal:
            raise Refused(context.lease.refusal)
        if context.url and not (context.permit and not context.permit.released):
            permit = await self._client.await_permit(
                context.url, self._release_idle_permits, context.side
            )
            if isinstance(permit, Reason):
                raise Abandoned if context.lease and permit is Reason.PARKED else Refused(permit)
            context.permit = permit
            if context.side:
                context.side.has_permit = True

    def process_response(self, request: Request, response: Response) -> Response:
        context, status = self._contexts[request], response.status
        site = judge_response(status, dict.copy(response.headers), _is_retry(context))
        if site.health == Health.GOOD and self._bans_every_proxy(context):
            site = SiteHealth(Health.DOWN, f"{describe_status(status)} through every proxy")
        # A site that asks for a pause gets it, whichever proxy it told.
        self._release(context, site, is_sites_own=status == 429 or not context.proxy_failed)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        context = self._contexts[request]
        site = judge_fault(fault_of(exception), describe(exception), _is_retry(context))
        is_sites_own = not (context.proxy_failed or isinstance(exception, Abandoned))
        self._release(context, site, is_sites_own, _reached_nobody(exception))

    def _bans_every_proxy(self, context: RequestContext) -> bool:
        lease, runs = context.lease, self._bans_in_a_row
        if not (lease and context.proxy) or context.proxy_failed:
            return False
        run = runs.pop(lease.claim.origin, 0)
        if not lease.payload.banned:
            return False
        runs[lease.claim.origin] = run = run + (not lease.entry.attempts)
        if len(runs) > _MOST_BANNING_ORIGINS:
            del runs[next(iter(runs))]
        return run >= _BANS_IN_A_ROW

    def _release(
        self,
        context: RequestContext,
        site: SiteHealth,
        is_sites_own: bool,
        reached_nobody: bool = False,
    ) -> None:
        permit = context.permit
        if not (permit and permit.used):
            if permit:
                permit.release()
            return
        if not is_sites_own:
            site = SiteHealth(Health.UNKNOWN)
        elif not self._adapter.backs_off:
            site = without_backoff(site, milliseconds(context.rule.policy.backoff))
        context.ended = time.time_ns() // 1_000_000
        permit.release(*site, reached_nobody)


class RobotsMiddleware(Component):
    """Obeys robots.txt. The frontier gives no permit for an origin until that file is known."""

    def worker_opened(self, contexts: Contexts, adapter: Adapter) -> None:
        self._contexts, self._adapter = contexts, adapter

    def process_request(self, request: Request) -> None:
        context = self._contexts[request]
        if not (context.permit and self._adapter.obeys_robots):
            return
        refusal = context.robots_refusal(not request.meta.get("dont_obey_robotstxt"))
        if refusal is Reason.ROBOTS:
            raise self._adapter.robots_refusal(context.permit)
        if refusal:
            raise Refused(refusal)


class ProxyMiddleware(Component):
    """Sends each request through a live proxy of its pattern's list, or not at all.

    A request that brings a proxy of its own is left alone.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._most_suspects = crawler.settings.getint(
            "ROTATING_PROXY_PAGE_RETRY_TIMES", MOST_SUSPECTS
        )
        policy = load_object(crawler.settings.get("ROTATING_PROXY_BAN_POLICY") or BanPolicy)
        self._policy = policy.from_crawler(crawler) if hasattr(policy, "from_crawler") else policy()

    def worker_opened(
        self, contexts: Contexts, proxy_pools: ProxyPools, adapter: Adapter, notices: Notices
    ) -> None:
        self._contexts, self._pools, self._adapter = contexts, proxy_pools, adapter
        self._proxying = Proxying(proxy_pools, notices, self._most_suspects)

    def process_request(self, request: Request) -> None:
        context = self._contexts[request]
        permit, proxies = context.permit, self._proxies_for(context)
        if not (proxies and permit and context.url) or _has_own_proxy(request):
            return
        if (proxy := self._proxying.choose(context, proxies)) is None:
            context.proxy_failed, wait = True, self._pools.next_alive_in(proxies)
            permit.postpone(min(wait, _LONGEST_PROXY_WAIT), "no proxy is alive")
            raise Abandoned("no proxy is alive")
        request.meta["proxy"] = ChosenProxy(proxy)
        request.headers.pop("Proxy-Authorization", None)  # it was meant for another proxy

    def process_response(self, request: Request, response: Response) -> Response:
        context = self._contexts[request]
        if _proxy_used(context):
            is_ban = partial(self._policy_for(context, response).response_is_ban, request, response)
            may_repeat = self._may_repeat(context)
            self._proxying.judge_response(context, request.url, response.status, is_ban, may_repeat)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        context = self._contexts[request]
        if not (proxy := _proxy_used(context)) or isinstance(exception, Abandoned):
            return
        fault, is_ours = fault_of(exception), isinstance(exception, FetchError)
        if fault is Fault.PROXY:
            where = "" if is_ours else f"the proxy {redact(proxy)} failed: "
            self._proxying.rest(context, where + describe(exception))
        elif fault is Fault.CUT_OFF and not is_ours:
            # Scrapy's handlers do not say if the connection was an idle one that had just closed.
            self._proxying.try_another(context, self._may_repeat(context), is_suspect=False)
        elif self._policy.exception_is_ban(request, exception):
            self._proxying.try_another(context, self._may_repeat(context))

    def _proxies_for(self, context: RequestContext) -> tuple[str, ...]:
        try:
            return read_proxies(self._adapter.proxies_for(context))
        except InputError:
            raise Abandoned from None  # new rules, for which this worker is about to stop

    def _policy_for(self, context: RequestContext, response: Response) -> Any:
        """A user's policy is written for pages, and would take these for bans."""
        status, is_robots = response.status, context.lease and context.lease.is_robots
        is_skipped = status < 300 and context.reply and context.reply.skipped
        has_no_rules = status in (204, 404, 410, *REDIRECTS) or (
            status == 200 and not response.body
        )
        if status == 304 or is_skipped or (is_robots and has_no_rules):
            return BanPolicy()
        return self._policy

    def _may_repeat(self, context: RequestContext) -> bool:
        """The site may have had the request, so a user's own is repeated only if that is safe."""
        request, lease = context.request, context.lease
        if lease and (self._adapter.backs_off or lease.is_robots):
            return True
        return request.method in SAFE_METHODS and not request.meta.get("dont_retry")


def _reached_nobody(error: Exception) -> bool:
    """Whether the site cannot have noticed the request. Scrapy's errors seldom tell."""
    if isinstance(error, FetchError):
        return not error.sent and error.fault in (Fault.DNS, Fault.CONNECT, Fault.PROXY)
    return fault_of(error) is Fault.DNS


def _is_retry(context: RequestContext) -> bool:
    """A script's errors are not its site's either: its page is retried for them."""
    if context.side and not context.side.is_login:
        return True
    return bool(context.entry.attempts) or "retry_times" in context.request.meta


def _has_own_proxy(request: Request) -> bool:
    proxy, is_environments = request.meta.get("proxy"), forget_environment_proxy(request)
    return bool(proxy) and not (isinstance(proxy, ChosenProxy) or is_environments)


def _proxy_used(context: RequestContext) -> str | None:
    return context.proxy if context.permit and context.permit.used else None
