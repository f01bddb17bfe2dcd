"""The browser by itself, with a network that the test plays."""

import asyncio

import psutil
import pytest

from streamspider.transports.browser import pool, tab
from streamspider.transports.browser.model import Job, Resource
from tests.support.scripted import shell
from tests.support.system import require_program

pytestmark = pytest.mark.slow

VISITS = """
say(`This page finds [${localStorage.left || ''}] [${document.cookie}] left by the one before it.`);
localStorage.left = 'something'; document.cookie = 'left=something';
"""


class NoNetwork:
    is_waiting = False

    def begin(self):
        pass

    async def answer(self, request):
        return None


def browsers():
    return [
        each
        for each in psutil.Process().children()
        if "--remote-debugging-pipe" in " ".join(each.cmdline())
    ]


def test_a_browser_is_replaced_when_it_is_old_and_no_page_sees_anothers_storage(monkeypatch):
    monkeypatch.setattr(pool, "_PAGES_PER_BROWSER", 3)
    job = Job(
        "http://app.test/", Resource(200, {b"Content-Type": [b"text/html"]}, shell(VISITS).encode())
    )

    async def render():
        browser, seen = pool.Browsers(require_program("chromium"), 1), []
        for _ in range(5):
            assert "finds [] [] left" in (await browser.render(job, NoNetwork())).html
            seen.append(max(browsers(), key=psutil.Process.create_time, default=None))
        while seen[0].is_running():
            await asyncio.sleep(0.05)
        await browser.close()
        return seen

    seen = asyncio.run(render())
    assert seen[0] == seen[1] != seen[3] == seen[4]
    assert not seen[4].is_running()


class Limited(NoNetwork):
    """A site whose limit stays used up until it is `opened`."""

    is_waiting = True

    def __init__(self, opened):
        self._opened, self.asked = opened, asyncio.Event()

    async def answer(self, request):
        self.asked.set()
        await self._opened.wait()
        return Resource(200, {}, b"It has come at last, after a long wait for a permit.")


def test_sites_at_their_limits_cannot_keep_all_the_tabs(monkeypatch):
    monkeypatch.setattr(tab, "_STALL", 0.5)

    def job(script):
        return Job(
            "http://app.test/",
            Resource(200, {b"Content-Type": [b"text/html"]}, shell(script).encode()),
        )

    async def render():
        browser, opened = pool.Browsers(require_program("chromium"), 2), asyncio.Event()
        sites = [Limited(opened), Limited(opened)]
        slow = [asyncio.create_task(browser.render(job("get('/a').then(say)"), s)) for s in sites]
        for site in sites:
            await site.asked.wait()
        assert "finds []" in (await browser.render(job(VISITS), NoNetwork())).html
        assert not any(each.done() for each in slow)
        opened.set()
        for each in slow:
            assert "come at last" in (await each).html
        await browser.close()

    asyncio.run(render())
