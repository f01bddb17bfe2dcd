"""`streamspider.crawl` in users' own programs: scripts, a notebook, and the guide's examples."""

import re
import signal
import subprocess
import sys

import pytest
from jupyter_client.manager import KernelManager

from tests.support.crawling import ROOT, Process
from tests.support.servers import wait_until
from tests.support.site import prose

THREADS = """
import os, sys, threading, time, streamspider

def take(**keys):
    for page in streamspider.crawl(sys.argv[1], **keys):
        os.write(1, b"%d workers\\n" % keys["workers"])
        time.sleep(600)

threading.Thread(target=take, kwargs={"workers": 1}).start()
threading.Thread(target=take, kwargs={"workers": 2}).start()
"""
NAMED = """
import signal, sys, time, streamspider

signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
with streamspider.crawl(sys.argv[1], name="site", data_dir=sys.argv[2]) as pages:
    for page in pages:
        print("holding", page["url"], flush=True)
        time.sleep(600)
"""


@pytest.fixture
def script(home, tmp_path):
    started = []

    def start(source, *arguments):
        (path := tmp_path / "script.py").write_text(source)
        command = [sys.executable, path, *arguments]
        started.append(Process(command, tmp_path / f"script-{len(started)}.log"))
        return started[-1]

    yield start
    for process in started:
        process.kill()


def test_a_killed_script_leaves_nothing_of_the_crawls_in_its_threads(home, site, script):
    site.tree(100)
    running = script(THREADS, site.url())
    running.await_log("1 workers")
    running.await_log("2 workers")
    wait_until(lambda: len(home.processes("scrapy_glue.child")) == 3, "three workers")
    running.kill()
    wait_until(lambda: not home.leftovers(), "all to be gone")
    assert sorted(running.log.splitlines()) == ["1 workers", "2 workers"]


def test_the_page_in_hand_comes_again_after_a_kill(home, site, script, tmp_path):
    site.tree(10)
    killed = script(NAMED, site.url(), tmp_path / "data")
    killed.await_log("holding")
    killed.kill()
    interrupted = script(NAMED, site.url(), tmp_path / "data")
    interrupted.await_log("holding")
    interrupted.send(signal.SIGINT)
    assert interrupted.popen.wait(60) == -signal.SIGINT
    assert killed.log == f"holding {site.url()}\n" and interrupted.log.startswith(killed.log)
    assert interrupted.log.count("Traceback") == 1
    wait_until(lambda: not home.leftovers(), "the killed script's crawl to stop")


def test_both_kinds_of_loop_work_in_a_notebook(home, site, tmp_path, monkeypatch):
    paths = site.tree(6)
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "jupyter"))
    manager = KernelManager(connection_file=str(tmp_path / "kernel.json"))
    manager.start_kernel()
    client = manager.blocking_client()

    def run(cell, on_output=lambda: None):
        printed = []

        def note(message):
            if message["msg_type"] == "stream":
                printed.append(message["content"]["text"])
                on_output()

        reply = client.execute_interactive(cell, output_hook=note, timeout=120, stop_on_error=False)
        return reply["content"].get("ename"), "".join(printed).split()

    try:
        client.start_channels()
        client.wait_for_ready(120)
        run(f"import time, streamspider; url = {site.url()!r}")
        error, urls = run("async for page in streamspider.crawl(url): print(page['url'])")
        assert (error, sorted(urls)) == (None, sorted(map(site.url, paths)))
        slow = "for page in streamspider.crawl(url): print(page['url']); time.sleep(600)"
        assert run(slow, manager.interrupt_kernel) == ("KeyboardInterrupt", [site.url()])
        wait_until(lambda: home.leftovers() == home.processes("ipykernel"), "the crawl to stop")
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_the_examples_of_the_guide_run(home, site):
    site.page("/", "/item/1", "/item/1?print=1", "/about")
    site.page("/about")
    item = f"<title>Tea</title><h1>绿茶</h1><p>{prose('tea')} <i class=tag>new</i>"
    site.serve("/item/1", f"<meta charset=utf-8>{item}")
    guide = (ROOT / "docs/python.md").read_text().replace("https://example.org/", site.url())
    source = "\nprint('NEXT')\n".join(re.findall(r"```python\n(.*?)```", guide, re.S))
    ran = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")

    markdown, fields, resumed, titles, stored = ran.stdout.split("NEXT\n")
    urls = sorted(map(site.url, ("/", "/item/1", "/about")))
    assert f"{site.url('/item/1')} # 绿茶" in markdown
    assert fields == "{'name': '绿茶', 'tags': ['new']}\n"
    assert sorted(resumed.split()) == ["first", "first", *urls, "then"]
    assert "Tea\n" in titles
    assert sorted(re.findall(r"^stored (\S+)", stored, re.M)) == urls
