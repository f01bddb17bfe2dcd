"""The headers and proxies that the rules' variables hold in this process's environment."""

import re
from functools import lru_cache

from streamspider.errors import InputError
from streamspider.rules.env import Env
from streamspider.rules.model import Rules
from streamspider.rules.policy import parse_header_value, parse_proxy_url
from streamspider.web.proxy_url import SecretProxy

# A comma alone may be part of a password.
_BETWEEN_PROXIES = re.compile(r",?\s+|,(?=[A-Za-z0-9]+://)")


def check_environment(rules: Rules) -> None:
    """Raises an `InputError` that names a variable, unless each holds what it is used for."""
    for rule in (rules.default, *rules.patterns):
        policy = rule.policy
        for value in (*policy.headers.values(), *policy.user_agents):
            if isinstance(value, Env):
                read_header(value)
        read_proxies(policy.proxies)
    for login in rules.logins:
        login.values()


def read_header(variable: Env) -> str:
    text = variable.read()
    try:
        return parse_header_value(text)
    except InputError as error:
        raise variable.error(f"holds no header's value: {error}") from None


@lru_cache(maxsize=1024)
def read_proxies(entries: tuple[str | Env, ...]) -> tuple[str, ...]:
    """The proxies' URLs. A variable may hold several."""
    urls: list[str] = []
    for entry in entries:
        urls += _secret_proxies(entry) if isinstance(entry, Env) else [entry]
    return tuple(urls)


def _secret_proxies(variable: Env) -> list[SecretProxy]:
    texts = _BETWEEN_PROXIES.split(variable.read().strip())
    try:
        proxies = [SecretProxy(parse_proxy_url(text)) for text in texts]
    except InputError as error:
        raise variable.error(f"holds no proxy: {error}.") from None
    for number, proxy in enumerate(proxies, 1):
        proxy.name = f"{variable}[{number}]" if len(proxies) > 1 else str(variable)
    return proxies
