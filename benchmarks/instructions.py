"""Counts the instructions for each page of the test web, or of the Python docs.

    python -m benchmarks.instructions [real] [KEY=VALUE ...]

It needs valgrind. Unlike CPU time, the count hardly varies, so it can tell small changes apart.
"""

import os
import re
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import PRODUCT, measure
from benchmarks.harness_web import Web
from tests.support.documentation import python_docs


def counting(log):
    options = ("--cache-sim=no", f"--cachegrind-out-file={log}.out", f"--log-file={log}")
    return "valgrind", "--tool=cachegrind", *options


def counted(log):
    return int(re.search(r"I\s+refs:\s+([\d,]+)", log.read_text())[1].replace(",", ""))


def instructions(web, keys):
    """Those of the worker, and of Redis."""
    with tempfile.TemporaryDirectory() as folder:
        worker, redis = Path(folder) / "worker", Path(folder) / "redis"
        measure(PRODUCT, web, wrapper=counting(worker), redis_wrapper=counting(redis), keys=keys)
        return counted(worker), counted(redis)


def main():
    os.environ["PYTHONHASHSEED"] = "0"
    keys = [word for word in sys.argv[1:] if word != "real"]
    if "real" in sys.argv[1:]:
        small, large = (Web(hosts, 526, folder=str(python_docs())) for hosts in (1, 2))
    else:
        small, large = Web(20, 10), Web(20, 60)
    counts = zip(instructions(small, keys), instructions(large, keys), strict=True)
    for name, (few, many) in zip(("Worker", "Redis"), counts, strict=True):
        each = (many - few) / (large.hosts * large.pages - small.hosts * small.pages)
        start_up = few - each * small.hosts * small.pages
        print(f"{name}: {each / 1e6:.2f} million a page, {start_up / 1e6:,.0f} for start-up")


if __name__ == "__main__":
    main()
