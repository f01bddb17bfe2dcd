"""Serves one benchmark's web from a process of its own: the test web, or a folder on many hosts."""

import asyncio
import json
import mimetypes
import ssl
import sys
from pathlib import Path
from urllib.parse import unquote

import uvloop

from streamspider.transports.open_files import raise_open_file_limit
from tests.support import testweb


class Folder:
    def __init__(self, root):
        self.root = root

    def answer(self, site, path):
        file = self.root / unquote(path.partition("?")[0]).lstrip("/")
        if path == "/robots.txt":
            return 200, "text/plain", testweb.ROBOTS
        if not file.is_file():
            return 404, "text/plain", b"not found"
        return 200, mimetypes.guess_type(file)[0] or "application/octet-stream", file.read_bytes()


class SecureWeb(testweb.Web):
    def url(self, site, page):
        return super().url(site, page).replace("http:", "https:")


class Connection(testweb.Connection):
    def connection_made(self, transport):
        # uvloop's transports do not inherit from asyncio's, which the base class asserts.
        self.transport, self.host = transport, transport.get_extra_info("sockname")[0]
        high, low = map(int, self.host.split(".")[2:])
        self.site = high * 250 + low - 1


async def serve(work, hosts, pages, latency, folder, certificate):
    raise_open_file_limit(4 * hosts + 4096)
    port, tls = testweb.free_port(), None
    addresses = [testweb.address(site) for site in range(hosts)]
    if certificate:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate)
    if folder:
        web, seeds = Folder(Path(folder)), [f"http://{a}:{port}/index.html" for a in addresses]
    else:
        web = (SecureWeb if tls else testweb.Web)(hosts, pages, port)
        seeds = [web.url(site, 0) for site in range(hosts)]
    log = (Path(work) / "access.tsv").open("w", buffering=1)
    loop = asyncio.get_running_loop()
    for address in addresses:
        await loop.create_server(lambda: Connection(web, latency, log), address, port, ssl=tls)
    (Path(work) / "seeds.txt").write_text("\n".join(seeds))
    print("ready", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(serve(**json.loads(sys.argv[1])))
