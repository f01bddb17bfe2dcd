"""A `[[login]]` table: where a site's form is, what to fill in, and how to tell that it worked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from streamspider.errors import InputError
from streamspider.rules.env import Env, as_env
from streamspider.rules.error_text import InnerKeyError
from streamspider.rules.extraction_keys import parse_content
from streamspider.rules.seed_urls import parse_seed
from streamspider.rules.values import Parser, parse_boolean, parse_table, parse_text
from streamspider.web.domains import registered_domain
from streamspider.web.urls import host_of, without_route

_FORM = '{ user = "indexer", password = { env = "PASSWORD" } }'


@dataclass(frozen=True)
class Login:
    """It holds for the whole registered domain of its `url`, as cookies may."""

    url: str
    form: dict[str, str | Env] = field(repr=False)
    success: str
    robots: bool = True  # whether robots.txt may forbid the login's own requests

    @cached_property
    def domain(self) -> str:
        return registered_domain(host_of(self.url))

    def values(self) -> dict[str, str]:
        """With the variables read. Raises an `InputError` that names one which is not set."""
        return {k: v.read() if isinstance(v, Env) else v for k, v in self.form.items()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        form = {k: v if isinstance(v, str) else Env(v["env"]) for k, v in stored["form"].items()}
        return cls(stored["url"], form, stored["success"], stored.get("robots", True))


def _parse_form(value: Any) -> dict[str, str | Env]:
    """Errors quote no value, since it may be a password."""
    form: dict[str, str | Env] = {}
    for name, written in parse_table(value, _FORM).items():
        with InnerKeyError.under(name):
            if not (variable := as_env(written)) and type(written) not in (str, int):
                raise InputError(
                    'a value is text in quotes, or { env = "NAME" }. '
                    "Put a name that has a dot in quotes too."
                )
            form[name] = variable or str(written)
    if not form:
        raise InputError(f"name the fields to fill in, as in {_FORM}.")
    return form


LOGIN_PARSERS: dict[str, Parser] = {
    "url": lambda value: without_route(parse_seed(parse_text(value))),
    "form": _parse_form,
    "success": lambda value: parse_content(parse_text(value)),
    "robots": parse_boolean,
}
REQUIRED_KEYS = ("url", "form", "success")
