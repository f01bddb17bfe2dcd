"""Export and import."""

import gzip
import os
from dataclasses import replace

import msgpack
import pytest

from streamspider.errors import InputError, ServerError
from streamspider.frontier.admin import archive
from streamspider.frontier.admin.transfer import export_crawl, import_crawl
from streamspider.frontier.batch import Batch
from streamspider.frontier.catalog import FORMAT, Catalog, crawl_names
from streamspider.frontier.entries import Health, RobotsReport, Verdict
from streamspider.frontier.fingerprints import fingerprint_of
from streamspider.frontier.records import Record
from streamspider.reasons import Reason
from tests.frontier.driving import url_of

SITES = [f"http://www.site{n}.com" for n in range(12)]
DAY = 86_400_000


@pytest.fixture
def file(tmp_path):
    return tmp_path / "爬虫 crawl.gz"


@pytest.fixture
def busy(driver, clock):
    """A crawl in three partitions with something of every kind."""
    driver.create(partitions=3, limitation=3, interval=60, per="host", max_queued=30)
    for site in SITES:
        domain = site.removeprefix("http://www.")
        offers = driver.offers(*(f"{site}/{n}" for n in range(31)))
        robots = RobotsReport(site, domain, 0, Health.GOOD, "", -1, site.encode(), b"v", 0, DAY)
        skip = fingerprint_of(f"{site}/deep", domain), Reason.DEPTH
        batch = Batch(robots=[robots], offers=[(offers, site.encode())], skips=[skip])
        driver.send(batch, domain=domain)
    for n in range(40):
        driver.run(
            driver.frontier.partitions[n % 3].finish(
                driver.frontier.versioned_rules,
                "a",
                Batch(contents=[(bytes([n]) * 8, "u" * 100)]),
                False,
            )
        )
    for n, claim in enumerate(driver.claim()):
        memo = b"too long to be stored with its seen URL" * (n % 2)
        driver.finish(claim, record=Record(digest=b"12345678", extraction=memo).pack())
    for n, claim in enumerate(driver.claim()):
        ends = [{"reason": Reason.HTTP_ERROR, "error": "410"}, {"verdict": Verdict.RETRY}]
        driver.finish(claim, **ends[n % 2], wait=DAY)
    driver.claim("dead")
    driver.offer("http://future.com/", at=clock.now + DAY)
    override = {"domain": "site0.com", "paused": True, "overrides": {"parallelism": 5}}
    driver.run(driver.frontier.partition_of("site0.com").run("override", **override))
    driver.run(driver.frontier.catalog.store_example("http://a.com/", {"word": 1.0}))
    return driver


def contents_of(path):
    header, *values = archive.read(path)
    rows = set()
    for kind, batch in values:
        for _, *row in batch if kind not in ("sequence", "counts") else ():
            if kind in ("sites", "origins"):
                row[1] = sorted(msgpack.unpackb(row[1], raw=True).items())
            rows.add((kind, repr(row)))
    return header | {"rules": None}, rows


def imported(driver, file, name="copy", partitions=None):
    return driver.run(import_crawl(driver.connection, file, name, partitions))


@pytest.mark.parametrize("partitions", [1, 5])
@pytest.mark.slow
def test_a_crawl_moves_whole_between_partition_counts(busy, file, tmp_path, partitions):
    figures = busy.run(export_crawl(busy.frontier, file))
    census = busy.census
    assert figures["queued"] == 12 * 28
    assert imported(busy, file, partitions=partitions) == ("copy", figures)
    assert replace(busy.join("copy").census, changes=0, waiting=None, active=0) == replace(
        census, changes=0, waiting=None, active=0
    )
    assert busy.frontier.rules.name == "copy"
    busy.run(export_crawl(busy.frontier, tmp_path / "again"))
    header, rows = contents_of(file)
    assert contents_of(tmp_path / "again") == (header, rows)
    assert {kind for kind, _ in rows} == {
        *("sites", "origins", "queued", "retry", "later", "failures", "overflow"),
        *("seen", "records", "contents", "skips"),
    }
    assert file.stat().st_mode & 0o077 == 0


def test_an_imported_crawl_keeps_its_windows_pauses_and_order(busy, file, clock):
    busy.run(export_crawl(busy.frontier, file))
    imported(busy, file, partitions=2)
    assert set(busy.join("copy").offer(*(f"{site}/0" for site in SITES))) == {0}
    assert busy.claim() == []
    clock.advance(61_000)
    claims = busy.claim(robots=True)
    assert sorted(map(url_of, claims)) == sorted(f"{site}/2" for site in SITES[1:])
    assert {claim.robots for claim in claims} == {b"v"}


def test_a_crawl_with_running_workers_is_not_exported(driver, file, clock):
    driver.run(driver.create().frontier.catalog.beat({"id": "a"}))
    with pytest.raises(InputError, match="running workers"):
        driver.run(export_crawl(driver.frontier, file))
    assert list(file.parent.iterdir()) == []
    with pytest.raises(ServerError, match="cannot be written"):
        clock.advance(6000)
        driver.run(export_crawl(driver.frontier, file / "nowhere"))


def test_an_import_overwrites_no_crawl(driver, file):
    driver.run(export_crawl(driver.create().frontier, file))
    driver.offer("http://a.com/")
    with pytest.raises(InputError, match="already has a crawl named 'test'"):
        imported(driver, file, None)
    assert driver.join("test").drain() == ["http://a.com/"]


def test_a_bad_file_is_refused_with_nothing_imported(busy, file, client):
    busy.run(export_crawl(busy.frontier, file))
    whole, keys = file.read_bytes(), set(client.keys())
    plain = gzip.decompress(whole)
    for content, complaint in [
        (whole[: len(whole) // 2], "cut short"),
        (whole[:-1], "cut short"),
        (whole[:-6] + bytes([whole[-6] ^ 1]) + whole[-5:], "damaged"),
        (gzip.compress(plain[:-4]), "cut short"),
        (
            gzip.compress(plain.replace(b"format%c" % FORMAT, b"format\x63", 1)),
            "format 99.*Upgrade",
        ),
        (gzip.compress(b"{}"), "not made by"),
        (b"seeds = []", "not made by"),
        (b"", "not made by"),
    ]:
        file.write_bytes(content)
        with pytest.raises(InputError, match=complaint):
            imported(busy, file)
    with pytest.raises(InputError, match="No such file"):
        imported(busy, file.with_name("missing"))
    assert set(client.keys()) == keys


def test_an_import_that_does_not_fit_leaves_nothing(busy, file, client):
    busy.run(export_crawl(busy.frontier, file))
    keys = set(client.keys())
    client.config_set("maxmemory", 1)
    with pytest.raises(ServerError, match="too little memory"):
        imported(busy, file)
    assert set(client.keys()) == keys


def test_what_a_killed_import_left_is_not_a_crawl_and_is_replaced(driver, file, client, clock):
    driver.create().offer("http://a.com/")
    driver.run(export_crawl(driver.frontier, file))
    driver.run(Catalog(driver.connection, "copy").hold_for_import())
    client.set("ss:{copy:7:0}:state", "left over")
    with pytest.raises(InputError, match="being imported"):
        driver.create("copy")
    with pytest.raises(InputError, match="Another import"):
        imported(driver, file)
    clock.advance(31_000)
    imported(driver, file)
    assert not client.exists("ss:{copy:7:0}:state")
    assert driver.run(crawl_names(driver.connection)) == ["copy", "test"]
    assert driver.join("copy").drain() == ["http://a.com/"]


def test_an_export_replaces_only_an_export(driver, file):
    driver.create()
    for precious in (b'seeds = ["https://example.org/"]', gzip.compress(b"pages")):
        file.write_bytes(precious)
        with pytest.raises(InputError, match="no earlier export"):
            driver.run(export_crawl(driver.frontier, file))
        assert file.read_bytes() == precious
    file.write_bytes(b"")
    for _ in range(2):
        driver.run(export_crawl(driver.frontier, file))
    assert next(archive.read(file))["format"]


def test_a_pipe_is_not_imported(file):
    os.mkfifo(file)
    with pytest.raises(InputError, match="not a plain file"):
        next(archive.read(file))
