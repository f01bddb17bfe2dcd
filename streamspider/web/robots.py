"""robots.txt, by RFC 9309, with its Crawl-delay and Content-Signal lines."""

import codecs
import re
from collections import defaultdict
from dataclasses import dataclass, field

from streamspider.web.charsets import decode
from streamspider.web.path_rules import PathRules
from streamspider.web.readable import readable
from streamspider.web.urls import escape_non_ascii

MAX_ROBOTS_SIZE = 512 * 1024
TOKEN = "streamspider"
MAX_CRAWL_DELAY = 300.0

_LINE = re.compile(
    rb"\s*+(?:(?P<agent>user[- ]?agent)|(?P<allow>allow)"
    rb"|(?P<disallow>diss?all?[oa]w|diasllow)|(?P<delay>crawl[- ]?delay)|(?P<sitemap>site-?maps?)"
    rb"|(?P<signal>content[- ]?signals?))"
    # The last of these is the full-width colon of a Chinese keyboard.
    rb"(?:\s*+:|\s*+\xef\xbc\x9a|\s|$)",
    re.IGNORECASE,
)
_NAME = re.compile(r"\*(?!\S)|[a-z_-]*")
_COMPATIBLE = re.compile(r"\Amozilla/.*?compatible;\s*")
_NO_NAME = re.compile(r"[^\s(;]*(?:://|@|www\.)[^\s);]*|\blike [^);]*")
_SECONDS = re.compile(rb"(\d++\.?\d*+|\.\d++)\s*+(?:s|secs?|seconds?)?")
_SIGNAL_PATH = re.compile(rb"[/*]\S*")
_SIGNAL = re.compile(rb"(?<![^\s,;])([a-z-]++)\s*+=\s*+(yes|no)(?![^\s,;])")


@dataclass
class _Group:
    rules: list[tuple[bytes, bool]] = field(default_factory=list)  # True for Disallow
    delay: float = 0.0
    signals: list[bytes] = field(default_factory=list)


def product_of(agent: str) -> str:
    """The crawler's own name in a User-Agent, which may begin as a browser's does."""
    return re.split(r"[\s/(;,)]", _COMPATIBLE.sub("", agent.strip().lower()))[0]


def token_of(agent: str) -> str:
    """Cut as a name in robots.txt is cut, so that a group which names the agent in full applies."""
    return _cut(product_of(agent)).strip("*") or TOKEN


class Robots:
    """One site's robots.txt rules for the crawler named `token`.

    If no group has that name, one applies whose name is a word of `agent`, a whole User-Agent.
    Any bytes are accepted, since a site's mistakes must not stop the crawl.
    """

    reserved = PathRules(())
    """By the tdmrep.json of its origin, which is fetched and kept with it."""

    def __init__(self, body: bytes, token: str = TOKEN, agent: str = "") -> None:
        self.body = body
        self.sitemaps: list[str] = []
        self._token, self._agent = token.lower(), _NO_NAME.sub("", agent.lower())
        group = self._read(_lines(body))
        self.crawl_delay = min(group.delay, MAX_CRAWL_DELAY)
        rules = [
            (pattern, disallows)
            for value, disallows in dict.fromkeys(group.rules)
            for pattern in _spellings(value)
        ]
        self._disallowed = PathRules.longest_first(rules, in_a_tie=False)
        self._signals = group.signals
        self._refused: dict[str, PathRules] = {}

    def allows(self, url: str) -> bool:
        """Whether a resolved URL may be fetched. One too costly to judge may not."""
        return not self._disallowed.exclude(url) or url.split("/", 3)[3:] == ["robots.txt"]

    def rule_for(self, url: str) -> str | None:
        """The line that decides a resolved URL, if any does, as people read it."""
        if not (rule := self._disallowed.first_match(url)):
            return None
        path = readable(f"http://h/{rule[0]}").removeprefix("http://h/")
        return f"{'Disallow' if rule[1] else 'Allow'}: {path}"

    def signals_no(self, url: str, purpose: str) -> bool:
        """Whether the Content-Signal with the longest path, of those for this purpose, says no."""
        if purpose not in self._refused:
            rules = [rule for line in self._signals for rule in _signal_rules(line, purpose)]
            self._refused[purpose] = PathRules.longest_first(rules, in_a_tie=True)
        return self._refused[purpose].exclude(url)

    def _read(self, lines: list[bytes]) -> _Group:
        """Collect the sitemaps; merge the groups for our best name or, failing that, for `*`."""
        groups: defaultdict[str, _Group] = defaultdict(_Group)
        # The names that each kind of line is for. Only a rule ends a list of agents, but a delay
        # or a signal is meant for those just above it. A signal above all groups is for anyone.
        names = {"rule": set[str](), "delay": set[str](), "signal": {"*"}}
        ended = {"signal"}
        for line in lines:
            line = line.partition(b"#")[0]
            if not (match := _LINE.match(line)):
                continue
            kind, value = str(match.lastgroup), line[match.end() :].strip()
            if kind == "agent":
                while ended:
                    names[ended.pop()].clear()
                if name := self._own_name(value.decode("latin-1").lower()):
                    groups.setdefault(name, _Group())
                    for listed in names.values():
                        listed.add(name)
            elif kind == "sitemap":
                if value:
                    self.sitemaps.append(_as_text(value))
            elif kind == "delay":
                ended.add(kind)
                if seconds := _SECONDS.fullmatch(value):
                    for name in names[kind]:
                        groups[name].delay = max(groups[name].delay, float(seconds[1]))
            elif kind == "signal":
                ended.add(kind)
                for name in names[kind]:
                    groups[name].signals.append(value)
            else:
                ended.update(names)
                for name in names["rule"] if value else ():
                    groups[name].rules.append((value, kind == "disallow"))
        return groups[max(groups, key=self._rank, default="*")]

    def _rank(self, name: str) -> tuple[bool, int]:
        return name == self._token != "mozilla", len(name.strip("*"))

    def _own_name(self, written: str) -> str | None:
        """The name under which a `User-agent` line means this crawler, if it does."""
        # Every browser and many crawlers begin with Mozilla, so there the rest counts too.
        if (name := _cut(written)) == "*" or name == self._token != "mozilla":
            return name
        is_named = written in self._agent and re.search(
            rf"(?<![\w./-])(?=\w){re.escape(written)}(?![\w-])", self._agent
        )
        return written if written and is_named else None


def _cut(name: str) -> str:
    match = _NAME.match(name)
    return match[0] if match else ""


def _signal_rules(line: bytes, purpose: str) -> list[tuple[str, bool]]:
    """A line is `[PATH] PURPOSE=yes|no, ...`. Other purposes and other values say nothing."""
    path = _SIGNAL_PATH.match(line)
    return [
        (pattern, value == b"no")
        for key, value in set(_SIGNAL.findall(line[path.end() if path else 0 :].lower()))
        if key.decode() == purpose
        for pattern in _spellings(path[0] if path else b"")
    ]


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
    return list(map(escape_non_ascii, forms))
