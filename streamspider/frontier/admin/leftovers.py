"""The URLs that a crawl has ended without: of parked or paused sites, or past a budget."""

import shlex

from streamspider.frontier.admin.inspection import SiteStatus, describe_domains, domains_by_trouble
from streamspider.frontier.admin.progress import counted
from streamspider.frontier.census import Census
from streamspider.frontier.frontier import Frontier
from streamspider.reasons import Reason
from streamspider.rules import Rules
from streamspider.rules.error_text import printable

_MOST_EXAMINED, _MOST_NAMED = 200, 3


async def sites_left(frontier: Frontier) -> list[SiteStatus]:
    """A few of the domains that still have URLs, the fullest first."""
    sites = await describe_domains(frontier, await domains_by_trouble(frontier, "", _MOST_EXAMINED))
    waiting = sorted((site for site in sites if site.queued), key=lambda site: -site.queued)
    return waiting[:_MOST_NAMED]


def is_by_budget(rules: Rules, census: Census, sites: list[SiteStatus]) -> bool:
    """Whether only `max_pages` or `max_domain_pages` have left them, as the user has asked."""
    if census.is_spent(rules):
        return True
    return bool(sites or census.deferred) and all(map(_is_spent, sites))


def describe_leftovers(rules: Rules, census: Census, sites: list[SiteStatus]) -> str:
    """How many are left, where, why, and what to do."""
    option, left = f"--name {shlex.quote(rules.name)}", counted(census.left, "URL")
    if is_by_budget(rules, census, sites):
        key = f"max_pages = {rules.max_pages}" if census.is_spent(rules) else "max_domain_pages"
        return f"Reached {key}. Left for the next run: {left}. To go on, run the crawl again."
    sentences = [f"Left for the next run: {left}.", *map(_describe_site, sites)]
    if (others := census.left - sum(site.queued for site in sites)) > 0:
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


def _is_spent(site: SiteStatus) -> bool:
    return site.waiting_for == Reason.MAX_DOMAIN_PAGES.label


def _describe_site(site: SiteStatus) -> str:
    cause = f" ({printable(site.error)})" if site.error else ""
    if site.paused:
        state = "paused" + cause * (site.waiting_for == Reason.LOGIN_REFUSED.label)
    elif site.waiting_for == Reason.BROWSER.label:
        state = "waiting for a browser"
    elif _is_spent(site):
        state = "at its max_domain_pages"
    else:
        state = f"parked{cause}"
    return f"{site.domain} is {state}, with {counted(site.queued, 'URL')}."
