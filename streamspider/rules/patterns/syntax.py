"""From a pattern as written to the ASCII expression that RE2 runs on resolved URLs."""

import re

from streamspider.errors import InputError
from streamspider.rules.patterns.encoded_text import any_character, word

_ESCAPE = r"\\(?:[xpP]\{[^}]*\}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|[pP].|.)"
_CLASS_ITEM = rf"\[:\^?[a-z]+:\]|{_ESCAPE}|[^\]]"
_LETTER = r"[-0-9A-Za-z_\x80-\U0010ffff]"
TOKEN = re.compile(
    rf"""
      (?P<lookaround> \(\?<?[=!] )
    | (?P<named_group> \(\?P?<\w+> )
    | (?P<syntax> \(\?[a-zA-Z-]*[:)] | \{{[0-9,]+\}} )
    | \\Q (?P<literal> .*? ) (?: \\E | \Z )
    | (?P<escape> {_ESCAPE} )
    | \[ (?P<negated> \^?+ ) (?P<members> \]?+ (?>{_CLASS_ITEM})*+ ) \]
    | (?P<unclosed> \[ .* )
    | (?P<word> (?: {_LETTER} (?! [*+?{{] ) )+ | {_LETTER} )
    | .
    """,
    re.VERBOSE | re.DOTALL,
)
_CLASS_MEMBER = re.compile(rf"({_CLASS_ITEM}|\])(?:-({_CLASS_ITEM}))?", re.DOTALL)
_NEEDS_TRANSLATION = re.compile(r"[^!-~]|\\[xupP1-9]|\(\?<?[=!]")
_HAN = ((0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF))
_LARGEST_CLASS = 70_000


def translate(pattern: str) -> str:
    """Rewrite what is not ASCII as its encoded forms. Other faults are left for RE2 to find."""
    if not _NEEDS_TRANSLATION.search(pattern):
        return pattern
    if re.search(r"[\x00-\x1f]", pattern):
        raise InputError(
            "it holds a line break or a control character, which no URL does. "
            "Write it on one line, in 'single quotes', where a backslash stays as it is."
        )
    return "".join(map(_translate_token, TOKEN.finditer(pattern)))


def _translate_token(token: re.Match[str]) -> str:
    text = token[0]
    if token["lookaround"]:
        raise InputError(
            f"RE2 has no lookaround such as {text}...). To leave URLs out, "
            "put a `deny` pattern before this one."
        )
    if token["unclosed"]:
        raise InputError("missing ].")
    if token["named_group"]:
        return "(?:"
    if token["literal"] is not None:
        return "".join(map(_translate_token, TOKEN.finditer(re.escape(token["literal"]))))
    if token["members"] is not None:
        return _translate_class(text, token["members"], negated=bool(token["negated"]))
    if text in (" ", "\\ "):
        return "(?:%20)"
    if token["escape"]:
        if text[1] in "123456789":
            raise InputError(f"RE2 has no back-reference such as {text}. Spell the choices out.")
        ranges = _wide_ranges(text, text)
        return any_character(ranges) if ranges else _ascii_escape(text)
    return text if text.isascii() else word(text)


def _ascii_escape(item: str) -> str:
    return re.sub(r"^\\u(\w{4})$", r"\\x{\1}", item)


def _code_point(item: str) -> int:
    """The character that a letter or an escape stands for; 0 for an ASCII escape such as \\d."""
    if number := re.fullmatch(r"\\[xu]\{?([0-9a-fA-F]+)\}?", item):
        return int(number[1], 16)
    return ord(item[-1]) if len(item) == 1 or not item.isascii() else 0


def _wide_ranges(first: str, last: str) -> tuple[tuple[int, int], ...]:
    """The code points from `first` to `last`; none if they are ASCII."""
    if first == last == r"\p{Han}":
        return _HAN
    if first[:2] in (r"\p", r"\P"):
        raise InputError(
            r"of the Unicode classes, only \p{Han} can match a percent-encoded URL. "
            "Use a range such as [ぁ-ん], or [^/]+ for any text."
        )
    low, high = _code_point(first), _code_point(last)
    if max(low, high) < 0x80:
        return ()
    if not 0x80 <= low <= high <= min(0x10FFFF, low + _LARGEST_CLASS):
        raise InputError(
            f"a range that is not ASCII must run upwards, over at most {_LARGEST_CLASS} "
            "characters, none of them ASCII. Use [^/]+ for any text."
        )
    return ((low, high),)


def _translate_class(text: str, members: str, *, negated: bool) -> str:
    narrow = ""
    wide: list[tuple[int, int]] = []
    for member in _CLASS_MEMBER.finditer(members):
        if ranges := _wide_ranges(member[1], member[2] or member[1]):
            wide += ranges
        else:
            items = (item for item in member.groups() if item)
            narrow += "-".join("\\" + i if i in "^-]" else _ascii_escape(i) for i in items)
    if not wide:
        return f"[{'^' * negated}{narrow}]"
    if negated:
        raise InputError(
            f"a negated class such as {text[:20]} can hold only ASCII, since URLs are "
            "percent-encoded. Put a `deny` pattern for that text before this one."
        )
    encoded = any_character(tuple(sorted(set(wide))))
    return f"(?:[{narrow}]|{encoded})" if narrow else encoded
