"""The DevTools protocol, over the pipe that Chromium offers in place of a port.

No other process can reach a pipe, and Chromium exits when it closes. Playwright would bring a
process and a large download of its own, and some requests get past its hook.
"""

import asyncio
import json
from collections.abc import Callable
from itertools import count
from typing import Any, cast

import orjson

Json = dict[str, Any]
Listener = Callable[[str, Json, str], None]
"""Takes an event's name, its parameters, and its session."""


class BrowserLost(Exception):
    """The browser has crashed, or has stopped answering."""


class CommandFailed(Exception):
    """The browser has refused a command, as when its page has gone."""


class DevTools(asyncio.Protocol):
    """One connection, with a session for each page, frame or worker. The browser's own is ""."""

    def __init__(self) -> None:
        self.listeners: dict[str, Listener] = {}  # by session
        self.lost: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._answers: dict[int, asyncio.Future[Json]] = {}
        self._ids, self._parts = count(1), list[bytes]()

    def send(self, method: str, session: str = "", /, **params: Any) -> int:
        """Send a command whose answer does not matter."""
        message = {"id": (number := next(self._ids)), "method": method, "params": params}
        if not self._transport.is_closing():
            self._transport.write(
                _encoded(message | {"sessionId": session} if session else message)
            )
        return number

    async def call(self, method: str, session: str = "", /, **params: Any) -> Json:
        if self.lost.done():
            raise BrowserLost
        number = self.send(method, session, **params)
        self._answers[number] = asyncio.get_running_loop().create_future()
        try:
            return await self._answers[number]
        finally:
            del self._answers[number]

    def close(self) -> None:
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.Transport", transport)

    def data_received(self, data: bytes) -> None:
        *ends, rest = data.split(b"\0")
        for end in ends:
            message, self._parts = b"".join([*self._parts, end]), []
            self._dispatch(_decoded(message))
        self._parts.append(rest)

    def connection_lost(self, exc: Exception | None) -> None:
        self.lost.set_result(None)
        for answer in self._answers.values():
            if not answer.done():
                answer.set_exception(BrowserLost())

    def _dispatch(self, message: Json) -> None:
        if "id" not in message:
            if listener := self.listeners.get(session := message.get("sessionId", "")):
                listener(message["method"], message.get("params", {}), session)
        elif (answer := self._answers.get(message["id"])) and not answer.done():
            if error := message.get("error"):
                answer.set_exception(CommandFailed(error.get("message")))
            else:
                answer.set_result(message["result"])


def _encoded(message: Json) -> bytes:
    return orjson.dumps(message) + b"\0"


def _decoded(message: bytes) -> Json:
    """A script's text may hold half a surrogate pair, which orjson refuses."""
    return cast("Json", json.loads(message.decode(errors="replace")))
