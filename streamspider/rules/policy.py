"""The keys of `[defaults]`, which a pattern may set too."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from streamspider.errors import InputError
from streamspider.rules.env import Env, as_env, list_with_env
from streamspider.rules.error_text import located, quoted, suggestion
from streamspider.rules.extraction_keys import (
    Fields,
    parse_content,
    parse_fields,
    parse_follow,
    parse_ignore,
)
from streamspider.rules.values import (
    Parser,
    duration_from,
    format_duration,
    integer_in,
    list_of,
    number_in,
    number_or_none,
    one_of,
    parse_boolean,
    parse_duration,
    parse_list,
    parse_size,
    parse_table,
    parse_text,
)
from streamspider.web.proxy_url import parse_proxy

MAX_PARALLELISM = 10_000
MAX_DELAY_FACTOR = 1000
MOST_PAGES = 10**12
_LEAST_MEMORY = 100_000_000


@dataclass(frozen=True, slots=True)
class Policy:
    """How the URLs of one pattern are fetched. Durations are seconds; -1 is no limit."""

    expire: float = 7 * 86400.0
    max_expire: float | None = None
    limitation: int = 600
    interval: float = 300.0
    parallelism: int = 1
    delay: float = 0.0
    delay_factor: float = 0.0
    max_delay: float = 60.0
    per: str = "domain"
    priority: int = 0
    max_depth: int = -1
    max_domain_pages: int = -1
    max_queued: int = 1_000_000
    timeout: float = 30.0
    max_size: int = 10_000_000
    retries: int = 3
    backoff: float = 5.0
    give_up: float = 120.0
    verify_tls: bool = True
    legacy_tls: bool = False
    headers: dict[str, str | Env] = field(default_factory=dict, repr=False)
    sitemaps: bool = True
    forms: bool = False
    form_values: dict[str, tuple[str, ...]] = field(default_factory=dict)
    form_budget: int = 400
    types: tuple[str, ...] = ("html",)
    html: bool = True
    text: bool = False
    markdown: bool = False
    metadata: bool = False
    content: str = ""
    fields: Fields = field(default_factory=dict)
    watch: tuple[str, ...] = ()
    follow: tuple[str, ...] = ()
    extract_timeout: float = 60.0
    extract_memory: int = 1_000_000_000
    render: bool | Literal["auto"] = False
    wait_for: str = ""
    scrolls: int = 10
    render_timeout: float = 30.0
    render_requests: int = 200
    render_size: int = 50_000_000
    cookies: bool = False
    publish: bool = True
    poll: float = 300.0
    traps: bool = True
    actions: bool = False
    robots_meta: bool = True
    soft_errors: bool = True
    ignore_params: tuple[str, ...] = ()
    keep_params: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    proxies: tuple[str | Env, ...] = field(default=(), repr=False)
    user_agents: tuple[str | Env, ...] = ()

    @property
    def params(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Those to ignore and those to keep, as `canonical` and its kin take them."""
        return self.ignore_params, self.keep_params

    @property
    def extracts(self) -> bool:
        """Whether more is taken from a page's tree than its links and its digest."""
        return bool(self.text or self.markdown or self.metadata or self.fields or self.follow)

    @property
    def watched(self) -> list[str]:
        """Those of `watch` that are its fields. One list may serve patterns of several kinds."""
        return [name for name in self.watch if name in self.fields]


DURATION_KEYS = frozenset(
    {"expire", "max_expire", "interval", "timeout", "backoff", "give_up", "poll"}
    | {"delay", "max_delay", "extract_timeout", "render_timeout"}
)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t -~]{0,16384}")
_CONNECTION_HEADERS = {"host", "connection", "content-length", "transfer-encoding", "upgrade"}
# Browsers' agents hold "(KHTML, like Gecko)".
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^()]{0,200}+\))")
_PARAMETER = re.compile(r"[^\s=&?#*,，、]{1,200}\*?|\*")


def _parse_expire(value: Any) -> float:
    never = value in (math.inf, "never") or number_or_none(value) == -1
    return math.inf if never else parse_duration(value)


def parse_header_value(value: Any) -> str:
    if type(value) not in (str, int, float) or not _HEADER_VALUE.fullmatch(str(value)):
        raise InputError(
            "a header holds one line of ASCII text, up to 16 KB. Percent-encode other characters."
        )
    return str(value).strip()


def _parse_headers(value: Any) -> dict[str, str | Env]:
    if isinstance(value, str) and ":" in value and not value.lstrip().startswith("{"):
        name, _, text = value.partition(":")
        value = {name.strip(): text}
    headers: dict[str, str | Env] = {}
    for name, text in parse_table(value, '{Accept-Language = "zh-CN"}').items():
        if not _HEADER_NAME.fullmatch(name):
            start = re.split(r"[:\s]", name)[0]
            raise InputError(f"the name that starts {quoted(start)} is not a header's name.")
        with located(name):
            if name.lower() in _CONNECTION_HEADERS:
                raise InputError("the crawler sets this header itself.")
            if name.lower() in map(str.lower, headers):
                raise InputError("the header is given twice.")
            headers[name] = as_env(text) or parse_header_value(text)
    return headers


def _parse_form_values(value: Any) -> dict[str, tuple[str, ...]]:
    table = parse_table(value, '{q = ["one", "two"]}')
    return {
        # In a list, an empty value is meant: it is often a menu's "any".
        name: tuple(item if item == "" else parse_list([item])[0] for item in values)
        if isinstance(values, list | tuple)
        else tuple(parse_list(values))
        for name, values in table.items()
    }


def _parse_parameter(name: str) -> str:
    if not _PARAMETER.fullmatch(name):
        raise InputError(
            f'{quoted(name)} is not a parameter\'s name. Write names alone, as in ["ref", "utm_*"].'
        )
    return name


def _parse_types(value: Any) -> tuple[str, ...]:
    if not (types := list_of(one_of("html", "pdf", "office", "json", "text"))(value)):
        raise InputError("name at least one type. To fetch pages for their links, set `publish`.")
    return tuple(types)


def _parse_memory(value: Any) -> int:
    if (size := parse_size(value, 64)) < _LEAST_MEMORY:
        raise InputError(f'{quoted(value)} is too little: at least "100MB".')
    return size


def _parse_render(value: Any) -> bool | str:
    if str(value).strip().lower() == "auto":
        return "auto"
    try:
        return parse_boolean(value)
    except InputError:
        raise InputError(f'expected true, false or "auto", not {quoted(value)}.') from None


def parse_proxy_url(text: str) -> str:
    try:
        return parse_proxy(text).url
    except ValueError as error:
        raise InputError(str(error)) from None


PARSERS: dict[str, Parser] = {
    "expire": _parse_expire,
    "max_expire": duration_from(0.001),
    "limitation": integer_in(1, 1_000_000_000, unlimited=True),
    "interval": duration_from(0.001),
    "parallelism": integer_in(1, MAX_PARALLELISM),
    "delay": parse_duration,
    "delay_factor": number_in(0, MAX_DELAY_FACTOR),
    "max_delay": parse_duration,
    "per": one_of("domain", "host"),
    "priority": integer_in(-30_000, 30_000),
    "max_depth": integer_in(0, 65_000, unlimited=True),
    "max_domain_pages": integer_in(1, MOST_PAGES, unlimited=True),
    "max_queued": integer_in(1, 1_000_000_000),
    "timeout": duration_from(0.001),
    "max_size": parse_size,
    "retries": integer_in(0, 100),
    "backoff": parse_duration,
    "give_up": parse_duration,
    "verify_tls": parse_boolean,
    "legacy_tls": parse_boolean,
    "headers": _parse_headers,
    "sitemaps": parse_boolean,
    "forms": parse_boolean,
    "form_values": _parse_form_values,
    "form_budget": integer_in(1, 1_000_000),
    "types": _parse_types,
    "html": parse_boolean,
    "text": parse_boolean,
    "markdown": parse_boolean,
    "metadata": parse_boolean,
    "content": parse_content,
    "fields": parse_fields,
    "watch": list_of(parse_text),
    "follow": parse_follow,
    "extract_timeout": duration_from(0.001),
    "extract_memory": _parse_memory,
    "render": _parse_render,
    "wait_for": parse_content,
    "scrolls": integer_in(0, 1000),
    "render_timeout": duration_from(1),
    "render_requests": integer_in(0, 10_000),
    "render_size": parse_size,
    "cookies": parse_boolean,
    "publish": parse_boolean,
    "poll": duration_from(0.001),
    "traps": parse_boolean,
    "actions": parse_boolean,
    "robots_meta": parse_boolean,
    "soft_errors": parse_boolean,
    "ignore_params": list_of(_parse_parameter),
    "keep_params": list_of(_parse_parameter),
    "ignore": parse_ignore,
    "proxies": list_with_env(parse_proxy_url, re.compile(r"[,\s]")),
    "user_agents": list_with_env(parse_header_value, _COMMA_OUTSIDE_BRACKETS),
}


def parse_policy_keys(values: Mapping[str, Any]) -> dict[str, Any]:
    """Check some keys of `[defaults]`, and return their values as a Policy holds them."""
    parsed = {}
    for key, value in values.items():
        if key not in PARSERS:
            raise InputError(f"unknown key {quoted(key)}.{suggestion(key, PARSERS)}")
        with located(key):
            parsed[key] = PARSERS[key](value)
    return parsed


def derive(base: Policy, keys: Mapping[str, Any]) -> Policy:
    """`base` with parsed `keys` set.

    Headers add to those of `base`, and an empty one removes its namesake. An inherited
    `max_expire` lapses where `expire` is set above it.
    """
    if not keys:
        return base
    policy = replace(base, **keys)
    if "headers" in keys:
        merged = {name.lower(): (name, text) for name, text in base.headers.items()}
        merged |= {name.lower(): (name, text) for name, text in policy.headers.items()}
        policy = replace(policy, headers={name: text for name, text in merged.values() if text})
    if policy.max_expire is not None and policy.max_expire < policy.expire:
        if "max_expire" in keys:
            raise InputError(
                f"max_expire ({format_duration(policy.max_expire)}) is shorter than expire "
                f"({format_duration(policy.expire)}). Set expire to the shortest gap you want."
            )
        policy = replace(policy, max_expire=None)
    return policy


def differences(policy: Policy, base: Policy) -> dict[str, Any]:
    """The keys of `policy` whose values are not those of `base`."""
    if policy is base:
        return {}
    return {
        key: getattr(policy, key) for key in PARSERS if getattr(policy, key) != getattr(base, key)
    }
