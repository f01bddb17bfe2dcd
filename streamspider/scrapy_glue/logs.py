"""Keeps Scrapy's own log out of the way."""

import logging
from typing import Any

from scrapy import Request, Spider
from scrapy.http import Response
from scrapy.logformatter import LogFormatter, LogFormatterResult
from twisted.python.failure import Failure

_CHATTY = ("addons", "core.engine", "crawler", "extensions.logstats", "middleware", "utils.log")


def quieten_scrapy() -> None:
    """Filters, as Scrapy resets its loggers' levels when it starts."""
    for name in (*_CHATTY, "statscollectors"):
        logging.getLogger(f"scrapy.{name}").addFilter(_is_news)


def _is_news(record: logging.LogRecord) -> bool:
    return record.levelno > logging.INFO or str(record.msg).startswith("Received ")


class PageLogFormatter(LogFormatter):
    """Logs a page's URL instead of its HTML, and builds no record that nobody would see."""

    verbose = False

    @classmethod
    def from_crawler(cls, crawler: Any) -> "PageLogFormatter":
        formatter = cls()
        formatter.verbose = crawler.settings["LOG_LEVEL"] in ("DEBUG", logging.DEBUG)
        return formatter

    def crawled(  # type: ignore[override]
        self, request: Request, response: Response, spider: Spider
    ) -> LogFormatterResult | None:
        return super().crawled(request, response, spider) if self.verbose else None

    def scraped(  # type: ignore[override]
        self, item: Any, response: Response | Failure | None, spider: Spider
    ) -> LogFormatterResult | None:
        return super().scraped(_brief(item), response, spider) if self.verbose else None

    def dropped(
        self, item: Any, exception: BaseException, response: Any, spider: Spider
    ) -> LogFormatterResult:
        return super().dropped(_brief(item), exception, response, spider)

    def item_error(
        self, item: Any, exception: BaseException, response: Any, spider: Spider
    ) -> LogFormatterResult:
        return super().item_error(_brief(item), exception, response, spider)


def _brief(item: Any) -> Any:
    return item["url"] if isinstance(item, dict) and {"url", "html"} <= item.keys() else item
