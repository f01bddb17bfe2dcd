"""What is needed of Scrapy's engine beyond its public interface. runner.py has the rest."""

from collections.abc import AsyncIterator, Callable, Coroutine
from functools import partial
from typing import Any

from scrapy.crawler import Crawler


def wake(crawler: Crawler) -> None:
    """Have the engine ask the scheduler now, and not at its next five-second tick."""
    if crawler.engine.running and (slot := crawler.engine._slot):
        slot.nextcall.schedule()


def when_running(crawler: Crawler, callback: Callable[[], None]) -> None:
    """`callback` is called once everything has opened. No signal comes that late."""
    begin = crawler.engine._start_request_processing

    def tell_and_begin() -> Coroutine[Any, Any, None]:
        callback()
        return begin()

    crawler.engine._start_request_processing = tell_and_begin  # type: ignore[method-assign]


def around_pausing(crawler: Crawler, changed: Callable[[], None]) -> None:
    """`changed` is called after `engine.pause()` and `engine.unpause()`."""

    def and_tell(method: Callable[[], None]) -> None:
        method()
        changed()

    for name in ("pause", "unpause"):
        setattr(crawler.engine, name, partial(and_tell, getattr(crawler.engine, name)))


def around_closing(
    crawler: Crawler, begins: Callable[[], None], failed: Callable[[], bool]
) -> None:
    """`begins` is called before the engine waits for open requests.

    If `failed()` is true afterwards, `scrapy crawl` exits with status 1.
    """
    close = crawler.engine.close_spider_async

    async def close_and_tell(*, reason: str = "cancelled") -> None:
        begins()
        await close(reason=reason)
        if failed():
            # This is the one sign of failure, short of a traceback, that the command looks for.
            crawler.spider = None

    crawler.engine.close_spider_async = close_and_tell  # type: ignore[method-assign]


def around_start(
    crawler: Crawler, wrap: Callable[[AsyncIterator[Any]], AsyncIterator[Any]]
) -> None:
    """Filter the output of `start()`, after the spider middlewares. Call it while opening."""
    assert crawler.engine._start
    crawler.engine._start = wrap(crawler.engine._start)


def put_before(manager: Any, middleware: Any, neighbour: Any) -> None:
    """Add a downloader middleware on the engine's side of another, whatever that one's number."""
    for name, offset in (("process_request", 0), ("process_response", 1)):
        methods = manager.methods[name]
        methods.insert(methods.index(getattr(middleware, name)) + offset, getattr(neighbour, name))


def forbid_resending(handlers: Any, scheme: str) -> None:
    """Twisted and aiohttp send a request again, past every limit, if a reused connection closes."""
    handler = handlers._get_handler(scheme)
    if hasattr(pool := getattr(handler, "_pool", None), "retryAutomatically"):
        pool.retryAutomatically = False  # type: ignore[union-attr]
    if hasattr(session := getattr(handler, "_session", None), "_retry_connection"):
        session._retry_connection = False  # type: ignore[union-attr]
