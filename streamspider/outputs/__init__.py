"""Where pages go: RabbitMQ, files and search indexes, behind one small interface."""

from streamspider.outputs.base import Destination
from streamspider.outputs.fanout import Outputs

__all__ = ["Destination", "Outputs"]
