"""The Scrapy add-on that puts a project's spiders on the shared frontier."""

from typing import Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.settings import BaseSettings
from scrapy.utils.spider import DefaultSpider

from streamspider.logs import quieten_scrapy

_MIDDLEWARES = {
    "streamspider.middlewares.HeadersMiddleware": 390,
    "streamspider.middlewares.PermitMiddleware": 950,
    "streamspider.middlewares.RobotsMiddleware": 960,
    "streamspider.middlewares.ProxyMiddleware": 970,
}


class Addon:
    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if crawler.spidercls is DefaultSpider:
            raise NotConfigured  # `scrapy shell` and `scrapy fetch`
        return cls()

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        if settings.getbool("STREAMSPIDER_QUIET") and settings["LOG_LEVEL"] != "DEBUG":
            quieten_scrapy()

    def update_settings(self, settings: BaseSettings) -> None:
        settings.set("SCHEDULER", "streamspider.scheduler.Scheduler", "cmdline")
        settings.set("DOWNLOADER", "streamspider.downloader.PermitDownloader", "cmdline")
        base = settings["DOWNLOADER_MIDDLEWARES_BASE"]
        base.update(_MIDDLEWARES, "addon")
        base["scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware"] = None
