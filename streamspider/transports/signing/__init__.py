"""Web Bot Auth: requests signed by RFC 9421, with a key that a directory publishes."""

from collections.abc import Callable
from typing import Any

Sign = Callable[[str, bytes | None], dict[str, str]]
"""From a request's URL and its own Host header, if it has one, to the headers that sign it."""


def signer_in(setting: Callable[[str], Any]) -> Sign | None:
    """Raises an `InputError` if the settings ask for signatures that cannot be made."""
    key, agent = (
        str(setting(name) or "").strip()
        for name in ("STREAMSPIDER_SIGNING_KEY", "STREAMSPIDER_SIGNATURE_AGENT")
    )
    if not (key or agent):
        return None
    from streamspider.transports.signing.requests import RequestSigner

    return RequestSigner.from_settings(key, agent).headers_for
