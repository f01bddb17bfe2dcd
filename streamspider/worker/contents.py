"""Which URL each content was first seen at, across all workers."""

import asyncio

from streamspider.worker.dispatcher import Dispatcher
from streamspider.worker.tasks import Task


class Contents:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    def first_url(self, digest: bytes, url: str) -> "asyncio.Future[str]":
        """Gives `url` itself if nobody has had this content before."""
        owner: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        parcel = self._dispatcher.lane_of(digest).parcel
        parcel.batch.contents.append((digest, url))
        parcel.on_owner.append(lambda found: None if owner.done() else owner.set_result(found))
        return owner

    def disown(self, task: Task) -> None:
        """The URL no longer has the content of its last fetch, so another may be the original."""
        if task.record.is_page:
            digest = task.record.digest
            self._dispatcher.lane_of(digest).parcel.batch.disowned.append((digest, task.url))
