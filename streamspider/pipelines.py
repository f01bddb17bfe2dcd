"""The item pipeline that publishes pages: to RabbitMQ, or to files."""

from typing import Any

from itemadapter import ItemAdapter

from streamspider.scrapy_glue.context import Component, current_context
from streamspider.worker.publisher import Publisher


class PublishPipeline(Component):
    """Hands each item to the outputs, and returns. Its URL stays leased until it is safe in all."""

    def worker_opened(self, publisher: Publisher) -> None:
        self._publisher = publisher

    def process_item(self, item: Any) -> Any:
        message = item if isinstance(item, dict) else ItemAdapter(item).asdict()
        if context := current_context():
            self._publisher.publish(message, context.lease, context.reply)
        else:
            self._publisher.publish(message, None, None)
        return item
