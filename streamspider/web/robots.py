"""robots.txt, by RFC 9309.

Protego matches the rules. The groups are chosen here, since Protego takes a group for `my` as one
for `mybot`, and lets any unknown line end a list of agents.
"""

import codecs
import re
from dataclasses import dataclass, field

from protego import Protego

from streamspider.web.charsets import decode
from streamspider.web.urls import escape_non_ascii

MAX_ROBOTS_SIZE = 512 * 1024
TOKEN = "streamspider"
MAX_CRAWL_DELAY = 300.0
# Wildcard rules times URL length: each such rule may have to search the whole URL.
MAX_MATCHING_WORK = 4_000_000

_LINE = re.compile(
    rb"\s*+(?:(?P<agent>user[- ]?agent)|(?P<allow>allow)"
    rb"|(?P<disallow>diss?all?[oa]w|diasllow)|(?P<delay>crawl[- ]?delay)|(?P<sitemap>site-?maps?))"
    # The last of these is the full-width colon of a Chinese keyboard.
    rb"(?:\s*+:|\s*+\xef\xbc\x9a|\s|$)",
    re.IGNORECASE,
)
_AGENT = re.compile(rb"\*(?!\S)|[a-z_-]+")
_SECONDS = re.compile(rb"(\d++\.?\d*+|\.\d++)\s*+(?:s|secs?|seconds?)?")
_HIGH_ESCAPE = re.compile(r"%([89A-Fa-f][0-9A-Fa-f])")
_CONTROL = re.compile(r"[\x00-\x20\x7f]")


@dataclass
class _Group:
    rules: list[tuple[str, bytes]] = field(default_factory=list)
    delay: float = 0.0


class Robots:
    """One site's robots.txt rules for the crawler named `token`.

    Any bytes are accepted, since a site's mistakes must not stop the crawl.
    """

    def __init__(self, body: bytes, token: str = TOKEN) -> None:
        self.sitemaps: list[str] = []
        group = self._read(_lines(body), token.lower().encode())
        self.crawl_delay = min(group.delay, MAX_CRAWL_DELAY)
        rules = [
            f"{kind}: {pattern}"
            for kind, value in dict.fromkeys(group.rules)
            for pattern in _spellings(value)
        ]
        self._wildcard_rules = sum("*" in rule for rule in rules)
        self._rules = self._folder_rules = _compile(rules)
        # Protego takes leave to fetch /index.html as leave to fetch /.
        others = [r for r in rules if not (r.startswith("allow") and r.endswith("/index.html"))]
        if len(others) < len(rules):
            self._folder_rules = _compile(others)

    def allows(self, url: str) -> bool:
        """Whether a resolved URL may be fetched. One too costly to judge may not."""
        rules = self._rules if "/index.html" in url else self._folder_rules
        if rules is None:
            return True
        if self._wildcard_rules * len(url) > MAX_MATCHING_WORK:
            return False
        if "%" in url or "[" in url or not url.isascii():
            # The host plays no part, and Protego's URL parser refuses some.
            target = "".join(url.split("/", 3)[3:]).encode("utf-8", "replace")
            url = "http://h/" + _hide_high_escapes(escape_non_ascii(target))
        return rules.can_fetch(url, "*")

    def _read(self, lines: list[bytes], token: bytes) -> _Group:
        """Collect the sitemaps; merge the groups for the token or, if there is none, for `*`."""
        groups: dict[bytes, _Group] = {}
        ruled: set[bytes] = set()
        # A delay does not end a list of agents, but it is meant for those just above it.
        delayed: set[bytes] = set()
        after_rule = after_delay = False
        for line in lines:
            line = line.partition(b"#")[0]
            if not (match := _LINE.match(line)):
                continue
            kind, value = str(match.lastgroup), line[match.end() :].strip()
            if kind == "agent":
                if after_rule:
                    ruled = set()
                if after_rule or after_delay:
                    delayed = set()
                after_rule = after_delay = False
                agent = _AGENT.match(value.lower())
                name = agent[0] if agent else b""
                if name in (token, b"*"):
                    groups.setdefault(name, _Group())
                    ruled.add(name)
                    delayed.add(name)
            elif kind == "sitemap":
                if value:
                    self.sitemaps.append(_as_text(value))
            elif kind == "delay":
                after_delay = True
                if seconds := _SECONDS.fullmatch(value):
                    for name in delayed:
                        groups[name].delay = max(groups[name].delay, float(seconds[1]))
            else:
                after_rule = True
                for name in ruled if value else ():
                    groups[name].rules.append((kind, value))
        return groups.get(token) or groups.get(b"*") or _Group()


def _lines(body: bytes) -> list[bytes]:
    is_cut = len(body) > MAX_ROBOTS_SIZE
    body = body[:MAX_ROBOTS_SIZE]
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        body = decode(body)[0].encode()
    lines = body.lstrip(codecs.BOM_UTF8).splitlines()
    # Half a rule would match more than the whole.
    return lines[:-1] if is_cut and not body.endswith((b"\n", b"\r")) else lines


def _as_text(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return escape_non_ascii(value)


def _spellings(value: bytes) -> list[str]:
    """A rule as ASCII. One saved in GBK also covers the same path in UTF-8, as links send it."""
    forms = [value]
    if value.decode("utf-8", "ignore").encode() != value:
        forms.append(value.decode("gb18030", "replace").encode())
    return [
        _CONTROL.sub(lambda match: f"%{ord(match[0]):02X}", _hide_high_escapes(pattern))
        for pattern in map(escape_non_ascii, forms)
    ]


def _hide_high_escapes(text: str) -> str:
    # Protego decodes escapes as UTF-8, which makes all GBK paths of one length equal.
    return _HIGH_ESCAPE.sub(lambda match: "%25" + match[1].upper(), text)


def _compile(rules: list[str]) -> Protego | None:
    if not any(rule.startswith("disallow") for rule in rules):
        return None
    return Protego.parse("\n".join(["user-agent: *", *rules]))
