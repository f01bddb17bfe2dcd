"""One file that the user has named, to which all of a crawl's workers append in turn."""

import codecs
import csv
import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from streamspider.outputs import spreadsheet
from streamspider.outputs.base import Destination, Settle
from streamspider.outputs.columns import Columns
from streamspider.outputs.delivery import Delivery
from streamspider.outputs.disk import BATCH_BYTES, DiskOutput
from streamspider.outputs.formats import FORMATS, Format
from streamspider.outputs.pagefile import (
    create_marker,
    make_folder,
    marker_of,
    repair_file,
    sync_folder,
    write_all,
)

_LOCK_PATIENCE, _LOCK_POLL = 10.0, 0.002


class NamedFileOutput(DiskOutput):
    """It is opened for each batch, so it may be moved away at any time, and is then begun again."""

    def __init__(self, settle: Settle, to: Destination, file_format: Format) -> None:
        assert to.path
        super().__init__(settle, to, to.path.parent)
        self._path, self._format = to.path, file_format

    def describe(self) -> str:
        return str(self._path)

    def _room(self) -> tuple[int, int | None]:
        return BATCH_BYTES, None

    # The methods below run in the thread.

    def _try_folder(self) -> None:
        super()._try_folder()
        with self._locked():
            pass

    def _commit(self, batch: list[Delivery]) -> dict[Delivery, str]:
        chunks, failures = self._format.encode_each(batch)
        with self._locked() as file:
            self._append(file, b"".join(chunks))
        return failures

    def _close(self) -> None:
        """Nothing is open between batches."""

    @contextmanager
    def _locked(self) -> Iterator[BinaryIO]:
        """The file, without what a writer that died has left of a record."""
        make_folder(self._folder)
        deadline = time.monotonic() + _LOCK_PATIENCE
        while time.monotonic() < deadline:
            with self._path.open("a+b") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    repair_file(marker_of(self._path))
                except BlockingIOError:
                    time.sleep(_LOCK_POLL)
                    continue
                if os.fstat(file.fileno()).st_nlink:  # else it was replaced before it was locked
                    yield file
                    return
        raise TimeoutError(0, f"another program does not let go of {self._path.name}")

    def _append(self, file: BinaryIO, data: bytes) -> None:
        """All of it or none. Meanwhile a marker says where the whole records end."""
        size, marker_path = file.seek(0, os.SEEK_END), marker_of(self._path)
        marker = create_marker(marker_path)
        try:
            os.pwrite(marker, b"%020d" % size, 0)
            sync_folder(self._folder)
            write_all(file.fileno(), [data])
            os.fsync(file.fileno())
            marker_path.unlink()
        except OSError:
            os.ftruncate(file.fileno(), size)
            marker_path.unlink(missing_ok=True)
            raise
        finally:
            os.close(marker)


class NamedCsvOutput(NamedFileOutput):
    """Its first row says where each value goes. A column that it lacks is added at the end."""

    def __init__(self, settle: Settle, to: Destination) -> None:
        super().__init__(settle, to, FORMATS["csv"])

    def _commit(self, batch: list[Delivery]) -> dict[Delivery, str]:
        messages, rules = [page.message() for page in batch], batch[-1].rules
        columns = (Columns.of(rules) if rules else Columns()).with_fields_of(messages)
        names = [spreadsheet.cell(heading) for heading in columns.headings()]
        records = [dict(zip(names, columns.values(each), strict=True)) for each in messages]
        while True:
            with self._locked() as file:
                headings = _headings(file)
                if headings and (missing := [name for name in names if name not in headings]):
                    self._widen(file, missing)
                    continue
                start = b"" if headings else codecs.BOM_UTF8 + spreadsheet.rows([names])
                rows = (map(record.get, headings or names) for record in records)
                self._append(file, start + spreadsheet.rows(rows))
                return {}

    def _widen(self, file: BinaryIO, names: list[str]) -> None:
        draft, quotes = self._path.with_name(f".{self._path.name}.wider"), 0
        cells = b"," + spreadsheet.rows([names])
        try:
            with draft.open("wb") as wider:
                file.seek(0)
                for line in file:
                    quotes += line.count(b'"')
                    if quotes % 2:
                        wider.write(line)
                    else:
                        wider.write(line.rstrip(b"\r\n") + cells)
                        cells = b',""' * len(names) + b"\r\n"
                wider.flush()
                os.fsync(wider.fileno())
            shutil.copymode(self._path, draft)
            draft.replace(self._path)
        finally:
            with suppress(FileNotFoundError):
                draft.unlink()


def _headings(file: BinaryIO) -> list[str]:
    file.seek(0)
    return next(csv.reader(line.decode("utf-8-sig", "replace") for line in file), [])
