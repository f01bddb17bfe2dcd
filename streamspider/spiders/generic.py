"""The one spider that a crawl needs. What it crawls is in its rules, not in its code."""

from collections.abc import AsyncIterator
from typing import Any

from scrapy import Spider
from scrapy.settings import BaseSettings

from streamspider import tuning
from streamspider.rules import Plan, load

_HANDLER = "streamspider.handler.HttpHandler"
_DEFAULTS = {
    "CONCURRENT_REQUESTS": 1024,
    "CONCURRENT_ITEMS": 1,
    "SCRAPER_SLOT_MAX_ACTIVE_SIZE": 128 * 2**20,  # more than the largest sitemap
    "DEFAULT_REQUEST_HEADERS": {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"},
    "LOG_FORMATTER": "streamspider.logs.PageLogFormatter",
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
}
# The frontier and the HTTP client do the work of Scrapy's stock middlewares. These are set in the
# bases, so that users' own settings add to them.
_PARTS = {
    "DOWNLOAD_HANDLERS_BASE": {"http": _HANDLER, "https": _HANDLER},
    "DOWNLOADER_MIDDLEWARES_BASE": {
        "scrapy.downloadermiddlewares.httpcache.HttpCacheMiddleware": 900
    },
    "SPIDER_MIDDLEWARES_BASE": {},
    "ITEM_PIPELINES_BASE": {"streamspider.pipelines.PublishPipeline": 900},
}


class GenericSpider(Spider):
    """Takes `seeds`, `config` or `name`, and any plain key of a crawl file, as arguments."""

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
        settings["ADDONS"].setdefault("streamspider.Addon", 0)

    def plan(self) -> Plan:
        return load(self._arguments)

    async def start(self) -> AsyncIterator[Any]:
        """Yields nothing: the worker queues the seeds, in batches."""
        tuning.after_loading()
        nothing: tuple[Any, ...] = ()
        for request in nothing:
            yield request
