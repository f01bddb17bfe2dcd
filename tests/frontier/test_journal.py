"""The journal keeps the newest rows, and no more than its bounds."""

import random

from streamspider.frontier import journal
from streamspider.frontier.admin.steering import reset
from streamspider.frontier.journal import PAGES, Journal, Row, list_of
from streamspider.outputs import preview


def add(driver, lists, previews=(), epoch=None):
    catalog = driver.frontier.catalog
    epoch = epoch or driver.run(catalog.pulse()).epoch
    driver.run(Journal(catalog).add(epoch, lists, dict.fromkeys(previews, b"preview")))


def rows_of(driver, name):
    return driver.run(Journal(driver.frontier.catalog).rows(name))


def test_a_list_keeps_its_newest_rows_and_only_their_previews(driver):
    rows = [Row(n, f"http://a.test/{n}", "new") for n in range(250)]
    driver.create()
    for part in (rows[:100], rows[150:], rows[100:150]):
        add(driver, {PAGES: part}, part)
    assert rows_of(driver, PAGES) == rows[:149:-1]
    stored = Journal(driver.frontier.catalog)
    assert [row for row in rows if driver.run(stored.preview(row))] == rows[150:]


def test_only_so_many_domains_have_a_list_and_only_so_much_of_a_row_is_kept(driver):
    row, names = (
        Row(1, "http://a.test/" + "长" * 9000, "gone", "!" * 9000),
        [list_of(f"{n}.test") for n in range(600)],
    )
    add(driver.create(), {"gone": [row]})
    add(driver, dict.fromkeys(names, (row,)))
    assert sum(bool(rows_of(driver, name)) for name in names) == journal.MOST_DOMAINS
    [kept] = rows_of(driver, "gone")
    assert (len(kept.url), len(kept.error)) == (journal.LONGEST_URL, journal.LONGEST_ERROR)


def test_a_reset_empties_it_and_rows_from_before_stay_out(driver):
    lists = {"gone": [Row(1, "http://a.test/", "gone")]}
    add(driver.create(), lists)
    epoch = driver.run(driver.frontier.catalog.pulse()).epoch
    driver.run(reset(driver.frontier, 1))
    add(driver, lists, epoch=epoch)
    assert rows_of(driver, "gone") == []


def test_a_preview_is_small_whatever_its_message():
    noise = random.Random(1).randbytes(300_000).hex()
    small = {"url": "http://a.test/", "html": "<p>茶", "fields": {"a": 1}}
    assert preview.unpack(preview.pack(small)) == small
    for more in ({"html": noise}, {"fields": {"a": noise}}, {"url": noise}):
        packed = preview.pack(small | more)
        assert len(packed) <= preview.LARGEST
        assert preview.unpack(packed)["cut"]
