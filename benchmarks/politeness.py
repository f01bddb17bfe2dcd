"""What sites see of three workers: `uv run python -m benchmarks.politeness`."""

import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.support import testweb
from tests.support.crawling import Crawling

LIMITATION, INTERVAL, PARALLELISM = 10, 2, 2
SITES, PAGES, WORKERS = 20, 100, 3


def shares_used(log):
    """For each site, its rate as a share of the allowance, over whole windows."""
    arrivals = defaultdict(list)
    for line in log.read_text().splitlines():
        start, _, host, *_ = line.split("\t")
        arrivals[host].append(float(start))
    for times in map(sorted, arrivals.values()):
        windows = (len(times) - 1) // LIMITATION
        yield windows * INTERVAL / (times[windows * LIMITATION] - times[0])


def main():
    with tempfile.TemporaryDirectory() as folder:
        crawl, log, seeds = Crawling(Path(folder)), Path(folder, "log"), Path(folder, "seeds.txt")
        options = {"hosts": SITES, "pages": PAGES, "seeds": seeds, "log": log}
        command = [sys.executable, testweb.__file__, "serve"]
        command += [f"--{name}={value}" for name, value in options.items()]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as web:
            try:
                web.stdout.readline()
                limits = {
                    "limitation": LIMITATION,
                    "interval": INTERVAL,
                    "parallelism": PARALLELISM,
                }
                for worker in [crawl.start(seeds=seeds, **limits) for _ in range(WORKERS)]:
                    worker.wait()
            finally:
                crawl.close()
                web.terminate()
        audit, least = testweb.audit(log, INTERVAL), min(shares_used(log))
        print(f"{audit}\nmessages: {len(crawl.pages)}; least share of an allowance: {least:.0%}")
    if audit["peak_per_window"] > LIMITATION or audit["peak_parallel"] > PARALLELISM:
        sys.exit("A limit was broken")


if __name__ == "__main__":
    main()
