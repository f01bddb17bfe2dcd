"""A running crawl as an iterator, for `for` and `async for`."""

import asyncio
import threading
import weakref
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Self

from streamspider.api.link import Link, Message, closing_threads
from streamspider.errors import InputError

_POLL = 0.01


class PageStream:
    """The messages of one run of a crawl, which stops when a loop over them is left.

    Inside `with` or `async with` it stops at the end of the block instead. If an exception ends
    the block, the page in hand is not done, and a crawl that has a name gives it again.
    """

    def __init__(self, link: Link) -> None:
        self._link, self._is_in_block, self._waiting = link, False, threading.Lock()
        weakref.finalize(self, _leave, link)

    def __iter__(self) -> Iterator[Message]:
        return self._new_loop()

    def __aiter__(self) -> AsyncIterator[Message]:
        return self._new_loop()

    def __next__(self) -> Message:
        link = self._link
        if not link.is_stopped:
            with self._turn():
                try:
                    if (page := self._next()) is not None:
                        return page
                except BaseException:
                    self._close(is_page_done=False)
                    raise
            self.close()
        raise StopIteration

    async def __anext__(self) -> Message:
        link = self._link
        if not link.is_stopped:
            with self._turn():
                try:
                    if (page := await self._anext()) is not None:
                        return page
                except GeneratorExit:  # its event loop has gone
                    _leave(link)
                    raise
                except BaseException:
                    await self._aclose(is_page_done=False)
                    raise
            await self.aclose()
        raise StopAsyncIteration

    def close(self) -> None:
        """Stop the crawl, and wait until it has stopped."""
        self._close(is_page_done=True)

    async def aclose(self) -> None:
        await self._aclose(is_page_done=True)

    def __enter__(self) -> Self:
        self._is_in_block = True
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        self._close(is_page_done=kind in (None, GeneratorExit))

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        await self._aclose(is_page_done=kind in (None, GeneratorExit))

    def _new_loop(self) -> "_Loop":
        if self._link.is_stopped and not self._is_in_block:
            raise InputError(
                "This crawl has stopped, as a loop over it has ended. Call crawl() again. "
                "To have several loops share one crawl, put them inside `with`."
            )
        loop = _Loop(self)
        if not self._is_in_block:
            weakref.finalize(loop, _leave, self._link)
        return loop

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not self._waiting.acquire(blocking=False):
            raise InputError("Another thread or task is waiting for this crawl's next page.")
        try:
            yield
        finally:
            self._waiting.release()

    def _next(self) -> Message | None:
        if not (link := self._link).is_started:
            for thread in closing_threads():
                thread.join()
            link.start()
        link.ask()
        while (page := link.receive()) is None and not link.has_ended:
            link.wait()
        return page

    async def _anext(self) -> Message | None:
        if not (link := self._link).is_started:
            await _joined(*closing_threads())
            link.start()
        link.ask()
        await asyncio.sleep(0)  # so that other tasks run, however quickly pages come
        while (page := link.receive()) is None and not link.has_ended:
            await _ready(link)
        return page

    def _close(self, is_page_done: bool) -> None:
        self._link.stop(is_page_done)
        self._link.close()

    async def _aclose(self, is_page_done: bool) -> None:
        self._link.stop(is_page_done)
        if thread := self._link.close_in_thread():
            await _joined(thread)


class _Loop:
    """One loop's hold on a stream. Python drops it the moment that the loop is left."""

    def __init__(self, stream: PageStream) -> None:
        self._stream = stream

    def __iter__(self) -> Self:
        return self

    def __aiter__(self) -> Self:
        return self

    def __next__(self) -> Message:
        return next(self._stream)

    async def __anext__(self) -> Message:
        return await anext(self._stream)


def _leave(link: Link) -> None:
    """Python does not say whether it was by `break` or by an exception, so the page is done."""
    link.stop(is_page_done=True)
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        link.close()
    else:
        link.close_in_thread()


async def _ready(link: Link) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    descriptor = link.fileno()
    loop.add_reader(descriptor, ready.set)
    if link.has_unsent:
        loop.add_writer(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)
        loop.remove_writer(descriptor)


async def _joined(*threads: threading.Thread) -> None:
    while any(thread.is_alive() for thread in threads):
        await asyncio.sleep(_POLL)
