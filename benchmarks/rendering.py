"""What rendering costs, with the browser counted. It exits with status 1 if a bound is missed.

    uv run --group benchmarks python -m benchmarks.rendering [peers] [auto] [memory]

It needs Linux, npm and Chromium. STREAMSPIDER_BROWSER chooses another browser, for the peer too.
"""

import argparse
import asyncio
import ctypes
import json
import os
import re
import select
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from benchmarks.harness import PRODUCT
from benchmarks.rendering_web import OrdinarySite, serving
from tests.support.applications import Applications
from tests.support.crawling import ROOT, clean_environment
from tests.support.servers import RedisServer

PEER = "Crawlee"
OPEN_PAGES = 8
MOST_AUTO_CPU = 0.2  # of rendering all
MOST_GROWTH = 1.1
LONGEST_CRAWL = 3600
PR_SET_CHILD_SUBREAPER = 36
missed = []


@dataclass
class Usage:
    """Of a command and all that it started."""

    seconds: float = 0
    cpu: float = 0
    memory: list[tuple[float, float, float]] = field(default_factory=list)  # time, own MB, others'


@dataclass
class Result:
    usage: Usage
    pages: int
    messages: list[dict]
    requests: int

    @property
    def cpu(self):
        return self.usage.cpu


def run(command, log, env, *, with_memory):
    """Run the command until the last of its descendants has ended.

    A killed browser's processes are orphans, whose CPU time nobody reports. So this process adopts
    and reaps them. Those that die with a sandbox's PID namespace cannot be reaped by anyone, so
    CPU times are sampled too. Neither sum can be too high, and the larger one counts.
    """
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0))):
        sys.exit("This process cannot adopt orphans, so it would miss the browser's CPU time")
    me, usage, sampled = psutil.Process(), Usage(), {}
    strangers, started = set(me.children(recursive=True)), time.time()
    with log.open("wb") as output:
        main = subprocess.Popen(command, cwd=ROOT, env=env, stdout=output, stderr=output)
    deadline = started + LONGEST_CRAWL
    ending = os.pidfd_open(main.pid)
    while family := set(me.children(recursive=True)) - strangers:
        for process in family:
            with suppress(psutil.Error):
                sampled[process] = sum(process.cpu_times()[:2])
        if with_memory and main.returncode is None:
            own = sum(_pss(each) for each in family if each.pid == main.pid)
            others = sum(_pss(each) for each in family if each.pid != main.pid)
            usage.memory.append((time.time(), own, others))
        for process in family:
            try:
                pid, status, spent = os.wait4(process.pid, os.WNOHANG)
            except ChildProcessError:  # it still has a parent
                continue
            usage.cpu += spent.ru_utime + spent.ru_stime if pid else 0
            if pid == main.pid:
                main.returncode = os.waitstatus_to_exitcode(status)
                usage.seconds, deadline = time.time() - started, time.time() + 10
        if time.time() > deadline:
            for process in family:
                with suppress(psutil.Error):
                    process.kill()
            sys.exit(f"These did not end: {family}\n{log.read_text()}")
        if main.returncode is None:
            select.select([ending], [], [], 1 if with_memory else 0.5)
        else:
            time.sleep(0.05)
    os.close(ending)
    if main.returncode:
        sys.exit(f"The crawl failed:\n{log.read_text()}")
    usage.cpu = max(usage.cpu, sum(sampled.values()))
    return usage


def _pss(process):
    """In megabytes. Unlike the resident size, it counts shared memory once over all processes."""
    try:
        return process.memory_full_info().pss / 1e6
    except (psutil.NoSuchProcess, ProcessLookupError):
        return 0


def measure(crawler, contents, *, render="true", with_memory=False):
    """A whole crawl, start-up and Redis included. Every page must come out with its sentence."""
    with ExitStack() as stack:
        work = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        web = stack.enter_context(serving(contents))
        seeds = [site.url() for site in web.sites]
        env, redis = clean_environment() | {"STREAMSPIDER_BROWSER": chromium()}, None
        if crawler == PRODUCT:
            server = stack.enter_context(RedisServer(work / "redis"))
            redis = psutil.Process(server.pid)
            env |= {
                "REDIS_URL": server.url,
                "STREAMSPIDER_DATA_DIR": str(work / "data"),
                "STREAMSPIDER_BROWSER_PAGES": str(OPEN_PAGES),
            }
            # The peer has no limit for a site, so ours is as wide as its open pages.
            keys = (f"seeds={' '.join(seeds)}", f"parallelism={OPEN_PAGES}", "limitation=-1")
            command = [sys.executable, "-m", "scrapy", "crawl", "generic", f"-arender={render}"]
            command += [f"-a{key}" for key in keys]
        else:
            selector = ", ".join({content.selector for content in contents})
            script = "import sys, benchmarks.rendering as it; it.crawlee(*sys.argv[1:])"
            command = [sys.executable, "-c", script, work / "pages.jsonl", selector, *seeds]

        idle_cpu = sum(redis.cpu_times()[:4]) if redis else 0
        usage = run(command, work / "log", env, with_memory=with_memory)
        usage.cpu += sum(redis.cpu_times()[:4]) - idle_cpu if redis else 0

        files = [*work.glob("pages.jsonl"), *work.glob("data/*/pages/*.jsonl")]
        messages = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
        found = {page_url(message["url"]): message.get("html") or "" for message in messages}
        lost = [url for url, text in web.sentences.items() if text not in found.get(url, "")]
        if lost:
            log = (work / "log").read_text()
            sys.exit(f"{log}\n{crawler} lost {len(lost)} pages, such as {', '.join(lost[:5])}")
        return Result(usage, len(web.sentences), messages, web.requests)


def page_url(url):
    """The URL without an anchor, but with a route."""
    address, _, fragment = url.partition("#")
    route = re.sub(r"\?id=.*", "", fragment)
    return f"{address}#{route}" if route.startswith("/") and route != "/" else address


def crawlee(output, selector, *seeds):
    """Crawlee with all pages open from the start, a shared cache, no restarts or fingerprints.

    It is told what to wait for and which URLs are one page, which the product has to find out.
    """
    from crawlee import ConcurrencySettings, Request
    from crawlee.browsers import BrowserPool
    from crawlee.crawlers import PlaywrightCrawler
    from crawlee.http_clients import ImpitHttpClient
    from crawlee.storage_clients import MemoryStorageClient

    arguments = [
        # Blocking by `page.route` would turn the browser's cache off.
        "--blink-settings=imagesEnabled=false",
        "--disable-background-networking",
        "--disable-gpu",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*",
    ]

    def requests(urls):
        return [Request.from_url(url, unique_key=url) for url in dict.fromkeys(map(page_url, urls))]

    async def crawl(pages):
        pool = BrowserPool.with_default_plugin(
            browser_launch_options={
                "executable_path": chromium(),
                "chromium_sandbox": os.geteuid() != 0,
                "args": arguments,
            },
            retire_browser_after_page_count=sys.maxsize,
        )
        crawler = PlaywrightCrawler(
            browser_pool=pool,
            concurrency_settings=ConcurrencySettings(
                min_concurrency=OPEN_PAGES,
                desired_concurrency=OPEN_PAGES,
                max_concurrency=OPEN_PAGES,
            ),
            configure_logging=False,
            goto_options={"wait_until": "domcontentloaded"},
            http_client=ImpitHttpClient(),  # for robots.txt
            respect_robots_txt_file=True,
            storage_client=MemoryStorageClient(),
            use_session_pool=False,
        )

        @crawler.router.default_handler
        async def handle(context):
            await context.page.wait_for_selector(selector, state="attached")
            message = {"url": context.request.url, "html": await context.page.content()}
            print(json.dumps(message | {"rendered": True}), file=pages)
            # `enqueue_links` would ask the browser once for each link.
            links = await context.page.evaluate("[...document.links].map((link) => link.href)")
            await context.add_requests(requests(links))

        await crawler.run(requests(seeds))

    with Path(output).open("w") as pages:
        asyncio.run(crawl(pages))


def chromium():
    chosen = os.environ.get("STREAMSPIDER_BROWSER")
    names = [chosen] if chosen else ["chromium", "chromium-browser"]
    found = next(filter(None, map(shutil.which, names)), None)
    return found or sys.exit(f"There is no program {names[0]}: apt-get install chromium")


def compare(crawls, rounds):
    """Run the crawls in turns, since a machine's speed drifts. Returns each one's results."""
    print("\n| Crawl | Published | Rendered | Seconds | Pages a second | CPU ms a page ", end="")
    print("| Requests a page |\n" + "|---" * 7 + "|")
    results = {title: [] for title in crawls}
    for _round in range(rounds):
        for title, crawl in crawls.items():
            results[title].append(result := crawl())
            cells = (
                title,
                f"{len(result.messages):,} of {result.pages:,}",
                f"{sum(bool(message.get('rendered')) for message in result.messages):,}",
                f"{result.usage.seconds:.1f}",
                f"{result.pages / result.usage.seconds:.1f}",
                f"{1000 * result.cpu / result.pages:.1f}",
                f"{result.requests / result.pages:.2f}",
            )
            print(f"| {' | '.join(cells)} |", flush=True)
    return results.values()


def report_ratios(title, results, baselines, **bounds):
    """The median over the rounds of each cost, as a share of the baseline's in the same round."""
    costs = {
        "cpu": lambda result: result.cpu,
        "time": lambda result: result.usage.seconds,
        "requests": lambda result: result.requests,
    }
    figures = []
    for name, cost in costs.items():
        ratios = (cost(a) / cost(b) for a, b in zip(results, baselines, strict=True))
        figures.append(bounded(title, name, statistics.median(ratios), bounds.get(name)))
    print(f"\n{title}: {', '.join(figures)}", flush=True)


def bounded(title, name, ratio, most):
    if most is not None and ratio > most:
        missed.append(f"{title}: {name} {ratio:.2f}, over {most:.2f}")
    return f"{name} {ratio:.2f}"


def two_applications(applications, pages):
    return [applications.react(pages // 2), applications.docsify(pages - pages // 2)]


def peers(options, applications):
    contents = two_applications(applications, options.pages)
    crawls = {name: lambda name=name: measure(name, contents) for name in (PEER, PRODUCT)}
    theirs, ours = compare(crawls, options.rounds)
    report_ratios(f"{PRODUCT} against {PEER}", ours, theirs, cpu=1, time=1)


def auto(options, applications):
    builders = (applications.react, applications.docsify)
    contents = [
        OrdinarySite(n, options.site_pages) if n % 10 else builders[n // 10 % 2](options.site_pages)
        for n in range(options.sites)
    ]
    crawls = {
        f"render={render}": lambda render=render: measure(PRODUCT, contents, render=render)
        for render in ("true", "auto")
    }
    always, chosen = compare(crawls, options.auto_rounds)
    report_ratios("auto against true", chosen, always, cpu=MOST_AUTO_CPU)
    # Each crawl's sites have ports of their own.
    urls = [
        {re.sub(r":\d+", "", message["url"], count=1) for message in result.messages}
        for result in always + chosen
    ]
    if differing := set.union(*urls) - set.intersection(*urls):
        missed.append(f"auto and true differ in {len(differing)} URLs, such as {min(differing)}")


def memory(options, applications):
    contents = two_applications(applications, options.memory_pages)
    result = measure(PRODUCT, contents, with_memory=True)
    times = sorted(message["time"] / 1000 for message in result.messages)
    print("\n| Pages | Worker MB, mean | Peak | Browser MB, mean | Peak |\n" + "|---" * 5 + "|")
    means = []
    for quarter in range(4):
        first, last = quarter * len(times) // 4, (quarter + 1) * len(times) // 4
        samples = [row for row in result.usage.memory if times[first] <= row[0] <= times[last - 1]]
        if not samples:
            sys.exit("The crawl was too short to sample: raise --memory-pages")
        _, *columns = zip(*samples, strict=True)
        means.append([statistics.mean(column) for column in columns])
        cells = " | ".join(f"{statistics.mean(each):.0f} | {max(each):.0f}" for each in columns)
        print(f"| {first + 1:,} to {last:,} | {cells} |")
    # The first quarter has the start, when caches fill.
    title = "The last quarter against the second"
    figures = [
        bounded(title, name, late / early, MOST_GROWTH)
        for name, early, late in zip(("worker", "browser"), means[1], means[3], strict=True)
    ]
    print(f"\n{title}: {', '.join(figures)}", flush=True)


def main():
    parts = {part.__name__: part for part in (peers, auto, memory)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", help=f"default: {' '.join(parts)}")
    parser.add_argument("--pages", type=int, default=300, help="for peers")
    parser.add_argument("--rounds", type=int, default=3, help="for peers")
    parser.add_argument("--sites", type=int, default=20, help="for auto; a multiple of ten")
    parser.add_argument("--site-pages", type=int, default=100, help="for auto")
    parser.add_argument("--auto-rounds", type=int, default=1)
    parser.add_argument("--memory-pages", type=int, default=2000)
    parser.add_argument("--npm-folder", type=Path, help="keeps the packages between runs")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    chromium()
    with tempfile.TemporaryDirectory() as folder:
        applications = Applications((options.npm_folder or Path(folder)).resolve())
        for name in options.parts or parts:
            parts[name](options, applications)
    for miss in missed:
        print(f"MISSED: {miss}")
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
