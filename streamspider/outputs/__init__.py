"""Where pages go: RabbitMQ, JSONL and WARC, behind one small interface."""

from streamspider.outputs.fanout import Outputs
from streamspider.outputs.page import Exchange

__all__ = ["Exchange", "Outputs"]
