"""Takes each scheduled request through Scrapy's downloader and scraper, as one coroutine.

The engine does the same with a chain of Deferreds and five tasks, which is slow, and no signal
tells when it is over. Middlewares, pipelines and signals run here as they do there.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.log import logformatter_adapter
from twisted.python.failure import Failure

from streamspider.cancellation import as_error, with_errors

if TYPE_CHECKING:
    from streamspider.scheduler import Scheduler

logger = logging.getLogger(__name__)
_engine_logger = logging.getLogger("scrapy.core.engine")


class Runner:
    def __init__(self, crawler: Crawler, scheduler: "Scheduler") -> None:
        self._crawler, self._engine, self._scheduler = crawler, crawler.engine, scheduler
        self._running: set[asyncio.Task[None]] = set()
        scraper = self._engine.scraper
        self._handle_error = scraper.handle_spider_error
        self._handle_output = scraper.handle_spider_output_async

    def install(self) -> None:
        engine: Any = self._engine
        engine._start_scheduled_request = self._start_next
        engine.scraper.handle_spider_error = self._spider_raised
        if self._crawler.settings.getint("CONCURRENT_ITEMS") == 1:
            engine.scraper.handle_spider_output_async = self._output_in_turn
        else:
            engine.scraper.handle_spider_output_async = self._output_in_parallel
            pipelines = engine.scraper.itemproc
            if hasattr(pipelines, "process_item_async"):  # an older ITEM_PROCESSOR has none
                pipelines.process_item_async = partial(_process_item, pipelines.process_item_async)

    def start(self, request: Request) -> None:
        assert self._engine._slot
        self._engine._slot.add_request(request)
        self._engine.downloader.active.add(request)
        running = asyncio.ensure_future(self._run(request))
        self._running.add(running)
        running.add_done_callback(self._running.discard)

    def _start_next(self) -> bool:
        request = self._scheduler.next_request()
        if request is None:
            self._crawler.signals.send_catch_log(signals.scheduler_empty)
            return False
        self.start(request)
        return True

    def _spider_raised(
        self, failure: Failure, request: Request, response: Response | Failure
    ) -> None:
        """`spider_error` is sent for every exception but this one."""
        if isinstance(failure.value, CloseSpider):
            self._scheduler.cut_short(request)
        self._handle_error(failure, request, response)

    async def _run(self, request: Request) -> None:
        engine, scheduler, slot = self._engine, self._scheduler, self._engine._slot
        assert slot
        scheduler.enter(scheduled := request)
        try:
            result = await self._download(request)
            while isinstance(result, Request) and scheduler.take_over(request, result):
                request = result
                await asyncio.sleep(0)  # a middleware may do this for ever
                result = await self._download(request)
            if isinstance(result, Request):
                engine.crawl(result)
            elif not scheduler.requests.withholds(result):
                await self._scrape(result, request)
        except Exception:
            result = Failure()  # type: ignore[no-untyped-call]
            logger.exception("Error while processing %s", request)
        scheduler.processed(request, result)
        slot.nextcall.schedule()
        slot.remove_request(scheduled)

    async def _download(self, request: Request) -> Response | Request | Failure:
        engine, spider = self._engine, self._crawler.spider
        assert spider
        try:
            result: Response | Request = await engine.downloader.download(request)  # type: ignore[attr-defined]
        except Exception:
            return Failure()  # type: ignore[no-untyped-call]
        if isinstance(result, Response):
            result.request = result.request or request
            if line := engine.logformatter.crawled(result.request, result, spider):
                _engine_logger.log(*logformatter_adapter(line), extra={"spider": spider})
            self._crawler.signals.send_catch_log(
                signals.response_received, response=result, request=result.request, spider=spider
            )
        return result

    async def _scrape(self, result: Response | Failure, request: Request) -> None:
        scraper = self._engine.scraper
        assert scraper.slot
        scraper.slot.add_response_request(result, request)
        scraper.slot.next_response_request_deferred()
        try:
            if isinstance(result, Response) and not scraper.spidermw.middlewares:
                await self._call_back(result, request)
            else:
                await scraper._scrape(result, request)
        except asyncio.CancelledError as error:
            scraper.handle_spider_error(Failure(as_error(error)), request, result)  # type: ignore[no-untyped-call]
        finally:
            scraper.slot.finish_response(result, request)
            scraper._check_if_closing()

    async def _call_back(self, response: Response, request: Request) -> None:
        """With no spider middleware, a callback's output needs none of their wrapping."""
        scraper = self._engine.scraper
        try:
            output = await scraper.call_spider_async(response, request)
        except Exception:
            scraper.handle_spider_error(Failure(), request, response)  # type: ignore[no-untyped-call]
        else:
            await scraper.handle_spider_output_async(output, request, response)

    async def _output_in_turn(
        self,
        result: Iterable[Any] | AsyncIterator[Any],
        request: Request,
        response: Response | Failure,
    ) -> None:
        """With one item at a time, a callback's output needs no queue and no tasks."""
        scraper = self._engine.scraper
        try:
            outputs = result if isinstance(result, AsyncIterator) else as_async_generator(result)
            async for output in outputs:
                await scraper._process_spidermw_output_async(output, response)
        except Exception:
            scraper.handle_spider_error(Failure(), request, response)  # type: ignore[no-untyped-call]

    async def _output_in_parallel(
        self,
        result: Iterable[Any] | AsyncIterator[Any],
        request: Request,
        response: Response | Failure,
    ) -> None:
        outputs = with_errors(result) if isinstance(result, AsyncIterator) else result
        await self._handle_output(outputs, request, response)


async def _process_item(process: Callable[[Any], Awaitable[Any]], item: Any) -> Any:
    try:
        return await process(item)
    except asyncio.CancelledError as error:
        raise as_error(error) from error
