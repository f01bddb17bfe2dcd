"""Hands each page to every output, and says when it is safe in all of them."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import orjson

from streamspider.errors import InputError
from streamspider.outputs.base import Destination, Output
from streamspider.outputs.delivery import Delivery
from streamspider.outputs.files import CsvOutput, FileOutput
from streamspider.outputs.formats import FORMATS
from streamspider.outputs.loop import LoopOutput
from streamspider.outputs.markdown import MarkdownOutput
from streamspider.outputs.named_file import NamedCsvOutput, NamedFileOutput
from streamspider.outputs.pagefile import repair_folder
from streamspider.rules import Rules
from streamspider.rules.output_names import LOOP, MIRRORS, OUTPUTS, output_kind, output_path
from streamspider.web.http import Reply

logger = logging.getLogger(__name__)

# Letting go of a healthy file or connection takes a moment, even when the time to flush is up.
RELEASE_TIMEOUT = 1.0


class Outputs:
    """The outputs of one worker. Use it from one event loop.

    `buffered` is the number of bytes accepted and not yet done. Nothing here bounds it: the
    caller stops writing when it is too high.
    """

    def __init__(self, to: Destination) -> None:
        self._to, self.buffered = to, 0
        self._outputs: dict[str, Output] = {}
        self._retiring: dict[Output, asyncio.Task[None]] = {}
        self._closed = False

    @property
    def trouble(self) -> str | None:
        """What pages are waiting for now, if an output is out of order."""
        troubles = (each.trouble for each in self._outputs.values() if each.trouble)
        return "; ".join(dict.fromkeys(troubles)) or None

    @property
    def take_pages(self) -> bool:
        """Whether more pages would get anywhere now."""
        return all(output.takes_pages for output in self._outputs.values())

    @property
    def down_for(self) -> float:
        """Seconds for which an output has been out of this worker's reach."""
        starts = [each.down_since for each in self._outputs.values() if each.down_since]
        return time.monotonic() - min(starts) if starts else 0.0

    def describe(self) -> str:
        """Where pages go, without any password."""
        return " and ".join(output.describe() for output in self._outputs.values()) or "nowhere"

    async def open(self, kinds: Sequence[str]) -> None:
        """Check each output, and repair the files of dead workers.

        Raises ServerError or InputError if an output cannot be used, and leaves none open.
        """
        outputs = {kind: self._build(kind) for kind in _checked(kinds)}
        try:
            # Repair comes first, since it may free space on a full disk.
            await asyncio.to_thread(repair_folder, self._to.folder)
            for output in outputs.values():
                await output.prepare()
        except BaseException:
            await asyncio.gather(*(output.close(RELEASE_TIMEOUT) for output in outputs.values()))
            raise
        for output in outputs.values():
            output.start()
        self._outputs = outputs

    async def switch(self, kinds: Sequence[str]) -> None:
        """Send later pages to `kinds`. An output that cannot open keeps trying.

        A dropped output finishes the pages it has. If it is out of order, they go to the
        present outputs instead, so that dropping a broken output frees the crawl.
        """
        wanted = _checked(kinds)
        if self._closed:
            return
        previous, self._outputs = self._outputs, {}
        for kind in wanted:
            if (output := previous.pop(kind, None)) is None:
                output = self._build(kind)
                output.start()
            self._outputs[kind] = output
        for kind, output in previous.items():
            self._retiring[output] = asyncio.create_task(self._retire(kind, output))

    def write(
        self,
        message: dict[str, Any],
        reply: Reply | None,
        done: Callable[[str | None], None],
        rules: Rules | None = None,
        is_for_mirrors: bool = False,
    ) -> Delivery | None:
        """Accept a page. Raises TypeError if the message cannot be serialised.

        Later, on the loop, `done(None)` says that the page is safe in every output, or
        `done(why)` that one of them can never take it. An outage only delays the call.
        For a delivery that the caller has recalled, the call says nothing.

        `rules` give a table its columns. A message that `is_for_mirrors` goes only to the outputs
        that mirror the site.
        """
        line = orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE)
        if self._closed:
            return None
        kinds = self._takers(is_for_mirrors)
        if "warc" not in kinds:
            reply = None
        identity, fetched = message.get("id"), message.get("time")
        page = Delivery(
            line=line,
            id=None if identity is None else str(identity),
            url=str(message.get("url", "")),
            time=fetched if isinstance(fetched, int) else None,
            event=message.get("event"),
            reply=reply,
            size=len(line) + (len(reply.body) + len(reply.rendered) if reply else 0),
            done=done,
            kinds=kinds,
            outputs_left=len(kinds) or 1,
            rules=rules,
            is_for_mirrors=is_for_mirrors,
        )
        self.buffered += page.size
        for kind in kinds:
            self._outputs[kind].put(page)
        if not kinds:
            asyncio.get_running_loop().call_soon(self._settle, page, None)
        return page

    async def close(self, timeout: float) -> None:
        """Flush for up to `timeout` seconds, then close. What is left never gets done."""
        if self._closed:
            return
        deadline = time.monotonic() + timeout
        try:
            while self.buffered and time.monotonic() < deadline:
                await asyncio.sleep(0.002)
        finally:
            self._closed = True
            outputs = [*self._outputs.values(), *self._retiring]
            for task in self._retiring.values():
                task.cancel()
            await asyncio.gather(*(output.close(RELEASE_TIMEOUT) for output in outputs))
        await asyncio.to_thread(repair_folder, self._to.folder)

    def _takers(self, is_for_mirrors: bool) -> tuple[str, ...]:
        if not is_for_mirrors:
            return tuple(self._outputs)
        return tuple(name for name in self._outputs if output_kind(name) in MIRRORS)

    def _build(self, name: str) -> Output:
        kind, to = output_kind(name), replace(self._to, path=output_path(name))
        if kind == "rabbitmq":
            from streamspider.outputs.rabbitmq import RabbitOutput  # pika is slow to import

            return RabbitOutput(self._settle, to)
        if kind == "opensearch":
            from streamspider.outputs.opensearch.output import OpenSearchOutput

            return OpenSearchOutput(self._settle, to)
        if kind == "sqlite":
            from streamspider.outputs.sqlite.output import SqliteOutput

            return SqliteOutput(self._settle, to)
        if kind == "markdown":
            return MarkdownOutput(self._settle, to)
        if kind == LOOP:
            return LoopOutput(self._settle, to)
        if kind == "csv":
            return (NamedCsvOutput if to.path else CsvOutput)(self._settle, to)
        return (NamedFileOutput if to.path else FileOutput)(self._settle, to, FORMATS[kind])

    async def _retire(self, kind: str, output: Output) -> None:
        while not output.idle and not output.trouble:
            await asyncio.sleep(0.05)
        for page in await output.close(RELEASE_TIMEOUT):
            given = tuple(other for other in page.kinds if other != kind)
            heirs = tuple(
                other for other in self._takers(page.is_for_mirrors) if other not in given
            )
            page.kinds = given + heirs
            page.outputs_left += len(heirs)
            for heir in heirs:
                self._outputs[heir].put(page)
            self._settle(page, None)
        del self._retiring[output]

    def _settle(self, page: Delivery, failure: str | None) -> None:
        page.failure = page.failure or failure
        page.outputs_left -= 1
        if page.outputs_left or self._closed:
            return
        self.buffered -= page.size
        # The callback may refer to the page, and a cycle would keep that until the collector ran.
        done, page.done = page.done, None
        assert done
        try:
            done(page.failure)
        except Exception:
            logger.exception("Could not finish %r", page.url)


def _checked(kinds: Sequence[str]) -> tuple[str, ...]:
    for kind in kinds:
        if output_kind(kind) not in (*OUTPUTS, LOOP):
            raise InputError(f"There is no output {kind!r}. Choose among {', '.join(OUTPUTS)}.")
    return tuple(dict.fromkeys(kinds))
