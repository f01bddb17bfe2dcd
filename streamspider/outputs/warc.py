"""Pages as WARC 1.1 records.

The records are put together here because warcio's writer spools each body through a temporary
file and parses the headers again. The tests read them back with warcio.
"""

import base64
import hashlib
import re
import uuid
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import orjson

from streamspider.outputs.delivery import EPOCH, Delivery
from streamspider.web.http import Reply

# These describe the bytes on the wire, not the decoded body that is stored.
_WIRE_HEADERS = {b"content-encoding", b"transfer-encoding", b"content-length"}
_RENAMED = b"X-Archive-Orig-"
_EVENTS_WITHOUT_PAGE = ("gone", "moved", "withdrawn", "unchanged")
_NOT_MODIFIED = b"http://netpreserve.org/warc/1.1/revisits/server-not-modified"
# The standard's other profile vouches for identical bytes, and an unchanged page may differ in
# its advertisements or its clock.
_SAME_CONTENT = b"urn:streamspider:revisit:same-content"
# Under the page's own URL, replay tools would serve the message in place of the page.
MESSAGE_URI = b"urn:streamspider:message:"
# A field of a page's record, as JSON: what `replay` needs of its message, and cannot work out.
IDENTITY_FIELD = b"StreamSpider-Identity"
IDENTITY_KEYS = ("id", "event", "depth", "digest", "rendered", "found_on")
_RESPONSE = b"application/http; msgtype=response"
_RENDERED = b"text/html; charset=utf-8"
_LINE_BREAKS = bytes.maketrans(b"\r\n\0", b"   ")
_URL = re.compile(rb"(?:[^:/]+://(?:[^/?#]*@)?([^/?#]*))?([^#]*)")


def file_record(name: str, crawl: str) -> bytes:
    """The warcinfo record that starts a file."""
    about = [
        (b"software", b"StreamSpider"),
        (b"format", b"WARC File Format 1.1"),
        (b"isPartOf", crawl.encode(errors="replace")),
        (b"robots", b"obey"),
    ]
    fields = [(b"WARC-Date", _date(None)), (b"WARC-Filename", name.encode(errors="replace"))]
    return _record(b"warcinfo", _new_id(), fields, b"application/warc-fields", _lines(about))


def records(page: Delivery) -> Iterator[bytes]:
    """A response, its request, its rendering, and the message where they do not say it all."""
    url = quote(page.url, safe="!#$%&'()*+,/:;=?@[]\\^`{|}").encode()
    date, reply, related = (b"WARC-Date", _date(page.time)), page.reply, []
    if reply and page.event == "withdrawn" and reply.status < 300:
        reply = None  # it is the very page that is not to be kept
    if reply:
        fields, capture_id = [date, (b"WARC-Target-URI", url.partition(b"#")[0])], _new_id()
        yield _capture(capture_id, [*fields, _identity(page)], reply, page.event == "unchanged")
        related = [(b"WARC-Concurrent-To", capture_id)]
        content_type = b"application/http; msgtype=request"
        head = _request_head(url, reply)
        yield _record(b"request", _new_id(), fields + related, content_type, head)
        if reply.rendered and page.event in ("new", "changed"):
            about = [(b"WARC-Target-URI", url), (b"WARC-Refers-To", capture_id), _identity(page)]
            yield _record(b"conversion", _new_id(), [date, *about], _RENDERED, reply.rendered)
    if reply is None or page.event in _EVENTS_WITHOUT_PAGE:
        fields = [date, (b"WARC-Target-URI", MESSAGE_URI + url), *related]
        yield _record(b"metadata", _new_id(), fields, b"application/json", page.line)


def _identity(page: Delivery) -> tuple[bytes, bytes]:
    message = page.message()
    return IDENTITY_FIELD, orjson.dumps({k: message[k] for k in IDENTITY_KEYS if k in message})


def _capture(
    identity: bytes, fields: list[tuple[bytes, bytes]], reply: Reply, is_revisit: bool
) -> bytes:
    if reply.address:
        fields.append((b"WARC-IP-Address", reply.address.encode()))
    if is_revisit and reply.status == 304:
        # With no headers of its own, it is replayed with the page's, and not as a bare 304.
        return _record(b"revisit", identity, [*fields, (b"WARC-Profile", _NOT_MODIFIED)], _RESPONSE)
    fields.append((b"WARC-Payload-Digest", _digest(reply.body)))
    if is_revisit:
        fields.append((b"WARC-Profile", _SAME_CONTENT))
        return _record(b"revisit", identity, fields, _RESPONSE, _response_head(reply))
    if reply.skipped:
        fields.append((b"WARC-Truncated", b"unspecified"))
    return _record(b"response", identity, fields, _RESPONSE, _response_head(reply), reply.body)


def _response_head(reply: Reply) -> bytes:
    length = b"%d" % len(reply.body)
    headers = [
        (_RENAMED + name if name.lower() in _WIRE_HEADERS else name, value)
        for name, values in reply.headers.items()
        for value in values
        if not (name.lower() == b"content-length" and value == length)
    ]
    headers.append((b"Content-Length", length))
    # Readers know only these two status lines.
    version = b"HTTP/1.0" if reply.http_version.endswith("1.0") else b"HTTP/1.1"
    reason = reply.reason.translate(_LINE_BREAKS)
    return b"%s %d %s\r\n%s\r\n" % (version, reply.status, reason, _lines(headers))


def _request_head(url: bytes, reply: Reply) -> bytes:
    parts = _URL.match(url)
    host, target = parts.groups(b"") if parts else (b"", b"")
    headers = [
        (name, b"(hidden)" if name.lower() in (b"authorization", b"cookie") else value)
        for name, value in reply.request_headers
        if name.lower() != b"proxy-authorization"
    ]
    if not any(name.lower() == b"host" for name, _ in headers):
        headers.insert(0, (b"Host", host))
    return b"GET /%s HTTP/1.1\r\n%s\r\n" % (target.removeprefix(b"/"), _lines(headers))


def _record(
    kind: bytes,
    identity: bytes,
    fields: list[tuple[bytes, bytes]],
    content_type: bytes,
    *block: bytes,
) -> bytes:
    header = [
        (b"WARC-Type", kind),
        (b"WARC-Record-ID", identity),
        *fields,
        (b"WARC-Block-Digest", _digest(*block)),
        (b"Content-Type", content_type),
        (b"Content-Length", b"%d" % sum(map(len, block))),
    ]
    return b"".join([b"WARC/1.1\r\n", _lines(header), b"\r\n", *block, b"\r\n\r\n"])


def _lines(fields: Iterable[tuple[bytes, bytes]]) -> bytes:
    return b"".join((b"%s: %s" % field).translate(_LINE_BREAKS) + b"\r\n" for field in fields)


def _digest(*parts: bytes) -> bytes:
    digest = hashlib.sha1(usedforsecurity=False)
    for part in parts:
        digest.update(part)
    return b"sha1:" + base64.b32encode(digest.digest())


def _new_id() -> bytes:
    return f"<{uuid.uuid4().urn}>".encode()


def _date(milliseconds: int | None) -> bytes:
    if milliseconds is None:
        moment = datetime.now(UTC)
    else:
        moment = EPOCH + timedelta(milliseconds=milliseconds)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z").encode()
