"""Hands a worker's messages to the outputs, and keeps their URLs leased until they are safe."""

import logging
from dataclasses import dataclass, field
from typing import Any

from streamspider.frontier.admin.progress import counted
from streamspider.frontier.lease import Lease
from streamspider.outputs import Outputs
from streamspider.outputs.delivery import Delivery
from streamspider.processing.messages import Message
from streamspider.processing.processor import Processor
from streamspider.reasons import Reason
from streamspider.rules.crawl_keys import REMOVALS
from streamspider.transports.memory import Reservation, Stage
from streamspider.web.http import Reply
from streamspider.worker.client import BatchingClient
from streamspider.worker.recorder import Recorder

logger = logging.getLogger(__name__)

_PATIENCE = 5.0  # with an output that is down, or the `lease` if that is shorter


@dataclass
class Publisher:
    """What the item pipeline calls."""

    _outputs: Outputs
    _client: BatchingClient
    _processor: Processor
    _reservation: Reservation
    _recorder: Recorder
    published: int = 0
    removed: int = 0  # from the mirrors alone, as `events` does not ask for such messages
    _waiting: dict[Delivery, Lease] = field(default_factory=dict)

    def publish(
        self,
        message: Message,
        lease: Lease | None,
        reply: Reply | None,
        is_for_mirrors: bool = False,
    ) -> None:
        """Returns at once. `reply` is for the outputs that archive the response itself."""
        is_removal = is_for_mirrors and message["event"] in REMOVALS

        def done(failure: str | None) -> None:
            self._reservation.move(Stage.PUBLISHING, self._outputs.buffered)
            assert delivery
            if delivery.is_recalled:
                return
            if not failure:
                self.removed += is_removal
                self.published += not is_removal
                self._client.count(lease, "messages")
                self._recorder.note_page(message)
                if lease and not is_for_mirrors:
                    lease.messages += 1
            elif lease:
                self._processor.handler_for(lease).fail_locally(lease, failure, Reason.OUTPUT)
            else:
                logger.error("Could not publish an item: %s", failure)
            if lease:
                del self._waiting[delivery]
                lease.release()

        rules = self._client.versioned_rules.rules
        delivery = self._outputs.write(message, reply, done, rules, is_for_mirrors)
        self._reservation.move(Stage.PUBLISHING, self._outputs.buffered)
        if lease:
            lease.is_published = True
            lease.retain()
            if delivery:
                self._waiting[delivery] = lease

    def hand_over_to(self, peers: list[dict[str, Any]]) -> None:
        """While an output is down, return the waiting pages' URLs if a peer can publish them.

        With no such peer they stay here, since fetching them again would gain nothing.
        """
        patience = min(_PATIENCE, self._client.versioned_rules.rules.lease)
        if self._outputs.down_for < patience:
            return
        if all(peer["trouble"] or peer["suspended"] for peer in peers):
            return
        # A lease that is still in the pipelines could yet be given another outcome.
        stuck = {page: lease for page, lease in self._waiting.items() if lease.is_closed}
        for page, lease in stuck.items():
            page.is_recalled = True
            del self._waiting[page]
            lease.start_again()
            lease.release()
        if stuck:
            urls = counted(len(set(stuck.values())), "URL")
            logger.info("Handing %s back, for a worker whose outputs work.", urls)
