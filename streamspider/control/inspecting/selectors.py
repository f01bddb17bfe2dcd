"""Which of a pattern's selectors have matched nothing on a page."""

from collections.abc import Iterator
from typing import Any

from streamspider.errors import ExtractionError
from streamspider.processing.watching import is_match
from streamspider.rules import Policy
from streamspider.rules.error_text import quoted_text
from streamspider.rules.extraction_keys import Fields
from streamspider.web.html.document import Document, build_tree


def unmatched_fields(fields: Fields, records: list[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    """Each name with its selector. Inside `each`, a field must have matched in no record."""
    for name, field in fields.items():
        values = [record[name] for record in records if is_match(record[name])]
        if not values:
            is_records, is_list = isinstance(field, dict), isinstance(field, list)
            yield name, field["each"] if is_records else field[0] if is_list else field
        elif isinstance(field, dict):
            inner = unmatched_fields(field["fields"], [each for own in values for each in own])
            yield from ((f"{name}.{path}", selector) for path, selector in inner)


def unmatched_keys(policy: Policy, document: Document) -> Iterator[str]:
    """A sentence for each such selector of `content`, `ignore` and `follow`, on an HTML page."""
    if not (policy.content or policy.ignore or policy.follow):
        return
    tree = build_tree(document.html, document.content_type)
    if policy.content and not tree.parser.css_first(policy.content):
        yield f"`content` matches nothing, so it has no effect: {quoted_text(policy.content)}"
    for selector in policy.ignore:
        if not tree.parser.css_first(selector):
            yield f"`ignore` matches nothing: {quoted_text(selector)}"
    if policy.follow:
        from streamspider.extract.fields import Scope

        scope = Scope(tree)
        for selector in policy.follow:
            try:
                if not scope.links([selector]):
                    yield f"`follow` finds no link: {quoted_text(selector)}"
            except ExtractionError:
                return  # the page has failed for it
