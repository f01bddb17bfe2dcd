"""The item pipeline that publishes pages: to RabbitMQ, or to files."""

from functools import cached_property
from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler

from streamspider.scheduler import Scheduler


class PublishPipeline:
    """Returns at once. The URL stays leased until every output has made its page safe."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @cached_property
    def _scheduler(self) -> Scheduler:
        return Scheduler.of(self._crawler)

    def process_item(self, item: Any) -> Any:
        task = self._scheduler.current_task
        message = item if isinstance(item, dict) else ItemAdapter(item).asdict()
        reply = task.permit.reply if task else None
        self._scheduler.worker.publish(message, task, reply)
        return item
