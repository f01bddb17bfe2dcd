"""The one verdict on a crawl, which `status`, the dashboard and the metrics all show.

It goes by how the domains stand now and by the workers' recent requests, never by lifetime totals.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from streamspider.frontier.admin.inspection import SiteStatus
from streamspider.frontier.admin.progress import counted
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
    "caught_up": "good",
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
_NO_PAGE = "No URL has given a page. For the causes: `streamspider failed`."
_ALL_PAUSED = "Every domain is paused. To go on: `streamspider site resume DOMAIN`."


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


class _Recent(NamedTuple):
    """The live workers' last requests. A fault is an error, or a URL that was given up."""

    requests: int
    faults: int
    last_fault: str
    is_quiet: bool  # none has succeeded for some seconds

    @classmethod
    def of(cls, pulse: Pulse) -> "_Recent":
        reports = [worker["recent"] for worker in pulse.workers if "recent" in worker]
        return cls(
            sum(each["requests"] for each in reports),
            sum(each["faults"] for each in reports),
            max(reports, key=lambda each: each["faults"])["fault"] if reports else "",
            not any(each["has_succeeded"] for each in reports),
        )

    @property
    def share(self) -> float:
        return self.faults / self.requests if self.requests >= _FEWEST_REQUESTS else 0

    def describe(self) -> str:
        if self.share < _NOTABLE_SHARE_OF_REQUESTS:
            return ""
        return (
            f"{self.faults:,} of the last {self.requests:,} requests failed "
            f"(the latest: {printable(self.last_fault)})."
        )


def judge(evidence: Evidence) -> Health:
    """The gravest thing that holds, or else how the crawl is getting on."""
    rules, pulse, census, *_ = evidence
    recent, domains = _Recent.of(pulse), _describe_domains(evidence)
    ending = "The crawl has ended." * evidence.has_ended
    if evidence.loss:
        return verdict("lost", evidence.loss)
    if pulse.resetting:
        advice = "If that was cut short, run `streamspider reset` again."
        return verdict("resetting", "The crawl is being reset.", advice)
    if not (census.seen or census.left or census.reasons or census.totals or census.scheduled):
        return verdict("empty", "The crawl has no URLs. Add seeds, or run it with its crawl file.")
    if _is_paused(evidence):
        return verdict("paused", evidence.leftovers or _ALL_PAUSED)
    if not (pulse.workers or evidence.has_ended):
        program = "scrapy" if rules.unrestricted else "streamspider"
        advice = f"Start one with `{program} crawl`."
        return verdict("no_workers", "No worker is running.", advice, domains)
    if troubles := [worker["trouble"] for worker in pulse.workers if worker["trouble"]]:
        some = f"{len(troubles):,} of {counted(len(pulse.workers), 'worker')}"
        return verdict("held_up", f"Pages cannot be delivered, on {some}:", troubles[0])
    if _is_failing(evidence, recent):
        return verdict("failing", domains or recent.describe() or _NO_PAGE, ending)
    if evidence.leftovers:
        return verdict("incomplete", evidence.leftovers)
    if census.awaiting_memory:
        return verdict("degraded", "Redis is nearly full, so new URLs wait. Raise its maxmemory.")
    troubled = sum(census.conditions[each] for each in TROUBLED)
    if (troubled and troubled >= _NOTABLE_SHARE_OF_DOMAINS * census.domains) or recent.describe():
        return verdict("degraded", domains, recent.describe(), ending)
    if evidence.has_ended:
        return verdict("finished", "Nothing is left to fetch.", domains)
    paused = census.conditions[Condition.PAUSED]
    notes = domains, f"{_domains_are(paused)} paused." * bool(paused)
    if rules.mode == "continuous" and not census.active and recent.is_quiet:
        return verdict("caught_up", "Nothing is due now.", *notes)
    return verdict("crawling", *notes if any(notes) else ["All is well."])


def _is_paused(evidence: Evidence) -> bool:
    """Whether only the operator keeps it from going on."""
    census = evidence.census
    if evidence.has_ended:
        is_alone = census.backlogs[Condition.PAUSED] == census.backlogs.total() > 0
        return is_alone and not census.is_spent(evidence.rules)
    return census.conditions[Condition.PAUSED] == census.domains > 0


def _is_failing(evidence: Evidence, recent: _Recent) -> bool:
    rules, _, census, *_ = evidence
    conditions, backlogs = census.conditions, census.backlogs
    # A site that has answered a moment ago may only want a short pause.
    lost = conditions[Condition.DOWN] * recent.is_quiet + conditions[Condition.BLOCKING]
    if 2 * lost > census.domains - conditions[Condition.PAUSED]:
        return True
    if evidence.has_ended:
        return bool(census.failed) and not any(r < Reason.REDIRECTED for r in +census.reasons)
    # Domains that are done cannot show that the network has gone.
    is_stuck = backlogs[Condition.DOWN] and not backlogs[Condition.WELL] and recent.is_quiet
    return bool(is_stuck and rules.mode == "once") or recent.share >= _FATAL_SHARE_OF_REQUESTS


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
