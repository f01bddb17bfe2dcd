"""A folder with a Markdown file for each page that the site offers now.

All workers write to it. Each file is written and synced aside, and then moved into place under a
lock, unless a later fetch has got there first. A removed page leaves a tombstone for that purpose.
"""

import errno
import fcntl
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from streamspider.outputs.base import Destination, Settle
from streamspider.outputs.delivery import Delivery, fetch_time
from streamspider.outputs.disk import BATCH_BYTES, DiskOutput
from streamspider.outputs.front_matter import (
    STAMP_WITHIN,
    front_matter,
    markdown_file,
    read_stamp,
    stamp_of,
)
from streamspider.outputs.page_paths import page_key, page_path
from streamspider.outputs.pagefile import make_folder, sync_folder
from streamspider.rules.crawl_keys import REMOVALS

FOLDER = "markdown"
OWN_FOLDER = ".streamspider"  # no host's folder starts with a dot
_BATCH_PAGES = 256
_SYNCS_AT_ONCE = 8  # a file system commits those that wait together in one go
_LOCK_PATIENCE = 10.0
_ABANDONED_AFTER = 3600.0
# Faults of one page's path, which no waiting mends.
_OF_THE_PATH = {errno.ENAMETOOLONG, errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.EILSEQ}


@dataclass(frozen=True, slots=True)
class _Change:
    """What one message does to the folder. Its `content` is the page's file, or its tombstone."""

    page: Delivery
    file: Path
    tombstone: Path
    stamp: str
    is_removal: bool
    content: bytes | None  # None for a page without Markdown, which only outdates its file
    draft: Path


class MarkdownOutput(DiskOutput):
    """Applies each message to the folder. Applying one twice, or out of turn, does no harm."""

    def __init__(self, settle: Settle, to: Destination) -> None:
        super().__init__(settle, to, to.path or to.folder / FOLDER)
        self._own = self._folder / OWN_FOLDER
        self._drafts = self._own / "drafts"
        self._syncing = ThreadPoolExecutor(_SYNCS_AT_ONCE, "streamspider-sync")

    def describe(self) -> str:
        return f"{self._folder}/"

    def _room(self) -> tuple[int, int | None]:
        return BATCH_BYTES, _BATCH_PAGES

    # The methods below run in the thread.

    def _try_folder(self) -> None:
        super()._try_folder()
        make_folder(self._own)
        for draft in self._drafts.glob("*"):
            with suppress(FileNotFoundError):
                if draft.stat().st_mtime < time.time() - _ABANDONED_AFTER:
                    draft.unlink()

    def _commit(self, batch: list[Delivery]) -> dict[Delivery, str]:
        changes, failures = [], {}
        for number, page in enumerate(batch):
            try:
                changes.append(self._change_for(page, number))
            except ValueError as error:
                failures[page] = f"cannot be written as Markdown: {error}"
        make_folder(self._drafts)
        try:
            writes = [self._syncing.submit(_write_draft, change) for change in changes]
            for write in wait(writes).done:
                write.result()
            with _locked(self._own / "lock"):
                for change in changes:
                    try:
                        self._apply(change)
                    except OSError as error:
                        if error.errno not in _OF_THE_PATH:
                            raise
                        failures[change.page] = (
                            f"cannot be written to {change.file}: {error.strerror}"
                        )
        finally:
            for change in changes:
                change.draft.unlink(missing_ok=True)
        # Also where nothing was changed, as whoever came first may not have synced yet.
        paths = (each.tombstone for each in changes if each.is_removal)
        files = [*paths, *(each.file for each in changes if each.page not in failures)]
        folders = {folder for file in files for folder in self._folders_above(file)}
        list(self._syncing.map(_sync_if_there, {self._folder, *folders}))
        return failures

    def _close(self) -> None:
        self._syncing.shutdown()

    def _change_for(self, page: Delivery, number: int) -> _Change:
        message, identity, content = page.message(), page.id or page.url, None
        file, key = self._folder / page_path(page.url, identity), page_key(identity)
        os.fsencode(file)  # raises a ValueError in a locale that cannot spell it
        stamp = stamp_of(fetch_time(page.time) or datetime.now(UTC))
        if is_removal := page.event in REMOVALS:
            content = front_matter({"url": page.url, "fetched": stamp}).encode()
        elif isinstance(message.get("markdown"), str):
            content = markdown_file(message, stamp)
        tombstone = self._own / "removed" / key[:2] / key
        draft = self._drafts / f"{self._to.worker}-{number}"
        return _Change(page, file, tombstone, stamp, is_removal, content, draft)

    def _apply(self, change: _Change) -> None:
        """Of two versions with one time, the later to come wins, so that a replay takes effect."""
        written, removed = _stamp_in(change.file), _stamp_in(change.tombstone)
        if change.stamp < written:
            return
        if change.is_removal:
            if change.stamp > removed:
                _move(change.draft, change.tombstone)
            self._delete(change.file)
        elif change.content is None:
            if change.stamp > written and change.page.event != "unchanged":
                self._delete(change.file)
        elif change.stamp > removed:
            _move(change.draft, change.file)
            if removed:
                change.tombstone.unlink()

    def _delete(self, file: Path) -> None:
        file.unlink(missing_ok=True)
        with suppress(OSError):  # the first that is not empty ends it
            for folder in self._folders_above(file):
                with suppress(FileNotFoundError):
                    folder.rmdir()

    def _folders_above(self, file: Path) -> list[Path]:
        """The nearest first, up to the output's own, which is not among them."""
        return list(file.parents[: len(file.parts) - len(self._folder.parts) - 1])


def _write_draft(change: _Change) -> None:
    if change.content is not None:
        with change.draft.open("wb") as file:
            file.write(change.content)
            file.flush()
            os.fsync(file.fileno())


def _stamp_in(path: Path) -> str:
    with suppress(FileNotFoundError), path.open("rb") as file:
        return read_stamp(file.read(STAMP_WITHIN))
    return ""


def _move(draft: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.replace(path)


def _sync_if_there(folder: Path) -> None:
    with suppress(FileNotFoundError):
        sync_folder(folder)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    deadline = time.monotonic() + _LOCK_PATIENCE
    with path.open("ab") as lock:
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() > deadline:
                raise TimeoutError(errno.ETIMEDOUT, f"another process does not let go of {path}")
            time.sleep(0.005)
        yield
