"""Referrers and republishing, in the frontier's scripts."""

from streamspider.frontier.admin.republishing import republish
from streamspider.frontier.admin.transfer import export_crawl, import_crawl
from streamspider.frontier.batch import Batch
from streamspider.frontier.entries import Mode
from streamspider.frontier.fingerprints import domain_of, fingerprint_of
from streamspider.frontier.records import Record, Standing
from streamspider.frontier.trail import found_on
from streamspider.reasons import Reason
from tests.frontier.driving import url_of

PAGE, OTHER, LINK = "https://a.com/" + "long/" * 30, "https://a.com/other", "https://b.com/link"
PUBLISHED = Record(Reason.FETCHED, b"12345678", Standing.PUBLISHED).pack()


def fingerprint(url):
    return fingerprint_of(url, domain_of(url))


def link(driver, page, url, **options):
    offers = driver.offers(url, **options)
    driver.send(Batch(offers=[(offers, b"")], referrers=[(fingerprint(page), page)]))


def source(driver, url):
    return driver.run(found_on(driver.frontier.partitions, [fingerprint(url)]))[0]


def test_a_url_keeps_the_page_that_queued_it_through_its_fetch_and_an_export(driver, tmp_path):
    driver.create()
    link(driver, PAGE, LINK)
    link(driver, OTHER, LINK)
    assert driver.drain() == [LINK] and source(driver, LINK) == PAGE
    driver.offer(LINK, mode=Mode.FORCE)
    assert source(driver, LINK) == PAGE

    driver.run(export_crawl(driver.frontier, tmp_path / "crawl"))
    driver.run(import_crawl(driver.connection, tmp_path / "crawl", "copy", 16))
    assert driver.join("copy").frontier.partition_of("a.com") is not (
        driver.frontier.partition_of("b.com")
    )
    assert source(driver, LINK) == PAGE


def test_a_url_that_is_queued_afresh_names_the_page_that_has_the_link_now(driver):
    driver.create()
    link(driver, PAGE, LINK)
    driver.drain()
    link(driver, OTHER, LINK, mode=Mode.FORCE)
    assert source(driver, LINK) == OTHER


def test_a_page_that_was_being_fetched_when_its_index_was_lost_is_fetched_again(driver):
    driver.create().offer(LINK)
    [claim] = driver.claim()
    driver.run(republish(driver.frontier))
    driver.join("test").finish(claim, record=PUBLISHED, claimed=claim.time)
    [again] = driver.claim()
    assert url_of(again) == LINK
    driver.finish(again, record=PUBLISHED, claimed=again.republished + 1)
    assert driver.claim() == []


def test_a_published_page_has_its_url_stored_only_once(driver, tmp_path):
    driver.create().offer(PAGE)
    [claim] = driver.claim()
    link(driver, PAGE, LINK)
    driver.send(Batch(contents=[(b"12345678", PAGE)]))
    driver.finish(claim, record=PUBLISHED, is_original=True)
    keys = driver.run(driver.partition.command("HKEYS", "contents:0"))
    assert {key[:8] for key in keys} == {b"12345678"} and source(driver, LINK) == PAGE

    driver.run(export_crawl(driver.frontier, tmp_path / "crawl"))
    driver.run(import_crawl(driver.connection, tmp_path / "crawl", "copy", 16))
    assert source(driver.join("copy"), LINK) == PAGE


def test_a_referrer_that_has_gone_is_not_taken_for_a_redirect(driver):
    driver.create()
    link(driver, OTHER, PAGE)
    [claim] = driver.claim()
    link(driver, PAGE, LINK)
    driver.finish(claim, reason=Reason.GONE, record=Record(Reason.GONE).pack(), is_original=True)
    assert source(driver, LINK) == ""
