"""Each of a page's links, in the page's order, with what the crawl has done with it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from streamspider.control.inspecting.results import LinkFate
from streamspider.control.inspecting.visitor import Visit
from streamspider.control.why import is_evidently_private, refusal_in_words
from streamspider.frontier.entries import Entry, Kind, Mode, Offer
from streamspider.reasons import Reason
from streamspider.rules import Rules
from streamspider.web.html.document import Document
from streamspider.web.robots import Robots
from streamspider.web.urls import resolve_route

_LONGEST_HREF = 200


@dataclass
class LinkFates:
    """Adds what a crawl finds out later: that a link is seen, or that robots.txt forbids it."""

    _rules: Rules
    _robots_for: Callable[[str], Robots | None]

    def of(self, visits: list[Visit]) -> list[LinkFate]:
        visit = visits[-1]
        fates = dict(reversed(visit.leads))
        seen = {each.lease.fingerprint for each in visits}
        found: dict[str, tuple[str, Offer | Reason | None]] = {}
        for url, text, fallback in self._written(visit.page.document) if visit.page else ():
            own = fates.get(url, fallback)
            known_text, known = found.get(url, ("", own))
            found[url] = known_text or text, known
        if visit.reason is Reason.CHALLENGE:
            found = {url: (text, Reason.CHALLENGE) for url, (text, _) in found.items()}
        for url, fate in visit.leads:
            found.setdefault(url, ("", fate))
        return [self._judged(url, text, fate, seen) for url, (text, fate) in found.items()]

    def _written(self, document: Document) -> Iterator[tuple[str, str, Reason | None]]:
        """With the reason for a link of which the frontier is told only as part of a count."""
        unfollowed = Reason.NOFOLLOW if document.nofollow else None
        for hrefs, reason in (
            (document.anchors(), unfollowed),
            ([(href, "") for href in document.actions], Reason.ACTION),
            ([(href, "") for href in document.feeds], unfollowed or Reason.SITEMAP),
        ):
            for href, text in hrefs:
                if not (url := resolve_route(href, document.base, document.charset)):
                    yield href.strip()[:_LONGEST_HREF], text, Reason.NOT_HTTP
                elif (url := self._rules.page_url(url)) != document.url:
                    yield url, text, reason

    def _judged(
        self, url: str, text: str, fate: Offer | Reason | None, seen: set[bytes]
    ) -> LinkFate:
        rule = None if fate is Reason.NOT_HTTP else self._rules.match(url)
        reason, words = self._verdict(url, fate, seen)
        if reason is None and not words:
            words = (
                f"taken by the pattern {rule.pattern}"
                if rule and rule.pattern
                else "on a seed's host"
            )
            words += "" if self._robots_for(url) else " (its robots.txt has not been read)"
        return LinkFate(url, text, not reason, reason, (rule and rule.pattern) or None, words)

    def _verdict(
        self, url: str, fate: Offer | Reason | None, seen: set[bytes]
    ) -> tuple[str | None, str]:
        if fate is Reason.SITEMAP:
            return "sitemaps", "a feed or a sitemap, and `sitemaps` is off"
        if fate is Reason.CHALLENGE:
            return fate.label, "on a challenge page, whose links are not the site's"
        if isinstance(fate, Reason):
            return fate.label, refusal_in_words(self._rules, url, fate)
        if fate is None:
            return Reason.UNPUBLISHED.label, "on a page that could not be read"
        if is_evidently_private(self._rules, url):
            return Reason.PRIVATE.label, Reason.PRIVATE.meaning
        if fate.fingerprint in seen and not fate.mode & Mode.STEM:
            return "seen", "this page itself, or another spelling of an earlier link"
        seen.add(fate.fingerprint)
        if (robots := self._robots_for(url)) and not robots.allows(url):
            return Reason.ROBOTS.label, f"{Reason.ROBOTS.meaning} ({robots.rule_for(url)})"
        entry = Entry.unpack(fate.entry)
        if entry.kind == Kind.SITEMAP:
            return None, "read as a feed or a sitemap"
        return None, "a search form's first query" if entry.payload.survey else ""
