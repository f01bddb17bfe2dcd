"""The one verdict on a crawl, which `status`, the dashboard and the metrics all show.

It goes by how the domains stand now and by the workers' recent requests, never by lifetime totals.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from streamspider.frontier.admin.inspection import SiteStatus
from streamspider.frontier.admin.progress import counted, tally
from streamspider.frontier.catalog import Pulse
from streamspider.frontier.census import Census
from streamspider.frontier.entries import Condition
from streamspider.reasons import Reason
from streamspider.rules import Rules
from streamspider.rules.error_text import printable

Level = Literal["good", "warning", "critical"]
SEVERITIES: tuple[Level, ...] = ("good", "warning", "critical")
LEVELS: dict[str, Level] = {
    "crawling": "good",
    "finished": "good",
    "degraded": "warning",
    "paused": "warning",
    "incomplete": "warning",
    "empty": "warning",
    "resetting": "warning",
    "failing": "critical",
    "held_up": "critical",
    "no_workers": "critical",
    "no_redis": "critical",
    "no_crawl": "critical",
    "lost": "critical",
}
TROUBLED = (Condition.DOWN, Condition.BLOCKING, Condition.PARTLY_DOWN)
MOST_NAMED = 2

# A broad crawl always has some dead sites and broken links, and must not cry wolf over those.
_NOTABLE_SHARE_OF_DOMAINS, _NOTABLE_SHARE_OF_REQUESTS, _FATAL_SHARE_OF_REQUESTS = 0.1, 0.3, 0.8
_FEWEST_REQUESTS = 10
_STALL, _LONG_SILENCE = 10, 25  # seconds
_FATES = ("failed", "rejected", "done")
_NO_BROWSER = "Pages wait for a browser, and no worker has one. Install Chromium."


@dataclass(frozen=True, slots=True)
class Health:
    """How a crawl is doing now, in a word and in a sentence or two."""

    state: str
    level: Level
    summary: str


def verdict(state: str, *sentences: str) -> Health:
    return Health(state, LEVELS[state], " ".join(filter(None, sentences)))


class Evidence(NamedTuple):
    """All that the verdict goes by."""

    rules: Rules
    pulse: Pulse
    census: Census
    worst: Sequence[SiteStatus] = ()  # the most troubled domains
    has_ended: bool = False
    leftovers: str = ""  # in words, what it has ended without
    loss: str = ""  # in words, what Redis has lost
    are_proxies_dead: bool = False


class _Recent(NamedTuple):
    """The live workers' latest requests, as worker/vitals.py reports them."""

    requests: int
    faults: int
    last_fault: str
    succeeded: float  # seconds ago
    failed: list[float]  # likewise, for some of the faults since then

    @classmethod
    def of(cls, pulse: Pulse) -> "_Recent":
        reports = [worker["recent"] for worker in pulse.workers if "recent" in worker]
        ages = (each["succeeded"] for each in reports)
        succeeded = min((age for age in ages if age is not None), default=math.inf)
        return cls(
            sum(each["requests"] for each in reports),
            sum(each["faults"] for each in reports),
            printable(max(reports, key=lambda each: each["faults"])["fault"]) if reports else "",
            succeeded,
            [age for each in reports for age in each["failed"] if age < succeeded],
        )

    @property
    def share(self) -> float:
        return self.faults / self.requests if self.requests >= _FEWEST_REQUESTS else 0

    @property
    def is_stalled(self) -> bool:
        """One fault is not enough: a site that sends a 429 may only want a pause."""
        return len(self.failed) > 1 and max(self.failed) >= _STALL

    def describe(self, has_work: bool) -> str:
        """Empty unless it is cause for concern."""
        latest = f"(the latest: {self.last_fault})."
        if self.share >= _NOTABLE_SHARE_OF_REQUESTS:
            return f"{self.faults:,} of the last {self.requests:,} requests failed {latest}"
        is_silent = has_work and self.failed and self.succeeded >= _LONG_SILENCE
        return f"No request has succeeded lately {latest}" if is_silent else ""


def judge(evidence: Evidence) -> Health:
    """The gravest thing that holds, or else how the crawl is getting on."""
    return _standstill(evidence) or _progress(evidence, _Recent.of(evidence.pulse))


def _standstill(evidence: Evidence) -> Health | None:
    """What stops a crawl on our own side."""
    rules, pulse, census, *_ = evidence
    if evidence.loss:
        return verdict("lost", evidence.loss)
    if pulse.resetting:
        advice = "If that was cut short, run `streamspider reset` again."
        return verdict("resetting", "The crawl is being reset.", advice)
    if not (census.seen or census.left or census.reasons or census.totals or census.scheduled):
        return verdict("empty", "The crawl has no URLs. Add seeds, or run it with its crawl file.")
    if _is_paused(evidence):
        advice = "Only paused domains have URLs left. To go on: `streamspider site resume DOMAIN`."
        return verdict("paused", evidence.leftovers or advice)
    if evidence.has_ended:
        return None
    if not pulse.workers:
        advice = f"Start one with `{'scrapy' if rules.unrestricted else 'streamspider'} crawl`."
        return verdict("no_workers", "No worker is running.", advice, _describe_domains(evidence))
    if troubles := [worker["trouble"] for worker in pulse.workers if worker["trouble"]]:
        some = f"{len(troubles):,} of {counted(len(pulse.workers), 'worker')}"
        return verdict("held_up", f"Pages cannot be delivered, on {some}:", troubles[0])
    if census.unrendered and not pulse.has_browser:
        return verdict("held_up", _NO_BROWSER)
    if evidence.are_proxies_dead and census.left:
        return verdict("held_up", "No proxy works. Check the proxies, or take them out.")
    return None


def _progress(evidence: Evidence, recent: _Recent) -> Health:
    census, ending = evidence.census, "The crawl has ended." * evidence.has_ended
    domains, faults = _describe_domains(evidence), recent.describe(bool(census.active))
    if not (census.active or _pages(census)) and (+census.reasons or domains):
        fates = ", ".join(filter(None, (tally(census.reasons, state) for state in _FATES)))
        return verdict("failing", domains or f"No URL has given a page: {fates}.", ending)
    if _is_failing(evidence, recent):
        return verdict("failing", domains or faults, ending)
    if evidence.leftovers:
        return verdict("incomplete", evidence.leftovers)
    if census.awaiting_memory:
        return verdict("degraded", "Redis is nearly full, so new URLs wait. Raise its maxmemory.")
    troubled = sum(census.conditions[each] for each in TROUBLED)
    if faults or troubled >= max(_NOTABLE_SHARE_OF_DOMAINS * census.domains, 1):
        return verdict("degraded", domains, faults, ending)
    if evidence.has_ended:
        return verdict("finished", "Nothing is left to fetch.", domains)
    paused = census.conditions[Condition.PAUSED]
    notes = " ".join(filter(None, (domains, f"{_domains_are(paused)} paused." * bool(paused))))
    return verdict("crawling", notes or "All is well.")


def _pages(census: Census) -> int:
    return sum(amount for reason, amount in census.reasons.items() if reason < Reason.REDIRECTED)


def _is_paused(evidence: Evidence) -> bool:
    """Whether only the operator keeps it from going on."""
    census = evidence.census
    if census.is_spent(evidence.rules):
        return False
    if census.backlogs[Condition.PAUSED] == census.backlogs.total() > 0 and not census.active:
        return True
    return census.conditions[Condition.PAUSED] == census.domains > 0 and not evidence.has_ended


def _is_failing(evidence: Evidence, recent: _Recent) -> bool:
    census = evidence.census
    down, blocking = (census.conditions[each] for each in (Condition.DOWN, Condition.BLOCKING))
    in_play = census.domains - census.conditions[Condition.PAUSED]
    if evidence.has_ended:
        # The last URLs of a good crawl may be those that are for members only.
        is_mostly_refused = census.failed >= _FATAL_SHARE_OF_REQUESTS * (
            census.failed + _pages(census)
        )
        return 2 * (down + blocking * is_mostly_refused) > in_play
    is_parked = any(site.state == "parked" for site in evidence.worst) and bool(recent.failed)
    is_stillborn = not _pages(census) and down == in_play
    is_stalled = recent.is_stalled or is_parked or is_stillborn
    # Domains that are done, or not due, cannot show that the network has gone.
    is_down = is_stalled and bool(down) and 3 * (down + blocking) >= in_play
    return is_down or 2 * blocking > in_play or recent.share >= _FATAL_SHARE_OF_REQUESTS


def _describe_domains(evidence: Evidence) -> str:
    """How many are in trouble, and the causes of the worst."""
    census = evidence.census
    if not (troubled := sum(census.conditions[each] for each in TROUBLED)):
        return ""
    named = [f"{site.domain} {_cause(site)}" for site in evidence.worst[:troubled]]
    others = troubled - len(named)
    verb = "is" if troubled == 1 else "are"
    return (
        f"{troubled:,} of {counted(census.domains, 'domain')} {verb} failing: "
        f"{'; '.join(named)}{f'; and {others:,} more' * bool(others)}."
    )


def _cause(site: SiteStatus) -> str:
    return f"{'seems to be blocking us ' * site.blocking}({printable(site.error)})"


def _domains_are(amount: int) -> str:
    return f"{counted(amount, 'domain')} {'is' if amount == 1 else 'are'}"
