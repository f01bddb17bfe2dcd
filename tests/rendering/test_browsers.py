"""Pages that misbehave, browsers that die, and workers that have none."""

import os
import signal
import threading
from pathlib import Path

import psutil
import pytest

from tests.support.scripted import scripted, shell
from tests.support.servers import wait_until
from tests.support.site import Answer

NO_BROWSER = {"STREAMSPIDER_BROWSER": "none"}


def browser_of(worker):
    """All its processes, the browser's own first."""
    found = psutil.Process(worker.pid).children(recursive=True)
    groups = {each.pid for each in found if "--remote-debugging-pipe" in " ".join(_words(each))}
    return sorted((each for each in found if _group(each) in groups), key=_is_helper)


def _is_helper(process):
    words = " ".join(_words(process))
    return words.startswith("/bin/sh") or "--type=" in words or "--remote-debugging" not in words


def _words(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def _group(process):
    try:
        return os.getpgid(process.pid)
    except OSError:
        return None


def stall(site, path):
    """A request that is answered only once the returned event is set."""
    released = threading.Event()
    site.serve(path, lambda hit: released.wait(100) and Answer("released"))
    return released


def test_a_page_that_loops_eats_memory_or_opens_dialogs_fails_alone(site, crawl):
    bad = {
        "/loops": "for (;;);",
        "/nags": "for (;;) alert('again');",
        "/eats": "for (const all = []; ;) all.push(new Uint8Array(5e7).fill(1));",
    }
    for path, script in bad.items():
        site.serve(path, shell(script, body=f"<a href={path}/next></a>"))
        scripted(site, f"{path}/next")
    scripted(site, "/asks", script="alert('hi'); say(confirm('Delete?')); onbeforeunload = () => 1")
    scripted(site, "/", *bad, "/asks")
    patterns = [
        {"match": site.pattern("/(loops|nags)"), "render_timeout": 2},
        {"match": site.pattern()},
    ]
    defaults = {"render": True, "retries": 0, "text": True}
    log = crawl(config=crawl.file(seeds=[site.url()], defaults=defaults, patterns=patterns)).log

    assert crawl.paths(site) == sorted(["/", "/asks", *(f"{path}/next" for path in bad)])
    assert crawl.page(site.url("/asks"))["text"].endswith("false")
    assert "/loops: its scripts never end" in log
    assert "/eats: it crashed its tab, or took too much memory" in log
    assert "3 unrendered" in log


def test_a_browser_that_dies_costs_no_page_and_no_second_fetch(site, crawl):
    released = stall(site, "/slow")
    site.serve("/", shell("get('/slow').then(say); link('/next')"))
    scripted(site, "/next")
    worker = crawl.start(seeds=site.url(), render=True, retries=0, text=True)
    site.await_request("/slow")
    browser_of(worker)[0].kill()
    site.await_request("/slow", 2)
    released.set()
    worker.wait()
    assert crawl.paths(site) == ["/", "/next"]
    assert crawl.page(site.url())["text"] == "released"
    assert site.requests.count("/") == 1


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_no_browser_outlives_its_worker_though_it_is_frozen(site, crawl, ending):
    released = stall(site, "/slow")
    site.serve("/", shell("get('/slow')"))
    crawl.env["A_SECRET"] = "hush"
    worker = crawl.start(seeds=site.url(), render=True)
    site.await_request("/slow")
    processes = browser_of(worker)
    flags = " ".join(processes[0].cmdline()).split()
    profile = next(Path(flag.partition("=")[2]) for flag in flags if "user-data-dir" in flag)
    assert profile.is_dir()
    assert "A_SECRET" not in processes[0].environ()
    assert ("--no-sandbox" in flags) == (os.geteuid() == 0)

    processes[0].suspend()
    worker.send(ending)
    wait_until(lambda: not (any(map(_words, processes)) or profile.exists()), "the browser's end")
    released.set()
    assert crawl.pages == []


def test_plain_downloads_never_wait_for_the_one_open_page(new_site, crawl):
    mixed, plain, waiting = new_site(), new_site(), new_site()
    released = stall(mixed, "/slow")
    rendered = [f"/app/{n}" for n in range(4)]
    for path in rendered:
        scripted(mixed, path, script="get('/slow')")
    scripted(waiting, "/app/", script=f"get('{mixed.url('/slow')}').catch(() => {{}})")
    mixed.page("/", *rendered, "/plain/0")
    for n in range(20):
        mixed.page(f"/plain/{n}", f"/plain/{min(n + 1, 19)}")
    plain.tree(30)
    file = crawl.file(
        seeds=[mixed.url(), waiting.url("/app/"), plain.url()],
        defaults={"parallelism": 4, "limitation": -1, "timeout": 100, "render_timeout": 100},
        patterns=[{"match": ".*/app/.*", "render": True}, {"match": ".*"}],
    )
    worker = crawl.start(config=file, settings={"STREAMSPIDER_BROWSER_PAGES": 1})
    mixed.await_request("/slow")
    wait_until(lambda: len(crawl.pages) == 21 + 30, "the plain pages")
    assert mixed.requests.count("/slow") == 1
    assert len(set(rendered) & set(mixed.requests)) == 1
    released.set()
    worker.wait()
    assert len(crawl.pages) == 21 + 30 + 5


def test_without_a_browser_the_pages_wait_for_a_worker_that_has_one(new_site, crawl):
    app, plain = new_site(), new_site()
    scripted(app, "/", "/1", "/2")
    scripted(app, "/1")
    scripted(app, "/2")
    plain.tree(5)
    patterns = [{"match": app.pattern(), "render": True}, {"match": plain.pattern()}]
    file = crawl.file(seeds=[app.url(), plain.url()], patterns=patterns)

    log = crawl(config=file, settings=NO_BROWSER).log
    assert log.count("apt install chromium") == 1
    assert f"{app.address} is waiting for a browser, with 1 URL" in log
    assert (app.page_requests, len(crawl.pages)) == ([], 5)

    released = stall(app, "/slow")
    scripted(app, "/", "/1", "/2", script="get('/slow')")
    able = crawl.start(config=file)
    app.await_request("/slow")
    unable = crawl.start(config=file, settings=NO_BROWSER)
    unable.await_log("Crawling")
    released.set()
    able.wait()
    assert "chromium" not in unable.wait().log
    assert sorted(app.page_requests) == ["/", "/1", "/2", "/slow"]
    assert all(crawl.page(app.url(path))["rendered"] for path in ("/", "/1", "/2"))


def test_a_browser_that_does_not_start_is_named_with_its_own_words(site, crawl, tmp_path):
    scripted(site, "/")
    log = crawl(
        seeds=site.url(), render=True, settings={"STREAMSPIDER_BROWSER": "/no/such"}, status=1
    ).log
    assert "STREAMSPIDER_BROWSER names no program that can be run: '/no/such'" in log
    assert site.requests == []

    broken = tmp_path / "broken"
    broken.write_text("#!/bin/sh\necho 'libnss3.so is missing' >&2; exit 1\n")
    broken.chmod(0o755)
    log = crawl(
        seeds=site.url(), render=True, settings={"STREAMSPIDER_BROWSER": str(broken)}, status=1
    ).log
    assert log.count("does not start: libnss3.so is missing") == 1
    assert "is waiting for a browser, with 1 URL" in log


def test_a_change_behind_an_unchanged_shell_is_noticed_and_an_outage_is_none(site, crawl):
    def page(hit):
        script = "fetch('/price').then(r => r.ok ? r.text() : 'Error').then(say)"
        status = 304 if hit.headers["If-None-Match"] else 200
        return Answer(shell(script) * (status == 200), status, {"ETag": '"same"'})

    site.serve("/", page)
    prices = [Answer(f"Green tea from the hills costs {n} yuan a box.") for n in (12, 15)]
    site.in_turn("/price", prices[0], prices[0], Answer("", 500), prices[1])
    options = {"mode": "continuous", "expire": 0.2, "backoff": 0.1, "retries": 0}
    worker = crawl.start(seeds=site.url(), render=True, text=True, **options)
    wait_until(lambda: len(crawl.pages) == 2, "the change")
    worker.stop()
    assert [(m["event"], m["text"][-14:-12]) for m in crawl.pages] == [
        ("new", "12"),
        ("changed", "15"),
    ]
