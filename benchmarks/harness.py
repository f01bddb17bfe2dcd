"""Runs one crawler over one web, and measures it from outside."""

import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import psutil
import trustme
from redis import Redis

from benchmarks.harness_web import NEW_LINKS, Web
from benchmarks.peers import WITH_REDIS, command_of
from tests.support import testweb
from tests.support.crawling import ROOT, clean_environment
from tests.support.servers import HOST, RabbitServer, RedisServer

PRODUCT = "StreamSpider"
SAMPLE_GAP = 0.05


class Hit(NamedTuple):
    """A line of the web server's log."""

    asked: float
    answered: float
    host: str
    status: int
    path: str

    @property
    def is_page(self) -> bool:
        return self.status in (200, 304) and self.path.endswith(".html")


class Sample(NamedTuple):
    """A moment of a running crawl."""

    time: float
    cpu: float  # of the workers and Redis, so far
    unfinished: int  # pages that are leased


@dataclass
class Result:
    pages: int
    worker_cpu: float
    redis_cpu: float
    start_up_cpu: float  # of the workers, until the first request was answered
    first_page: float  # seconds from starting the command to the first page's request
    hits: list[Hit]
    samples: list[Sample]
    round_trip: float  # of a PING to Redis

    @property
    def per_cpu_second(self) -> float:
        return self.pages / (self.worker_cpu + self.redis_cpu)

    @property
    def page_hits(self) -> list[Hit]:
        return sorted(hit for hit in self.hits if hit.is_page)


def measure(
    crawler: str,
    web: Web,
    *,
    workers: int = 1,
    parallelism: int = 4,
    keys: Sequence[str] = (),
    rabbitmq: bool = False,
    distance: float = 0,
    revisits: int = 0,
    sampled: bool = False,
    wrapper: Sequence[str] = (),
    redis_wrapper: Sequence[str] = (),
) -> Result:
    """A whole crawl, start-up included. It fails unless every page was fetched and came out.

    `distance` is the seconds that are added to a round trip to Redis. With `revisits`, the crawl is
    continuous, and is stopped after so many for each page.
    """
    with ExitStack() as stack:
        work = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        env = clean_environment() | {"STREAMSPIDER_DATA_DIR": str(work / "data")}
        if web.https:
            env["SSL_CERT_FILE"] = _certify(web, work)
        stack.enter_context(_serving("harness_web", json.dumps(asdict(web)), work))
        redis = stack.enter_context(RedisServer(work / "redis", wrapper=redis_wrapper))
        stack.callback(redis.stop)  # a wrapper that is killed reports nothing
        port = redis.port
        if distance:
            port = stack.enter_context(_serving("harness_distance", port, distance))
        broker = stack.enter_context(RabbitServer(work / "rabbit")) if rabbitmq else None
        env["REDIS_URL"] = f"redis://{HOST}:{port}/0"
        env |= {"RABBITMQ_URL": broker.url} if broker else {}
        if crawler == PRODUCT:
            command = _own_command(web, work, [f"parallelism={parallelism}", *keys], revisits)
        else:
            command = command_of(crawler, work / "seeds.txt", env)

        round_trip = _round_trip(env["REDIS_URL"])
        idle_cpu, started = _cpu(redis.pid), time.time()
        with (work / "log").open("wb") as log:
            options = {"cwd": ROOT, "env": env, "stdout": log, "stderr": log}
            processes = [subprocess.Popen([*wrapper, *command], **options) for _ in range(workers)]
        for process in processes:
            stack.callback(process.kill)
        pids, samples = [process.pid for process in processes], []
        has_had_enough = _counter_of(work / "access.tsv", (revisits + 1) * web.size, stack)
        sample, start_up_cpu = _sampler(pids, redis, stack), 0.0
        while not (work / "access.tsv").stat().st_size and all(map(_is_running, pids)):
            start_up_cpu = sum(map(_cpu, pids))
            samples += [sample()] if sampled else []
            time.sleep(SAMPLE_GAP)
        while (sampled or revisits) and all(map(_is_running, pids)):
            samples += [sample()] if sampled else []
            if revisits and has_had_enough():
                for pid in pids:
                    os.kill(pid, signal.SIGTERM)
                break
            time.sleep(SAMPLE_GAP)
        ends = [os.wait4(pid, 0) for pid in pids]
        if any(status for _, status, _ in ends) and crawler != "wget2":  # 8 for any 404
            sys.exit(f"{crawler} failed:\n{(work / 'log').read_text()}")
        worker_cpu = sum(usage.ru_utime + usage.ru_stime for _, _, usage in ends)
        redis_cpu = _cpu(redis.pid) - idle_cpu if crawler in (PRODUCT, *WITH_REDIS) else 0

        hits = list(map(_hit, (work / "access.tsv").read_text().splitlines()))
        fetches = Counter((hit.host, hit.path) for hit in hits if hit.is_page)
        if len(fetches) != web.size:
            log_end = (work / "log").read_text()[-3000:]
            sys.exit(f"{crawler} fetched {len(fetches)} of {web.size} pages\n{log_end}")
        if crawler == PRODUCT:
            _check_manners(work, parallelism, may_repeat=bool(revisits))
            _check_output(work, broker, web.size)
        if crawler == PRODUCT and web.young:
            _check_queue(env | {"REDIS_URL": redis.url}, web)
        first_page = min(hit.asked for hit in hits if hit.is_page) - started
        spent = worker_cpu, redis_cpu, start_up_cpu
        return Result(web.size, *spent, first_page, hits, samples, round_trip)


def spread(values: Sequence[float], style: str = ".2f") -> str:
    """The median, and then the least and the most, if there are several."""
    median = format(statistics.median(values), style)
    return median + (f" ({min(values):{style}} to {max(values):{style}})" if values[1:] else "")


def _own_command(web: Web, work: Path, keys: list[str], revisits: int) -> list[str]:
    keys = [f"seeds={work / 'seeds.txt'}", "limitation=-1", *keys]
    keys += [f"max_pages={web.size}"] if web.young else []
    keys += ["mode=continuous"] if revisits else []
    return [sys.executable, "-m", "scrapy", "crawl", "generic", *(f"-a{key}" for key in keys)]


def _hit(line: str) -> Hit:
    asked, answered, host, status, path = line.split("\t")
    return Hit(float(asked), float(answered), host, int(status), path)


def _counter_of(access_log: Path, pages: int, stack: ExitStack) -> Callable[[], bool]:
    """A function that tells whether so many requests for pages have been answered."""
    log = stack.enter_context(access_log.open("rb"))

    def has_had_enough() -> bool:
        nonlocal pages
        pages -= log.read().count(b".html\n")
        return pages <= 0

    return has_had_enough


def _sampler(pids: list[int], redis: RedisServer, stack: ExitStack) -> Callable[[], Sample]:
    client = stack.enter_context(redis.client(decode_responses=True))
    prefixes: list[str] = []

    def sample() -> Sample:
        if not prefixes and client.keys("ss:*:holders"):
            prefixes.extend(key.removesuffix("state") for key in client.keys("ss:*:state"))
        unfinished = sum(
            client.hlen(f"{prefix}leases:{worker}")
            for prefix in prefixes
            for worker in client.zrange(f"{prefix}holders", 0, -1)
        )
        return Sample(time.time(), sum(map(_cpu, [*pids, redis.pid])), unfinished)

    return sample


def _check_manners(work: Path, parallelism: int, may_repeat: bool) -> None:
    audit = testweb.audit(work / "access.tsv")
    has_repeated = audit["repeat_fetches"] and not may_repeat
    if has_repeated or audit["unwanted_fetches"] or audit["peak_parallel"] > parallelism:
        sys.exit(f"{PRODUCT} broke a promise: {audit}")


def _check_output(work: Path, broker: RabbitServer | None, pages: int) -> None:
    if broker:
        published = len(broker.drain("streamspider.pages"))
    else:
        published = sum(1 for file in work.glob("data/*/pages/*.jsonl") for _ in file.open("rb"))
    if published != pages:
        sys.exit(f"{PRODUCT} published {published} of {pages} pages")


def _check_queue(env: dict[str, str], web: Web) -> None:
    command = [sys.executable, "-m", "streamspider", "status", "--json"]
    status = json.loads(subprocess.run(command, cwd=ROOT, env=env, capture_output=True).stdout)
    waiting = web.hosts + (NEW_LINKS - 1) * web.size
    if status["queued"] != waiting:
        sys.exit(f"{PRODUCT} has {status['queued']} of {waiting} links queued")


def _round_trip(redis_url: str) -> float:
    with Redis.from_url(redis_url) as client:
        times = [time.perf_counter() for _ in range(10) if client.ping()]
    return (times[-1] - times[0]) / (len(times) - 1)


def _is_running(pid: int) -> bool:
    """It leaves a process that has ended to be waited for, since that gives its CPU time."""
    return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None


def _cpu(pid: int) -> float:
    return sum(psutil.Process(pid).cpu_times()[:4])


def _certify(web: Web, work: Path) -> str:
    """Write the server's certificate, and return the path of its authority's."""
    authority, names = trustme.CA(), map(testweb.address, range(web.hosts))
    authority.issue_cert(*names).private_key_and_cert_chain_pem.write_to_path(work / "server.pem")
    authority.cert_pem.write_to_path(work / "authority.pem")
    return str(work / "authority.pem")


@contextmanager
def _serving(module: str, *arguments: object) -> Iterator[int]:
    """Run one of the harness's servers, and give its port."""
    command = [sys.executable, "-m", f"benchmarks.{module}", *map(str, arguments)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as server:
        try:
            yield int(server.stdout.readline() or sys.exit(f"{module} did not start"))
        finally:
            server.kill()
