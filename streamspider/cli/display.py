"""What `streamspider crawl` shows: its workers' logs and, on a terminal, live progress below."""

import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from streamspider.cli.base import safe
from streamspider.cli.forecast import Forecast
from streamspider.control import Status
from streamspider.control.running.logs import LOG_LINE, Echoes
from streamspider.frontier.admin.progress import counted, describe_queue, roughly
from streamspider.rules import Policy, Rules

if TYPE_CHECKING:
    from rich.live import Live

_PROGRESS = re.compile(r"INFO: [\d,]+ pages? \(")
_STYLES = {"WARNING": "yellow", "ERROR": "red", "CRITICAL": "red"}
_BAR_WIDTH = 30


class Display:
    """The workers' logs and the live progress, on standard error so as not to spoil `--json`.

    What several workers say alike is shown once.
    """

    def __init__(self, workers: int) -> None:
        self._is_numbered = workers > 1
        self._echoes = Echoes()
        self._live: Live | None = None
        self._forecast = Forecast()

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.live import Live
            from rich.spinner import Spinner

            console = Console(stderr=True, highlight=False, markup=False, emoji=False)
            if not console.is_dumb_terminal:
                self._spinner = Spinner("dots", "Starting", style="green")
                self._live = Live(self._spinner, console=console, transient=True)
                self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._live:
            with suppress(OSError):
                self._live.stop()

    @property
    def is_live(self) -> bool:
        return self._live is not None

    def relay(self, number: int, line: str) -> None:
        """Show a line from the log of the worker with this number."""
        parts = LOG_LINE.match(line)
        if parts and _PROGRESS.match(parts["message"]):
            if self._live:
                return
        elif parts and self._echoes.is_echo(number, parts["message"]):
            return
        prefix = f"[{number}] " if self._is_numbered else ""
        self._write(prefix + line.expandtabs(), parts["level"] if parts else "")

    def log(self, level: str, message: str) -> None:
        self._write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {level}: {message}", level)

    def update(self, status: Status | None, note: str = "", rules: Rules | None = None) -> None:
        from rich.text import Text

        text = Text()
        if status:
            text.append(safe(status.name), "bold")
            text.append(f"  {counted(status.pages, 'page')}", "bold green")
            text.append(f"  {status.rate:,.1f}/s")
            text.append(f"  {counted(status.errors, 'error')}", "red" if status.errors else "dim")
            text.append(f"  {counted(len(status.workers), 'worker')}", "dim")
            if rules and (estimate := self._forecast.after(status, _usual_policy(rules))):
                filled = int(estimate.share * _BAR_WIDTH)
                text.append(f"\n  {'━' * filled}", "green")
                text.append("─" * (_BAR_WIDTH - filled), "dim")
                text.append(f" {int(estimate.share * 100)}%")
                if estimate.seconds_left:
                    text.append(f", about {roughly(estimate.seconds_left)} left")
            text.append(f"\n  {describe_queue(status)}; {counted(status.domains, 'domain')}")
            is_well = status.health.level == "good"
            news = status.waiting if is_well else status.health.summary
            note = note or (news if status.workers else "")
        if note:
            text.append(f"\n  {safe(note)}" if status else safe(note), "yellow")
        self._spinner.update(text=text)

    def _write(self, line: str, level: str) -> None:
        try:
            if self._live:
                self._live.console.print(safe(line), style=_STYLES.get(level), soft_wrap=True)
            else:
                print(safe(line), file=sys.stderr, flush=True)
        except OSError:
            # A closed terminal or pipe must neither stop the crawl, nor fail the flush at exit.
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), sys.stderr.fileno())


def _usual_policy(rules: Rules) -> Policy:
    """The last `match` pattern is the widest."""
    return next((rule for rule in reversed(rules.patterns) if not rule.deny), rules.default).policy
