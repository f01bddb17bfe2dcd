"""URLs as people read and type them: in Chinese, and not in escapes."""

import re
from contextlib import suppress
from urllib.parse import quote, unquote_to_bytes

from ada_url import idna

from streamspider.web.urls import host_of, resolve_route, split

_LEGACY_CHARSETS = ("gb18030", "big5")
_ESCAPED = re.compile(r"(?:%[89A-Fa-f][0-9A-Fa-f])+")
# The second byte of a character may be ASCII, which is then not escaped.
_ESCAPED_PAIRS = re.compile(r"(?:%[89A-Fa-f][0-9A-Fa-f](?:%[0-9A-Fa-f]{2}|[@-~]))+")
# Those of GB 2312. Other bytes are as likely to be Latin-1, or no text at all.
_COMMON_CHINESE = re.compile(rb"(?:[\xa1-\xa3\xb0-\xf7][\xa1-\xfe])+").fullmatch


def readable(url: str) -> str:
    """For showing only. Whatever could mislead stays escaped: ASCII, spaces, unseen characters."""
    if not url.startswith(("http://", "https://")):
        return url
    origin, target = split(url)
    if "xn--" in origin:
        name = idna.decode(host := host_of(origin))
        origin = origin.replace(host, name) if all(map(_is_plain, name)) else origin
    parts = re.split(r"([/?&=#])", target) if "%" in target else [target]
    return origin + "".join(map(_readable_part, parts))


def legacy_spellings(url: str) -> list[str]:
    """How a page in GBK or Big5 may have linked to this resolved URL: by its query, or whole."""
    (origin, target), spellings = split(url), []
    path, mark, query = target.partition("?")
    for charset in _LEGACY_CHARSETS:
        with suppress(UnicodeError):
            for own_path in (path, _recoded(path, charset)):
                for escapes_all in (False, True):
                    own = own_path + mark + _recoded(query, charset, escapes_all)
                    spellings.append(resolve_route(origin + own))
    return [each for each in dict.fromkeys(spellings) if each and each != url]


def _recoded(text: str, charset: str, escapes_all: bool = False) -> str:
    def recode(found: re.Match[str]) -> str:
        data = unquote_to_bytes(found[0]).decode().encode(charset)
        return "".join(f"%{byte:02X}" for byte in data) if escapes_all else quote(data, "@[]^`{|}")

    return _ESCAPED.sub(recode, text)


def _readable_part(part: str) -> str:
    """A segment, a name or a value. Each has one charset."""
    with suppress(UnicodeError):
        unquote_to_bytes(part).decode()
        return _ESCAPED.sub(lambda found: _shown(found[0], "utf-8"), part)
    if all(_COMMON_CHINESE(unquote_to_bytes(run)) for run in _ESCAPED_PAIRS.findall(part)):
        return _ESCAPED_PAIRS.sub(lambda found: _shown(found[0], "gb18030"), part)
    return part


def _shown(escaped: str, charset: str) -> str:
    text = unquote_to_bytes(escaped).decode(charset, "replace")
    return text if text.isprintable() and "\ufffd" not in text else escaped


def _is_plain(character: str) -> bool:
    """Letters of other scripts may pass for Latin ones, so such a host keeps its punycode."""
    return character.isascii() or "\u4e00" <= character <= "\u9fff"
