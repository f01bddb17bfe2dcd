"""Following a redirect: its target goes through the frontier like a link."""

from dataclasses import replace

from streamspider.frontier.entries import Flag, Kind, Mode, domain_of, fingerprint_of
from streamspider.frontier.offers import make_offer, screen, screen_sitemap
from streamspider.reasons import Reason
from streamspider.rules import Rule
from streamspider.web import cookies
from streamspider.web.urls import MAX_URL_LENGTH, split
from streamspider.worker.fetching import Fetched, leads_away
from streamspider.worker.links import once_a_run
from streamspider.worker.offerer import Offerer
from streamspider.worker.tasks import Task

MAX_REDIRECTS = 10
_INHERITED_FLAGS = Flag.POLL | Flag.RELINK | Flag.UNTRACKED


def hops_of(task: Task) -> int:
    return len(task.entry.payload.get("chain", ()))


def follow_redirect(offerer: Offerer, task: Task, fetched: Fetched, url: str) -> Reason | None:
    """Queue the target, or say why not. A redirect to the URL itself gives the task its outcome."""
    entry, domain = task.entry, domain_of(url)
    rule = _screen_target(task, url, domain)
    if isinstance(rule, Reason):
        offerer.skip(task, url, rule)
        return rule

    chain = [*entry.payload.get("chain", ()), task.fingerprint]
    payload = {**entry.payload, "chain": chain}
    payload.pop("validators", None)
    if entry.kind != Kind.PAGE and leads_away(task, url):
        payload["away"] = True
    set_cookies = fetched.headers.get(b"Set-Cookie", ())
    if jar := cookies.remember(payload.pop("cookies", []), task.url, set_cookies):
        payload["cookies"] = jar

    fingerprint, flags = fingerprint_of(url, domain), entry.flags & _INHERITED_FLAGS
    if fingerprint == task.fingerprint:
        task.hand_back(replace(entry, target=split(url)[1], payload=payload))
        return None
    if entry.kind == Kind.EXAMPLE or "survey" in payload:
        flags |= Flag.UNTRACKED  # these must go on even if the target has been seen
    mode = Mode.FRONT | Mode.UNCAPPED | Mode.ESSENTIAL | (Mode.AGAIN if fingerprint in chain else 0)
    offer = make_offer(
        task.versioned_rules,
        url,
        rule,
        entry.depth,
        kind=entry.kind,
        flags=flags,
        payload=payload,
        priority=task.claim.priority,
        mode=mode,
        score=task.claim.score,
        lineage=task.claim.lineage,
    )
    offerer.offer([once_a_run(task.versioned_rules, offer)], task)
    return None


def _screen_target(task: Task, url: str, domain: str) -> Rule | Reason:
    rules, kind = task.versioned_rules.rules, task.entry.kind
    if kind == Kind.PAGE:
        return screen(rules, url, task.entry.depth)
    if kind == Kind.SITEMAP:
        near = domain == task.claim.domain or rules.is_seed_host(url)
        return screen_sitemap(rules, url, task.rule if near else None)
    return task.rule if len(url) <= MAX_URL_LENGTH else Reason.TOO_LONG
