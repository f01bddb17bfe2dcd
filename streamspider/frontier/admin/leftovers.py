"""The URLs that a crawl has ended without: of parked or paused sites, or for want of a browser."""

import shlex

from streamspider.frontier.admin.inspection import SiteStatus, describe_domains, domains_by_trouble
from streamspider.frontier.admin.progress import counted
from streamspider.frontier.frontier import Frontier
from streamspider.reasons import Reason
from streamspider.rules.error_text import printable

_MOST_EXAMINED, _MOST_NAMED = 200, 3


async def sites_left(frontier: Frontier) -> list[SiteStatus]:
    """A few of the domains that still have URLs, the fullest first."""
    sites = await describe_domains(frontier, await domains_by_trouble(frontier, "", _MOST_EXAMINED))
    waiting = sorted((site for site in sites if site.queued), key=lambda site: -site.queued)
    return waiting[:_MOST_NAMED]


def describe_leftovers(crawl: str, urls: int, sites: list[SiteStatus]) -> str:
    """How many are left, where, why, and what to do."""
    option = f"--name {shlex.quote(crawl)}"
    sentences = [f"Left for the next run: {counted(urls, 'URL')}.", *map(_describe_site, sites)]
    if (others := urls - sum(site.queued for site in sites)) > 0:
        sentences.append(f"For the other {others:,}, see `streamspider sites {option}`.")
    paused = next((site.domain for site in sites if site.paused), None)
    resume = (
        f"`streamspider site resume {shlex.quote(paused)} {option}`, and then " if paused else ""
    )
    lacks_browser = any(site.waiting_for == Reason.BROWSER.label for site in sites)
    sentences.append(f"To go on, run {resume}the crawl again{', with a browser' * lacks_browser}.")
    if any(site.error.startswith(("HTTP 429", "HTTP 503")) for site in sites):
        sentences.append("A site that sent Retry-After is left alone until then.")
    return " ".join(sentences)


def _describe_site(site: SiteStatus) -> str:
    cause = f" ({printable(site.error)})" if site.error else ""
    if site.paused:
        state = "paused" + cause * (site.waiting_for == Reason.LOGIN_REFUSED.label)
    elif site.waiting_for == Reason.BROWSER.label:
        state = "waiting for a browser"
    else:
        state = f"parked{cause}"
    return f"{site.domain} is {state}, with {counted(site.queued, 'URL')}."
