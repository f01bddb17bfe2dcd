"""Search forms: the only kind that a crawler may submit."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote

import xxhash
from selectolax.lexbor import LexborNode

from streamspider.web.charsets import form_encode
from streamspider.web.form_controls import (
    MAX_OPTIONS,
    attribute,
    charset_of,
    forms_in,
    kind_of,
    options_of,
)
from streamspider.web.html.document import parse_tree
from streamspider.web.traps.shapes import without_tokens
from streamspider.web.urls import resolve, split

MAX_FORMS = 10
MAX_FIELDS = 30
MAX_VALUE_LENGTH = 500

_FORM_TAG = re.compile(r"<[fF][oO][rR][mM][\s>/]")
_UNSAFE_TYPES = {"password", "file", "email", "tel"}
# What a form does, as its address, its names and its buttons tell it.
_UNSAFE_PURPOSE = re.compile(
    r"(?<![a-z])(?:(?:log|sign) ?(?:in|on|out|off|up)|join|auth|pay"
    r"|check out|cart|basket|buy|purchase|donate|(?:place|submit) order|order now"
    r"|newsletter|del|remove|destroy|cancel|reply|guestbook"
    r"|feedback|contact|send|vote|save|edit|add|create|transfer|book now|reserve|forgot"
    r"|post (?:a|your|review|message)|reviews? (?:post|new))(?![a-z])"
    r"|(?<!cata)(?<!b)log(?:in|out)|signup|regist(?:er|ration)|upload|payment|checkout|subscribe|delete|comment"
    r"|登[录錄陆入出]|注册|註冊|注销|上[传傳]|支付|付款|结[算账]|購買|购买|购物车|下单|提交订单|充值|捐"
    r"|订阅|訂閱|退订|[删刪]除|评论|評論|留言|回复|回覆|发表|發表|发送|投票|保存|报名|反馈"
)
_UNSAFE_BUTTON = re.compile(r"^(?:post|order|book|发布)$")
_UNSAFE_FIELD = re.compile(
    r"(?<![a-z])(?:pass(?:word|wd)?|pwd|user ?name|login|e ?mail|phone|mobile|captcha|otp|card"
    r" ?(?:number|num|no)|cc ?(?:number|num)|cvv|cvc|iban|amount|quantity|qty|comment|message)"
    r"(?![a-z])|密[码碼]|验证码|驗證碼|用户名|[邮郵]箱|手机号|卡号|金额|评论|留言"
)
_SEARCH_BOX = re.compile(r"^(?:q|s|k|kw|wd|text)$|query|search|key|term|word|title")
_ARRANGEMENT = re.compile(r"sort|order|^dir|per.?page|page.?size|limit|^rows$|theme|currency")


@dataclass(frozen=True)
class Form:
    """A GET form. `action` has no query: a browser replaces it with the form's fields."""

    action: str
    charset: str
    #: Every name that is sent, in the page's order.
    names: tuple[str, ...]
    #: Text boxes, the likeliest search box first.
    boxes: tuple[str, ...]
    #: Selects and radio groups with their values, an empty one ("any") first.
    menus: tuple[tuple[str, tuple[str, ...]], ...]
    #: What is sent as the page has it, such as hidden fields.
    fixed: tuple[tuple[str, str], ...]
    #: False if the form is sent to whichever page it is on.
    has_action: bool

    @property
    def key(self) -> str:
        """The same on every page of a site, whatever tokens or values the form carries."""
        fields = sorted({*self.boxes, *(name for name, _ in self.menus)})
        if self.has_action:
            place = without_tokens(self.action.partition(";")[0])
        else:
            place = split(self.action)[0] + repr(sorted(self.menus))
        identity = "\n".join([place, *fields])
        return xxhash.xxh3_64_hexdigest(identity.encode(errors="replace"))

    def url(self, values: Mapping[str, str]) -> str:
        """The request that a browser sends with these values filled in."""
        defaults = {name: options[0] for name, options in self.menus}
        filled = dict.fromkeys(self.boxes, "") | defaults | dict(values)
        pairs: list[tuple[str, str]] = []
        for name in self.names:
            if name in filled:
                pairs.append((name, filled[name]))
            else:
                pairs += [pair for pair in self.fixed if pair[0] == name]
        return f"{self.action}?{form_encode(pairs, self.charset)}"


def find_forms(html: str, base: str, charset: str) -> list[Form]:
    """A page's GET search forms. One that might do anything but search is left out."""
    if not _FORM_TAG.search(html):
        return []
    forms: dict[str, Form] = {}
    for node, controls in forms_in(parse_tree(html)):
        action = resolve(attribute(node, "action") or base, base, charset)
        if action and _only_searches(node, controls, action):
            form = _read(node, controls, action.partition("?")[0], charset_of(node, charset))
            if (form.boxes or form.menus) and len(form.names) <= MAX_FIELDS:
                forms.setdefault(form.key, form)
    return list(forms.values())[:MAX_FORMS]


def _says(pattern: re.Pattern[str], phrases: list[str]) -> bool:
    """Whether a phrase matches once `doLogin` and `sign_up` are written as words."""
    spaced = (re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_-]+", " ", phrase[:300]) for phrase in phrases)
    joined = (re.sub(r"(?<=[^\x00-\x7f]) ", "", phrase) for phrase in spaced)
    return any(pattern.search(phrase.lower().strip()) for phrase in joined)


def _only_searches(form: LexborNode, controls: list[LexborNode], action: str) -> bool:
    if attribute(form, "method").strip().lower() in ("post", "dialog", "put", "patch", "delete"):
        return False
    if "multipart" in attribute(form, "enctype").lower():
        return False
    path, _, query = action.split("/", 3)[-1].partition("?")
    purpose = [unquote(path), *(value for _, value in parse_qsl(query))]
    purpose += [attribute(form, name) for name in ("id", "name", "class", "aria-label")]
    fields = [label.text() for label in form.css("label, legend") if not label.css_first("select")]
    for control in controls:
        kind, name = kind_of(control), attribute(control, "name")
        if kind in _UNSAFE_TYPES or kind == "textarea":
            return False
        if attribute(control, "formmethod").lower() == "post":
            return False
        if kind in ("submit", "image", "button"):
            labels = [control.text(), attribute(control, "value"), attribute(control, "alt")]
            if _says(_UNSAFE_BUTTON, labels):
                return False
            purpose += [name, *labels]
        elif kind == "hidden":
            purpose += [name, attribute(control, "value")]
        elif kind in ("select", "radio") and name.lower() in ("action", "act", "do", "op", "cmd"):
            purpose += [
                attribute(each, "value") or each.text() for each in control.css("option, input")
            ]
        elif kind not in ("radio", "checkbox"):
            fields += [name, attribute(control, "placeholder"), attribute(control, "autocomplete")]
    return not _says(_UNSAFE_PURPOSE, purpose) and not _says(_UNSAFE_FIELD, fields)


def _read(form: LexborNode, controls: list[LexborNode], action: str, charset: str) -> Form:
    names: dict[str, None] = {}
    boxes: list[str] = []
    menus: dict[str, list[str]] = {}
    fixed: list[tuple[str, str]] = []
    pressed = False
    for control in controls[: MAX_FIELDS * MAX_OPTIONS]:
        kind, name, value = (
            kind_of(control),
            attribute(control, "name"),
            attribute(control, "value"),
        )
        # Only the first submit button is pressed, and only a pressed button is sent.
        if kind == "submit" and pressed:
            continue
        pressed = pressed or kind == "submit"
        unsent = kind in ("button", "reset", "image") or "disabled" in control.attributes
        if unsent or not name or len(name + value) > MAX_VALUE_LENGTH:
            continue
        if kind in ("text", "search") and "readonly" not in control.attributes:
            boxes.append(name)
        elif kind in ("select", "radio"):
            menus.setdefault(name, []).extend(options_of(control) if kind == "select" else [value])
        elif kind != "checkbox":
            fixed.append((name, value))
        elif "checked" in control.attributes:
            fixed.append((name, value or "on"))
        else:
            continue
        names[name] = None
    narrowing = []
    for name, values in menus.items():
        short = dict.fromkeys(each for each in values if len(each) <= MAX_VALUE_LENGTH)
        if len(short) > 1 and not _ARRANGEMENT.search(name.lower()):
            narrowing.append((name, tuple(sorted(short, key=bool))[:MAX_OPTIONS]))
        elif short:
            fixed.append((name, next(iter(short))))
    boxes.sort(key=lambda name: not _SEARCH_BOX.search(name.lower()))
    return Form(
        action,
        charset,
        tuple(names),
        tuple(boxes),
        tuple(narrowing),
        tuple(fixed[:MAX_FIELDS]),
        has_action=attribute(form, "action").strip()[:1] not in ("", "#", "?"),
    )
