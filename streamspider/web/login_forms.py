"""Filling in a site's own login form, as a browser would send it."""

from collections.abc import Mapping
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from streamspider.web.charsets import form_encode
from streamspider.web.form_controls import attribute, charset_of, forms_in, kind_of, options_of
from streamspider.web.html.document import Document, parse_tree
from streamspider.web.urls import resolve, without_route

_MOST_NAMED = 12


class Submission(NamedTuple):
    url: str
    body: bytes


class NoSuchForm(Exception):
    """The page has no form that these values could be sent with. The message says what it has."""


def fill_in(page: Document, values: Mapping[str, str]) -> Submission:
    """The form that has most of these fields, with all that the page has put in its others."""
    forms = list(forms_in(parse_tree(page.html)))
    if not forms:
        raise NoSuchForm("has no form. If scripts make it, set the Cookie in `headers` instead")
    form, controls = max(forms, key=lambda each: _fit(each[1], values))
    names = _names(controls)
    if _is_misnamed(names, values):
        typed = [name for name, kind in names.items() if kind not in ("hidden", "submit")]
        has = ", ".join(typed[:_MOST_NAMED]) or "no names"
        raise NoSuchForm(f"has no form with the fields {', '.join(values)}. Its form has {has}")
    buttons = [each for each in controls if kind_of(each) in ("submit", "image")]
    buttons.sort(key=lambda each: values.get(attribute(each, "name")) != attribute(each, "value"))
    button = buttons[0] if buttons else None
    method, action = (
        (button and attribute(button, f"form{name}")) or attribute(form, name)
        for name in ("method", "action")
    )
    url = resolve(action, page.base, page.charset) if action else without_route(page.url)
    if method.strip().lower() != "post" or not url:
        raise NoSuchForm(
            "has a form that is not sent by POST, so scripts must send it. "
            "Set the Cookie in `headers` instead"
        )
    pairs = [pair for each in controls for pair in _sent(each, button) if pair[0] not in values]
    body = form_encode([*pairs, *values.items()], charset_of(form, page.charset))
    return Submission(url, body.encode())


def _names(controls: list[LexborNode]) -> dict[str, str]:
    return {name: kind_of(each) for each in controls if (name := attribute(each, "name"))}


def _is_misnamed(names: Mapping[str, str], values: Mapping[str, str]) -> bool:
    """A field that the form lacks may be one that its scripts add, unless a box is left empty."""
    passwords = {name for name, kind in names.items() if kind == "password"}
    boxes = {name for name, kind in names.items() if kind in ("text", "email", "tel")}
    if names.keys().isdisjoint(values) or (passwords and passwords.isdisjoint(values)):
        return True
    return bool(values.keys() - names.keys() and boxes and boxes.isdisjoint(values))


def _fit(controls: list[LexborNode], values: Mapping[str, str]) -> tuple[int, bool, int]:
    """A form for registering has the same fields, and more."""
    names = _names(controls)
    others = sum(kind != "hidden" for name, kind in names.items() if name not in values)
    return len(names.keys() & values.keys()), "password" in names.values(), -others


def _sent(control: LexborNode, button: LexborNode | None) -> list[tuple[str, str]]:
    kind, name, value = kind_of(control), attribute(control, "name"), attribute(control, "value")
    is_pressed = button is not None and control.mem_id == button.mem_id
    if kind == "image" and is_pressed:
        return [(f"{name}.{axis}".lstrip("."), "0") for axis in "xy"]
    if not name or "disabled" in control.attributes or kind in ("button", "reset", "file", "image"):
        return []
    if kind == "submit":
        return [(name, value)] * is_pressed
    if kind in ("checkbox", "radio"):
        return [(name, value or "on")] * ("checked" in control.attributes)
    if kind == "select":
        return [
            (name, each) for each in (options_of(control, "[selected]") or options_of(control))[:1]
        ]
    return [(name, control.text() if kind == "textarea" else value)]
