"""What URLs, domains and fetched pages cost Redis. It drives the frontier as a worker would."""

import asyncio
import itertools
import tempfile
from collections import deque
from contextlib import asynccontextmanager
from dataclasses import replace

from xxhash import xxh3_64_digest

from streamspider.frontier import entries
from streamspider.frontier.batch import MAX_OFFERS, Batch, Wish
from streamspider.frontier.census import take_census
from streamspider.frontier.connection import Connection
from streamspider.frontier.entries import Entry, Flag, Health, Kind, Verdict
from streamspider.frontier.fingerprints import fingerprint_of
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.records import Record, Standing
from streamspider.frontier.scripts import script
from streamspider.processing.watching import Memo
from streamspider.reasons import Reason
from streamspider.rules import Rules
from tests.support.servers import RedisServer

WEEK = 7 * 86_400_000
CLAIM_SIZE, LINKS_TOGETHER, TIMED_PAGES = 128, 10, 20_000
ROBOTS = b"User-agent: *\nDisallow: /private/\nDisallow: /search\n"
REFERRER = fingerprint_of("https://www.site.com/", "site.com")
BLOCKS = 4  # side blocks, as on an average real page
PAGE_PARTS = {
    "seen": "seen:*",  # with the record, if that fits
    "record apart": "records:*",
    "content": "contents:*",
    "revisit": "later",
}
VALIDATORS = entries.Payload(
    read_at=1_800_000_000_000, validators=[b'"5f3a9c1e-b2d4"', b"Fri, 25 Dec 2026 06:00:00 GMT"]
)


def offer_for(number, site):
    """A URL of 70 characters."""
    domain = f"site-{site:06}.com"
    origin, target = f"https://www.{domain}", f"/news/2026/12/a-story-of-note-{number:08}.html"
    fingerprint = fingerprint_of("", domain, (origin + target).encode())
    return entries.Offer(fingerprint, origin, domain, Entry(target, 0, 2).pack(), 0, WEEK)


class Bench:
    def __init__(self, frontier, client):
        self.referrers = [(REFERRER, "")]  # its own URL is counted with the fetched pages
        self.frontier, self.client, self.partition = frontier, client, frontier.partitions[0]
        self._tokens = itertools.count(1, CLAIM_SIZE)

    def memory(self):
        self.client.script_flush("SYNC")
        info = self.client.info("memory")
        return info["used_memory"] - info["mem_clients_normal"]

    def cpu(self):
        info = self.client.info("cpu")
        return info["used_cpu_user"] + info["used_cpu_sys"]

    def longest_script(self):
        """Milliseconds, of those over five, and the script's name."""
        names = {script(name).sha.encode(): name for name in ("claim", "finish", "sweep")}
        calls = (
            (call["duration"] / 1000, names.get(call["command"].split()[1], "another"))
            for call in self.client.slowlog_get(-1)
            if call["command"].startswith(b"EVALSHA")
        )
        return max(calls, default=(0, "none over 5 ms"))

    async def offer(self, offers):
        under_way, versioned = deque(), self.frontier.versioned_rules
        while part := list(itertools.islice(offers, MAX_OFFERS)):
            batch = Batch(offers=[(part, b"")], referrers=self.referrers)
            sending = self.partition.finish(versioned, "", batch, announce=True)
            under_way.append(asyncio.ensure_future(sending))
            await (under_way.popleft() if len(under_way) > 2 else asyncio.sleep(0))
        await asyncio.gather(*under_way)

    async def fetch(self, pages, revisit=False, memo=b""):
        """Claim and finish so many pages, and the robots.txt files that they need."""
        versioned, partition, spent = self.frontier.versioned_rules, self.partition, [0.0, 0.0]
        while pages > 0:
            start = self.cpu()
            wish = Wish(min(pages, CLAIM_SIZE), next(self._tokens))
            _, claimed = await partition.exchange(versioned, "w", [], wish)
            middle, batch = self.cpu(), Batch()
            assert claimed.claims
            for claim in claimed.claims:
                pages -= _conclude(claim, batch, revisit, memo)
            await partition.finish(versioned, "w", batch, announce=False)
            spent = [spent[0] + middle - start, spent[1] + self.cpu() - middle]
        return spent

    def freed_by_deleting(self, pattern):
        before = self.memory()
        keys = list(self.client.scan_iter(self.partition.prefix + pattern, 5000))
        for start in range(0, len(keys), 100):
            self.client.delete(*keys[start : start + 100])
        return before - self.memory()


def _conclude(claim, batch, revisit, memo):
    entry = Entry.unpack(claim.entry)
    url = claim.origin + entry.target
    fingerprint = fingerprint_of("", claim.domain, url.encode())
    outcome = entries.Outcome(*claim[:5], Verdict.DONE, fingerprint, Reason.FETCHED)
    batch.releases.append(entries.Release(claim.token, Health.GOOD, 120))
    if entry.kind == Kind.ROBOTS:
        known = {"body": ROBOTS, "version": xxh3_64_digest(ROBOTS), "lifetime": 86_400_000}
        batch.robots.append(entries.RobotsReport(*claim[1:3], 0, Health.GOOD, **known))
    else:
        digest = xxh3_64_digest(url.encode())
        batch.contents.append((digest, url))
        record = Record(Reason.FETCHED, digest, Standing.PUBLISHED, blocks=(digest[:4],) * BLOCKS)
        outcome = outcome._replace(record=record._replace(extraction=memo).pack())
        if revisit:
            again = replace(entry, flags=Flag.REVISIT, payload=VALIDATORS).pack()
            outcome = outcome._replace(next_entry=again, wait=WEEK)
    batch.outcomes.append(outcome)
    return entry.kind != Kind.ROBOTS


@asynccontextmanager
async def bench_on(program, **policy):
    options = ("--appendonly", "no", "--slowlog-log-slower-than", 5000, "--slowlog-max-len", 10**5)
    options += ("--lazyfree-lazy-user-del", "no")
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(folder, program=program, options=options) as server,
        server.client(socket_timeout=60) as client,
    ):
        connection = Connection(server.url)
        await connection.open()
        rules = Rules.for_spider("m", **policy)
        frontier, _ = await Frontier.apply(connection, "m", lambda _: rules)
        yield Bench(frontier, client)
        await connection.close()


async def frontier_costs(program, urls, domains, are_links=True):
    """An active domain has its robots.txt, two requests in its window, and a URL queued."""
    async with bench_on(program) as bench:
        longest, bench.referrers = [], bench.referrers * are_links

        def memory():
            longest.append(bench.longest_script())
            bench.client.slowlog_reset()  # it keeps the calls' arguments
            return bench.memory()

        empty = memory()
        await bench.offer(offer_for(n, n) for n in range(domains))
        await bench.fetch(domains)
        await bench.offer(offer_for(domains + n, n) for n in range(domains))
        active, more = memory(), range(2 * domains, domains + urls)
        await bench.offer(offer_for(n, n // LINKS_TOGETHER % domains) for n in more)
        full = memory()
        claim, finish = await bench.fetch(TIMED_PAGES)
        await bench.partition.sweep(86_400, 0)
        memory()
        record = len(bytes(6) + Record(blocks=(bytes(4),) * BLOCKS).pack())
        return {
            "records in seen": record * (domains + TIMED_PAGES) / (urls + domains),
            "seen": bench.freed_by_deleting("seen:*") / (urls + domains),
            "queued": (full - active) / len(more),
            "domain": (active - empty) / domains,
            "claim": claim / TIMED_PAGES * 1e6,
            "finish": finish / TIMED_PAGES * 1e6,
            "longest": max(longest),
        }


async def fetched_page_costs(program, watched=(), pages=50_000, domains=1000):
    """Bytes for each page, by what holds them. `watched` are the JSON values of watched fields."""
    memo = Memo(b"keys", 1, {2**31 + n: value for n, value in enumerate(watched)}).pack()
    async with bench_on(program) as bench:
        await bench.offer(offer_for(n, n // LINKS_TOGETHER % domains) for n in range(pages))
        await bench.fetch(pages, revisit=True, memo=memo if watched else b"")
        return {part: bench.freed_by_deleting(keys) / pages for part, keys in PAGE_PARTS.items()}


async def expired_page_cost(program: str, pages: int = 50_000, domains: int = 1000) -> float:
    """Bytes for each page that has been swept from the seen set."""
    async with bench_on(program, expire=0) as bench:
        await bench.offer(offer_for(n, n // LINKS_TOGETHER % domains) for n in range(pages))
        await bench.fetch(pages)
        while (await take_census([bench.partition])).seen:
            await bench.partition.sweep(0, 0)
        return sum(map(bench.freed_by_deleting, PAGE_PARTS.values())) / pages
