"""A page's forms and their controls, as HTML defines them."""

from collections.abc import Iterator

from frostwork.encoding import resolve_label
from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_OPTIONS = 200
_MOST_FORMS, _MOST_OUTSIDE = 100, 300
_CONTROLS = "input, select, textarea, button"


def forms_in(tree: LexborHTMLParser) -> Iterator[tuple[LexborNode, list[LexborNode]]]:
    """Each form, with the controls that it owns."""
    outside = tree.css(f":is({_CONTROLS})[form]")[:_MOST_OUTSIDE]
    for node in tree.css("form")[:_MOST_FORMS]:
        controls = [each for each in node.css(_CONTROLS) if "form" not in each.attributes]
        controls += [each for each in outside if node.id and attribute(each, "form") == node.id]
        # A form in a table is closed at once by the parser, though it owns the table's fields.
        if not controls and node.parent and node.parent.tag in ("table", "tbody", "tr"):
            controls = node.parent.css(_CONTROLS)
        yield node, controls


def attribute(node: LexborNode, name: str) -> str:
    return node.attributes.get(name) or ""


def kind_of(control: LexborNode) -> str:
    if control.tag in ("select", "textarea"):
        return control.tag
    return attribute(control, "type").lower() or ("submit" if control.tag == "button" else "text")


def charset_of(form: LexborNode, page_charset: str) -> str:
    for label in attribute(form, "accept-charset").replace(",", " ").split():
        if charset := resolve_label(label):
            return charset.lower()
    return page_charset


def options_of(select: LexborNode, which: str = "") -> list[str]:
    return [
        attribute(each, "value") if "value" in each.attributes else " ".join(each.text().split())
        for each in select.css(f"option{which}")[:MAX_OPTIONS]
        if "disabled" not in each.attributes
    ]
