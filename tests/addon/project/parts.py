import json
import os
from dataclasses import dataclass
from pathlib import Path

import scrapy
from twisted.internet.defer import succeed


class Product(scrapy.Item):
    name = scrapy.Field()


@dataclass
class Shelf:
    number: int


class AppendPipeline:
    def process_item(self, item):
        with Path(f"items-{os.getpid()}.jsonl").open("a") as file:
            file.write(json.dumps(item, sort_keys=True) + "\n")
        return item


class AgentMiddleware:
    def process_request(self, request):
        request.headers.setdefault("User-Agent", "Rotated/1.0")


class TokenMiddleware:
    """Asks the same site for something before it lets a request through."""

    @classmethod
    def from_crawler(cls, crawler):
        middleware = cls()
        middleware.crawler = crawler
        return middleware

    async def process_request(self, request):
        if url := request.meta.get("token_url"):
            response = await self.crawler.engine.download_async(scrapy.Request(url))
            request.headers["X-Token"] = response.body


class OldProcessor:
    """An `ITEM_PROCESSOR` from before Scrapy's `*_async` methods."""

    def open_spider(self, spider):
        return succeed(None)

    close_spider = open_spider

    def process_item(self, item, spider):
        return succeed(AppendPipeline().process_item(item))

    @classmethod
    def from_crawler(cls, crawler):
        return cls()
