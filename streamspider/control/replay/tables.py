"""Reading a crawl's CSV files back, as far as rows go: every value is text, and may be cut."""

import csv
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from streamspider.control.replay.captures import Capture, CutOff, Damage, Origin, Record, damaged
from streamspider.control.replay.page_files import StoredFile
from streamspider.outputs.columns import Columns
from streamspider.outputs.front_matter import OF_METADATA
from streamspider.outputs.spreadsheet import cell
from streamspider.rules import Rules
from streamspider.web.urls import resolve_route


class StoredTable(StoredFile):
    """Its captures have no bodies."""

    def __init__(self, path: Path, rules: Rules) -> None:
        super().__init__(path, rules)
        columns = Columns.of(rules)
        self._own, self._unit = {*columns.own, *columns.long}, "row"

    def records(self) -> Iterator[Record]:
        try:
            with self.path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
                rows = csv.reader(file, strict=True)
                headings = [_text_in(heading) for heading in next(rows, ())]
                for row in rows:
                    yield partial(self._capture, headings, row)
        except csv.Error as error:
            yield damaged(CutOff() if self.is_unfinished else Damage(str(error)))
        except OSError as error:
            yield damaged(Damage(f"the file cannot be read: {error.strerror}"))

    def _capture(self, headings: list[str], row: list[str]) -> Capture | None:
        if len(row) != len(headings):
            raise CutOff if self.is_unfinished else Damage("it has not a cell for each column")
        message: dict[str, Any] = {}
        for heading, text in zip(headings, map(_text_in, row), strict=True):
            table, name = self._place_of(heading)
            if table:
                message.setdefault(table, {})[name] = text or None
            elif text:
                message[name] = text
        if message.get("event") in (None, "unchanged"):  # the first is a user's own item
            return None
        if not (url := resolve_route(message.get("url") or "")):
            raise Damage("its `url` is not an http or https URL")
        try:
            moment = datetime.fromisoformat(f"{message.pop('time_utc', None)}Z")
        except ValueError:
            raise Damage("its `time_utc` is not a time") from None
        return Capture(url, message | {"time": int(moment.timestamp()) * 1000}, Origin.ROW)

    def _place_of(self, heading: str) -> tuple[str | None, str]:
        """The table of a message that holds this column, if one does, and its key there."""
        if heading in self._own:
            return "metadata" if heading in OF_METADATA else None, heading
        table, dot, name = heading.partition(".")
        return (table, name) if dot and table in ("fields", "previous") else ("fields", heading)


def _text_in(written: str) -> str:
    """Without the mark that keeps a spreadsheet from running it."""
    return written[1:] if written.startswith("'") and cell(written[1:]) == written else written
