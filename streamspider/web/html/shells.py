"""Whether a page needs a browser: guessed from its source, and judged from what one made of it."""

import re

from streamspider.web.html.document import Document

_LONGEST_SHELL = 500
_SCRIPTS = re.compile(
    r"""<script(?![^<>]*\stype\s*=\s*["']?application/(?:ld\+)?json)|\sonload\s*=|shadowroot""",
    re.I,
)
_EMPTY_ROOT = re.compile(
    r"""\sid=["']?(?:app|root|__next|__nuxt)\b[^<>]{0,200}>\s*+</|<app-root""", re.I
)
_PLACEHOLDER = re.compile(r"loading|加载|enable javascript", re.I)


def has_scripts(html: str) -> bool:
    """Whether a browser could make anything else of this page."""
    return bool(_SCRIPTS.search(html))


def is_shell(document: Document) -> bool:
    """Whether the page looks like an empty shell that scripts are to fill."""
    text, html = document.text, document.html
    if len(text) > _LONGEST_SHELL or document.redirect or not has_scripts(html):
        return False
    return bool(_EMPTY_ROOT.search(html) or (len(text) < 60 and _PLACEHOLDER.search(text)))


def has_more_text(plain: Document, rendered: Document) -> bool:
    """Whether rendering found content that the plain page lacks."""
    return not set(rendered.text.split()) <= set(plain.text.split())
