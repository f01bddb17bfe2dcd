"""The Scrapy add-on that puts a project's spiders on the shared frontier."""

import os
from typing import Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.settings import BaseSettings

from streamspider.logs import quieten_scrapy
from streamspider.spiders.generic import GenericSpider

_GENERIC_MIDDLEWARES = {
    "streamspider.middlewares.HeadersMiddleware": 390,
    "streamspider.middlewares.PermitMiddleware": 950,
    "streamspider.middlewares.RobotsMiddleware": 960,
    "streamspider.middlewares.ProxyMiddleware": 970,
}
# After the usual places of a project's own agents and proxies, and before HttpProxyMiddleware.
_PROJECT_MIDDLEWARES = {"streamspider.foreign.middlewares.CrawlFileMiddleware": 745}
_SLOW_TO_IMPORT = {
    "TELNETCONSOLE_ENABLED": "scrapy.extensions.telnet.TelnetConsole",
    "REMOTE_CONTROL_ENABLED": "scrapy.extensions.remote_control.RemoteControl",
}
_REDIS_ADDRESS = ("REDIS_URL", "REDIS_HOST", "REDIS_PORT", "REDIS_DB")


class Addon:
    def __init__(self, is_generic: bool) -> None:
        self._is_generic = is_generic

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        is_generic = issubclass(crawler.spidercls, GenericSpider)
        # `scrapy shell` has no spider yet. `fetch`, `parse` and `check` replace its `start`.
        is_tool = crawler.spider is None or crawler.spidercls.start.__module__.startswith(
            "scrapy.commands."
        )
        if is_tool and not is_generic:
            raise NotConfigured
        return cls(is_generic)

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        if settings.getbool("STREAMSPIDER_QUIET") and settings["LOG_LEVEL"] != "DEBUG":
            quieten_scrapy()
        # scrapy-redis's spiders and pipeline must find the same server as the frontier does.
        for name in _REDIS_ADDRESS:
            if os.environ.get(name) and not settings[name]:
                settings.set(name, os.environ[name], settings.getpriority(name) or "addon")

    def update_settings(self, settings: BaseSettings) -> None:
        settings.set("SCHEDULER", "streamspider.scheduler.Scheduler", "cmdline")
        for switch, extension in _SLOW_TO_IMPORT.items():
            if not settings.getbool(switch):
                settings["EXTENSIONS_BASE"].pop(extension, None)
        base = settings["DOWNLOADER_MIDDLEWARES_BASE"]
        base["scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware"] = None
        if self._is_generic:
            settings.set("DOWNLOADER", "streamspider.downloader.PermitDownloader", "cmdline")
            base.update(_GENERIC_MIDDLEWARES, "addon")
        else:
            downloader = "streamspider.foreign.downloader.ProjectDownloader"
            settings.set("DOWNLOADER", downloader, "cmdline")
            base.update(_PROJECT_MIDDLEWARES, "addon")
