"""One TCP connection, with any layers of TLS on it."""

import asyncio
from collections.abc import Callable
from typing import Protocol, cast

from streamspider.transports.http1.tls import TlsLayer
from streamspider.transports.memory import MemoryBudget


class Receiver(Protocol):
    def receive(self, data: bytes | memoryview) -> None:
        """`data` is only valid during the call."""

    def connection_ended(self, error: Exception | None) -> None: ...


class HttpConnection(asyncio.BufferedProtocol):
    """Hands plaintext to its receiver. Bytes that nobody asked for close it."""

    transport: asyncio.Transport
    write: Callable[[bytes], None]

    def __init__(self, budget: MemoryBudget, on_close: Callable[["HttpConnection"], None]) -> None:
        self._budget = budget
        self._on_close = on_close
        self._layers: list[TlsLayer] = []
        self.receiver: Receiver | None = None
        self.address: str | None = None
        self.closed = False
        self.error: Exception | None = None

    async def start_tls(self, host: str, verify: bool, legacy: bool) -> None:
        """Raises ssl.SSLError on a refusal, and another OSError if the peer hangs up."""
        if self.closed:
            raise self.error or ConnectionResetError()
        layer = TlsLayer(host, verify, legacy, self.write)
        self._layers.append(layer)
        self.write = layer.write
        layer.feed(b"")
        if layer.ended:
            self.close(layer.error)
        if error := await layer.handshake:
            raise error

    def close(self, error: Exception | None = None) -> None:
        """Close at once, dropping whatever is unsent, and tell the receiver."""
        if self.closed:
            return
        self.closed, self.error = True, error
        self.transport.abort()
        self._on_close(self)
        for layer in self._layers:
            if not layer.handshake.done():
                layer.handshake.set_result(error or ConnectionResetError())
        receiver, self.receiver = self.receiver, None
        if receiver is not None:
            receiver.connection_ended(error)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.write = self.transport.write
        if peer := transport.get_extra_info("peername"):
            self.address = peer[0]

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._budget.read_buffer

    def buffer_updated(self, nbytes: int) -> None:
        data: bytes | memoryview = self._budget.read_buffer[:nbytes]
        for layer in self._layers:
            data = layer.feed(data)
        if data:
            if self.receiver is None:
                self.close()
            else:
                self.receiver.receive(data)
        for layer in self._layers:
            if layer.ended:
                self.close(layer.error)

    def eof_received(self) -> None:
        self.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self.close(exc)
