"""Counts the instructions that a page takes, under valgrind.

    uv run python -m benchmarks.instructions [LOAD ...] [KEY=VALUE ...]

Unlike CPU time, the count hardly varies, so it can tell small changes apart. Each load is crawled
at two sizes, and the difference leaves out start-up.
"""

import argparse
import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks import loads
from benchmarks.harness import PRODUCT, measure
from benchmarks.harness_web import Web
from tests.support.documentation import python_docs

Crawl = dict[str, Any]  # arguments of `measure`


def _sizes(web: Web, size: str, few: int, many: int, **crawl: Any) -> list[Crawl]:
    return [{"web": replace(web, **{size: count}), **crawl} for count in (few, many)]


def _real(**serving: bool) -> list[Crawl]:
    return _sizes(Web(pages=526, folder=str(python_docs()), **serving), "hosts", 1, 2)


def _revisited(etags: bool) -> list[Crawl]:
    """The pages are the same, and only the revisits are more."""
    crawl = {"web": Web(hosts=3, etags=etags), "keys": ["expire=20"]}
    return [crawl | {"revisits": count} for count in (1, 1 + loads.REVISITS)]


LOADS = {
    "test-web": lambda: _sizes(Web(hosts=20), "pages", 10, 60),
    "real": lambda: _real(https=True, gzip=True),
    "real-plain": _real,
    "young": lambda: _sizes(loads.YOUNG, "pages", 10, 60),
    "distant": lambda: _sizes(loads.YOUNG_AND_WIDE, "pages", 2, 12, distance=loads.WIDE_DISTANCE),
    "one-site": lambda: _sizes(
        loads.ONE_SITE, "pages", 100, 400, distance=loads.ONE_SITE_DISTANCE, parallelism=1
    ),
    "own-spider": lambda: _sizes(loads.OWN_SPIDER, "hosts", 1, 3, crawler="scrapy + add-on"),
    "scrapy": lambda: _sizes(loads.OWN_SPIDER, "hosts", 1, 3, crawler="scrapy"),
    "304": lambda: _revisited(etags=True),
    "same-bytes": lambda: _revisited(etags=False),
}


def counting(log: Path) -> tuple[str, ...]:
    options = ("--cache-sim=no", f"--cachegrind-out-file={log}.out", f"--log-file={log}")
    return "valgrind", "--tool=cachegrind", *options


def counted(log: Path) -> int:
    return int(re.findall(r"I\s+refs:\s+([\d,]+)", log.read_text())[-1].replace(",", ""))


def instructions(crawl: Crawl, keys: Sequence[str]) -> tuple[int, int, int]:
    """The requests for pages, and the instructions of the worker and of Redis."""
    with tempfile.TemporaryDirectory() as folder:
        worker, redis = Path(folder) / "worker", Path(folder) / "redis"
        crawl = {"crawler": PRODUCT} | crawl | {"keys": [*crawl.get("keys", ()), *keys]}
        result = measure(**crawl, wrapper=counting(worker), redis_wrapper=counting(redis))
        return len(result.page_hits), counted(worker), counted(redis)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("words", nargs="*", metavar="LOAD | KEY=VALUE", help=", ".join(LOADS))
    words = parser.parse_args().words
    keys, names = [word for word in words if "=" in word], [w for w in words if "=" not in w]
    if unknown := set(names) - LOADS.keys():
        parser.error(f"no such load: {', '.join(unknown)}")
    os.environ["PYTHONHASHSEED"] = "0"
    print("| Load | Worker, million a page | Redis | Together | The worker's start-up |")
    print("|---" * 5 + "|")
    for name in names or ["test-web"]:
        few, many = (instructions(crawl, keys) for crawl in LOADS[name]())
        pages, worker, redis = (more - less for less, more in zip(few, many, strict=True))
        start_up = f"{(few[1] - worker / pages * few[0]) / 1e6:,.0f}"
        cells = [f"{count / pages / 1e6:.2f}" for count in (worker, redis, worker + redis)]
        cells.append("" if name in ("304", "same-bytes") else start_up)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
