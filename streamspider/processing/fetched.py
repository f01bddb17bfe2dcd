"""A response as processing sees it, whichever spider and transport it came through."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from io import FileIO
from tempfile import TemporaryFile

from xxhash import xxh3_64_intdigest

from streamspider.extract.page import Extraction
from streamspider.frontier.entries import Health
from streamspider.processing.jars import Jar
from streamspider.web.http import REDIRECTS, Headers, header
from streamspider.web.media import is_html
from streamspider.web.stand_ins import StandIn, is_challenge, stand_in_target
from streamspider.web.urls import escape_non_ascii, resolve_location

_NO_CONTENT = (204, 205)
# All that a body is read with.
_READ_HEADERS = (
    b"Content-Type Content-Disposition Link Refresh X-Robots-Tag Tdm-Reservation".split()
)
_RANGE_FROM_START = re.compile(r"bytes[ =]0-([0-9]{1,18})/([0-9]{1,18})", re.IGNORECASE)


@dataclass
class Fetched:
    """A response, as the downloader middlewares left it."""

    status: int
    headers: Headers
    body: bytes
    time: int  # epoch milliseconds
    health: int = Health.GOOD  # what the frontier has been told of the site
    proxy: str | None = None
    on_body: Callable[[bytes], None] = lambda body: None  # gives it to whoever else holds the body
    on_rendering: Callable[[bytes], None] = lambda html: None  # and this, what is published of it
    on_page: Callable[[Extraction], None] = lambda page: None  # and this, what is read of it
    is_rendered: bool = False
    script_cookies: Sequence[bytes] = ()  # as Set-Cookie values, for a script's redirect
    agent: str = ""  # that it was asked for with, if it may be rendered
    jar: Jar | None = None  # if its cookies are kept

    @contextmanager
    def spooled(self) -> Iterator[None]:
        """Meanwhile the body is in a temporary file, and not in memory, if the disk has room."""
        with ExitStack() as stack:
            with suppress(OSError):
                file = stack.enter_context(TemporaryFile(buffering=0))
                if file.write(self.body) == len(self.body):
                    self._set_body(b"")
                    stack.callback(lambda: self._set_body(_whole(file)))
            yield

    def _set_body(self, body: bytes) -> None:
        self.body = body
        self.on_body(body)

    @property
    def has_content(self) -> bool:
        return self.status not in _NO_CONTENT

    @cached_property
    def is_html(self) -> bool:
        return self.has_content and is_html(self.content_type, self.body)

    @cached_property
    def content_type(self) -> str:
        """The last one. If that has no parameters, an earlier one of its type gives the charset."""
        last = header(self.headers, b"Content-Type")
        for value in self.headers.get(b"Content-Type", ())[-2::-1]:
            if (earlier := value.decode("latin-1")).lower().startswith(f"{last.lower()};"):
                return earlier
        return last

    @cached_property
    def checksum(self) -> int:
        """Responses that have the same one are read alike."""
        head = [self.status, *map(self.headers.get, _READ_HEADERS)]
        return xxh3_64_intdigest(self.body, xxh3_64_intdigest(repr(head).encode()))

    @property
    def disposition(self) -> str:
        values = self.headers.get(b"Content-Disposition")
        return escape_non_ascii(values[-1]) if values else ""

    @property
    def is_challenge(self) -> bool:
        return is_challenge(self.status, self.headers)

    def leads_to_login(self, url: str) -> bool:
        """Whether it redirects a request for `url` to what looks like a login form."""
        locations = self.headers.get(b"Location") if self.status in REDIRECTS else None
        target = locations and resolve_location(locations[-1], url)
        return bool(target and stand_in_target(url, target) is StandIn.LOGIN)

    @property
    def is_partial(self) -> bool:
        """Whether a 206 holds less than the whole. Some caches send all under that status."""
        span = _RANGE_FROM_START.fullmatch(header(self.headers, b"Content-Range"))
        return not span or int(span[1]) + 1 < int(span[2])


def _whole(file: FileIO) -> bytes:
    file.seek(0)
    return file.readall()
