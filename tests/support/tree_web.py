"""A web in which each page has exactly one link to it, so losing one loses all below it."""

import asyncio
import random
import threading
import time
from collections import defaultdict

import uvloop

from streamspider.transports.open_files import raise_open_file_limit
from tests.support.servers import free_port, wait_until
from tests.support.site import html
from tests.support.testweb import address, most_at_once

_rng = random.Random(0)
_WORDS = ["".join(_rng.choices("etaoinshrdlcumwfgypb", k=7)) for _ in range(20_000)]


def most_open(spans):
    return max(map(most_at_once, spans.values()))


def most_within(spans, seconds):
    return max(most_at_once([(at, at + seconds) for at, _ in site]) for site in spans.values())


class TreeWeb:
    """Page n is on site n % sites, and links to the next `fanout` pages that have no link yet.

    It serves from a thread. `spans` has, for each site, when each request began and ended.
    """

    def __init__(self, sites, pages, *, fanout=10, latency=0.0, size=0, keep_spans=True):
        self.sites, self.pages, self.fanout, self.latency = sites, pages, fanout, latency
        self.port, self.served = free_port(), 0
        self.spans = defaultdict(list) if keep_spans else None
        line = f"<p>{' '.join(_WORDS[:100])}</p>\n".encode()
        self.padding = line * max((size - 2000) // len(line), 0)

    def __enter__(self):
        raise_open_file_limit(16 * self.sites + 4096)
        self._loop = uvloop.new_event_loop()
        hosts = [address(site) for site in range(self.sites)]
        listen = self._loop.create_server(lambda: _Connection(self), hosts, self.port)
        self._server = self._loop.run_until_complete(listen)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._server.close)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def url(self, page):
        return f"http://{address(page % self.sites)}:{self.port}/page/{page}"

    @property
    def urls(self):
        return sorted(map(self.url, range(self.pages)))

    def await_served(self, pages):
        wait_until(lambda: self.served >= pages, f"{pages} pages to be served")

    def most_open(self):
        return most_open(self.spans)

    def most_within(self, seconds):
        return most_within(self.spans, seconds)

    def rules(self, **defaults):
        """The keys of a crawl file for this web."""
        return {
            "seeds": [self.url(0)],
            "allow_networks": ["127.1.0.0/16"],
            "defaults": defaults,
            "patterns": [{"match": rf"http://127\.1\.\d+\.\d+:{self.port}/.*"}],
        }

    def render(self, page):
        first = page * self.fanout + 1
        links = map(self.url, range(first, min(first + self.fanout, self.pages)))
        return html(" ".join(random.Random(page).choices(_WORDS, k=20)), *links).encode()


class _Connection(asyncio.Protocol):
    def __init__(self, web):
        self._web, self._buffer, self._began = web, b"", None

    def connection_made(self, transport):
        self._transport, self._site = transport, transport.get_extra_info("sockname")[0]

    def data_received(self, data):
        self._buffer += data
        if self._buffer.endswith(b"\r\n\r\n"):
            path, self._buffer, self._began = self._buffer.split(b" ", 2)[1], b"", time.time()
            asyncio.get_running_loop().call_later(self._web.latency, self._answer, path)

    def connection_lost(self, _):
        self._end()

    def _end(self):
        if self._began and self._web.spans is not None:
            self._web.spans[self._site].append((self._began, time.time()))
        self._began = None

    def _answer(self, path):
        self._end()
        if self._transport.is_closing():
            return
        if path.startswith(b"/page/"):
            self._web.served += 1
            status, parts = 200, [self._web.render(int(path[6:])), self._web.padding]
        else:
            status, parts = 404, []
        head = b"HTTP/1.1 %d X\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n"
        self._transport.writelines([head % (status, sum(map(len, parts))), *parts])
