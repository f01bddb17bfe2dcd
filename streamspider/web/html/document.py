"""What the crawler needs from an HTML page, from one parse."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from streamspider.web import tdmrep
from streamspider.web.charsets import decode
from streamspider.web.html import stubs, xhtml
from streamspider.web.html.content import prune
from streamspider.web.html.data import stated_data
from streamspider.web.html.digest import digest_of, digest_parts
from streamspider.web.html.directives import header_directives, meta_directives
from streamspider.web.html.highlighting import without_highlighting
from streamspider.web.html.links import find_links, link_texts
from streamspider.web.html.pictures import media_sources
from streamspider.web.html.text import media_by_stretch, take_text
from streamspider.web.html.tree import Query, Tree
from streamspider.web.media import is_xml
from streamspider.web.robots import TOKEN
from streamspider.web.urls import resolve, without_route

MAX_LINKS = 50_000
MAX_FEEDS = 20

_BASES = Query(hinted={"base[href]": r"<base[\s/>]"})
_ROBOTS_TAGS = Query(hinted={"meta[name][content]": r"content\s*=[^<>]*no(?:index|follow|ne)"})
_OPT_OUT_TAGS = Query(hinted={"meta[name][content]": "noai|tdm-reservation"})
_PASSWORDS = Query(hinted={'input[type="password" i]': r"""type\s*=\s*["']?password"""})


@dataclass(slots=True)
class Document:
    """A parsed page: its links, text and directives, taken at once so that one parse serves.

    `hrefs`, `feeds`, `actions`, `canonical` and `redirect` are raw: resolve them against `base`,
    in `charset`. `redirect` is set if the page does nothing but send a browser on. `actions` are
    the links whose markup says that they act, which are not in `hrefs`. `text` is the content's,
    side blocks included. `digest` is `digest_of(core, blocks)`.
    """

    url: str
    html: str = field(repr=False)
    charset: str
    base: str
    hrefs: list[str]
    links_cut: int
    feeds: list[str]
    noindex: bool
    nofollow: bool
    title: str
    text: str = field(repr=False)
    digest: bytes
    core: bytes = b""
    blocks: tuple[bytes, ...] = ()
    canonical: str = ""
    redirect: str = ""
    actions: list[str] = field(default_factory=list)
    asks_password: bool = False
    noai: bool = False
    tdm_reservation: bool | None = None  # of its meta tags
    content_type: str = ""
    holds: Sequence[str] = ()  # those of the selectors in `sought` that match
    ignore: Sequence[str] = ()
    tree: Tree | None = field(default=None, repr=False, compare=False)  # whole, if asked for
    _images: list[str] | None = field(default=None, repr=False, compare=False)
    _link_texts: dict[str, list[str]] | None = field(default=None, repr=False, compare=False)

    @property
    def images(self) -> list[str]:
        """The raw sources of the content's images, players and frames. This may parse again."""
        if self._images is None:
            tree = build_tree(self.html, self.content_type)
            tree.remove(self.ignore)
            prune(tree)
            self._images = media_sources(tree)
        return self._images

    def anchors(self) -> list[tuple[str, str]]:
        """Each of `hrefs` with its text, alt and title. The first call parses the page again."""
        if self._link_texts is None:
            self._link_texts = link_texts(build_tree(self.html, self.content_type), MAX_LINKS)
        texts = {href: iter(found) for href, found in self._link_texts.items()}
        return [(href, next(texts[href], "") if href in texts else "") for href in self.hrefs]


def build_tree(html: str, content_type: str = "") -> Tree:
    """The tree of a page's text, by the rules of its content type."""
    return _tree_of(html.encode("utf-8", "replace"), content_type)


def parse_tree(html: str) -> LexborHTMLParser:
    """The page's tree, built in bounded time whatever the markup."""
    return build_tree(html).parser


def check_selector(text: str) -> None:
    """Raise `ValueError` unless this is a CSS selector."""
    try:
        parse_tree("").css(text)
    except (SelectolaxError, UnicodeError):
        raise ValueError(f"{text!r} is not a CSS selector") from None


def parse(
    body: bytes,
    url: str,
    content_type: str = "",
    robots_tags: Sequence[str] = (),
    token: str = TOKEN,
    ignore: Sequence[str] = (),
    link_headers: Sequence[str] = (),
    opt_outs: bool = False,
    *,
    content: str = "",
    keeps_tree: bool = False,
    is_searched: bool = False,
    lists_images: bool = False,
    sought: Sequence[str] = (),
) -> Document:
    """Read a page. Any bytes give a document.

    `robots_tags` and `link_headers` are the values of X-Robots-Tag and Link headers. What the
    selectors of `ignore` match is no content, though its links are links. The tags for `noai` and
    `tdm_reservation` are looked for only with `opt_outs`. What the selector `content` matches is
    never furniture. `is_searched` says that other selectors will run on the kept tree.
    `lists_images` spares `images` a second parse.
    """
    html, charset = decode(body, content_type)
    is_clean = charset == "utf-8" and "\ufffd" not in html
    source = body.removeprefix(b"\xef\xbb\xbf") if is_clean else html.encode()
    if not (ignore or content or is_searched or sought):
        source = without_highlighting(source, keeps_lines=keeps_tree)
    tree = _tree_of(source, content_type)
    whole = tree.copy() if keeps_tree else None
    holds = [selector for selector in sought if tree.parser.css_first(selector)]

    links = find_links(tree, link_headers)
    departures = stubs.find_departures(tree)
    hrefs = links.hrefs + departures.targets
    base = without_route(url)
    for node in tree.find(_BASES)[:1]:
        base = resolve(node.attrs.sget("href"), url, charset) or base
    directives, reservations = header_directives(robots_tags, token), []
    for node in (opt_outs and tree.find(_OPT_OUT_TAGS)) or tree.find(_ROBOTS_TAGS):
        name = node.attrs.sget("name").strip().lower()
        if name in ("robots", token.lower()):
            directives |= meta_directives(node.attrs.sget("content"))
        elif name == tdmrep.NAME:
            reservations.append(node.attrs.sget("content"))

    tree.remove(ignore)
    title, data = tree.title, stated_data(tree)
    prune(tree, tree.parser.css(content) if content else ())
    images = media_sources(tree) if lists_images else None
    stretches = take_text(tree)
    text = "\n".join([stretch.text for stretch in stretches if stretch.text])
    core, blocks = digest_parts(
        title, stretches, data, partial(media_by_stretch, tree, len(stretches))
    )
    redirect = departures.certain
    if redirect and (
        resolve(redirect, base, charset) in (None, url) or not stubs.is_stub(tree, text)
    ):
        redirect = ""
    return Document(
        url=url,
        html=html,
        charset=charset,
        base=base,
        hrefs=hrefs[:MAX_LINKS],
        links_cut=max(0, len(hrefs) - MAX_LINKS),
        feeds=links.feeds[:MAX_FEEDS],
        noindex="noindex" in directives or "none" in directives,
        nofollow="nofollow" in directives or "none" in directives,
        title=title,
        text=text,
        digest=digest_of(core, blocks),
        core=core,
        blocks=blocks,
        canonical=links.canonical,
        redirect=redirect,
        actions=links.actions[:MAX_LINKS],
        asks_password=bool(tree.find(_PASSWORDS)),
        noai="noai" in directives,
        tdm_reservation=tdmrep.reservation(reservations) if reservations else None,
        content_type=content_type,
        holds=holds,
        ignore=ignore,
        tree=whole,
        _images=images,
    )


def _tree_of(source: bytes, content_type: str) -> Tree:
    return Tree(xhtml.as_html(source) if is_xml(content_type) else source)
