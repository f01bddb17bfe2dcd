"""Links that need not be offered again for a while."""

from collections.abc import Iterable

from streamspider.web.html.document import Document
from streamspider.web.urls import split

_NEVER_WEB = ("javascript:", "mailto:", "tel:")
_GENERATION_SIZE = 150_000
LONGEST_MEMORY = 3600.0


class LinkCache:
    """Maps the hash of a link to the time until which it is settled.

    It has two generations: when the young one is full, whatever only the old one has is forgotten.
    """

    def __init__(self) -> None:
        self._young: dict[int, float] = {}
        self._old: dict[int, float] = {}

    def settled_until(self, key: int) -> float:
        until = self._young.get(key)
        if until is None:
            until = self._old.get(key, 0.0)
            if until:
                self.settle(key, until)
        return until

    def settle(self, key: int, until: float) -> None:
        if len(self._young) >= _GENERATION_SIZE:
            self._old, self._young = self._young, {}
        self._young[key] = until

    def unsettled(
        self, document: Document, now: float, salt: int = 0, has_routes: bool = False
    ) -> list[tuple[int, str]]:
        """The key and the text of each of the page's links that is not settled.

        Links with one key lead to one URL. A plain link's key is found by joining strings, so most
        links are never resolved: neither a menu's, nor one seen in another folder. Links
        that are settled under one `salt` are not under another.
        """
        origin, target = split(document.base)
        folder = origin + target[: target.rfind("/", 0, (target + "?").find("?")) + 1]
        young, site, found = self._young.get, salt ^ hash((origin,)), {}
        for href in _without_anchors(document.hrefs, has_routes):
            # The keys that most links have: that of a path on this site, and that of a whole URL.
            if young(site ^ (key := hash(href)), 0.0) > now or young(salt ^ key, 0.0) > now:
                continue
            if has_routes and _may_be_route(href):
                if self.settled_until(key := salt ^ hash((document.base, href))) <= now:
                    found[key] = href
                continue
            text, first = href, href[:1]
            if not text.isascii():
                text = f"{text}#{document.charset}"
            if first == "/" and href[1:2].isalnum():
                key = site ^ hash(text)
            elif text.startswith(("http://", "https://")):
                key = salt ^ hash(text)
            elif (first.isalnum() or first in "._") and first and ":" not in text:
                parent = folder
                while text.startswith("../") and len(parent) > len(origin) + 1:
                    text, parent = text[3:], parent[: parent.rfind("/", 0, -1) + 1]
                key = salt ^ hash(parent + text)
            elif first == "#" and document.base == document.url:
                continue
            else:
                key = salt ^ hash(text if text.startswith(_NEVER_WEB) else (document.base, text))
            if young(key, 0.0) <= now and self.settled_until(key) <= now:
                found[key] = href
        return list(found.items())


def _without_anchors(hrefs: list[str], has_routes: bool) -> Iterable[str]:
    """Each once. The `#` stays, since spaces before it count, and those at the end would not."""
    return dict.fromkeys(
        [
            href[: href.index("#") + 1]
            if "#" in href and not (has_routes and _may_be_route(href))
            else href
            for href in hrefs
        ]
    )


def _may_be_route(href: str) -> bool:
    return "#/" in href or "#!" in href
