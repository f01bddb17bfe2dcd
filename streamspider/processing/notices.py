"""The few things about single URLs that the default log tells."""

import logging
from time import monotonic

from streamspider.frontier.entries import Health
from streamspider.frontier.lease import Lease
from streamspider.reasons import Reason
from streamspider.rules import format_duration
from streamspider.rules.error_text import printable
from streamspider.web.traps.shapes import outline, trap_in_url

logger = logging.getLogger(__name__)

_MOST_PER_PERIOD = 20
_PERIOD = 600
_LONGEST_VALUE = 500
_SET_ASIDE = {
    Reason.TRAP: "Cut a trap at %s: its pages bring nothing new. If they do, set traps = false.",
    Reason.ALWAYS_NOINDEX: (
        "Only sampling %s: its pages say noindex and lead nowhere new. If not, set traps = false."
    ),
    Reason.SAME_PAGE: (
        "Only sampling %s: a parameter changes nothing. If it does, name it in keep_params."
    ),
}


class Notices:
    """Logs each notice once in ten minutes, and at most twenty of a kind. The rest go to DEBUG."""

    def __init__(self) -> None:
        self._told: dict[str, set[str]] = {}
        self._period_ends = 0.0
        self.has_met_shell = False

    def shell(self, lease: Lease) -> None:
        """Once in a worker's life."""
        self.has_met_shell = True
        logger.warning(
            "%s looks like an empty shell that JavaScript fills. To read such pages in a browser, "
            'set render = "auto" in the crawl file, or give -a render=auto.',
            printable(lease.url[:_LONGEST_VALUE]),
        )

    def unreachable(self, lease: Lease, health: int, error: str) -> None:
        origin = lease.claim.origin
        kind = "seed" if lease.rules.is_seed_host(lease.url) else "site"
        level = logging.WARNING if kind == "seed" else logging.INFO
        if health == Health.BROKEN:
            sequel = "If that lasts, it is parked. See verify_tls and legacy_tls, or try http://."
        else:
            give_up = format_duration(lease.rule.policy.give_up)
            sequel = f"Its URLs wait; it is tried again for up to {give_up} (give_up)."
        text = "Cannot reach %s: %s. %s"
        self.tell(f"unreachable {kind}", origin, level, text, origin, error, sequel)

    def seed_failed(self, lease: Lease, error: str) -> None:
        if lease.is_seed:
            self.tell(
                "seed", lease.url, logging.WARNING, "The seed %s failed: %s", lease.url, error
            )

    def seed_skipped(self, lease: Lease, why: str) -> None:
        if lease.is_seed:
            self.seed_refused(lease.url, why)

    def seed_refused(self, url: str, why: str) -> None:
        self.tell("seed", url, logging.WARNING, "The seed %s gives no page: %s", url, why)

    def failed(self, lease: Lease, reason: Reason, error: str) -> None:
        # Broken links are everyday; the summary counts them.
        level = logging.DEBUG if error.startswith("HTTP 4") or lease.is_seed else logging.INFO
        self.tell(reason.label, lease.url, level, "Gave up %s: %s", lease.url, error)

    def partly_read(self, lease: Lease, found: int, error: str) -> None:
        text = "Read only %s entries of %s: %s"
        self.tell("partly read", lease.url, logging.WARNING, text, f"{found:,}", lease.url, error)

    def set_aside(self, lease: Lease, reason: Reason) -> None:
        """Once for an origin's paths, and once for its queries: a trap has countless shapes."""
        origin = lease.claim.origin
        subject, shape = origin + "?" * ("?" in lease.url), origin + outline(lease.url)
        self.tell(reason.label, subject, logging.INFO, _SET_ASIDE[reason], shape)

    def trap_in_url(self, url: str) -> None:
        problem, text = trap_in_url(url), "Cut a trap at %s: %s."
        if problem:
            text += " If it is none, set traps = false."
        problem = problem or "sitemap indexes nest too deeply"
        self.tell("trap in URL", f"{url.split('/')[2]} {problem}", logging.INFO, text, url, problem)

    def tell(self, kind: str, subject: str, level: int, text: str, *values: str) -> None:
        """Log `text`, unless this `subject`, or enough of its `kind`, has been told lately."""
        if monotonic() > self._period_ends:
            self._told, self._period_ends = {}, monotonic() + _PERIOD
        told = self._told.setdefault(kind, set())
        if subject in told or len(told) >= _MOST_PER_PERIOD:
            level = logging.DEBUG
        elif level > logging.DEBUG:
            told.add(subject)
        logger.log(level, text, *(printable(value[:_LONGEST_VALUE]) for value in values))
