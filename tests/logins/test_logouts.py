"""A link that ends the session, and does not look like it."""

import time

from tests.support.members import PASSWORD, Members


def test_a_slower_page_that_is_fetched_beside_it_is_not_blamed(crawl, site):
    members = Members(site, {"/": ["/bye", "/page"], "/page": []})
    site.serve("/bye", lambda hit: members.sessions.clear() or members.form())
    site.serve("/page", lambda hit: time.sleep(0.2) or site.fallback(hit))
    crawl.env["PASSWORD"] = PASSWORD
    defaults = {"limitation": -1, "parallelism": 4, "retries": 0}
    file = crawl.file(seeds=[site.url()], login=[members.table()], defaults=defaults)
    log = crawl.start(config=file).wait().log
    assert crawl.paths(site) == ["/", "/page"]
    assert "/bye: the session ends each time that it is fetched" in log
