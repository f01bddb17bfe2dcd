"""Runs the processing of responses with no crawl, and keeps what it tells the frontier."""

import asyncio
from collections import Counter

from streamspider.frontier.entries import Answer, Claim, Entry, Health, Kind, Payload
from streamspider.frontier.fingerprints import domain_of
from streamspider.frontier.lease import Lease
from streamspider.frontier.permit import Permit
from streamspider.frontier.records import Record
from streamspider.frontier.robots_cache import RobotsCache
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.processing.client import FrontierClient
from streamspider.processing.fetched import Fetched
from streamspider.processing.notices import Notices
from streamspider.processing.processor import Processor
from streamspider.reasons import Reason
from streamspider.rules import load
from streamspider.rules.policy import PARSERS
from streamspider.web.urls import split
from tests.support.crawling import toml

SITE = "https://example.org"
HOUR = 3_600_000


def url_of(offer):
    return offer.origin + Entry.unpack(offer.entry).target


def _done(result=None):
    future = asyncio.get_running_loop().create_future()
    future.set_result(result)
    return future


class RecordingClient(FrontierClient):
    """A frontier that takes every offer at once."""

    versioned_rules, run_age = None, 0

    def __init__(self):
        self.redis_generation = 1
        self.offers, self.reports, self.skipped = [], [], Counter()
        self.owners, self.summaries = {}, {}

    def offer(self, offers, lease=None, on_answer=None, *, refetchable=False):
        self.offers += offers
        stored = _done()
        for offer in offers if on_answer else ():
            stored.add_done_callback(lambda _, o=offer: on_answer(o, Answer(Reason.QUEUED, HOUR)))
        return stored

    def skip(self, lease, url, reason, amount=1):
        self.skipped[reason] += amount

    def report_robots(self, lease, report):
        self.reports.append(report)

    def first_url(self, digest, url):
        return _done(self.owners.setdefault(digest, url))

    def found_on(self, lease):
        return _done("")

    def disown(self, lease, digest=b""):
        if self.owners.get(digest or lease.record.digest) == lease.url:
            del self.owners[digest or lease.record.digest]

    def is_news(self, lease, marks):
        return _done(True)

    async def record_of(self, fingerprint):
        return Record()

    async def examples(self):
        return self.summaries

    async def store_example(self, url, summary):
        self.summaries[url] = summary


class Bench:
    def __init__(self, folder):
        self._file, self.client = folder / "test.toml", RecordingClient()
        self.now, self.served = HOUR, 0  # as Redis would tell them
        self.rules()
        self.processor = Processor(self.client, Notices(), RobotsCache(""))

    def rules(self, **keys):
        """Give the crawl new rules, from the keys of a crawl file and of its `[defaults]`."""
        defaults = {key: keys.pop(key) for key in PARSERS if key in keys}
        self._file.write_text(toml({"seeds": [SITE + "/"], "defaults": defaults, **keys}))
        rules = load({"config": str(self._file)}).rules
        self.client.versioned_rules = VersionedRules(rules, 1, VersionedRules.number(rules, {}))
        return self

    def lease(self, url="/page", kind=Kind.PAGE, depth=1, attempts=0, flags=0, **payload):
        url, versioned = SITE + url if url[0] == "/" else url, self.client.versioned_rules
        origin, target = split(url)
        number = versioned.numbers[versioned.rule_for(url).key]
        entry = Entry(target, number, depth, kind, flags, attempts, payload=Payload(**payload))
        return self._claim(origin, entry.pack())

    def again(self, lease):
        """The lease that its revisit, its retry or its return would bring."""
        record = lease.outcome.record and (1).to_bytes(6) + lease.outcome.record
        entry = lease.outcome.next_entry or lease.claim.entry
        return self._claim(lease.claim.origin, entry, record or lease.claim.record)

    def follow(self):
        """The lease that the last offer would bring."""
        return self._claim(self.client.offers[-1].origin, self.client.offers[-1].entry)

    def _claim(self, origin, entry, record=b""):
        claim = Claim(
            1,
            origin,
            domain_of(origin),
            entry,
            0,
            0.0,
            0,
            b"",
            record,
            self.now,
            self.served,
            0,
            True,
            True,
        )
        return Lease(self.client.versioned_rules, claim, Permit(None, 1, None, b""), None)

    def handler(self, lease):
        return self.processor.handler_for(lease)

    def read(self, lease, body="", status=200, type="text/html", proxy=None, **headers):
        """Process a response, and return its message. `health` stands for the site's."""
        health = headers.pop("health", Health.GOOD)
        named = {name.replace("_", "-").title(): value for name, value in headers.items()}
        raw = {k.encode(): [v.encode()] for k, v in {"Content-Type": type, **named}.items()}
        fetched = Fetched(status, raw, _bytes(body), 1, health, proxy)
        return self.run(self.handler(lease).read(lease, fetched))

    def fail(self, lease, fault, health=Health.FAILED):
        self.run(self.handler(lease).read_error(lease, fault, "it failed", health))

    def run(self, step):
        async def and_settle():
            result = await step
            await asyncio.sleep(0)
            return result

        return asyncio.run(and_settle())

    @property
    def offered(self):
        return [url_of(offer).removeprefix(SITE) for offer in self.client.offers]


def _bytes(body):
    return body.encode() if isinstance(body, str) else body
