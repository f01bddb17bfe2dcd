"""The few things about single URLs that the default log tells."""

import logging
from time import monotonic

from streamspider.frontier.entries import Health, Kind
from streamspider.reasons import Reason
from streamspider.rules import format_duration
from streamspider.rules.error_text import printable
from streamspider.web.traps.shapes import lineage_shape, trap_in_url
from streamspider.worker.tasks import Task

logger = logging.getLogger(__name__)

_MOST_PER_PERIOD = 20
_PERIOD = 600
_LONGEST_VALUE = 500


class Notices:
    """Each is given once in ten minutes, and at most twenty of a kind. The rest go to DEBUG."""

    def __init__(self) -> None:
        self._told: dict[str, set[str]] = {}
        self._period_ends = 0.0

    def unreachable(self, task: Task, error: str) -> None:
        origin, release = task.claim.origin, task.permit.released
        kind = "seed" if task.versioned_rules.rules.is_seed_host(task.url) else "site"
        level = logging.WARNING if kind == "seed" else logging.INFO
        if release and release.health == Health.BROKEN:
            sequel = "It is parked with its URLs. See verify_tls and legacy_tls, or try http://."
        else:
            give_up = format_duration(task.rule.policy.give_up)
            sequel = f"Its URLs wait; it is tried again for up to {give_up} (give_up)."
        text = "Cannot reach %s: %s. %s"
        self._tell(f"unreachable {kind}", origin, level, text, origin, error, sequel)

    def seed_failed(self, task: Task, error: str) -> None:
        if _is_seed(task):
            self._tell("seed", task.url, logging.WARNING, "The seed %s failed: %s", task.url, error)

    def seed_skipped(self, task: Task, why: str) -> None:
        if _is_seed(task):
            self.seed_refused(task.url, why)

    def seed_refused(self, url: str, why: str) -> None:
        self._tell("seed", url, logging.WARNING, "The seed %s gives no page: %s", url, why)

    def failed(self, task: Task, reason: Reason, error: str) -> None:
        # Broken links are everyday; the summary counts them.
        level = logging.DEBUG if error.startswith("HTTP 4") or _is_seed(task) else logging.INFO
        self._tell(reason.label, task.url, level, "Gave up %s: %s", task.url, error)

    def partly_read(self, task: Task, found: int, error: str) -> None:
        text = "Read only %s entries of %s: %s"
        self._tell("partly read", task.url, logging.WARNING, text, f"{found:,}", task.url, error)

    def trap(self, task: Task) -> None:
        shape = task.claim.origin + lineage_shape(task.url)
        text = "Cut a trap at %s: its pages bring nothing new. If they do, set traps = false."
        self._tell("trap", shape, logging.INFO, text, shape)

    def trap_in_url(self, url: str) -> None:
        problem, text = trap_in_url(url), "Cut a trap at %s: %s."
        if problem:
            text += " If it is none, set traps = false."
        problem = problem or "sitemap indexes nest too deeply"
        self._tell(
            "trap in URL", f"{url.split('/')[2]} {problem}", logging.INFO, text, url, problem
        )

    def _tell(self, kind: str, subject: str, level: int, text: str, *values: str) -> None:
        if monotonic() > self._period_ends:
            self._told, self._period_ends = {}, monotonic() + _PERIOD
        told = self._told.setdefault(kind, set())
        if subject in told or len(told) >= _MOST_PER_PERIOD:
            level = logging.DEBUG
        elif level > logging.DEBUG:
            told.add(subject)
        logger.log(level, text, *(printable(value[:_LONGEST_VALUE]) for value in values))


def _is_seed(task: Task) -> bool:
    return not task.entry.depth and (task.entry.kind == Kind.PAGE or "seed" in task.entry.payload)
