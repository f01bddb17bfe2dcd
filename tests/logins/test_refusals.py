"""Logins that do not work, and a continuous crawl whose session ends again and again."""

import sys

from tests.support.members import LOGOUT, PASSWORD, Members, tree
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


def test_errors_after_the_form_cannot_make_it_send_the_password_for_ever(new_site, crawl):
    wrong, right, far = (Members(new_site(), tree(3), lambda hit: Answer("", 500)) for _ in "123")
    form = wrong.form()
    wrong.site.serve("/login", lambda hit: Answer("No.", 401) if hit.method == "POST" else form)
    submit = right.site.routes["/login"]

    def welcome(hit):
        answer = submit(hit)
        return Answer(LOGOUT, headers=answer.headers) if answer.status == 303 else answer

    right.site.serve("/login", welcome)
    right.site.serve("/broken", "", status=500)
    gone = new_site()
    gone.stop()
    far.site.redirect("/login", gone.url("/sso"))

    crawl.env["PASSWORD"] = PASSWORD
    file = crawl.file(
        seeds=[wrong.site.url(), right.site.url("/broken"), right.site.url(), far.site.url()],
        login=[members.table() for members in (wrong, right, far)],
        allow_networks=[gone.address],
        defaults=QUICK | {"give_up": 3, "retries": 0},
    )
    log = crawl(config=file).log
    assert [hit.method for hit in wrong.site.hits].count("POST") == 3
    assert (len(right.posts), crawl.paths(right.site)) == (1, sorted(tree(3)))
    assert f"{far.site.address} is parked (its login: {gone.url('/sso')}" in log


def test_a_login_that_is_taken_out_of_the_rules_ends_its_pause(site, crawl):
    members = Members(site, tree(1))
    crawl.env["PASSWORD"] = "mistyped"
    crawl(config=crawl.file(seeds=[site.url()], login=[members.table()], defaults=QUICK), status=1)
    members.sessions.add("mine")
    crawl(config=crawl.file(seeds=[site.url()], defaults={"headers": {"Cookie": "id=mine"}}))
    assert crawl.paths(site) == ["/"]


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


def test_a_redirect_carries_no_copy_of_a_session_that_may_lapse(site, crawl):
    members = Members(site, {"/": ["/old"], "/new": []}, lambda hit: Answer("no", 403))
    site.serve(
        "/old",
        lambda hit: Answer(
            status=301, headers={"Location": "/new", "Set-Cookie": hit.headers["Cookie"]}
        ),
    )
    site.in_turn("/new", lambda hit: members.sessions.clear() or Answer("", 500), site.fallback)
    crawl.env["PASSWORD"] = PASSWORD
    crawl(config=crawl.file(seeds=[site.url()], login=[members.table()], defaults=QUICK))
    assert crawl.paths(site) == ["/", "/new"]
    sent = [hit.headers["Cookie"] for hit in site.hits if hit.path == "/new"]
    assert sent[-1] == f"id={members.issued[1]}"
