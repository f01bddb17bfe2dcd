"""Keeps a worker's reader in step with the crawl."""

from collections.abc import Callable

from streamspider.strategies import load_strategy
from streamspider.web.traps.novelty import Novelty
from streamspider.worker.dispatcher import Dispatcher
from streamspider.worker.joining import log_changes
from streamspider.worker.notices import Notices
from streamspider.worker.offerer import Offerer
from streamspider.worker.reader import Reader


class Readers:
    """A reader caches what Redis has confirmed, so new rules or an outage call for a new one."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        offerer: Offerer,
        notices: Notices,
        on_new_mode: Callable[[], None],
    ) -> None:
        self._dispatcher, self._offerer, self._notices = dispatcher, offerer, notices
        self._on_new_mode = on_new_mode
        self._strategy_of: object = None
        self.start_over()

    @property
    def current(self) -> Reader:
        old, new = self._reader.versioned_rules, self._dispatcher.frontier.versioned_rules
        if old is not new or self._era != self._dispatcher.era:
            self._renew()
            if old is not new:
                log_changes(old.rules, new.rules)
                if old.rules.mode != new.rules.mode:
                    self._on_new_mode()
        return self._reader

    def start_over(self) -> None:
        self._novelty = Novelty()
        self._renew()

    def _renew(self) -> None:
        dispatcher, book = self._dispatcher, self._dispatcher.frontier.versioned_rules
        if (book.rules.strategy, book.rules.focus) != self._strategy_of:
            self._strategy = load_strategy(book.rules.strategy, book.rules.focus)
            self._strategy_of = book.rules.strategy, book.rules.focus
        self._era: int = dispatcher.era
        self._reader: Reader = Reader(
            book, dispatcher, self._offerer, self._novelty, self._notices, self._strategy
        )
