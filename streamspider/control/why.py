"""Why a URL is where it is, from what the frontier has stored and from the rules."""

import math
import re
import time
from dataclasses import replace

from streamspider.control.results import Why
from streamspider.errors import InputError
from streamspider.frontier.admin.inspection import UrlFacts, inspect_url
from streamspider.frontier.admin.progress import counted, describe_busy_address
from streamspider.frontier.admin.queue_place import place_in_queue
from streamspider.frontier.fingerprints import domain_of
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.offers import seed_offer
from streamspider.frontier.robots_cache import read_stored
from streamspider.frontier.trail import found_on
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.reasons import Reason
from streamspider.rules import Rule, Rules
from streamspider.rules.seed_urls import parse_seed
from streamspider.transports.addresses import evident_addresses, non_public_address
from streamspider.web.actions import is_action
from streamspider.web.readable import legacy_spellings, readable
from streamspider.web.robots import Robots
from streamspider.web.traps.shapes import trap_in_url
from streamspider.web.urls import MAX_URL_LENGTH, host_of, split

_OTHER_SCHEME = re.compile(r"(?!https?:)[a-z][a-z0-9+-]*:(?![0-9])", re.IGNORECASE)
_PENDING = (Reason.QUEUED, Reason.DOUBTFUL, Reason.RETRY, Reason.SCHEDULED)
_LASTING_OBSTACLES = (Reason.PAUSED, Reason.PARKED, Reason.BACKOFF, Reason.LOGIN_REFUSED)
_UNTIMED = (Reason.PAUSED, Reason.LOGIN_REFUSED, Reason.MAX_DOMAIN_PAGES)


async def explain(frontier: Frontier, text: str) -> Why:
    try:
        url = parse_seed(text)
    except InputError:
        # Text with "@" may hold a password, which the error hides.
        if "@" in text and not text.startswith("mailto:"):
            raise
        if len(text) > MAX_URL_LENGTH:
            return _because(Why(text[:MAX_URL_LENGTH], "unknown", None, None, ""), Reason.TOO_LONG)
        if text.isprintable() and _OTHER_SCHEME.match(text):
            return _because(Why(text, "unknown", None, None, ""), Reason.NOT_HTTP)
        raise
    versioned, domain = frontier.versioned_rules, domain_of(url)
    url, rule, facts = await _look_up(frontier, versioned.rules.page_url(url))
    referrer = facts.failure.referrer if facts.failure and not facts.reason else b""
    [page] = await found_on(frontier.partitions, [referrer or facts.fingerprint], bool(referrer))
    known = Why(
        url,
        "unknown",
        None,
        (rule.pattern or None) if rule else None,
        "",
        depth=facts.depth,
        last_fetch=max(facts.record.time, facts.failure.time if facts.failure else 0) or None,
        error=facts.failure.error if facts.failure else "",
        domain=domain,
        address=facts.address or None,
        found_on=page or None,
    )
    robots = read_stored(facts.robots, facts.tdmrep, await frontier.catalog.robots_agent() or "")
    if facts.reason not in _PENDING:
        why = _settled(known, versioned, rule, facts, robots)
    elif await frontier.partition_of(domain).is_leased(*split(url)):
        why = replace(known, state="fetching", explanation="a worker is fetching it")
    else:
        why = _pending(known, versioned, rule, facts, robots)
        if why.state == "queued" and facts.reason in (Reason.QUEUED, Reason.DOUBTFUL):
            why = await _with_place(why, frontier, facts, robots)
    if facts.target and Reason.REDIRECTED in (facts.reason, _last_outcome(facts)):
        words = why.explanation.replace("another URL", readable(facts.target), 1)
        why = replace(why, explanation=words, redirects_to=facts.target)
    if why.reason == Reason.OPTED_OUT.label and (purpose := versioned.rules.purpose):
        source = _opt_out_source(robots, url, purpose)
        return replace(why, explanation=f"{why.explanation}; see {source}")
    if facts.stand_in:
        return replace(why, explanation=f"{why.explanation}; {facts.stand_in} stands in for it")
    return why


async def _look_up(frontier: Frontier, url: str) -> tuple[str, Rule | None, UrlFacts]:
    """A URL that was typed in Chinese may have been linked to in another charset than UTF-8."""
    versioned, found = frontier.versioned_rules, []
    for spelling in (url, *legacy_spellings(url)):
        rule = versioned.rules.match(spelling)
        facts = await inspect_url(frontier, spelling, versioned.numbers[rule.key] if rule else 0)
        found.append((spelling, rule, facts))
        if facts.is_known:
            return found[-1]
    return found[0]


async def _with_place(why: Why, frontier: Frontier, facts: UrlFacts, robots: Robots) -> Why:
    """The time of its site's next request is its own only if it is the first in line."""
    place = await place_in_queue(frontier, why.url, facts, robots.crawl_delay)
    if await frontier.is_spent() and facts.obstacle not in _UNTIMED:
        why = _because(why, Reason.MAX_PAGES)
    is_timed = why.reason != Reason.MAX_PAGES.label and facts.obstacle not in _UNTIMED
    is_running = bool((await frontier.catalog.pulse()).workers)
    words, due = why.explanation, why.next_due if is_timed and place else None
    if place and place.ahead:
        words += f"; it is behind about {counted(place.ahead, 'URL')} of its domain"
        start = why.next_due or int(time.time() * 1000)
        due = start + int(place.wait * 1000) if is_timed and is_running else None
    if is_timed and not is_running:
        words += "; no worker is running"
    return replace(why, explanation=words, next_due=due, ahead=place and place.ahead)


def refusal_in_words(rules: Rules, url: str, reason: Reason) -> str:
    if reason is not Reason.WHITELIST:
        return reason.meaning
    if (rule := rules.match(url)) and rule.deny:
        return f"refused by the pattern {rule.label}"
    if rules.whitelists_seed_hosts:
        return "not on a seed's host"
    return "no `match` pattern matches the whole URL"


def is_evidently_private(rules: Rules, url: str) -> bool:
    """Whether the URL names, without DNS, only addresses that the crawl may not connect to."""
    host = host_of(url)
    addresses = [non_public_address(text) for text in evident_addresses(host)]
    return bool(addresses) and all(a and not rules.may_connect(host, a) for a in addresses)


def _opt_out_source(robots: Robots, url: str, purpose: str) -> str:
    if robots.signals_no(url, purpose):
        return "Content-Signal in robots.txt"
    if robots.reserved.exclude(url):
        return "/.well-known/tdmrep.json"
    return "noai and tdm-reservation in the page's headers and meta tags"


def _because(known: Why, reason: Reason, explanation: str = "") -> Why:
    words = explanation or reason.meaning
    return replace(known, state=reason.state, reason=reason.label, explanation=words)


def _pending(
    known: Why, versioned: VersionedRules, rule: Rule | None, facts: UrlFacts, robots: Robots
) -> Why:
    assert facts.reason and facts.rule is not None
    # A feed that no pattern names is queued under the rule of the page that led to it.
    if rule.deny if rule else versioned.rule_numbered(facts.rule) is None:
        words = refusal_in_words(versioned.rules, known.url, Reason.WHITELIST)
        return _because(known, Reason.WHITELIST, f"{words}; it is dropped when its turn comes")
    if not robots.allows(known.url):
        words = Reason.ROBOTS.meaning
        return _because(known, Reason.ROBOTS, f"{words}; it is dropped when its turn comes")

    is_timed = facts.reason in (Reason.RETRY, Reason.SCHEDULED)
    due = max(facts.time if is_timed else 0, facts.until or 0) or None
    known = replace(known, next_due=None if facts.obstacle is Reason.PAUSED else due)
    if facts.reason is Reason.SCHEDULED and (last := _last_outcome(facts)):
        return _because(known, last, f"{last.meaning}; a revisit is scheduled")
    known = replace(known, error=facts.site_error or known.error)
    if facts.obstacle is Reason.ADDRESS and not is_timed:
        return _because(known, facts.obstacle, describe_busy_address(facts.address))
    if facts.obstacle and (facts.obstacle in _LASTING_OBSTACLES or not is_timed):
        return _because(known, facts.obstacle)
    return _because(known, facts.reason)


def _settled(
    known: Why, versioned: VersionedRules, rule: Rule | None, facts: UrlFacts, robots: Robots
) -> Why:
    """For a URL that is finished with, or was never queued."""
    url, rules = known.url, versioned.rules
    offer = seed_offer(versioned, url)
    refusal = offer if isinstance(offer, Reason) else None
    outcome = facts.reason or _last_outcome(facts)
    if outcome and outcome.state != "rejected":
        fetched = facts.time or known.last_fetch or 0
        known = replace(known, last_fetch=known.last_fetch or fetched)
        if refusal and (rule or outcome is not Reason.SITEMAP):
            words = refusal_in_words(rules, url, refusal)
            return _because(known, outcome, f"{outcome.meaning}; from now on, {words}")
        expire = (rule or rules.default).policy.expire
        due = None if math.isinf(expire) else fetched + int(expire * 1000)
        words = outcome.meaning
        if rules.mode == "continuous":
            words += "; no revisit is scheduled" + (", so it awaits a link" if due else "")
        return _because(replace(known, next_due=due), outcome, words)

    if refusal:
        return _because(known, refusal, refusal_in_words(rules, url, refusal))
    if rules.is_outside(url):
        return _because(known, Reason.OUTSIDE)
    if is_evidently_private(rules, url):
        return _because(known, Reason.PRIVATE)
    if not robots.allows(url):
        return _because(known, Reason.ROBOTS)
    if (stored := outcome or facts.skip) and stored not in (Reason.WHITELIST, Reason.OUTSIDE):
        return _because(known, stored)
    if rule and not rule.policy.actions and is_action(url):
        return _because(known, Reason.ACTION)
    if rule and rule.policy.traps and trap_in_url(url):
        return _because(known, Reason.TRAP, "a link to it is taken for part of a spider trap")
    history = "earlier rules refused it" if stored else "no link to it is on record"
    if rules.unrestricted and not stored:
        history = "a project's own requests cannot be looked up by URL"
    paused = ", but its domain is paused" if facts.obstacle is Reason.PAUSED else ""
    return replace(known, explanation=f"{history}; the rules allow it{paused}")


def _last_outcome(facts: UrlFacts) -> Reason | None:
    if facts.failure and facts.failure.time >= facts.record.time:
        return facts.failure.reason
    return Reason(facts.record.reason) if facts.record.reason else None
