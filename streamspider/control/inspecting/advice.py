"""What to change, for a URL that gives no page."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from heapq import nlargest

from streamspider.reasons import Reason
from streamspider.rules import Rule, Rules
from streamspider.rules.patterns.matcher import matches_part
from streamspider.web.document_types import may_be_document
from streamspider.web.media import TYPE_BY_EXTENSION, extension_of
from streamspider.web.readable import readable
from streamspider.web.urls import split

_MOST_PATTERNS = 5


def advice_for(rules: Rules, url: str, reason: Reason, content_type: str = "") -> Iterator[str]:
    if reason is Reason.WHITELIST:
        yield from _for_patterns(rules, url)
    elif reason is Reason.BINARY and (kind := _document_type(url, content_type)):
        yield f"To read it, add {kind!r} to `types`: --set types=html,{kind}"
    elif reason is Reason.PRIVATE:
        yield "To allow it, name its network in `allow_networks`, or give its host a seed."


def _for_patterns(rules: Rules, url: str) -> Iterator[str]:
    allowing = [rule for rule in rules.patterns if not rule.deny]
    if rules.match(url):
        if later := next((r for r in allowing if matches_part(f"^(?:{r.pattern})$", url)), None):
            yield f"The first pattern that matches decides. To allow it, move up: {later.label}"
        return
    if not allowing:
        origin = readable(split(url)[0] + "/")
        yield f"With no `match` pattern, only seeds' hosts are crawled. Try --set seeds={origin}"
        return
    for rule in nlargest(_MOST_PATTERNS, allowing, key=lambda rule: _likeness(rule, url)):
        if matches_part(rule.pattern, url):
            yield f"Add .* where more may stand. Only a part of it is matched by {rule.pattern}"
        else:
            yield f"It is not matched by {rule.pattern}"
    if (more := len(allowing) - _MOST_PATTERNS) > 0:
        yield f"Nor by {more:,} more, which are less like it."
    yield "To see the page all the same, under the defaults alone: --set 'match=.*'"


def _likeness(rule: Rule, url: str) -> float:
    return SequenceMatcher(None, rule.pattern.replace("\\", ""), readable(url)[:200]).ratio()


def _document_type(url: str, content_type: str) -> str | None:
    if not content_type:
        return TYPE_BY_EXTENSION.get(extension_of(url))
    kinds = [
        k for k in ("pdf", "office", "json", "text") if may_be_document(url, content_type, [k])
    ]
    return kinds[0] if len(kinds) == 1 else TYPE_BY_EXTENSION.get(extension_of(url))
