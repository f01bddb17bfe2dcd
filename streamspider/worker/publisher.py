"""Hands a worker's messages to the outputs, and keeps their URLs leased until they are safe."""

import logging
from dataclasses import dataclass

from streamspider.frontier.lease import Lease
from streamspider.outputs import Outputs
from streamspider.processing.messages import Message
from streamspider.processing.processor import Processor
from streamspider.reasons import Reason
from streamspider.transports.memory import Reservation, Stage
from streamspider.web.http import Reply
from streamspider.worker.client import BatchingClient

logger = logging.getLogger(__name__)


@dataclass
class Publisher:
    """What the item pipeline calls."""

    _outputs: Outputs
    _client: BatchingClient
    _processor: Processor
    _reservation: Reservation
    published: int = 0

    def publish(self, message: Message, lease: Lease | None, reply: Reply | None) -> None:
        """Returns at once. `reply` is for the outputs that archive the response itself."""

        def done(failure: str | None) -> None:
            self._reservation.move(Stage.PUBLISHING, self._outputs.buffered)
            if not failure:
                self.published += 1
                self._client.count(lease, "messages")
            elif lease:
                self._processor.handler_for(lease).fail_locally(lease, failure, Reason.OUTPUT)
            else:
                logger.error("Could not publish an item: %s", failure)
            if lease:
                lease.release()

        self._outputs.write(message, reply, done)
        self._reservation.move(Stage.PUBLISHING, self._outputs.buffered)
        if lease:
            lease.is_published = True
            lease.retain()
