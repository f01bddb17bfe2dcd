"""The newest version of each page that some files hold. They are read twice: first to list them."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Self

from streamspider.control.replay.captures import Capture, CutOff, Damage, Origin
from streamspider.control.replay.page_files import StoredFile
from streamspider.control.replay.versions import Versions
from streamspider.errors import ServerError
from streamspider.rules import Rules


class Newest:
    """Both readings yield after each record, so that their caller can let others run, or stop."""

    def __init__(self, versions: Versions, files: Sequence[StoredFile]) -> None:
        self.versions, self._files = versions, files

    @classmethod
    @contextmanager
    def open(
        cls, rules: Rules, files: Sequence[StoredFile], prefers_replayed: bool = False
    ) -> Iterator[Self]:
        try:
            with closing(Versions(rules, prefers_replayed)) as versions:
                yield cls(versions, files)
        except sqlite3.Error as error:
            raise ServerError(
                f"The list of pages cannot be kept in a temporary file: {error}. "
                "Set TMPDIR to a folder with room."
            ) from None

    def list(self, on_damage: Callable[[str], None]) -> Iterator[int]:
        """Yields how many bytes have been read."""
        done = 0
        for index, file in enumerate(self._files):
            for number, record in enumerate(file.records(), 1):
                try:
                    if capture := record():
                        self.versions.add(capture, index, number)
                except Damage as damage:
                    if not (isinstance(damage, CutOff) and file.is_unfinished):
                        on_damage(f"{file.place(number)}: {damage}.")
                yield done + file.position
            done += file.size
        for _ in self.versions.choose():
            yield done

    def captures(self, on_loss: Callable[[str, str], None]) -> Iterator[Capture | None]:
        """With their bodies, and None for each record passed. `on_loss` gets a URL, and why."""
        index, at, record = None, 0, None
        for file, number, capture in self.versions.newest():
            if file is None:
                yield capture
                continue
            if file != index:
                index, at, records = file, 0, self._files[file].records()
            while at < number:
                at, record = at + 1, next(records, None)
                yield None
            try:
                found = record and record()
            except Damage:
                found = None
            # A revisit's body may be that of another URL.
            if found and found.body and (found.url == capture.url or found.payload_digest):
                stored = found.message if found.origin == Origin.MESSAGE else {}
                message = stored | capture.message
                yield replace(found, url=capture.url, origin=capture.origin, message=message)
            else:
                on_loss(capture.url, f"{self._files[file].path} has changed meanwhile")
