"""Every use of Scrapy's private parts. They are checked at start-up, so a rename is a clear error.

Replacing a method that no longer exists would not fail: Scrapy would go its own way, and no lease
would ever end.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from functools import partial
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

import scrapy
from scrapy import Item, Request, signals
from scrapy.core.scraper import Slot
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from scrapy.http.cookies import CookieJar
from scrapy.pipelines import ItemPipelineManager
from scrapy.utils.asyncgen import as_async_generator
from twisted.python.failure import Failure

from streamspider.errors import InputError
from streamspider.scrapy_glue.cancellation import as_error, as_failure

PRIVATE_PARTS = {
    "engine": ("_start", "_start_request_processing", "_start_scheduled_request"),
    "engine._slot": ("add_request", "remove_request", "nextcall.schedule"),
    "engine.downloader": (
        *("handlers._get_handler", "handlers._schemes", "handlers._notconfigured"),
        "middleware.methods",
        "middleware.download_async",
    ),
    "engine.scraper": (
        *("_scrape", "_check_if_closing", "_process_spidermw_output_async", "concurrent_items"),
        *("call_spider_async", "handle_spider_error", "handle_spider_output_async"),
    ),
    "Slot": ("add_response_request", "next_response_request_deferred", "finish_response"),
    "Pipelines": ("process_item_async",),
    "CookieJar": ("_cookies",),
    "Item": ("_values",),
    "Response": ("_body",),
}
_OUTPUTS_IN_A_ROW = 200  # then the loop gets a turn, to renew leases and to send those requests
_HANDLERS = "scrapy.core.downloader.handlers."
_NEVER_RESEND = ("base", "_base_http", "_base_streaming", "_httpx", "http2")
_RESEND_SWITCHES = {"_pool": "retryAutomatically", "_session": "_retry_connection"}


class Engine:
    """Scrapy's engine, with the hooks that it lacks."""

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self._engine: Any = crawler.engine
        self._scraper: Any = self._engine.scraper
        self.downloader: Any = self._engine.downloader

    def check(self) -> None:
        """Raises an `InputError` if this Scrapy lacks a part. Call it while the spider opens."""
        classes = {"Slot": Slot, "Pipelines": ItemPipelineManager, "CookieJar": CookieJar}
        roots = SimpleNamespace(engine=self._engine, Item=Item(), Response=Response, **classes)
        for part in (f"{owner}.{name}" for owner, names in PRIVATE_PARTS.items() for name in names):
            try:
                attrgetter(part)(roots)
            except AttributeError:
                raise _lacking(part) from None

    def forbid_resending(self) -> None:
        """Twisted and aiohttp send a request again, past every limit, if its connection closes."""
        for scheme in ("http", "https"):
            handler = self._handler_for(scheme)
            modules = {kind.__module__ for kind in type(handler).__mro__}
            may_resend = any(
                name.startswith(_HANDLERS) and name.removeprefix(_HANDLERS) not in _NEVER_RESEND
                for name in modules
            )
            for client, switch in _RESEND_SWITCHES.items():
                if hasattr(getattr(handler, client, None), switch):
                    setattr(getattr(handler, client), switch, False)
                    may_resend = False
            if may_resend:
                raise _lacking(f"a way to keep {type(handler).__name__} from resending requests")

    def _handler_for(self, scheme: str) -> Any:
        """Scrapy goes on without one that cannot load, and each site then seems to be failing."""
        handlers = self.downloader.handlers
        if (handler := handlers._get_handler(scheme)) is None and scheme in handlers._schemes:
            raise InputError(
                f"The download handler {handlers._schemes[scheme]} for {scheme} cannot be loaded: "
                f"{handlers._notconfigured[scheme].rstrip('.')}. Check DOWNLOAD_HANDLERS."
            )
        return handler

    def wake(self) -> None:
        """Have the engine ask the scheduler now, and not at its next five-second tick."""
        if self._engine.running and self._engine._slot:
            self._engine._slot.nextcall.schedule()

    def when_running(self, callback: Callable[[], None]) -> None:
        """`callback` is called once everything has opened. No signal comes that late."""
        begin = self._engine._start_request_processing

        def tell_and_begin() -> Any:
            callback()
            return begin()

        self._engine._start_request_processing = tell_and_begin

    def after_pausing(self, changed: Callable[[], None]) -> None:
        """`changed` is called after `engine.pause()` and `engine.unpause()`."""

        def and_tell(method: Callable[[], None]) -> None:
            method()
            changed()

        for name in ("pause", "unpause"):
            setattr(self._engine, name, partial(and_tell, getattr(self._engine, name)))

    def around_closing(self, begins: Callable[[], None], failed: Callable[[], bool]) -> None:
        """`begins` is called before the engine waits for open requests.

        If `failed()` is true afterwards, `scrapy crawl` exits with status 1.
        """
        close = self._engine.close_spider_async

        async def close_and_tell(*, reason: str = "cancelled") -> None:
            begins()
            await close(reason=reason)
            if failed():
                # This is the one sign of failure, short of a traceback, that the command looks for.
                self.crawler.spider = None

        self._engine.close_spider_async = close_and_tell

    def around_start(self, wrap: Callable[[AsyncIterator[Any]], AsyncIterator[Any]]) -> None:
        """Filter the output of `start()`, after the spider middlewares."""
        self._engine._start = wrap(self._engine._start)

    def put_before(self, middleware: Any, neighbour: Any) -> None:
        """Add a downloader middleware on the engine's side of another, whatever its number."""
        for name, offset in (("process_request", 0), ("process_response", 1)):
            methods = self.downloader.middleware.methods[name]
            place = methods.index(getattr(middleware, name)) + offset
            methods.insert(place, getattr(neighbour, name))

    def run_requests_with(
        self, start: Callable[[Request], None], cut_short: Callable[[], None]
    ) -> None:
        """Give each scheduled request to `start`, in place of the engine's chain of Deferreds.

        `cut_short` is told of a `CloseSpider`, the one exception for which no signal is sent.
        """
        scraper, handle_error = self._scraper, self._scraper.handle_spider_error

        def start_next() -> bool:
            if request := self._engine.scheduler.next_request():
                start(request)
            else:
                self.crawler.signals.send_catch_log(signals.scheduler_empty)
            return request is not None

        def spider_raised(failure: Failure, *arguments: Any) -> None:
            if isinstance(failure.value, CloseSpider):
                cut_short()
            handle_error(failure, *arguments)

        self._engine._start_scheduled_request = start_next
        scraper.handle_spider_error = spider_raised
        scraper.handle_spider_output_async = self._handle_output
        process = getattr(scraper.itemproc, "process_item_async", None)  # an old one has none
        if process and scraper.concurrent_items > 1:
            scraper.itemproc.process_item_async = partial(_process_item, process)

    def begin(self, request: Request) -> None:
        """The engine is not idle, and does not close, until `end` is called."""
        self._engine._slot.add_request(request)
        self.downloader.active.add(request)

    def end(self, request: Request) -> None:
        self._engine._slot.nextcall.schedule()
        self._engine._slot.remove_request(request)

    async def scrape(self, result: Response | Failure, request: Request) -> None:
        """Run the callback, and return when all its items have left the pipelines."""
        scraper = self._scraper
        scraper.slot.add_response_request(result, request)
        scraper.slot.next_response_request_deferred()
        try:
            if isinstance(result, Response) and not scraper.spidermw.middlewares:
                await self._call_back(result, request)
            else:
                await scraper._scrape(result, request)
        except asyncio.CancelledError as error:
            scraper.handle_spider_error(as_failure(as_error(error)), request, result)
        finally:
            scraper.slot.finish_response(result, request)
            scraper._check_if_closing()

    async def _call_back(self, response: Response, request: Request) -> None:
        """With no spider middleware, a callback's output needs none of their wrapping."""
        try:
            output = await self._scraper.call_spider_async(response, request)
        except Exception as error:
            self._scraper.handle_spider_error(as_failure(error), request, response)
        else:
            await self._scraper.handle_spider_output_async(output, request, response)

    async def _handle_output(self, result: Any, request: Request, response: Any) -> None:
        """Only an item that may run beside others gets a task.

        Scrapy starts `CONCURRENT_ITEMS` tasks for each response, whatever its callback yields.
        """
        scraper, outputs, items = self._scraper, 0, set[asyncio.Task[None]]()
        most = scraper.concurrent_items

        async def process(output: Any) -> None:
            try:
                await scraper._process_spidermw_output_async(output, response)
            except Exception as error:  # the rest of the output goes on
                scraper.handle_spider_error(as_failure(error), request, response)

        try:
            async for output in as_async_generator(result):
                if most == 1 or isinstance(output, Request):
                    await process(output)
                else:
                    if len(items) >= most:
                        _, items = await asyncio.wait(items, return_when=asyncio.FIRST_COMPLETED)
                    items.add(asyncio.create_task(process(output)))
                if not (outputs := outputs + 1) % _OUTPUTS_IN_A_ROW:
                    await asyncio.sleep(0)
        except asyncio.CancelledError as error:
            scraper.handle_spider_error(as_failure(as_error(error)), request, response)
        except Exception as error:
            scraper.handle_spider_error(as_failure(error), request, response)
        if items:
            await asyncio.wait(items)


def cookies_under(jar: Any, domain: str) -> Iterable[Any]:
    """The cookies that a jar has filed under exactly this domain."""
    return (each for named in jar._cookies.get(domain, {}).values() for each in named.values())


def fill_item(item: Item, fields: dict[str, Any]) -> None:
    """Set fields whether or not they are declared: some classes declare them as they are set."""
    item._values.update(fields)


def replace_body(message: Request | Response, body: bytes) -> None:
    """In place, since Scrapy holds a request or a response for as long as it is under way."""
    message._body = body


def forget_environment_proxy(request: Request) -> bool:
    """Whether Scrapy took the request's proxy from the environment. It will not say so again."""
    return bool(request.meta.pop("_scheme_proxy", False))


def _lacking(part: str) -> InputError:
    return InputError(
        f"StreamSpider cannot run on this Scrapy ({scrapy.__version__}), which lacks {part}. "
        "Install the version of Scrapy that StreamSpider requires, or upgrade StreamSpider."
    )


async def _process_item(process: Callable[[Any], Awaitable[Any]], item: Any) -> Any:
    try:
        return await process(item)
    except asyncio.CancelledError as error:
        raise as_error(error) from error
