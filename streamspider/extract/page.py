"""From a body to all that the crawl and its consumers take from it: a page or a document."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import orjson
from xxhash import xxh3_64_digest

from streamspider.errors import ExtractionError
from streamspider.rules import Policy
from streamspider.web.document_types import document_type, file_url
from streamspider.web.forms import Form, find_forms
from streamspider.web.html.digest import digest_of
from streamspider.web.html.document import MAX_LINKS, Document, parse
from streamspider.web.html.tree import Tree
from streamspider.web.media import is_html, is_xml
from streamspider.web.robots import TOKEN

MADE_FIELDS = (
    *("html", "charset", "content_type"),
    *("title", "language", "text", "markdown", "metadata", "fields"),
)

# Past these, a page would hold up the worker's downloads: a usual one for some 50 ms.
_HEAVY_SIZE, _HEAVY_TAGS = 2_000_000, 50_000
_HEAVY_SIZE_TO_EXTRACT, _HEAVY_TAGS_TO_EXTRACT = 700_000, 12_000
_HEAVY_TAGS_TO_SELECT = 2_000  # a selector such as `dt ~ dd` takes cubic time


class Source(NamedTuple):
    """A body, and what its response's headers and the crawl add. See `parse` for those."""

    body: bytes
    url: str
    content_type: str
    is_html: bool = True
    robots_tags: Sequence[str] = ()
    link_headers: Sequence[str] = ()
    token: str = TOKEN
    opt_outs: bool = False
    disposition: str = ""
    lists_images: bool = False
    needs_link_text: bool = False
    sought: Sequence[str] = ()


@dataclass(slots=True)
class Extraction:
    """What has been read of a body. `fields` is its record, if its pattern asks for one."""

    document: Document
    policy: Policy
    content_type: str
    fields: dict[str, Any] | None = None
    _content: dict[str, Any] = field(default_factory=dict)
    failure: str = ""  # why its extraction failed. If it did, only its links are to be used
    forms: Sequence[Form] = ()  # its search forms, if its pattern submits them

    def made(self) -> dict[str, Any]:
        """Its part of the message. Text is made only now, as most revisits need none."""
        if self.failure:
            raise ExtractionError(self.failure)
        document = self.document
        if tree := document.tree:
            document.tree, self._content = None, _content_of(tree, document, self.policy)
        return {
            "html": document.html if self.policy.html else "",
            "charset": document.charset,
            "content_type": self.content_type,
            **self._content,
            **({} if self.fields is None else {"fields": self.fields}),
        }


def is_heavy(html: bytes, policy: Policy) -> bool:
    """Whether a page is to be read in a child process, as every document is."""
    size, tags = _HEAVY_SIZE, _HEAVY_TAGS
    if policy.extracts:
        size = _HEAVY_SIZE_TO_EXTRACT
        tags = _HEAVY_TAGS_TO_SELECT if policy.fields or policy.follow else _HEAVY_TAGS_TO_EXTRACT
    return len(html) > size or (len(html) > tags * len(b"<p>") and html.count(b"<") > tags)


def read(source: Source, policy: Policy) -> Extraction:
    """Raises `ExtractionError` for a document that cannot be read."""
    return _read_html(source, policy) if source.is_html else _read_document(source, policy)


def read_whole(source: Source, policy: Policy) -> Extraction:
    """For a child process, since a tree cannot leave it, and the worker must not build one."""
    page = read(source._replace(lists_images=True), policy)
    if page.failure:
        page.document.tree = None
    else:
        page.made()
    if source.needs_link_text:
        page.document.anchors()
    return page


def kind_of(
    url: str, content_type: str, body: bytes, types: Sequence[str], disposition: str = ""
) -> str | None:
    """Which of `types` a body is. HTML always counts, for its links."""
    if types != ("html",):
        kind = document_type(file_url(url, disposition), content_type, body)
        if kind in types:
            return kind
    return "html" if is_html(content_type, body) else None


def _parse(source: Source, policy: Policy) -> Document:
    return parse(
        source.body,
        source.url,
        source.content_type,
        source.robots_tags,
        source.token,
        policy.ignore,
        source.link_headers,
        source.opt_outs,
        content=policy.content,
        keeps_tree=policy.extracts,
        is_searched=bool(policy.fields or policy.follow),
        lists_images=source.lists_images,
        sought=source.sought,
    )


def _read_html(source: Source, policy: Policy) -> Extraction:
    document = _parse(source, policy)
    media_type = "application/xhtml+xml" if is_xml(source.content_type) else "text/html"
    page = Extraction(document, policy, media_type)
    if policy.forms:
        page.forms = find_forms(document.html, document.base, document.charset)
    if policy.fields or policy.follow:
        _select(page, document.tree)
    return page


def _read_document(source: Source, policy: Policy) -> Extraction:
    from streamspider.extract.documents import convert
    from streamspider.extract.language import language_of

    file = convert(source.body, source.content_type, source.url, source.disposition)
    digest = xxh3_64_digest(f"{file.title}\0{file.text}".encode(errors="replace"))
    # What the headers say, such as noindex, holds for a document as for an empty page.
    empty = _parse(source._replace(body=b"", content_type=""), Policy())
    document = replace(
        empty, charset=file.charset, title=file.title, text=file.text, digest=digest, core=digest
    )
    _add_links(document, file.links)
    language = language_of(file.text) or language_of(file.title)
    content: dict[str, Any] = {"title": file.title, "language": language, "text": file.text}
    content |= {"markdown": file.markdown} if policy.markdown else {}
    content |= {"metadata": file.metadata} if policy.metadata else {}
    page = Extraction(document, policy, file.content_type, None, content)
    if (policy.fields or policy.follow) and file.content_type.endswith("json"):
        from streamspider.extract.jsonld import exact_integer

        _select(page, json.loads(file.text, parse_int=exact_integer))
    return page


def _select(page: Extraction, value: Any) -> None:
    from streamspider.extract.fields import Scope

    scope, document = Scope(value), page.document
    try:
        _add_links(document, scope.links(page.policy.follow))
        page.fields = scope.record(page.policy.fields) if page.policy.fields else None
    except ExtractionError as error:
        page.failure = str(error)
    if page.fields:
        # Pages that differ only in a field are neither the same version nor each other's copies.
        record = orjson.dumps(page.fields, option=orjson.OPT_SORT_KEYS)
        document.core = xxh3_64_digest(document.core + record)
        document.digest = digest_of(document.core, document.blocks)


def _add_links(document: Document, links: Sequence[str]) -> None:
    room = MAX_LINKS - len(document.hrefs)
    document.hrefs += links[:room]
    document.links_cut += max(0, len(links) - room)


def _content_of(tree: Tree, document: Document, policy: Policy) -> dict[str, Any]:
    made: dict[str, Any] = {}
    if policy.metadata:
        from streamspider.extract.metadata import read_metadata

        made["metadata"] = read_metadata(tree, document.base, document.charset)
    if not (policy.text or policy.markdown):
        return made
    from streamspider.extract.language import language_of
    from streamspider.extract.main_text import main_text

    declared = (root.attrs.sget("lang") if (root := tree.parser.root) else "") or ""
    tree.remove(policy.ignore)
    title = tree.title or _first_heading(tree)
    written = main_text(
        tree, document.base, document.charset, content=policy.content, markdown=policy.markdown
    )
    language = language_of(written.text, declared) or language_of(title, declared)
    made = {"title": title, "language": language} | made
    made |= {"text": written.text} if policy.text else {}
    return made | ({"markdown": written.markdown} if policy.markdown else {})


def _first_heading(tree: Tree) -> str:
    heading = tree.parser.css_first("h1")
    return " ".join(heading.text().split()) if heading else ""
