"""One domain in full: its limits in force, and what the crawl knows of each of its origins."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from string import punctuation
from typing import Any
from urllib.parse import quote

from streamspider.control.control import LIMITS
from streamspider.control.status import sites_named
from streamspider.frontier.admin.inspection import SiteStatus
from streamspider.frontier.admin.peeking import Aside, origins_of, peek, set_aside
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.journal import Journal, list_of
from streamspider.frontier.robots_cache import PRIVATE
from streamspider.processing.rendering.samples import rendering_by_shape
from streamspider.rules import Rule
from streamspider.web.readable import readable
from streamspider.web.traps.ledger import Ledger, accounts_of
from streamspider.web.traps.shapes import shape_of

_MOST_ORIGINS, _MOST_URLS, _LONGEST_ROBOTS = 20, 100, 50_000


@dataclass(frozen=True, slots=True)
class RuleLimits:
    """The limits that one rule sets. The domain's overrides go before them."""

    pattern: str  # empty for the defaults
    per: str
    limits: dict[str, float]


@dataclass(frozen=True, slots=True)
class Cut:
    """URLs of one shape that are set aside, but for a few that are fetched to check that."""

    shape: str
    cause: str
    example: str
    urls: int
    samples: int


@dataclass(frozen=True, slots=True)
class OriginView:
    """One scheme, host and port, since robots.txt and what is learnt belong to each alone."""

    origin: str
    queued: int
    error: str
    robots: str | None  # None if it has not been read
    is_private: bool
    crawl_delay: float | None
    cuts: list[Cut]
    shapes: dict[str, str]  # what some shapes of its URLs have yielded
    rendering: dict[str, bool]  # for some shapes, whether they need a browser


@dataclass(frozen=True, slots=True)
class DomainView:
    """`rules` are those of its queued and its latest URLs, that of the next one first."""

    site: SiteStatus
    rules: list[RuleLimits]
    origins: list[OriginView]
    more_origins: bool


async def view_domain(frontier: Frontier, domain: str) -> DomainView:
    [site], partition = await sites_named(frontier, [domain]), frontier.partition_of(domain)
    records = await origins_of(frontier, domain)
    names = list(records)[:_MOST_ORIGINS]
    urls = [waiter.url for waiter in await peek([partition], "queued", _MOST_URLS, names)]
    urls += (row.url for row in await Journal(frontier.catalog).rows(list_of(domain)))
    pages = [url for url in urls if not url.endswith("/robots.txt")]
    pages = pages or [f"{origin}/" for origin in names or [f"https://{domain}"]]
    rules = {rule.key: rule for rule in map(frontier.versioned_rules.rule_for, pages)}
    texts = await partition.robots_texts(names) if names else []
    origins = [
        _origin(name, records[name], robots, await set_aside(partition, name), pages)
        for name, (robots, _) in zip(names, texts, strict=True)
    ]
    return DomainView(site, list(map(_limits, rules.values())), origins, len(records) > len(names))


def _limits(rule: Rule) -> RuleLimits:
    limits = {key: getattr(rule.policy, key) for key in LIMITS}
    return RuleLimits(rule.pattern, rule.policy.per, limits)


def _origin(
    name: str, record: dict[bytes, Any], robots: bytes, asides: list[Aside], urls: Sequence[str]
) -> OriginView:
    """Redis has only hashes of shapes, so they are named by the URLs that are at hand."""
    ledger, own = Ledger(record.get(b"ledger", b"")), [u for u in urls if u.startswith(f"{name}/")]
    delay, is_read = record.get(b"crawl_delay"), record[b"robots_until"] or robots
    rendering = rendering_by_shape(record.get(b"samples", b""), own)
    return OriginView(
        name,
        record[b"found"] + record[b"revisits"],
        record.get(b"error", b"").decode(errors="replace"),
        robots[:_LONGEST_ROBOTS].decode(errors="replace") if is_read else None,
        record.get(b"robots") == PRIVATE,
        delay and delay / 1000,
        [_cut(aside, ledger) for aside in asides],
        dict(_yields(own, ledger)),
        {_shown(s): is_needed for s, is_needed in rendering.items()},
    )


def _cut(aside: Aside, ledger: Ledger) -> Cut:
    url, account = aside.example, ledger[aside.account]
    if ledger.is_always_hidden(url, 0):
        cause = "always noindex"
    elif idle := ledger.idle_parameters(url):
        cause = f"the same whatever `{idle[0]}` is"
    else:
        cause = "a session id" if account.contents else "a trap"
    urls = max(aside.urls, account.skipped - account.samples)
    return Cut(_shown(shape_of(url)[0]), cause, readable(url), urls, account.samples)


def _yields(urls: Sequence[str], ledger: Ledger) -> Iterator[tuple[str, str]]:
    for url in urls:
        if (account := ledger[accounts_of(url)[0]]).id:
            barren = f"its last {account.run:,} brought nothing new"
            yield _shown(shape_of(url)[0]), barren if account.run else "brings new pages"


def _shown(shape: str) -> str:
    """A shape has the bytes of its folder's name as Latin-1."""
    escaped = quote(shape, punctuation, "latin-1", "replace")
    return readable(f"http://host{escaped}").removeprefix("http://host")
