"""How fast the operator is served: `uv run python -m benchmarks.operator`."""

import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import redis
from playwright.sync_api import sync_playwright

from streamspider import Crawl
from streamspider.frontier.batch import Batch
from streamspider.frontier.entries import Health, Release
from streamspider.reasons import Reason
from tests.dashboard.serving import Dashboard
from tests.frontier.driving import Driver, outcome_of
from tests.support.crawling import Crawling, clean_environment
from tests.support.servers import RedisServer, wait_until
from tests.support.site import Site

DOMAINS, RUNS = 100_000, 5
COMMANDS = ("--help", "status", "sites", "sites none", "sites site", "why https://site777.example/")

VIEWS = {  # by address, the content to wait for
    "": "#sites tbody tr",
    "search=none": "#sites .empty:not([hidden])",
    "offset=99990": "#sites tbody tr",
    "view=urls&list=failed": "#urls li",
    "view=urls&list=queued": "#urls li",
    "view=urls&list=parked": "#urls .empty:not([hidden])",
    "view=urls&list=seen": "#urls .empty:not([hidden])",
    "view=domain&domain=site777.example&list=queued": "main:has(.origin) #urls li",
}


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_commands(crawl, server):
    """No worker runs, so none of these URLs is fetched."""
    with Crawl(redis_url=server.url, name="wide") as wide, redis.from_url(server.url) as client:
        print(f"{wide.status().domains:,} domains; medians of {RUNS} runs, start-up included")
        client.config_set("slowlog-log-slower-than", 0)
        client.config_set("slowlog-max-len", 100_000)
        client.slowlog_reset()
        for words in COMMANDS:
            command = [sys.executable, "-m", "streamspider", *words.split()]
            walls, cpus = [], []
            for _ in range(RUNS):
                started, cpu = time.perf_counter(), children_cpu()
                env = clean_environment() | crawl.env
                subprocess.run(command, env=env, check=True, capture_output=True)
                walls.append(time.perf_counter() - started)
                cpus.append(children_cpu() - cpu)
            wall, cpu = statistics.median(walls), statistics.median(cpus)
            print(f"  {words:30} {wall:.2f} s, {cpu:.2f} s of CPU")
        longest = max(entry["duration"] for entry in client.slowlog_get(100_000))
        print(f"  longest Redis command: {longest / 1000:.1f} ms")
        client.config_set("slowlog-log-slower-than", -1)


def fill_lists(server):
    """Half of the domains fail, and the other half give a page each, as the frontier sees it."""
    with Driver(server.url) as driver:
        driver.join("wide")
        while claims := driver.claim():
            ends = [{"reason": Reason.HTTP_ERROR, "error": "HTTP 403 Forbidden"}, {}]
            outcomes = [outcome_of(c, **ends[c.token % 2]) for c in claims]
            driver.send(Batch([Release(c.token, Health.GOOD) for c in claims], outcomes=outcomes))
        for start in range(0, DOMAINS, 1000):
            driver.offer(*(f"https://site{n}.example/more" for n in range(start, start + 1000)))


def time_views(crawl):
    """From opening a view's address in Chromium until its content is there."""
    dashboard, program = Dashboard(crawl), shutil.which("chromium")
    print(f"The dashboard's views, in a new window; worst of {RUNS} runs")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as b:
        for keys, content in VIEWS.items():
            walls = []
            for _ in range(RUNS):
                with b.new_page() as page:
                    started = time.perf_counter()
                    page.goto(f"{dashboard.url}#crawl=wide&{keys}")
                    page.wait_for_function("s => document.querySelector(s)", arg=content)
                    walls.append(time.perf_counter() - started)
            print(f"  {keys or 'the overview':50} {max(walls):.2f} s")
    dashboard.process.stop()


def time_changes(crawl, server):
    """From the start of each call to what the site sees, with two workers."""
    site = Site()
    site.tree(2000, fanout=2000)
    site.fallback = site.routes["/page/1"]
    rules = {"seeds": [site.url()], "mode": "continuous"}
    limits = {"limitation": -1, "delay": "20ms"}
    for _ in range(2):
        crawl.start(config=crawl.file("live", **rules, defaults=limits))
    site.await_request("/page/1")
    delays = {"pause": [], "resume": [], "add": [], "apply": []}

    def first_hit(since, condition):
        def found():
            return [hit for hit in site.hits if hit.start > since and condition(hit)]

        return wait_until(found, "the change")[0].start - since

    def last_hit(since, condition):
        time.sleep(2.5)
        return max(0, max(hit.start for hit in site.hits if condition(hit)) - since)

    with Crawl("live", redis_url=server.url) as live:
        wait_until(lambda: len(live.status().workers) == 2, "both workers")
        for run in map(str, range(RUNS)):
            started = time.time()
            live.pause(site.address)
            delays["pause"].append(last_hit(started, lambda hit: True))
            started = time.time()
            live.resume(site.address)
            delays["resume"].append(first_hit(started, lambda hit: True))
            started = time.time()
            live.add(site.url(f"/added/{run}"))
            delays["add"].append(first_hit(started, lambda hit: hit.path.startswith("/added")))
            file = crawl.file("live", **rules, defaults=limits | {"headers": {"X-Run": run}})
            started = time.time()
            Crawl.apply(file, redis_url=server.url)
            old = last_hit(started, lambda hit, run=run: hit.headers["X-Run"] != run)
            new = first_hit(started, lambda hit, run=run: hit.headers["X-Run"] == run)
            delays["apply"].append(max(old, new))
    site.stop()
    print(f"From a call to its effect at the site; worst of {RUNS} runs")
    for change, seconds in delays.items():
        print(f"  {change:30} {max(seconds):.2f} s")


def main():
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder, "redis")) as server:
        crawl, seeds = Crawling(Path(folder)), Path(folder, "seeds.txt")
        crawl.env["REDIS_URL"] = server.url
        seeds.write_text("".join(f"https://site{n}.example/\n" for n in range(DOMAINS)))
        Crawl.apply(crawl.file("wide", seeds_file=seeds.name), redis_url=server.url)
        time_commands(crawl, server)
        try:
            fill_lists(server)
            time_views(crawl)
            time_changes(crawl, server)
        finally:
            crawl.close()


if __name__ == "__main__":
    main()
