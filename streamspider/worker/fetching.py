"""What a task asks of its site, and which answers are worth downloading."""

import re
from typing import NamedTuple

from streamspider.frontier.entries import Flag, Kind
from streamspider.web import cookies
from streamspider.web.http import Headers
from streamspider.web.media import is_named_sitemap, media_kind
from streamspider.web.robots import MAX_ROBOTS_SIZE
from streamspider.web.sitemaps import MAX_SITEMAP_SIZE
from streamspider.web.urls import host_of
from streamspider.worker.health import header
from streamspider.worker.tasks import Task

REDIRECTS = frozenset({301, 302, 303, 307, 308})
_RANGE_FROM_START = re.compile(r"bytes[ =]0-([0-9]{1,18})/([0-9]{1,18})", re.IGNORECASE)


class Fetched(NamedTuple):
    """A response, as the downloader middlewares left it."""

    status: int
    headers: Headers
    body: bytes
    time: int  # epoch milliseconds

    @property
    def content_type(self) -> str:
        """The last one. If that has no parameters, an earlier one of its type gives the charset."""
        last = header(self.headers, b"Content-Type")
        for value in self.headers.get(b"Content-Type", ())[-2::-1]:
            if (earlier := value.decode("latin-1")).lower().startswith(f"{last.lower()};"):
                return earlier
        return last

    @property
    def is_partial(self) -> bool:
        """Whether a 206 holds less than the whole. Some caches send all under that status."""
        span = _RANGE_FROM_START.fullmatch(header(self.headers, b"Content-Range"))
        return not span or int(span[1]) + 1 < int(span[2])


def policy_headers(task: Task) -> dict[str, str]:
    """A pattern's headers may hold secrets, which must not follow a redirect or sitemap away."""
    headers, entry, rules = task.rule.policy.headers, task.entry, task.versioned_rules.rules
    is_own_robots = entry.kind == Kind.ROBOTS and not entry.depth and "chain" not in entry.payload
    if entry.kind in (Kind.PAGE, Kind.REQUEST) or is_own_robots:
        return headers
    # Its rule may be that of the URL that led here.
    if (rule := rules.match(task.url)) and not rule.deny:
        return rule.policy.headers
    if entry.kind == Kind.EXAMPLE and "chain" not in entry.payload:
        return headers
    if not rules.is_seed_host(task.url):
        return {}
    return rules.default.policy.headers if "away" in entry.payload else headers


def leads_away(task: Task, url: str) -> bool:
    """Whether `url` is on another host than the one whose rule it may inherit from the task."""
    host, own = host_of(url), host_of(task.url)
    return "away" in task.entry.payload or host.removeprefix("www.") != own.removeprefix("www.")


def task_headers(task: Task) -> dict[str, bytes]:
    """The cookies of its redirect chain, and the validators of its last fetch."""
    payload, headers = task.entry.payload, dict[str, bytes]()
    if "cookies" in payload and (cookie := cookies.header(payload["cookies"], task.url)):
        headers["Cookie"] = cookie.encode("latin-1", "replace")
    if is_conditional(task):
        names = ("If-None-Match", "If-Modified-Since")
        headers |= {n: v for n, v in zip(names, payload["validators"], strict=True) if v}
    return headers


def is_conditional(task: Task) -> bool:
    """Mode `once` needs the links. After a crash, nobody knows which version consumers hold."""
    return (
        "validators" in task.entry.payload
        and task.versioned_rules.rules.mode == "continuous"
        and not task.entry.flags & Flag.DIRTY
        and not _is_owed(task)
    )


def _is_owed(task: Task) -> bool:
    """Whether consumers lack a page that they should have, as when `publish` has been turned on."""
    return task.record.is_page and task.rule.policy.publish and not task.record.published


def size_limit(task: Task) -> int:
    if task.entry.kind == Kind.ROBOTS:
        # One more, so that the parser sees that the last line is cut.
        return MAX_ROBOTS_SIZE + 1
    limit = task.rule.policy.max_size
    return max(limit, MAX_SITEMAP_SIZE) if task.entry.kind == Kind.SITEMAP else limit


def may_be_listing(task: Task) -> bool:
    """Whether a reply of any textual type is read as a sitemap if it is no page."""
    if task.entry.kind != Kind.PAGE:
        return task.entry.kind == Kind.SITEMAP
    return not task.entry.depth or (task.rule.policy.sitemaps and is_named_sitemap(task.url))


def wants_body(task: Task, status: int, headers: Headers) -> bool:
    if not 200 <= status < 300:
        # A ban policy may want to read the page.
        return task.permit.proxy is not None and status >= 400
    if task.entry.kind in (Kind.ROBOTS, Kind.SITEMAP, Kind.REQUEST):
        return True
    kind = media_kind(header(headers, b"Content-Type"))
    if kind == "xml":
        return task.rule.policy.sitemaps or may_be_listing(task)
    return kind in ("html", "unknown") or (kind != "other" and may_be_listing(task))
