"""How long ago a worker was asked to run, which decides whether it joins a run or begins one."""

import os
import time
from itertools import count

STARTED = "STREAMSPIDER_STARTED"
"""In a worker's environment: when its supervisor started, in seconds since the epoch."""
_LONGEST_IMPORT = 2.0
# The process's own start will not do: a shell may run one command, and then become the next.
_began = time.monotonic() - min(time.process_time(), _LONGEST_IMPORT)
_calls = count()


def command_age() -> float:
    """In seconds. A program that runs one crawl after another has asked for each later one anew."""
    if next(_calls):
        return 0
    if STARTED in os.environ:
        return time.time() - float(os.environ[STARTED])
    return time.monotonic() - _began
