"""REDIS_URL and REDIS_PARAMS as redis-py's options. No error here quotes a password."""

import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from redis.asyncio import ConnectionPool
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from streamspider.errors import InputError

_DEFAULTS = {"socket_timeout": 10, "socket_connect_timeout": 5}
# These suit a project's own blocking client, which may share the URL. Here they do not.
_IGNORED = (
    "connection_pool",
    "decode_responses",
    "encoding",
    "redis_cls",
    "retry_on_error",
    "retry_on_timeout",
    "single_connection_client",
)
_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_FORM = (
    "Write it as redis://[:PASSWORD@]HOST[:PORT][/DB] (or rediss://), "
    "with any @, /, ?, # or % in the password percent-encoded."
)


def redact(url: str) -> str:
    url = re.sub(r"(?<=://).*@", "", url) if "://" in url else url.rpartition("@")[2]
    return url.partition("?")[0]


def client_options(url: str, params: Mapping[str, Any]) -> dict[str, Any]:
    """The URL goes before `params`. Raises InputError if either is wrong, and connects nowhere."""
    if not url.lower().startswith("rediss://"):
        # As redis-py's own client does, when `ssl` is off.
        params = {name: value for name, value in params.items() if not name.startswith("ssl_")}
    given = {**_DEFAULTS, **params, **_parsed(url)}
    options = {name: value for name, value in given.items() if name not in _IGNORED}
    # `Node` bounds the connections itself: at its own limit, the pool fails a call.
    options |= {"protocol": 2, "retry": Retry(NoBackoff(), 0), "max_connections": 2**31}
    _check(options)
    return options


def _parsed(url: str) -> dict[str, Any]:
    try:
        parts, parsed = urlsplit(url), dict(parse_url(url))
        # redis-py would take the rest of an unescaped password for the host, and any path for 0.
        is_sound = parts.scheme == "unix" or re.fullmatch(r"/*\d*/*", parts.path)
        if not is_sound or parts.fragment or "@" in parts.query.partition("=")[0]:
            raise ValueError
    except ValueError:
        raise InputError(f"REDIS_URL is not a Redis URL: {redact(url)!r}. {_FORM}") from None
    return parsed


def _check(options: dict[str, Any]) -> None:
    try:
        ConnectionPool(**options).make_connection()  # type: ignore[no-untyped-call]
    except (TypeError, ValueError, RedisError) as error:
        unknown = re.search(r"unexpected keyword argument '(\w+)'", str(error))
        problem = f"there is no option {unknown[1]!r}" if unknown else str(error).rstrip(".")
        if unknown and unknown[1] in _FILES:
            problem = f"{unknown[1]} needs a URL that starts with rediss://"
        raise InputError(f"REDIS_URL or REDIS_PARAMS: {problem}.") from None
    for name in filter(options.get, _FILES):
        if not os.access(options[name], os.R_OK):
            raise InputError(f"Redis's {name} cannot be read: {options[name]}")
