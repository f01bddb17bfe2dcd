"""One replay: it lists what the files hold, and then sends the newest version of each page."""

import asyncio
import os
import secrets
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from streamspider.control.replay.captures import Capture
from streamspider.control.replay.newest import Newest
from streamspider.control.replay.page_files import SUFFIXES, StoredFile, page_files
from streamspider.control.replay.rereading import Message, completed, reread_in_child
from streamspider.control.replay.today import Today
from streamspider.control.results import MOST_LISTED
from streamspider.errors import ExtractionError, InputError
from streamspider.extract.children import Children
from streamspider.outputs import Outputs
from streamspider.servers.deployment import Deployment

_MOST_BUFFERED = 32 * 2**20
_GRACE = 2.0
_POLL = 0.01


@dataclass(slots=True)
class Replayed:
    """What a replay has done. The fields are the JSON keys."""

    name: str
    outputs: str = ""
    files: int = 0
    pages: int = 0  # read again, and sent
    copied: int = 0  # sent as they were stored, for want of a body
    removed: int = 0
    older: int = 0
    denied: int = 0
    failed: int = 0
    damaged: int = 0
    problems: list[str] = field(default_factory=list)


class Replay:
    """`stage`, `done` and `total` say how far it is."""

    def __init__(
        self,
        deployment: Deployment,
        today: Today,
        paths: Sequence[Path],
        warn: Callable[[str], None],
    ) -> None:
        """With no `paths`, the crawl's own page files. Files that appear later are not read."""
        self._today, self._rules, self._warn = today, today.rules, warn
        name, wanted = self._rules.name, deployment.outputs_for(self._rules)
        folder = deployment.pages_folder(name)
        # An archive holds what the site sent, which no extraction changes.
        self._kinds = [kind for kind in wanted if kind != "warc"]
        if not self._kinds:
            raise InputError(
                "A replay writes no WARC, and there is no other output. Add one, "
                "as in --set outputs=jsonl."
            )
        if not (files := page_files(paths or [folder] * folder.is_dir())):
            raise InputError(
                f"There is no page file ({', '.join(SUFFIXES)}) in "
                f"{' or '.join(map(str, paths or [folder]))}. Name the files to replay."
            )
        self._files = [StoredFile(file, self._rules) for file in files]
        self._outputs = Outputs(deployment.destination(name, f"replay-{secrets.token_hex(3)}"))
        self.result = Replayed(name, files=len(files))
        self.stage, self.done, self.total = "Reading", 0, sum(file.size for file in self._files)

    async def run(self) -> None:
        """If it is cancelled, what has been sent stays, and no file is left torn."""
        async with AsyncExitStack() as resources:
            await self._outputs.open(self._kinds)
            resources.push_async_callback(self._outputs.close, _GRACE)
            self.result.outputs = self._outputs.describe()
            with Newest.open(self._rules, self._files) as newest:
                for done in newest.list(self._damaged):
                    self.done = done
                    await asyncio.sleep(0)
                self.result.older = newest.versions.older
                self.stage, self.done, self.total = "Replaying", 0, newest.versions.pages
                await self._send_all(newest)
            while self._outputs.buffered:
                await asyncio.sleep(_POLL)

    async def _send_all(self, newest: Newest) -> None:
        children = Children(_cores())
        tasks: set[asyncio.Task[None]] = set()
        try:
            for capture in newest.captures(self._fail):
                await asyncio.sleep(0)
                while self._outputs.buffered > _MOST_BUFFERED:
                    await asyncio.sleep(_POLL)
                if capture:
                    self.done += 1
                    tasks.add(asyncio.create_task(self._send(capture, children)))
                if len(tasks) >= 2 * children.count:  # so that no child waits for its next page
                    ended, tasks = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                    await asyncio.gather(*ended)
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await children.close()

    async def _send(self, capture: Capture, children: Children) -> None:
        stored, rules = capture.message, self._rules
        if capture.is_removal:
            return self._write(completed(stored), "removed", stored["event"] not in rules.events)
        if not (policy := self._today.policy(capture)):
            self.result.denied += 1
        elif time := await self._today.removed_at(capture.url, stored["time"]):
            removal = {"url": stored["url"], "id": stored["id"], "time": time, "event": "gone"}
            self._write(completed(removal), "removed", is_for_mirrors=True)
        elif capture.body is None:
            self._write(completed(stored), "copied")
        else:
            try:
                message = await reread_in_child(capture, policy, rules, children)
            except ExtractionError as error:
                return self._fail(capture.url, str(error))
            if message:
                self._write(message, "pages")
            else:
                self.result.denied += 1
        return None

    def _write(self, message: Message, count: str, is_for_mirrors: bool = False) -> None:
        message["crawl"], done = self._rules.name, partial(self._written, message["url"], count)
        try:
            self._outputs.write(message, None, done, self._rules, is_for_mirrors)
        except TypeError as error:
            self._fail(message["url"], f"it cannot be written as JSON: {error}")

    def _written(self, url: str, count: str, failure: str | None) -> None:
        if failure:
            self._fail(url, failure)
        else:
            setattr(self.result, count, getattr(self.result, count) + 1)

    def _damaged(self, problem: str) -> None:
        self.result.damaged += 1
        self._report(problem)

    def _fail(self, url: str, why: str) -> None:
        self.result.failed += 1
        self._report(f"{url}: {why.rstrip('.')}.")

    def _report(self, problem: str) -> None:
        self._warn(problem)
        if len(self.result.problems) < MOST_LISTED:
            self.result.problems.append(problem)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
