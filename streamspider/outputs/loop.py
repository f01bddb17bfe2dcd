"""Pages to a loop in a user's Python code, over a socket that the worker was started with.

Each page is one line. A byte comes back for each, in order, once the loop has taken it.
"""

import asyncio
import socket
from contextlib import suppress

from streamspider.errors import ServerError
from streamspider.outputs.base import Destination, Output, Settle
from streamspider.outputs.delivery import Delivery

MOST_WAITING = 16  # pages that the loop has yet to take, at which the worker claims no more


class LoopOutput(Output):
    """A slow loop is no outage: its pages keep their leases for as long as it likes."""

    def __init__(self, settle: Settle, to: Destination) -> None:
        super().__init__(settle, to)
        self._writer: asyncio.StreamWriter | None = None
        self._is_left = False

    def describe(self) -> str:
        return "the loop"

    @property
    def takes_pages(self) -> bool:
        return not self._is_left and len(self._backlog) < MOST_WAITING

    async def prepare(self) -> None:
        try:
            link = socket.socket(fileno=self._to.loop_socket)
        except OSError as error:
            raise ServerError(f"The loop's socket cannot be used: {error.strerror}.") from None
        link.set_inheritable(False)
        self._reader, self._writer = await asyncio.open_unix_connection(sock=link)

    def put(self, page: Delivery) -> None:
        super().put(page)
        if self._writer and not (self._is_left or self._writer.is_closing()):
            self._writer.write(page.line)

    async def _deliver(self) -> None:
        with suppress(OSError):
            while taken := await self._reader.read(2**16):
                for _ in taken:
                    self._settle(self._backlog.popleft(), None)
        self._is_left = True
        while True:
            # The worker is about to stop, and must not wait for these. Their URLs go back then.
            while self._backlog:
                page = self._backlog.popleft()
                page.is_recalled = True
                self._settle(page, None)
            self._wake.clear()
            await self._wake.wait()

    async def _release(self, timeout: float) -> None:
        if self._writer:
            self._writer.transport.abort()
