"""Where a body is read: in the worker if that is quick, and otherwise in a child process."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace

from streamspider.errors import ExtractionError
from streamspider.extract.children import ChildLost, Children, Limits
from streamspider.extract.page import Extraction, Source, is_heavy, read, read_whole
from streamspider.frontier.lease import Lease
from streamspider.processing.fetched import Fetched
from streamspider.rules import Policy
from streamspider.transports.memory import SMALL_BODY, set_aside
from streamspider.web.html.directives import refresh_target
from streamspider.web.html.document import Document
from streamspider.web.http import header
from streamspider.web.urls import escape_non_ascii

_DOMAINS_BACKLOG, _WORKERS_BACKLOG = 12, 64
_LARGE_BACKLOG = 64_000_000


@dataclass
class Reading:
    """Reads pages and documents, and knows which sites send them faster than they can be read."""

    _robots_token: str
    _children: Children = field(default_factory=Children)
    _backlog: Counter[str] = field(default_factory=Counter)  # heavy bodies, by domain
    _backlog_size: int = 0

    async def read(
        self, lease: Lease, fetched: Fetched, is_html: bool, needs_link_text: bool = False
    ) -> Extraction:
        """Raises `ExtractionError`."""
        return await self._read(lease, fetched, lease.rule.policy, is_html, needs_link_text)

    async def glance(self, lease: Lease, fetched: Fetched) -> Document:
        """A page that is not going to be published, so nothing is extracted. It may raise too."""
        return (await self._read(lease, fetched, _plain(lease.rule.policy), True, False)).document

    def read_headers(self, lease: Lease, fetched: Fetched) -> Document:
        """What a response's headers say, as of an empty page."""
        policy, source = lease.rule.policy, self._source(lease, fetched, True)
        document = read(source._replace(body=b""), Policy()).document
        _adjust(document, fetched, policy)
        return document

    def is_behind_with(self, domain: str) -> bool:
        """Whether the domain's next download should wait, so that others keep their room."""
        if not (waiting := self._backlog.get(domain)):
            return False
        is_crowded = (
            self._backlog.total() >= _WORKERS_BACKLOG or self._backlog_size >= _LARGE_BACKLOG
        )
        return is_crowded or waiting >= _DOMAINS_BACKLOG

    async def close(self) -> None:
        await self._children.close()

    async def _read(
        self, lease: Lease, fetched: Fetched, policy: Policy, is_html: bool, needs_link_text: bool
    ) -> Extraction:
        if is_html and not is_heavy(fetched.body, policy):
            # A parse pushes all else out of the processor's cache, so waiting ones go in a row.
            await asyncio.sleep(0)
            page = read(self._source(lease, fetched, is_html), policy)
            await asyncio.sleep(0)
        else:
            async with self._turn(lease.claim.domain, fetched, is_html):
                source = self._source(lease, fetched, is_html, needs_link_text)
                page = await self._read_apart(source, policy)
        _adjust(page.document, fetched, lease.rule.policy)
        return page

    @asynccontextmanager
    async def _turn(self, domain: str, fetched: Fetched, is_html: bool) -> AsyncIterator[None]:
        """A body waits on disk, so that however many do, they take no other page's memory."""
        size, is_queued = len(fetched.body), bool(self._backlog)
        self._backlog[domain] += 1
        self._backlog_size += size
        try:
            async with AsyncExitStack() as stack:
                with fetched.spooled() if is_queued and size > SMALL_BODY else nullcontext():
                    set_aside(len(fetched.body))
                    await stack.enter_async_context(self._children.turn(domain, size, is_html))
                set_aside(size)
                yield
        finally:
            self._backlog -= Counter([domain])
            self._backlog_size -= size

    async def _read_apart(self, source: Source, policy: Policy) -> Extraction:
        """If a page's extraction fails, it is read again with less, to save its links."""
        limits = Limits(policy.extract_timeout, policy.extract_memory)
        try:
            return await self._children.run(read_whole, source, policy, limits=limits)
        except ExtractionError as error:
            if isinstance(error, ChildLost) or not (less := _next_best(policy, source.is_html)):
                raise
            page = await self._read_apart(source, less)
            page.failure = str(error)
            return page

    def _source(
        self, lease: Lease, fetched: Fetched, is_html: bool, needs_link_text: bool = False
    ) -> Source:
        headers = fetched.headers
        return Source(
            fetched.body,
            lease.url,
            fetched.content_type,
            is_html,
            [tag.decode("latin-1") for tag in headers.get(b"X-Robots-Tag", ())],
            [escape_non_ascii(link) for link in headers.get(b"Link", ())],
            self._robots_token,
            lease.rules.is_for_ai,
            fetched.disposition,
            needs_link_text=needs_link_text,
            sought=_sought(lease),
        )


def _sought(lease: Lease) -> list[str]:
    """The selectors that tell whether a page is whole, and whether it is a logged-in one."""
    policy, login = lease.rule.policy, lease.rules.login_for(lease.url)
    awaited = [policy.wait_for] if policy.wait_for and policy.render == "auto" else []
    return [*awaited, login.success] if login else awaited


def _plain(policy: Policy) -> Policy:
    """For a page's links, its forms and its digest alone."""
    return Policy(
        ignore=policy.ignore,
        forms=policy.forms,
        extract_timeout=policy.extract_timeout,
        extract_memory=policy.extract_memory,
    )


def _next_best(policy: Policy, is_html: bool) -> Policy | None:
    """First for all of its links, and then for those that take no selector."""
    has_more = policy.fields or (is_html and (policy.text or policy.markdown or policy.metadata))
    if policy.follow and has_more:
        return replace(_plain(policy), follow=policy.follow)
    return _plain(policy) if is_html and policy.extracts else None


def _adjust(document: Document, fetched: Fetched, policy: Policy) -> None:
    """Add what a Refresh header says, and drop what the pattern overrules."""
    if (refresh := header(fetched.headers, b"Refresh")) and (href := refresh_target(refresh)):
        document.hrefs.append(escape_non_ascii(href.encode("latin-1")))
        if not document.text:
            document.redirect = document.redirect or document.hrefs[-1]
    if not policy.robots_meta:
        document.noindex = document.nofollow = False
    if policy.actions:
        document.hrefs, document.actions = document.hrefs + document.actions, []
