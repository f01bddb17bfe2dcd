"""The blocking Python interface to a crawl."""

import asyncio
import os
import threading
import weakref
from collections.abc import Coroutine, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar

from streamspider.control import Added, Applied, Control, FailedUrl, SiteStatus, Status, Why
from streamspider.control.times import Duration, Time
from streamspider.errors import InputError
from streamspider.servers.deployment import Deployment

T = TypeVar("T")
PathText = str | os.PathLike[str]
_Opened = tuple[asyncio.AbstractEventLoop, Control]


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
        holding = _hold_open(_deployment(redis_url, data_dir), name, opened, closing)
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

    def status(self) -> Status:
        return self._run(self._control.status())

    def sites(self, search: str = "", limit: int = 50, offset: int = 0) -> list[SiteStatus]:
        """The most troubled first. `search` is part of a domain's name, or a host or URL in it."""
        return self._run(self._control.sites(search, limit, offset))

    def why(self, url: str) -> Why:
        return self._run(self._control.why(url))

    def rules(self) -> dict[str, Any]:
        """As JSON values, with secrets hidden."""
        return self._run(self._control.rules())

    def add(
        self,
        sources: PathText | Sequence[PathText],
        *,
        priority: int | None = None,
        at: Time | None = None,
        force: bool = False,
    ) -> Added:
        """Queue URLs, and files of them. For text from other people, use `add_urls`."""
        listed = [sources] if isinstance(sources, str | os.PathLike) else sources
        return self._run(self._control.add([os.fspath(s) for s in listed], priority, at, force))

    def add_urls(
        self,
        urls: Sequence[str],
        *,
        priority: int | None = None,
        at: Time | None = None,
        force: bool = False,
    ) -> Added:
        """Like `add`, but no text is taken for a file. If one is no URL, nothing is added."""
        return self._run(self._control.add_urls(urls, priority, at, force))

    def pause(self, domain: str) -> SiteStatus:
        return self._run(self._control.pause(domain))

    def resume(self, domain: str) -> SiteStatus:
        """End a pause, and any backoff or parking."""
        return self._run(self._control.resume(domain))

    def set_limits(
        self,
        domain: str,
        *,
        limitation: int | None = None,
        interval: Duration | None = None,
        parallelism: int | None = None,
        delay: Duration | None = None,
        clear: bool = False,
    ) -> SiteStatus:
        """Set limits that go before the patterns'. `clear` first drops those set earlier."""
        return self._run(
            self._control.set_limits(
                domain,
                clear,
                limitation=limitation,
                interval=interval,
                parallelism=parallelism,
                delay=delay,
            )
        )

    def failed(self, limit: int | None = 100) -> list[FailedUrl]:
        """Newest first. With no limit, all that are kept."""
        return self._run(self._control.failed(limit))

    def retry_failed(self) -> Added:
        return self._run(self._control.retry_failed())

    def wait(self, timeout: Duration | None = None) -> bool:
        """Wait until nothing is left to fetch now. False if `timeout` ran out."""
        return self._run(self._control.wait(timeout))

    def reset(self, *, delete: bool = False) -> None:
        """Forget every URL and count, without asking. `delete` removes the rules too."""
        self._run(self._control.reset(delete))

    def close(self) -> None:
        self._release()
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _run(self, call: Coroutine[Any, Any, T]) -> T:
        if not self._release.alive:
            call.close()
            raise InputError("This Crawl is closed. Make a new one.")
        running = asyncio.run_coroutine_threadsafe(call, self._loop)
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
    """A data folder that is named is meant, even if the environment names a Redis."""
    if not (redis_url or data_dir):
        return Deployment.read()
    given = {"REDIS_URL": redis_url, "STREAMSPIDER_DATA_DIR": data_dir}
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("REDIS_")}
    return Deployment.read(lambda key: given.get(key) or inherited.get(key))
