"""A client, and servers that send exactly the bytes that a test gives them."""

import asyncio
from contextlib import suppress

import pytest

from streamspider.transports.base import Fetch, FetchError
from streamspider.transports.http1.client import Http1Transport
from streamspider.transports.memory import MemoryBudget


def answer(body=b"ok", *headers, status=b"200 OK"):
    lines = [b"HTTP/1.1 " + status, b"Content-Length: %d" % len(body), *headers]
    return b"\r\n".join(lines) + b"\r\n\r\n" + body


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


async def silence(reader, writer):
    await reader.read()


def then_close(data):
    async def respond(reader, writer):
        writer.write(data)
        writer.close()

    return respond


def endless(start, piece, gap=0):
    async def respond(reader, writer):
        writer.write(start)
        while not writer.is_closing():
            writer.write(piece)
            await writer.drain()
            await asyncio.sleep(gap)

    return respond


class RawServer:
    """Gives its answers in turn and repeats the last. Each is bytes, or a coroutine function."""

    def __init__(self, answers):
        self._answers = answers
        self.requests = []
        self.connections = 0
        self.handlers = set()

    async def start(self, host, tls):
        self.listener = await asyncio.start_server(self._handle, host, 0, ssl=tls, backlog=2048)
        self.port = self.listener.sockets[0].getsockname()[1]
        self.address = f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"
        self.url = f"{'https' if tls else 'http'}://{self.address}/"

    async def _handle(self, reader, writer):
        self.connections += 1
        self.handlers.add(asyncio.current_task())
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            while not writer.is_closing():
                self.requests.append(await reader.readuntil(b"\r\n\r\n"))
                respond = self._answers[min(len(self.requests), len(self._answers)) - 1]
                if callable(respond):
                    await respond(reader, writer)
                else:
                    writer.write(respond)
        writer.close()
        self.handlers.discard(asyncio.current_task())


class Harness:
    def __init__(self, dns):
        self.dns = dns
        self._servers = []
        self.configure()

    def configure(self, buffer_budget=None, **options):
        self.memory = MemoryBudget(buffer_budget) if buffer_budget else MemoryBudget()
        self.client = Http1Transport(self.memory, [self.dns.address], **options)

    async def serve(self, *answers, host="127.0.0.1", tls=None):
        server = RawServer(answers or [answer()])
        await server.start(host, tls)
        self._servers.append(server)
        return server

    async def fetch(self, url, **options):
        options.setdefault("may_connect", lambda address: address.is_loopback)
        return await self.client.fetch(Fetch(url, **options))

    async def failure(self, url, **options):
        with pytest.raises(FetchError) as caught:
            await self.fetch(url, **options)
        return caught.value

    async def close(self):
        await self.client.close()
        for server in self._servers:
            server.listener.close()
