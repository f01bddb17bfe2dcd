"""What Redis stores in a short form comes back whole."""

import random
import string
import struct

import pytest

from streamspider.frontier.admin.requeue import reschedule
from streamspider.frontier.batch import Batch
from streamspider.frontier.entries import Entry, Flag, Mode, Offer, Payload, Verdict
from streamspider.frontier.fingerprints import domain_of, fingerprint_of
from streamspider.frontier.records import Record, Standing
from streamspider.frontier.trail import found_on
from streamspider.reasons import Reason
from tests.frontier.driving import url_of

DAY = 86_400_000
URL, PAGE = "https://www.a.com/story.html", "https://a.com/"
FINGERPRINT = fingerprint_of(URL, "a.com")
SHORT = Record(Reason.FETCHED, b"12345678", Standing.PUBLISHED, blocks=(b"side",) * 4)
LONG = SHORT._replace(extraction=b"watched" * 5)


def facts_of(driver, fingerprint=FINGERPRINT):
    asked = {"fingerprint": fingerprint, "origin": "", "domain": "", "rule": 0}
    return driver.run(driver.partition.run("inspect", **asked))


def test_any_url_comes_back_as_the_owner_of_its_content(driver):
    rng = random.Random(0)
    starts = ["http://", "https://", "http://www.", "https://www.", "HTTP://", "file:///"]
    parts = [*string.printable, ".com/", ".com", ".html", ".htm", ".cn/", "www.", "%E4", "页"]
    parts += ["news/"] * 50
    urls = [rng.choice(starts) + "".join(rng.choices(parts, k=n % 50)) for n in range(500)]
    urls += [f"https://a.com/{'a' * 20}{character}" for character in string.printable]
    urls += ["https://a.com/" + "a" * size for size in (*range(75, 90), 20_000)]
    contents = [(rng.randbytes(8), url) for url in urls]
    driver.create().send(Batch(contents=contents))
    assert driver.send(Batch(contents=[(key, PAGE) for key, _ in contents])).owners == urls


@pytest.mark.parametrize("referrer", [PAGE, "https://b.com/"])
@pytest.mark.parametrize(
    ("depth", "rule"), [(0, 0), (30, 255), (31, 0), (2, 256), (65_535, 65_535)]
)
def test_a_seen_url_keeps_its_facts_in_every_state(driver, clock, depth, rule, referrer):
    def check(reason, time, record=None):
        facts = facts_of(driver)
        assert [facts[k] for k in (b"reason", b"depth", b"rule", b"time")] == [
            *(reason, depth, rule, time)
        ]
        assert facts.get(b"record", b"")[6:] == (record.pack() if record else b"")
        assert driver.run(found_on([driver.partition], [FINGERPRINT])) == [referrer]

    entry = Entry("/story.html", rule, depth).pack()
    offer = Offer(FINGERPRINT, "https://www.a.com", "a.com", entry, 0, DAY)
    source = fingerprint_of(referrer, domain_of(referrer)), referrer
    driver.create().send(Batch(offers=[([offer], b"")], referrers=[source]))
    check(Reason.QUEUED, clock.now)
    for record, wait in ((SHORT, DAY), (LONG, DAY), (SHORT, 60 * DAY)):
        [claim] = driver.claim()
        driver.finish(claim, record=record.pack(), next_entry=entry, wait=wait)
        check(Reason.SCHEDULED, clock.now + wait, record)
        clock.advance(wait + 1000)
    [claim] = driver.claim()
    assert claim.record[6:] == SHORT.pack()
    driver.finish(claim, reason=Reason.TIMEOUT)
    check(Reason.TIMEOUT, clock.now, SHORT)


def test_a_record_outlives_its_seen_url(driver, clock, client):
    driver.create(expire=1).offer(URL)
    for record in (SHORT, SHORT._replace(size=9)):
        [claim] = driver.claim()
        driver.finish(claim, record=record.pack())
        assert not client.keys("*:records:*")
        clock.advance(2 * DAY)
        driver.run(driver.partition.sweep(86_400, 0))
        assert driver.census.seen == 0
        assert driver.offer(URL) == [Reason.QUEUED]
        assert facts_of(driver)[b"record"][6:] == record.pack()


@pytest.mark.parametrize(
    "url", [URL, "http://x.a.com:8080/?Q=1", "http://[::1]:81/", "http://a.com/" + "long" * 200]
)
def test_a_retry_comes_back_with_its_entry_and_its_priority(driver, clock, url):
    driver.create().offer(url, mode=Mode.FRONT)
    [claim] = driver.claim()
    entry = Entry.unpack(claim.entry)
    entry.payload, entry.fingerprint = Payload(nesting=2), fingerprint_of(url, claim.domain)
    driver.finish(claim, verdict=Verdict.RETRY, next_entry=entry.pack(), priority=-7, wait=5)
    clock.advance(10)
    [again] = driver.claim()
    assert (url_of(again), again.domain, again.priority) == (url, claim.domain, -7)
    assert again.entry == entry.pack()


def test_a_revisit_of_format_1_is_moved_and_not_copied(driver, clock, client):
    driver.create().offer(URL)
    [claim] = driver.claim()
    entry = Entry("/story.html", 0, flags=Flag.REVISIT).pack()
    driver.finish(claim, record=SHORT.pack(), next_entry=entry, wait=DAY)
    later = driver.partition.prefix + "later"
    [(_, due)] = client.zpopmin(later)
    member = FINGERPRINT + struct.pack(">d", 2**36 + 5) + b"https://www.a.com\0a.com\0" + entry
    client.zadd(later, {member: due})

    driver.run(reschedule(driver.partition, driver.frontier.versioned_rules, at_once=True))
    assert driver.census.scheduled == 1
    clock.advance(1)
    assert list(map(url_of, driver.claim())) == [URL]
