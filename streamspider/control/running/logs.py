"""Reading the lines that workers log."""

import re
import time
from collections import OrderedDict

LOG_LINE = re.compile(r"[\d-]+ [\d:]+ (?P<message>(?P<level>[A-Z]+): (?P<text>.*))")
_ECHO_SECONDS = 10.0


class Echoes:
    """Remembers what workers have lately said, so that what several say alike is told once."""

    def __init__(self) -> None:
        self._said: OrderedDict[str, tuple[int, float]] = OrderedDict()

    def is_echo(self, worker: int, message: str) -> bool:
        now = time.monotonic()
        while self._said and next(iter(self._said.values()))[1] < now - _ECHO_SECONDS:
            self._said.popitem(last=False)
        return self._said.setdefault(message, (worker, now))[0] != worker
