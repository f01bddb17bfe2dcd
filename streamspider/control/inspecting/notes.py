"""What a crawl would log of the page, kept to be shown with it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from streamspider.frontier.lease import Lease
from streamspider.processing.notices import Notices
from streamspider.reasons import Reason
from streamspider.web.readable import readable

# The report says these in its own words.
_REPORTED = ("seed", "unreachable seed", "unreachable site", "trap in URL")


class Notes(Notices):
    """Keeps the notices, each once, in place of logging them."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []

    def add(self, line: str) -> None:
        if line not in self.lines:
            self.lines.append(line)

    def shell(self, lease: Lease) -> None:
        self.add(
            "It looks like an empty shell that JavaScript fills. To read it in a browser, "
            "add --set render=auto."
        )

    def failed(self, lease: Lease, reason: Reason, error: str) -> None:
        """That is the outcome."""

    def tell(self, kind: str, subject: str, level: int, text: str, *values: str) -> None:
        if kind == "login":
            self.add(f"Cannot log in: {values[0]}.")
        elif kind == "proxy":
            self.add(f"Passed over a proxy: {values[0]}.")
        elif level > logging.DEBUG and kind not in _REPORTED:
            self.add((text % tuple(map(readable, values))).rstrip())

    @contextmanager
    def taking_the_log(self) -> Iterator[None]:
        """Meanwhile, what is logged without a notice, as of a login, is kept too."""
        logger, handler = logging.getLogger("streamspider"), _Keeping(self)
        level = logger.level
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        try:
            yield
        finally:
            logger.removeHandler(handler)
            logger.setLevel(level)


class _Keeping(logging.Handler):
    def __init__(self, notes: Notes) -> None:
        super().__init__()
        self._notes = notes

    def emit(self, record: logging.LogRecord) -> None:
        self._notes.add(record.getMessage())
