"""The pages in a WARC file, ours or another tool's.

warcio parses each record. Its iterator is not used, since that ends silently at damage.
"""

import io
import logging
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, BinaryIO

from warcio.bufferedreaders import ChunkedDataReader
from warcio.exceptions import ArchiveLoadFailed
from warcio.recordloader import ArcWarcRecordLoader

from streamspider.control.replay.captures import (
    Capture,
    CutOff,
    Damage,
    Origin,
    Record,
    capture_of_message,
    checked_object,
    damaged,
)
from streamspider.extract.page import kind_of
from streamspider.outputs.delivery import EPOCH, fetch_time
from streamspider.outputs.warc import IDENTITY_FIELD, MESSAGE_URI
from streamspider.transports.base import FetchError
from streamspider.transports.http1.codings import decode_body
from streamspider.web.document_types import may_be_document
from streamspider.web.media import media_kind
from streamspider.web.urls import canonical, escape_non_ascii, resolve, resolve_route

# It warns of each URL with a space, and mends it.
logging.getLogger("warcio").setLevel(logging.ERROR)

_STEP = 2**16
_LONGEST_HEAD = 2**20
_MESSAGE_PER_BODY = 8
_PAGE_STATUSES = (200, 203)


class WarcReader:
    def __init__(self, stream: BinaryIO, largest: int, types: Sequence[str]) -> None:
        self._stream, self._largest, self._types = stream, largest, types
        self._loader = ArcWarcRecordLoader(verify_http=False)
        # As a crawl reads them. warcio would take a name or a URL in GBK for Latin-1.
        self._loader.http_parser.decode_header = escape_non_ascii
        self._head_room = 0

    def records(self) -> Iterator[Record]:
        """After damage, this looks for the start of the next record."""
        is_lost = False
        while True:
            try:
                if not (line := self._stream.readline(_STEP)):
                    return
                if line.startswith(b"WARC/"):
                    is_lost = False
                    yield self._next(line)
                elif not (line.isspace() or is_lost):
                    raise Damage("it does not start as a record does")
            except Damage as damage:
                is_lost = True
                yield damaged(damage)

    # These two are the stream that warcio reads.

    def read(self, size: int) -> bytes:
        return self._stream.read(size)

    def readline(self, size: int = _LONGEST_HEAD) -> bytes:
        line = self._stream.readline(min(size, self._head_room + 1))
        self._head_room -= len(line)
        if self._head_room < 0:
            raise Damage("its headers have no end")
        if not line and size:
            raise CutOff
        return line

    def _next(self, first_line: bytes) -> Record:
        self._head_room = _LONGEST_HEAD
        try:
            record = self._loader.parse_record_stream(self, first_line, "warc")
        except (ArchiveLoadFailed, EOFError, AttributeError):  # the last, if it has no target
            raise Damage("its headers are not those of a record") from None
        if record.length is None:
            raise Damage("it has no Content-Length")
        block, limit = record.raw_stream, self._largest
        limit *= _MESSAGE_PER_BODY if record.rec_type == "metadata" else 1
        content, is_whole = block.read(limit), not block.limit
        while block.limit:
            if not block.read(_STEP):
                raise CutOff
        return partial(self._capture, record, content, is_whole)

    def _capture(self, record: Any, content: bytes, is_whole: bool) -> Capture | None:
        fields, head = record.rec_headers, record.http_headers
        target = fields.get_header("WARC-Target-URI") or ""
        if record.rec_type == "metadata" and target.startswith(MESSAGE_URI.decode()):
            return capture_of_message(content)
        identity = fields.get_header(IDENTITY_FIELD.decode())
        is_rendered = bool(identity) and record.rec_type == "conversion"
        url = resolve_route(target) if is_rendered else resolve(target)
        if not url or not (
            is_rendered or record.rec_type == "resource" or (head and record.rec_type != "request")
        ):
            return None
        code = head.get_statuscode() if head else "200"
        status = int(code) if code.isascii() and code.isdigit() and len(code) == 3 else 0
        message = {"url": url, "time": _time_of(fields.get_header("WARC-Date")), "status": status}
        origin = Origin.RESPONSE
        if identity:
            message, origin = checked_object(identity) | message, Origin.OUR_RESPONSE
            if message.get("event") not in ("new", "changed"):
                return None  # its whole message follows
            if message.get("rendered") and not is_rendered:
                return None  # it is only the shell, and the page follows
        elif status not in _PAGE_STATUSES:
            return _removal(url, message, head.get_header("Location"))
        content_type = (head.get_header("Content-Type") if head else record.content_type) or ""
        capture = Capture(url, message, origin, None, content_type)
        capture.payload_digest = fields.get_header("WARC-Payload-Digest") or ""
        if record.rec_type == "revisit":
            return capture
        is_likely = media_kind(content_type) in ("html", "unknown", "xml")
        if not (identity or is_likely or may_be_document(url, content_type, self._types)):
            return None
        body = self._decoded(url, head, content, is_whole)
        capture.disposition = named = "".join(_all(head, "content-disposition")[-1:])
        if not (body and (identity or kind_of(url, content_type, body, self._types, named))):
            return None
        if not is_whole or len(body) > self._largest:
            raise Damage(f"{url} is larger than max_size")
        if fields.get_header("WARC-Truncated") or fields.get_header("WARC-Segment-Number"):
            raise Damage(f"only a part of {url} was stored")
        capture.body = body
        capture.robots_tags, capture.link_headers = _all(head, "x-robots-tag"), _all(head, "link")
        return capture

    def _decoded(self, url: str, head: Any, content: bytes, is_whole: bool) -> bytes:
        """One byte more than the largest, if it is larger."""
        if any("chunked" in value.lower() for value in _all(head, "transfer-encoding")):
            content = ChunkedDataReader(io.BytesIO(content)).read()
        codings = ",".join(_all(head, "content-encoding")).lower().encode().replace(b",", b" ")
        try:
            return decode_body(content, codings.split(), self._largest + 1, True, not is_whole)
        except FetchError as error:
            raise Damage(f"{url}: {error}") from None


def _all(head: Any, name: str) -> list[str]:
    return [value for key, value in (head.headers if head else ()) if key.lower() == name]


def _time_of(date: str | None) -> int:
    try:
        moment = datetime.fromisoformat(date or "")
        time = (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // timedelta(milliseconds=1)
    except ValueError:
        time = -1
    if not fetch_time(time):
        raise Damage("its WARC-Date is no time")
    return time


def _removal(url: str, message: dict[str, Any], location: str | None) -> Capture | None:
    """Only what a crawl believes at once. A 403, say, may have been a ban."""
    if message["status"] in (404, 410):
        return Capture(url, message | {"event": "gone"}, Origin.STATUS)
    target = resolve(location, url) if location and message["status"] in (301, 308) else None
    if target and canonical(target) != canonical(url):
        return Capture(url, message | {"event": "moved", "moved_to": target}, Origin.STATUS)
    return None
