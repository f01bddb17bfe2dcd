"""`Crawl`: the blocking Python interface to a stored crawl."""

import asyncio
import threading
import weakref
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from streamspider.api.environment import environment_for
from streamspider.control import Applied, Control
from streamspider.control.control import PathText
from streamspider.errors import InputError
from streamspider.servers.deployment import Deployment

P = ParamSpec("P")
T = TypeVar("T")
_Opened = tuple[asyncio.AbstractEventLoop, Control]


def _blocking(
    method: Callable[Concatenate[Control, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Crawl", P], T]:
    """A method of `Crawl` with the signature and the docstring of one of `Control`."""

    @wraps(method)
    def call(crawl: "Crawl", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        return crawl._run(lambda: method(crawl._control, *arguments, **keywords))

    return call


class Crawl:
    """A connection to an existing crawl: the only one, if no name is given.

    `redis_url` and `data_dir` go before the environment's. Any thread may call it, one with a
    running event loop too. Close it, or use `with`, to let go of a data folder's private server.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        redis_url: str | None = None,
        data_dir: PathText | None = None,
    ) -> None:
        opened: Future[_Opened] = Future()
        closing: Future[None] = Future()
        self._deployment = _deployment(redis_url, data_dir)
        holding = _hold_open(self._deployment, name, opened, closing)
        self._release = weakref.finalize(self, closing.set_result, None)
        # At exit the loop could start no thread, and a private server stops by itself.
        self._release.atexit = False
        self._thread = threading.Thread(target=asyncio.run, args=(holding,), daemon=True)
        self._thread.start()
        self._loop, self._control = opened.result()
        self.name = self._control.name

    @staticmethod
    def apply(
        file: PathText,
        name: str | None = None,
        *,
        dry_run: bool = False,
        redis_url: str | None = None,
        data_dir: PathText | None = None,
    ) -> Applied:
        """Create or change the crawl that the file names, or `name`, and queue its seeds."""
        applying = Control.apply(_deployment(redis_url, data_dir), file, name, dry_run)
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, applying).result()

    status = _blocking(Control.status)
    sites = _blocking(Control.sites)
    why = _blocking(Control.why)
    rules = _blocking(Control.rules)
    add = _blocking(Control.add)
    add_urls = _blocking(Control.add_urls)
    pause = _blocking(Control.pause)
    resume = _blocking(Control.resume)
    set_limits = _blocking(Control.set_limits)
    failed = _blocking(Control.failed)
    retry_failed = _blocking(Control.retry_failed)
    republish = _blocking(Control.republish)
    wait = _blocking(Control.wait)
    reset = _blocking(Control.reset)

    def pages(self) -> Iterator[dict[str, Any]]:
        """The newest stored message of each page that is still on offer, one at a time.

        Raises InputError if the crawl's outputs store no pages.
        """
        from streamspider.control.stored_pages import stored_pages  # it loads the extractors

        frontier = self._run(self._control.frontier)
        pages = self._run(lambda: stored_pages(self._deployment, frontier))

        async def take() -> dict[str, Any] | None:
            return await anext(pages, None)

        return iter(lambda: self._run(take), None)

    def close(self) -> None:
        self._release()
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _run(self, start: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if not self._release.alive:
            raise InputError("This Crawl is closed. Make a new one.")
        running = asyncio.run_coroutine_threadsafe(start(), self._loop)
        try:
            return running.result()
        finally:
            running.cancel()  # if Ctrl-C ended the wait


async def _hold_open(
    deployment: Deployment, name: str | None, opened: Future[_Opened], closing: Future[None]
) -> None:
    try:
        async with Control.open(deployment, name) as control:
            opened.set_result((asyncio.get_running_loop(), control))
            await asyncio.wrap_future(closing)
    except Exception as error:
        if opened.done():
            raise
        opened.set_exception(error)


def _deployment(redis_url: str | None, data_dir: PathText | None) -> Deployment:
    return Deployment.read(environment_for(redis_url, data_dir).get)
