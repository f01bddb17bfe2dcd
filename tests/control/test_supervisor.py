"""`streamspider crawl` and its worker processes."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests.support.crawling import clean_environment
from tests.support.servers import wait_until


def workers_of(supervisor):
    children = psutil.Process(supervisor.pid).children()
    return [child for child in children if "streamspider.scrapy_glue.child" in child.cmdline()]


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.quick
def test_it_crawls_from_another_projects_folder(site, crawl, operator):
    site.tree(20)
    site.page("/other")
    (crawl.folder / "scrapy.cfg").write_text("[settings]\ndefault = strangers.settings\n")
    crawl.env["SCRAPY_SETTINGS_MODULE"] = "strangers.settings"
    words = site.url(), site.url("/other"), "--set", "max_depth=1", "--set", "USER_AGENT=Mine/1"
    log = operator.start("crawl", *words, "--json").wait().log
    assert len(crawl.pages) == json.loads(log.splitlines()[-1])["pages"] == 7
    assert {hit.headers["User-Agent"] for hit in site.hits} == {"Mine/1"}
    assert "\x1b" not in log


def test_a_worker_that_cannot_start_is_reported_once(site, crawl, operator):
    words = "crawl", site.url(), "--workers", 3, "--set", "outputs=rabbitmq"
    log = operator.start(*words).wait(status=1).log
    assert len(log.splitlines()) == 1
    assert "RABBITMQ_URL" in log


COMPONENTS = """
class Stamp:
    def process_item(self, item):
        return item | {"stamp": "mine"}

class Handler:
    lazy = True

    def __init__(self):
        raise NotConfigured("it needs an API key")

from scrapy.exceptions import NotConfigured
"""
# As the installed command does, this leaves the working folder out of Python's path.
CRAWL = sys.executable, "-P", "-m", "streamspider", "crawl"


def test_a_pipeline_in_the_working_folder_runs_with_standard_error_closed(site, crawl):
    site.tree(3)
    (crawl.folder / "mine.py").write_text(COMPONENTS)
    (crawl.folder / "scrapy.py").write_text("raise SystemExit('no stand-in for the real one')")
    command = [*CRAWL, site.url(), "-s", 'ITEM_PIPELINES={"mine.Stamp": 300}', "--json"]
    log = crawl.spawn(["sh", "-c", 'exec "$@" 2>&-', "sh", *command], cwd=crawl.folder).wait().log
    assert json.loads(log)["pages"] == 3
    assert [page["stamp"] for page in crawl.pages] == ["mine"] * 3


def test_a_crawl_outlasts_the_reader_of_its_log(site, crawl):
    site.tree(3)
    env = clean_environment() | crawl.env
    env.pop("PYTHONUNBUFFERED", None)
    with subprocess.Popen([*CRAWL, site.url()], stderr=subprocess.PIPE, env=env) as supervisor:
        supervisor.stderr.close()
    assert (supervisor.returncode, len(crawl.pages)) == (0, 3)


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ('ITEM_PIPELINES={"mine.Stump": 300}', "ITEM_PIPELINES: cannot load mine.Stump"),
        ("ITEM_PIPELINES=mine.Stamp", "ITEM_PIPELINES takes a JSON object"),
        ("ROTATING_PROXY_BAN_POLICY=mine.Bans", "BAN_POLICY: cannot load mine.Bans"),
        ('DOWNLOAD_HANDLERS={"http": "absent.Handler"}', "cannot load absent.Handler"),
        ('DOWNLOAD_HANDLERS={"http": "mine.Handler"}', "mine.Handler for http cannot be loaded"),
    ],
)
def test_a_component_that_cannot_load_is_named_in_one_line(site, crawl, operator, setting, named):
    (crawl.folder / "mine.py").write_text(COMPONENTS)
    process = crawl.spawn([*CRAWL, site.url(), "-s", setting], cwd=crawl.folder).wait(status=1)
    [line] = process.log.splitlines()
    assert named in line
    assert "no crawl" in operator("status", status=2).stderr


def test_a_crawl_that_reaches_no_seed_fails_and_is_not_restarted(site, operator):
    site.stop()
    words = "crawl", site.url(), "--set", "backoff=0.2", "--set", "give_up=0.5"
    log = operator.start(*words).wait(status=1).log
    assert log.count("No seed could be reached") == 1
    assert "restarting" not in log


def test_a_dead_worker_is_replaced_without_undoing_a_rule_change(site, crawl, operator):
    site.page("/")
    site.page("/later")
    rules = {"seeds": [site.url()], "mode": "continuous", "lease": "2s"}
    supervisor = operator.start("crawl", crawl.file(**rules))
    site.await_request("/")
    changed = crawl.file("changed", **rules, defaults={"headers": {"X-Rules": "new"}})
    operator("apply", changed, "--name", "test")
    supervisor.await_log("Rules changed")
    [worker] = workers_of(supervisor)
    worker.kill()
    supervisor.await_log("restarting")
    wait_until(lambda: supervisor.log.count("Crawling test") == 2, "the replacement")
    operator("add", site.url("/later"))
    site.await_request("/later")
    assert site.hits[-1].headers["X-Rules"] == "new"
    assert "not applied again" not in supervisor.stop().log


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_workers_end_in_order_with_their_supervisor(site, operator, number):
    site.page("/")
    supervisor = operator.start("crawl", site.url(), "--set", "mode=continuous", "--workers", 2)
    site.await_request("/")
    wait_until(lambda: len(operator.json("status")["workers"]) == 2, "both workers")
    workers = workers_of(supervisor)
    assert len(workers) == 2
    supervisor.send(number)
    supervisor.wait(status=0 if number == signal.SIGINT else -number)
    wait_until(lambda: all(map(has_ended, workers)), "the workers' end")
    assert operator.json("status")["workers"] == []


def test_a_terminal_shows_what_the_crawl_is_waiting_for(site, crawl):
    site.tree(5)
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "streamspider", "crawl", site.url(), "-a", "limitation=2"]
    env = clean_environment() | crawl.env | {"TERM": "xterm", "COLUMNS": "200"}
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    supervisor = subprocess.Popen(command, stdout=terminal, stderr=terminal, env=env)
    signal.signal(signal.SIGHUP, inherited)
    with supervisor:
        os.close(terminal)
        shown = b""
        try:
            while b"limitation of 2 per 5m" not in shown or b"4 queued; 1 domain" not in shown:
                shown += os.read(screen, 65536)
        finally:
            os.close(screen)
            supervisor.send_signal(signal.SIGHUP)
    assert b"1 page" in shown
    assert supervisor.returncode == 0
