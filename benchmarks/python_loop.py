"""How soon `streamspider.crawl` gives its first page, how fast it goes on, and how soon it stops.

Also the memory of `Crawl.pages()` on a large crawl.

    uv run python -m benchmarks.python_loop
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from streamspider import Crawl
from tests.support.crawling import clean_environment
from tests.support.site import Site

RUNS, PAGES, STORED = 7, 3000, 100_000
FIRST = """
import sys, time, streamspider
for page in streamspider.crawl(sys.argv[1]):
    first = time.time()
    break
print(first, time.time() - first)
"""
ALL = """
import sys, time, streamspider
times = [time.time() for page in streamspider.crawl(sys.argv[1], limitation=-1, parallelism=16)]
print(len(times) / (times[-1] - times[0]))
"""
READ = """
import resource, time, streamspider
started = time.time()
with streamspider.Crawl() as crawl:
    count = sum(1 for page in crawl.pages())
print(count, time.time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def python(folder, *words):
    command, environment = [sys.executable, *words], clean_environment()
    return subprocess.run(
        command, cwd=folder, env=environment, check=True, capture_output=True
    ).stdout


def figures(folder, source, *arguments):
    return [float(word) for word in python(folder, "-c", source, *arguments).split()]


def starts(folder, site):
    """Seconds from the start of Python, in turn with the command, which sets the floor."""
    for run in range(RUNS):
        started = time.time()
        first, stop = figures(folder, FIRST, site.url())
        command_started = time.time()
        words = ("crawl", site.url(), "--name", f"run{run}", "--max-pages", "1")
        python(folder, "-m", "streamspider", *words)
        yield first - started, stop, site.times("/")[-1] - command_started


def store(folder, pages):
    (folder / "big.toml").write_text('seeds = ["https://site.test/"]')
    Crawl.apply(folder / "big.toml", data_dir=folder / "data")
    (folder / "data/big/pages").mkdir(parents=True)
    with (folder / "data/big/pages/1.jsonl").open("w") as file:
        for number in range(pages):
            message = {"url": f"https://site.test/{number}", "time": 1, "html": "word " * 1000}
            print(json.dumps(message), file=file)


def main():
    site = Site()
    site.tree(PAGES)
    with tempfile.TemporaryDirectory() as folder:
        first, stop, command = map(statistics.median, zip(*starts(folder, site), strict=True))
        print(f"First page: {first:.2f} s. The command's first request for one: {command:.2f} s.")
        print(f"A break returns in {stop:.2f} s.")
        print(f"{figures(folder, ALL, site.url())[0]:,.0f} pages a second.")
    for pages in (STORED // 10, STORED):
        with tempfile.TemporaryDirectory() as folder:
            store(Path(folder), pages)
            count, seconds, memory = figures(folder, READ)
            print(f"pages(): {count:,.0f} of 5 KB in {seconds:.1f} s, with {memory:.0f} MiB.")


if __name__ == "__main__":
    main()
