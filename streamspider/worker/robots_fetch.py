"""From the answer to a request for robots.txt to what the whole cluster knows, by RFC 9309."""

import re
from typing import Any

from streamspider.frontier.entries import Health, RobotsReport
from streamspider.frontier.versioned_rules import milliseconds
from streamspider.reasons import Reason
from streamspider.transports.proxies import is_proxy_error, redact
from streamspider.web.robots import MAX_ROBOTS_SIZE
from streamspider.web.urls import resolve, resolve_location
from streamspider.worker.dispatcher import Dispatcher
from streamspider.worker.fetching import REDIRECTS, Fetched
from streamspider.worker.health import describe_status, is_transient, retry_after
from streamspider.worker.links import Links
from streamspider.worker.offerer import Offerer
from streamspider.worker.redirects import MAX_REDIRECTS, follow_redirect, hops_of
from streamspider.worker.robots_cache import PRIVATE, version_of
from streamspider.worker.tasks import Task

LIFETIME = 24 * 3600
_PRIVATE_LIFETIME = 2
_BANNED_LIFETIME = 60  # a refusal through every proxy may be a ban, which hides real rules
_MOST_SITEMAPS = 1000
_HTML = re.compile(rb"\s*<(?:!doctype|html)", re.IGNORECASE)


class RobotsFetch:
    """A request that redirects answers for every origin whose /robots.txt it passed through."""

    def __init__(self, dispatcher: Dispatcher, links: Links, offerer: Offerer) -> None:
        self._dispatcher, self._links, self._offerer = dispatcher, links, offerer

    def read(self, task: Task, fetched: Fetched) -> None:
        status = fetched.status
        if hides_rules(task, fetched):
            health = Health.THROTTLED if status in (429, 503) else Health.DOWN
            error = describe_refusal(task, fetched)
            return self.unreachable(task, health, error, retry_after(fetched.headers))
        if status in REDIRECTS and self._follow(task, fetched):
            return None
        body = fetched.body[: MAX_ROBOTS_SIZE + 1] if 200 <= status < 300 else b""
        if _HTML.match(body) and b"user-agent:" not in body.lower():
            body = b""  # an error page, not worth storing
        robots = self._dispatcher.robots.parse(body)
        if task.rule.policy.sitemaps and _crawls_pages(task):
            urls = (resolve(href, task.url) for href in robots.sitemaps[:_MOST_SITEMAPS])
            self._links.follow_sitemaps(task, [url for url in urls if url], any_host=True)
        return self._report(
            task,
            Health.GOOD,
            body=body,
            version=version_of(body),
            crawl_delay=milliseconds(robots.crawl_delay),
            lifetime=milliseconds(_BANNED_LIFETIME if "banned" in task.entry.payload else LIFETIME),
        )

    def unreachable(self, task: Task, health: int, error: str, wait: int = -1) -> None:
        """The origin's URLs wait, and robots.txt is asked for again after a pause."""
        self._report(task, health, error=error, retry_after=wait)

    def private(self, task: Task) -> None:
        """The origin's URLs are refused. After a redirect there, the file is merely missing."""
        if hops_of(task):
            self._report(task, Health.GOOD, lifetime=milliseconds(LIFETIME))
        else:
            lifetime = milliseconds(_PRIVATE_LIFETIME)
            self._report(task, Health.GOOD, version=PRIVATE, lifetime=lifetime)

    def _follow(self, task: Task, fetched: Fetched) -> bool:
        locations = fetched.headers.get(b"Location")
        url = resolve_location(locations[-1], task.url) if locations else None
        if not url or hops_of(task) >= MAX_REDIRECTS:
            return False
        task.entry.payload["origins"] = _origins(task)
        if follow_redirect(self._offerer, task, fetched, url):
            return False
        if not task.outcome:
            task.finish(Reason.REDIRECTED)
        return True

    def _report(self, task: Task, health: int, **facts: Any) -> None:
        task.finish(Reason.FETCHED)
        for origin, domain in _origins(task):
            parcel = self._dispatcher.lane_for(domain).parcel
            parcel.batch.robots.append(
                RobotsReport(origin, domain, task.entry.rule, health, **facts)
            )
            task.hold()
            parcel.on_stored.append(task.unhold)


def hides_rules(task: Task, fetched: Fetched) -> bool:
    """Whether the answer leaves it open what the file says, or whether there is one."""
    status = fetched.status
    return (
        is_transient(status)
        or ("banned" in task.entry.payload and status < 400)
        or bool(_refusing_proxy(task, fetched))
    )


def describe_refusal(task: Task, fetched: Fetched) -> str:
    source = f" from the proxy {redact(proxy)}" if (proxy := _refusing_proxy(task, fetched)) else ""
    return f"robots.txt: {describe_status(fetched.status)}{source}"


def _refusing_proxy(task: Task, fetched: Fetched) -> str | None:
    proxy = task.permit.proxy
    return proxy if proxy and is_proxy_error(task.url, fetched.status, fetched.headers) else None


def _origins(task: Task) -> list[list[str]]:
    origins: list[list[str]] = task.entry.payload.get("origins", [])
    own = [task.claim.origin, task.claim.domain]
    return [*origins, own] if task.entry.target == "/robots.txt" and own not in origins else origins


def _crawls_pages(task: Task) -> bool:
    """A host that only serves another's sitemap is not crawled, and its own sitemaps are not."""
    return not task.entry.depth or task.versioned_rules.rules.is_seed_host(task.url)
