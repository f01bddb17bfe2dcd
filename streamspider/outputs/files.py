"""Pages into files that only grow, and are rotated by size."""

import logging
from datetime import UTC, datetime

from streamspider.outputs.base import Destination, Settle
from streamspider.outputs.columns import Columns
from streamspider.outputs.delivery import Delivery
from streamspider.outputs.disk import BATCH_BYTES, DiskOutput
from streamspider.outputs.formats import FORMATS, Format, csv_format
from streamspider.outputs.pagefile import PageFile
from streamspider.rules import Rules

logger = logging.getLogger(__name__)

MOST_ROWS = 2**20 - 1  # what a sheet of Excel holds below its headings


class FileOutput(DiskOutput):
    """One worker's files of one format."""

    def __init__(self, settle: Settle, to: Destination, file_format: Format) -> None:
        super().__init__(settle, to, to.folder)
        self._format = file_format
        self._file: PageFile | None = None

    def describe(self) -> str:
        return str(self._folder / f"*{self._format.suffix}")

    def _room(self) -> tuple[int, int | None]:
        return min(BATCH_BYTES, self._to.rotate_size - (self._file.size if self._file else 0)), None

    # The methods below run in the thread.

    def _commit(self, batch: list[Delivery]) -> dict[Delivery, str]:
        """Write the whole batch or none of it. Returns the pages that cannot be encoded."""
        chunks, failures = self._format.encode_each(batch)
        if not chunks:
            return failures
        try:
            if self._file is not None and self._file.deleted:
                self._close()
            if self._file is None:
                name = (
                    f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-{self._to.worker}{self._format.suffix}"
                )
                chunks.insert(0, self._format.header(name, self._to.crawl))
                self._file = PageFile(self._folder / name)
            self._file.append(chunks)
        except BaseException:
            # What a failed sync left in the file cannot be trusted, so the retry starts a new one.
            self._close()
            raise
        if self._file.size >= self._to.rotate_size:
            self._close()
        return failures

    def _close(self) -> None:
        if self._file is not None:
            if self._file.deleted:
                logger.warning(
                    "%s was deleted while pages were written to it, and those pages are gone. "
                    "To fetch them again, run `streamspider reset` and start over.",
                    self._file.path,
                )
            self._file.close()
            self._file = None


class CsvOutput(FileOutput):
    """CSV files. A new one begins when the columns change, or when a sheet could hold no more."""

    def __init__(self, settle: Settle, to: Destination) -> None:
        super().__init__(settle, to, FORMATS["csv"])
        self._rules: Rules | None = None
        self._columns = self._ruled_columns = Columns()
        self._rows = 0

    def _room(self) -> tuple[int, int | None]:
        return super()._room()[0], MOST_ROWS - self._rows

    def _commit(self, batch: list[Delivery]) -> dict[Delivery, str]:
        columns, rules = self._columns, batch[-1].rules
        if rules and rules is not self._rules:
            self._rules, ruled = rules, Columns.of(rules)
            if ruled != self._ruled_columns:
                columns = self._ruled_columns = ruled
        # A page may have been read under the rules before, or have been through a pipeline.
        columns = columns.with_fields_of(page.message() for page in batch)
        if columns != self._columns:
            self._close()
            self._columns, self._format = columns, csv_format(columns)
        failures = super()._commit(batch)
        if self._file:
            self._rows += len(batch) - len(failures)
        if self._rows >= MOST_ROWS:
            self._close()
        return failures

    def _close(self) -> None:
        super()._close()
        self._rows = 0
