"""Makes the signals that nobody listens to cost nothing. Each page would send five of them."""

import asyncio
from collections import Counter
from typing import Any

from pydispatch import dispatcher
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.extensions.corestats import CoreStats


class Signalling:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler, manager = crawler, crawler.signals
        self._senders = (id(manager.sender), id(dispatcher.Any))
        self._send, self._send_async = manager.send_catch_log, manager.send_catch_log_async
        self._stat_names: dict[object, str] = {}
        self._counts: Counter[str] = Counter()

    def install(self) -> None:
        manager: Any = self._crawler.signals
        manager.send_catch_log, manager.send_catch_log_async = self.send, self.send_async
        for extension in self._crawler.extensions.middlewares:
            if type(extension) is CoreStats:
                # It listens to these only to count them.
                for name in ("response_received", "item_scraped"):
                    manager.disconnect(getattr(extension, name), getattr(signals, name))
                    self._stat_names[getattr(signals, name)] = f"{name}_count"

    def send(self, signal: object, **arguments: Any) -> list[tuple[Any, Any]]:
        return self._send(signal, **arguments) if self._is_heard(signal, arguments) else []

    async def send_async(self, signal: object, **arguments: Any) -> list[tuple[Any, Any]]:
        if self._is_heard(signal, arguments):
            return await self._send_async(signal, **arguments)
        return []

    def _is_heard(self, signal: object, arguments: dict[str, Any]) -> bool:
        if name := self._stat_names.get(signal):
            if not self._counts:
                asyncio.get_running_loop().call_soon(self._update_stats)
            self._counts[name] += 1
        for sender in self._senders:
            wanted = dispatcher.connections.get(sender)
            if wanted and (signal in wanted or dispatcher.Any in wanted):
                self._update_stats()
                return True
        return "sender" in arguments

    def _update_stats(self) -> None:
        while self._counts:
            self._crawler.stats.inc_value(*self._counts.popitem())
