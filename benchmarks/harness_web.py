"""Serves one benchmark's web from a process of its own, and logs every request."""

import asyncio
import gzip
import json
import mimetypes
import random
import re
import ssl
import sys
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TextIO
from urllib.parse import unquote

import uvloop

from streamspider.transports.open_files import raise_open_file_limit
from tests.support import testweb

NEW_LINKS = 40
_TAKES_GZIP = re.compile(rb"(?im)^accept-encoding:.*gzip")
_ETAG_HELD = re.compile(rb"(?im)^if-none-match: *(\S+)")
_compressed = cache(lambda body: gzip.compress(body, compresslevel=6))


@dataclass(frozen=True)
class Web:
    """The test web, unless it is `young` or has a `folder`."""

    hosts: int = 50
    pages: int = 100  # on each host
    latency: float = 0.05
    folder: str | None = None  # served on every host
    young: bool = False  # it has no end, so a crawl is stopped after `size` pages
    https: bool = False
    gzip: bool = False
    etags: bool = False

    @property
    def size(self) -> int:
        return self.hosts * self.pages


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def answer(self, site: int, path: str) -> tuple[int, str, bytes]:
        file = self.root / unquote(path.partition("?")[0]).lstrip("/")
        if path == "/robots.txt":
            return 200, "text/plain", testweb.ROBOTS
        if not file.is_file():
            return 404, "text/plain", b"not found"
        return 200, mimetypes.guess_type(file)[0] or "application/octet-stream", file.read_bytes()


class SecureWeb(testweb.Web):
    def url(self, site: int, page: int) -> str:
        return super().url(site, page).replace("http:", "https:")


class YoungWeb(testweb.Web):
    """Each site is an endless tree of 5 KB pages, so no link has been seen before."""

    def __init__(self, hosts: int, port: int) -> None:
        super().__init__(hosts, sys.maxsize, port)

    def render(self, site: int, page: int) -> bytes:
        text = random.Random(site * 1_000_003 + page).choices(self.blocks, k=2)
        links = (self._link(self.path(page * NEW_LINKS + n + 1)) for n in range(NEW_LINKS))
        return (
            f'<!doctype html><html lang="en"><head><meta charset="utf-8">'
            f"<title>Site {site}, page {page}</title></head><body><main>{''.join(text)}</main>"
            f"<aside><ul>{''.join(links)}</ul></aside></body></html>"
        ).encode()


class Connection(testweb.Connection):
    def __init__(self, pages: Any, web: Web, log: TextIO) -> None:
        super().__init__(pages, web.latency, log)
        self.compresses, self.has_etags = web.gzip, web.etags

    def connection_made(self, transport: Any) -> None:
        # uvloop's transports do not inherit from asyncio's, which the base class asserts.
        self.transport, self.host = transport, transport.get_extra_info("sockname")[0]
        high, low = map(int, self.host.split(".")[2:])
        self.site = high * 250 + low - 1

    def respond(self, path: str, request: bytes) -> tuple[int, dict[str, str], bytes]:
        status, headers, body = super().respond(path, request)
        if status == 200 and self.has_etags:
            headers["ETag"] = etag = f'"{zlib.crc32(body):08x}"'
            if (held := _ETAG_HELD.search(request)) and held[1].decode() == etag:
                return 304, {"ETag": etag}, b""
        if status == 200 and self.compresses and _TAKES_GZIP.search(request):
            body = _compressed(body)
            headers |= {"Content-Encoding": "gzip", "Content-Length": str(len(body))}
        return status, headers, body


def _pages_and_seeds(web: Web, port: int) -> tuple[Any, list[str]]:
    sites = range(web.hosts)
    if web.folder:
        scheme = "https" if web.https else "http"
        seeds = [f"{scheme}://{testweb.address(site)}:{port}/index.html" for site in sites]
        return Folder(Path(web.folder)), seeds
    if web.young:
        pages = YoungWeb(web.hosts, port)
    else:
        pages = (SecureWeb if web.https else testweb.Web)(web.hosts, web.pages, port)
    return pages, [pages.url(site, 0) for site in sites]


async def serve(web: Web, work: Path) -> None:
    raise_open_file_limit(4 * web.hosts + 4096)
    port, tls = testweb.free_port(), None
    if web.https:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(work / "server.pem")
    pages, seeds = _pages_and_seeds(web, port)
    log = (work / "access.tsv").open("w", buffering=1)
    loop = asyncio.get_running_loop()
    for address in map(testweb.address, range(web.hosts)):
        await loop.create_server(lambda: Connection(pages, web, log), address, port, ssl=tls)
    (work / "seeds.txt").write_text("\n".join(seeds))
    print(port, flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(serve(Web(**json.loads(sys.argv[1])), Path(sys.argv[2])))
