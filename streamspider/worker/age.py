"""How long ago a worker was asked to run, which decides whether it joins a run or begins one."""

import os
import time
from itertools import count
from pathlib import Path

STARTED = "STREAMSPIDER_STARTED"
"""In a worker's environment: when its supervisor started, in seconds since the epoch."""
_calls = count()


def command_age() -> float:
    """In seconds. A program that runs one crawl after another has asked for each later one anew."""
    if next(_calls):
        return 0
    if STARTED in os.environ:
        return time.time() - float(os.environ[STARTED])
    if not (stat := Path("/proc/self/stat")).exists():
        return time.process_time()
    ticks = int(stat.read_bytes().rpartition(b")")[2].split()[19])
    return time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")
