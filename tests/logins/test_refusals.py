"""Logins that do not work, and a continuous crawl whose session ends again and again."""

import sys

from tests.support.members import PASSWORD, Members, tree
from tests.support.servers import wait_until
from tests.support.site import Answer

QUICK = {"limitation": -1, "backoff": 0.1}


def test_after_three_refusals_nobody_tries_until_the_password_changes(new_site, crawl):
    members, public = Members(new_site(), tree(5)), new_site()
    public.tree(5)
    file = crawl.file(
        seeds=[members.site.url(), public.url()], login=[members.table()], defaults=QUICK
    )

    crawl.env["PASSWORD"] = "mistyped"
    log = "".join([worker.wait().log for worker in [crawl.start(config=file) for _ in "12"]])
    assert log.count("has failed 3 times: the site shows the form again") == 1
    assert "mistyped" not in log
    assert "is paused (its login has failed: the site shows the form" in crawl(config=file).log
    assert len(members.posts) == 3
    assert set(members.site.page_requests) == {"/login"}
    assert len(crawl.pages) == 5

    crawl.spawn(
        [sys.executable, "-m", "streamspider", "site", "resume", members.site.address]
    ).wait()
    crawl(config=file)
    assert len(members.posts) == 6

    crawl.env["PASSWORD"] = PASSWORD
    assert "Finished" in crawl(config=file).log
    assert crawl.paths(members.site) == sorted(tree(5))


def test_a_login_that_cannot_work_says_why_and_sends_no_password(new_site, crawl):
    sites = {
        name: Members(new_site(), tree(1))
        for name in ("robots", "own", "names", "away", "get", "down")
    }
    elsewhere = new_site()
    fields = "<input name=user><input type=password name=password>"
    for name in ("robots", "own"):
        sites[name].site.robots("User-agent: *\nDisallow: /login")
    sites["names"].site.serve(
        "/login", "<form method=post><input name=u><input type=password name=p>"
    )
    sites["away"].site.serve("/login", f"<form method=post action={elsewhere.url()}>{fields}")
    sites["get"].site.serve("/login", f"<form>{fields}")
    down = sites["down"].site
    down.in_turn("/login", *[Answer("", 503)] * 4, down.routes["/login"])

    crawl.env["PASSWORD"] = PASSWORD
    tables = [members.table(robots=name != "own") for name, members in sites.items()]
    seeds = [members.site.url() for members in sites.values()]
    log = crawl(config=crawl.file(seeds=seeds, login=tables, defaults=QUICK)).log

    assert "disallowed by robots.txt. If you may, set robots = false" in log
    assert "has no form with the fields user, password. Its form has u, p" in log
    assert f"would send the password to another site, {elsewhere.origin}" in log
    assert "has a form that is not sent by POST" in log
    assert sites["robots"].site.page_requests == elsewhere.requests == []
    assert crawl.urls == sorted([sites["own"].site.url(), down.url()])


def test_a_missing_password_stops_the_worker_before_any_request(site, crawl):
    file = crawl.file(seeds=[site.url()], login=[Members(site, {}).table()])
    assert "the environment variable PASSWORD, which is not set" in crawl(config=file, status=1).log
    assert site.requests == []


def test_a_lapse_withdraws_nothing_and_a_real_removal_is_still_told(site, crawl):
    members = Members(site, tree(10), lambda hit: Answer("not found", 404))
    members.lapse_at = (15, 31, 32)
    crawl.env["PASSWORD"] = PASSWORD
    file = crawl.file(
        seeds=[site.url()],
        mode="continuous",
        events=["new", "changed", "gone", "moved", "withdrawn"],
        login=[members.table()],
        defaults=QUICK | {"expire": 0.3, "parallelism": 3},
    )
    worker = crawl.start(config=file)
    wait_until(lambda: len(members.served) > 60, "several visits")
    del members.pages["/page/9"]
    wait_until(lambda: len(crawl.pages) > 10, "the removal")
    worker.stop()
    assert [m["event"] for m in crawl.pages] == ["new"] * 10 + ["gone"]
    assert crawl.pages[-1]["url"] == site.url("/page/9")
    assert len(members.issued) >= 3
