"""What a message does to a search index."""

import time
from dataclasses import dataclass
from typing import Any, Self

from streamspider.outputs.delivery import Delivery, fetch_time
from streamspider.rules.crawl_keys import REMOVALS


@dataclass(frozen=True, slots=True)
class Revision:
    """A page's version, or its removal.

    The greatest `time` wins. At an equal time a removal does, and otherwise the later to come, so
    that a replay takes effect.
    """

    id: str
    url: str
    time: int
    is_removal: bool
    message: dict[str, Any]

    @classmethod
    def of(cls, page: Delivery) -> Self | None:
        """None if it only says that the page is as it was, as after a 304."""
        message = page.message()
        if page.event == "unchanged" and not searchable_text(message):
            return None
        fetched = page.time if fetch_time(page.time) else None
        stamp = time.time_ns() // 1_000_000 if fetched is None else int(fetched)
        return cls(page.id or page.url, page.url, stamp, page.event in REMOVALS, message)

    def tombstone(self) -> dict[str, Any]:
        """What is kept of a removed page, so that a late repeat cannot bring it back."""
        reason = self.message.get("reason")
        return {
            "id": self.id,
            "url": self.url,
            "time": self.time,
            "event": self.message["event"],
            "reason": reason if isinstance(reason, str) else None,
        }


def searchable_text(message: dict[str, Any]) -> str:
    texts = message.get("text"), message.get("markdown")
    return next((text for text in texts if isinstance(text, str)), "")
