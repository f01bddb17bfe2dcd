"""Calls the frontier's scripts as a worker would, from plain test code."""

import asyncio
import itertools
from dataclasses import replace

from streamspider.frontier.batch import Batch, Wish
from streamspider.frontier.census import take_census
from streamspider.frontier.connection import Connection
from streamspider.frontier.entries import Entry, Health, Outcome, Release, Verdict
from streamspider.frontier.fingerprints import fingerprint_of
from streamspider.frontier.frontier import Frontier
from streamspider.frontier.offers import make_offer
from streamspider.reasons import Reason
from streamspider.rules import Rules


def url_of(claim):
    return claim.origin + Entry.unpack(claim.entry).target


def outcome_of(claim, verdict=Verdict.DONE, **fields):
    fields = {"reason": Reason.FETCHED, "priority": claim.priority, **fields}
    if verdict != Verdict.DONE:
        fields.setdefault("next_entry", claim.entry)
    return Outcome(*claim[:5], verdict, fingerprint_of(url_of(claim), claim.domain), **fields)


class Driver:
    def __init__(self, url):
        self._runner = asyncio.Runner()
        self.run = self._runner.get_loop().run_until_complete
        self.connection, self._tokens = Connection(url), itertools.count(1, 1000)
        self.run(self.connection.open())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.run(self.connection.close())
        self._runner.close()

    def create(self, name="test", partitions=1, lease=30.0, max_pages=-1, **policy):
        rules = Rules.for_spider(name, **{"limitation": -1, **policy})
        rules = replace(rules, lease=lease, max_pages=max_pages)
        self.frontier, _ = self.run(
            Frontier.apply(self.connection, name, lambda _: rules, partitions)
        )
        return self

    def join(self, name):
        self.frontier = self.run(Frontier.join(self.connection, name))
        return self

    def change(self, **policy):
        """Apply new rules to the same crawl."""
        return self.create(self.frontier.name, **policy)

    @property
    def partition(self):
        return self.frontier.partitions[0]

    @property
    def census(self):
        return self.run(take_census(self.frontier.partitions))

    @property
    def is_finished(self):
        return self.run(self.frontier.is_finished())

    def offers(self, *urls, **options):
        book = self.frontier.versioned_rules
        return [make_offer(book, url, book.rule_for(url), 0, **options) for url in urls]

    def offer(self, *urls, **options):
        """Each URL's reason: 0 if it had been seen."""
        offers = self.offers(*urls, **options)
        answers = dict(self.run(self.frontier.offer(offers)))
        return [answers[offer].reason for offer in offers]

    def claimed(self, worker="a", most=128, robots=False, partition=None):
        book, token = self.frontier.versioned_rules, next(self._tokens)
        partition = partition or self.partition
        return self.run(partition.exchange(book, worker, [], Wish(most, token, robots)))[1]

    def claim(self, *arguments, **options):
        return [
            claim
            for partition in self.frontier.partitions
            for claim in self.claimed(*arguments, **options, partition=partition).claims
        ]

    def send(self, batch, worker="a", domain=None):
        partition = self.frontier.partition_of(domain) if domain else self.partition
        return self.run(
            partition.finish(self.frontier.versioned_rules, worker, batch, announce=False)
        )

    def finish(self, claim, worker="a", health=Health.GOOD, **fields):
        batch = Batch([Release(claim.token, health)], outcomes=[outcome_of(claim, **fields)])
        self.send(batch, worker, claim.domain)

    def drain(self):
        """Fetch all that can be fetched now, and return the URLs in order."""
        urls = []
        while claims := self.claim():
            for claim in claims:
                self.finish(claim)
                urls.append(url_of(claim))
        return urls
