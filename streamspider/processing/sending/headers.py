"""A request's headers: those that any middleware may see, and those that only its site does."""

import random
from collections.abc import Callable
from typing import Any
from zlib import crc32

from streamspider.errors import InputError
from streamspider.frontier.permit import Abandoned
from streamspider.processing.handlers.base import Handler
from streamspider.processing.sending.outgoing import Outgoing
from streamspider.rules.env import Env
from streamspider.rules.secrets import read_header
from streamspider.transports.signing import Sign
from streamspider.web import cookies


def plain_headers(out: Outgoing, handler: Handler | None, cookie: bytes = b"") -> dict[str, Any]:
    """The pattern's headers, a user agent from its list, and the entry's own headers.

    `cookie` is a side request's own. A secret is only named here.
    """
    lease, policy = out.lease, out.rule.policy
    fixed, own = policy.headers, {"Cookie": cookie} if cookie else {}
    if lease and handler:
        fixed, own = handler.pattern_headers(lease), handler.entry_headers(lease)
    headers: dict[str, Any] = {name.title(): value for name, value in fixed.items()}
    if agents := policy.user_agents:
        # Many sites end a session that changes its browser.
        jar = out.rules.keeps_cookies and out.jar_name
        agent = agents[crc32(jar.encode()) % len(agents)] if jar else random.choice(agents)
        headers.setdefault("User-Agent", agent)
    if secrets := {name: each for name, each in headers.items() if isinstance(each, Env)}:
        out.secret_headers = secrets
        headers |= {name: str(variable) for name, variable in secrets.items()}
    if "Cookie" in headers and "Cookie" in own:
        own["Cookie"] = b"; ".join([headers["Cookie"].encode(), own["Cookie"]])
    return headers | own


def credentials(
    out: Outgoing, url: str, values_of: Callable[[str], list[bytes]], sign: Sign | None
) -> dict[str, list[bytes]]:
    """Its secrets, its jar's cookies and its signature. `values_of` reads a header that it has."""
    added: dict[str, list[bytes]] = {}
    for name, variable in out.secret_headers.items():
        try:
            stand_in, secret = str(variable).encode(), read_header(variable).encode()
        except InputError:
            raise Abandoned from None  # new rules, for which this worker is about to stop
        added[name] = [value.replace(stand_in, secret, 1) for value in values_of(name)]
    if out.jar and (kept := cookies.header(out.jar.cookies, url)):
        own = b"; ".join(added.get("Cookie") or values_of("Cookie")).decode("latin-1")
        # A redirect's cookies are meant for this very request. A browser's may be out of date.
        both = (kept, own) if out.side else (own, kept)
        added["Cookie"] = [cookies.merged(*both).encode("latin-1")]
    if sign and url[:4].lower() == "http":
        host = next(reversed(values_of("Host")), None)
        added |= {name: [value.encode()] for name, value in sign(url, host).items()}
    return added
