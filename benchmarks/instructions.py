"""Counts a worker's instructions for each page of the test web. It needs valgrind.

Unlike CPU time, the count hardly varies from run to run, so it can tell small changes apart.
"""

import os
import re
import tempfile
from pathlib import Path

from benchmarks.harness import PRODUCT, Web, measure

HOSTS, FEW_PAGES, MANY_PAGES = 20, 10, 60


def instructions(pages):
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log"
        options = ("--cache-sim=no", f"--cachegrind-out-file={folder}/out", f"--log-file={log}")
        measure(PRODUCT, Web(HOSTS, pages), wrapper=("valgrind", "--tool=cachegrind", *options))
        return int(re.search(r"I\s+refs:\s+([\d,]+)", log.read_text())[1].replace(",", ""))


def main():
    os.environ["PYTHONHASHSEED"] = "0"
    few, many = instructions(FEW_PAGES), instructions(MANY_PAGES)
    each = (many - few) / (HOSTS * (MANY_PAGES - FEW_PAGES))
    start_up = few - each * HOSTS * FEW_PAGES
    print(f"Millions of instructions: {each / 1e6:.2f} a page, {start_up / 1e6:,.0f} for start-up")


if __name__ == "__main__":
    main()
