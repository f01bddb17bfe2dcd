"""A scriptable web site on loopback, with a log of what it was asked."""

import itertools
import mimetypes
import re
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from tests.support.servers import wait_until
from tests.support.testweb import most_at_once


@dataclass
class Hit:
    """One request, as the site saw it."""

    path: str
    method: str
    headers: object
    body: bytes
    start: float
    wire: socket.socket = field(repr=False)
    end: float | None = None


@dataclass
class Answer:
    body: bytes | str = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    type: str | None = "text/html"
    delay: float = 0


def html(text="", *links):
    anchors = "".join(f'<a href="{link}"></a>' for link in links)
    return f"<!doctype html><meta charset=utf-8><p>{text}</p>{anchors}"


def prose(seed):
    """A few words that no other seed gives, so that a page does not pass for part of a trap."""
    letters = "".join(
        chr(ord("a") + byte % 16) + chr(ord("a") + byte // 16) for byte in seed.encode()
    )
    return f"All about {letters} and its kin"


class Site:
    """Each path has an `Answer`, or a function from a `Hit` to one.

    A function that returns None has written to `hit.wire` itself, and the connection is closed.
    """

    def __init__(self, address="127.0.0.1", *, host=None, tls=None, port=0, latency=0):
        self.routes, self.hits, self.latency = {}, [], latency
        self.fallback = Answer("not found", 404, type="text/plain")
        self.address, self.port, self._tls = address, port, tls
        self.start()
        name = host or (f"[{address}]" if ":" in address else address)
        self.origin = f"{'https' if tls else 'http'}://{name}:{self.port}"

    def start(self):
        self._server = _Server(self)
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._server.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def url(self, path="/"):
        return self.origin + path

    def pattern(self, path=".*"):
        return re.escape(self.origin) + path

    def serve(self, path, body=b"", **options):
        self.routes[path] = body if callable(body) else Answer(body, **options)

    def page(self, path, *links, text=None, **options):
        self.serve(path, html(prose(path) if text is None else text, *links), **options)

    def redirect(self, path, to, status=302, **headers):
        self.serve(path, status=status, headers={"Location": to, **headers})

    def robots(self, text):
        self.serve("/robots.txt", text, type="text/plain")

    def in_turn(self, path, *answers):
        """Give the answers one after another, and then the last for ever."""
        turns = itertools.chain(answers, itertools.repeat(answers[-1]))
        self.routes[path] = lambda hit: _answer_to(hit, next(turns))

    def tree(self, size, fanout=5):
        """Pages that each have one link to them, so that losing one loses all below it."""
        paths = ["/", *(f"/page/{n}" for n in range(1, size))]
        for n, path in enumerate(paths):
            self.page(path, *paths[n * fanout + 1 : n * fanout + fanout + 1])
        return paths

    def folder(self, root, transform=lambda body: body):
        def read(hit):
            file = root / unquote(hit.path.partition("?")[0]).lstrip("/")
            if not file.is_file():
                return Answer("not found", 404)
            kind = mimetypes.guess_type(file.name)[0] or "application/octet-stream"
            return Answer(transform(file.read_bytes()), type=kind)

        self.fallback = read

    @property
    def requests(self):
        return [hit.path for hit in self.hits]

    @property
    def page_requests(self):
        return [path for path in self.requests if path != "/robots.txt"]

    def times(self, path):
        return [hit.start for hit in self.hits if hit.path == path]

    def gaps(self):
        return [b - a for a, b in itertools.pairwise(sorted(hit.start for hit in self.hits))]

    def most_open(self):
        return most_at_once([(hit.start, hit.end or time.time()) for hit in self.hits])

    def most_within(self, seconds):
        return most_at_once([(hit.start, hit.start + seconds) for hit in self.hits])

    def await_request(self, path, times=1):
        wait_until(lambda: self.requests.count(path) >= times, f"request {times} for {path}")


def _answer_to(hit, route):
    return route(hit) if callable(route) else route


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, site):
        self.site, self.connections = site, set()
        self.address_family = socket.AF_INET6 if ":" in site.address else socket.AF_INET
        super().__init__((site.address, site.port), _Handler)

    def server_bind(self):
        # The base class looks its own name up in DNS.
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def finish_request(self, connection, address):
        with suppress(OSError):
            if self.site._tls:
                connection = self.site._tls.wrap_socket(connection, server_side=True)
            self.connections.add(connection)
            try:
                _Handler(connection, address, self)
            finally:
                self.connections.discard(connection)
                connection.close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site, started = self.server.site, time.time()
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.requestline.split(" ")[1]
        hit = Hit(path, self.command, self.headers, body, started, self.connection)
        site.hits.append(hit)
        try:
            answer = _answer_to(hit, site.routes.get(path, site.fallback))
            time.sleep(site.latency + (answer.delay if answer else 0))
        finally:
            hit.end = time.time()
        if answer is None:
            self.close_connection = True
        else:
            self.wfile.write(_serialise(answer, self.command == "HEAD"))

    do_POST = do_PUT = do_HEAD = do_GET

    def log_message(self, *_):
        pass


def _serialise(answer, head_only):
    body = answer.body.encode() if isinstance(answer.body, str) else answer.body
    headers = {"Content-Type": answer.type, "Content-Length": len(body), **answer.headers}
    lines = [f"HTTP/1.1 {answer.status} Answer".encode()]
    for name, values in headers.items():
        for value in values if isinstance(values, list) else [values]:
            if value is not None:
                lines.append(b"%s: %s" % (name.encode(), _bytes(value)))
    return b"\r\n".join(lines) + b"\r\n\r\n" + (b"" if head_only else body)


def _bytes(value):
    return value if isinstance(value, bytes) else str(value).encode()
