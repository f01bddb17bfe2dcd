"""A running crawl as an iterator, for `for` and `async for`."""

import asyncio
import threading
import weakref
from collections.abc import AsyncIterator, Iterator
from typing import Self

from streamspider.api.feeder_link import FeederLink, Message, closing_threads
from streamspider.errors import InputError

_POLL = 0.01


class PageStream:
    """The messages of one run of a crawl, which stops when a loop over them is left.

    Inside `with` or `async with` it stops at the end of the block instead. If an exception ends
    the block, the page in hand is not done, and a crawl that has a name gives it again.
    """

    def __init__(self, link: FeederLink) -> None:
        self._link, self._is_in_block, self._turn = link, False, threading.Lock()
        weakref.finalize(self, _leave, link)

    def __iter__(self) -> Iterator[Message]:
        return self._new_loop()

    def __aiter__(self) -> AsyncIterator[Message]:
        return self._new_loop()

    def __next__(self) -> Message:
        if self._take_turn():
            page = None
            try:
                page = self._next()
            finally:
                self._turn.release()
                if page is None:
                    self._close(is_page_done=False)
            if page is not None:
                return page
        raise StopIteration

    async def __anext__(self) -> Message:
        if self._take_turn():
            try:
                try:
                    page = await self._anext()
                finally:
                    self._turn.release()
            except (Exception, asyncio.CancelledError):
                await self._aclose(is_page_done=False)
                raise
            if page is not None:
                return page
            await self.aclose()
        raise StopAsyncIteration

    def close(self) -> None:
        """Stop the crawl, and wait for that. A loop that is waiting for a page ends instead."""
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

    def _take_turn(self) -> bool:
        """False if the crawl has been stopped."""
        has_turn = self._turn.acquire(blocking=False)
        if not (has_turn or self._link.is_stopped):
            raise InputError("Another thread or task is waiting for this crawl's next page.")
        if has_turn and self._link.is_stopped:
            self._turn.release()
            return False
        return has_turn

    def _next(self) -> Message | None:
        if not (link := self._link).is_started:
            for thread in closing_threads():
                thread.join()
            link.start()
        link.ask()
        while (page := link.receive()) is None and not link.is_over:
            link.wait()
        return page

    async def _anext(self) -> Message | None:
        if not (link := self._link).is_started:
            await _joined(*closing_threads())
            link.start()
        link.ask()
        await asyncio.sleep(0)  # so that other tasks run, however quickly pages come
        while (page := link.receive()) is None and not link.is_over:
            await _ready(link)
        return page

    def _close(self, is_page_done: bool) -> None:
        self._link.stop(is_page_done)
        if self._turn.acquire(blocking=False):  # or whoever waits for a page closes it
            try:
                self._link.close()
            finally:
                self._turn.release()

    async def _aclose(self, is_page_done: bool) -> None:
        self._link.stop(is_page_done)
        if not self._turn.locked() and (thread := self._link.close_in_thread()):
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


def _leave(link: FeederLink) -> None:
    """Python does not say whether it was by `break` or by an exception, so the page is done."""
    link.stop(is_page_done=True)
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        link.close()
    else:
        link.close_in_thread()


async def _ready(link: FeederLink) -> None:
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
