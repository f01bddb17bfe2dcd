"""The one spider that a crawl needs. What it crawls is in its rules, not in its code."""

from collections.abc import AsyncIterator
from typing import Any

from scrapy import Spider
from scrapy.settings import BaseSettings

from streamspider.rules import Plan, load
from streamspider.scrapy_glue import tuning
from streamspider.scrapy_glue.installing import HANDLER, install
from streamspider.web.http import DEFAULT_HEADERS

_DEFAULTS = {
    "CONCURRENT_REQUESTS": 1024,
    "CONCURRENT_ITEMS": 1,
    "SCRAPER_SLOT_MAX_ACTIVE_SIZE": 2**62,  # the worker's own memory budget does this job
    "DEFAULT_REQUEST_HEADERS": DEFAULT_HEADERS,
    "LOG_FORMATTER": "streamspider.scrapy_glue.logs.PageLogFormatter",
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
}
# The frontier and the transport do the work of Scrapy's stock middlewares. These are set in the
# bases, so that users' own settings add to them.
_PARTS = {
    "DOWNLOAD_HANDLERS_BASE": {"http": HANDLER, "https": HANDLER},
    "DOWNLOADER_MIDDLEWARES_BASE": {
        "scrapy.downloadermiddlewares.httpcache.HttpCacheMiddleware": 900
    },
    "SPIDER_MIDDLEWARES_BASE": {},
    "ITEM_PIPELINES_BASE": {"streamspider.pipelines.PublishPipeline": 900},
}
_MIDDLEWARES = {
    "middlewares.HeadersMiddleware": 390,
    "middlewares.PermitMiddleware": 950,
    "middlewares.RobotsMiddleware": 960,
    "middlewares.ProxyMiddleware": 970,
    "scrapy_glue.foreign_addresses.AddressMiddleware": 980,
}


class GenericSpider(Spider):
    """Crawls by its rules, and publishes pages. It installs its own parts, in any project.

    Its arguments are `seeds`, `config` or `name`, and any plain key of a crawl file.
    """

    name = "generic"

    def __init__(self, **arguments: Any) -> None:
        # `name` names the crawl, so the arguments are not made attributes as usual.
        super().__init__()
        self._arguments = arguments

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        tuning.before_loading()
        super().update_settings(settings)
        settings.setdict(_DEFAULTS, "addon")
        settings.setdict(_PARTS, "spider")
        install(settings, "streamspider.scrapy_glue.generic_adapter.GenericAdapter", _MIDDLEWARES)

    def plan(self) -> Plan:
        return load(self._arguments)

    async def start(self) -> AsyncIterator[Any]:
        """Yields nothing: the worker queues the seeds, in batches."""
        tuning.after_loading()
        nothing: tuple[Any, ...] = ()
        for request in nothing:
            yield request
