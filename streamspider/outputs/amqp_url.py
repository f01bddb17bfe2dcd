"""RABBITMQ_URL as pika's parameters. No error here quotes the URL, which holds a password."""

from urllib.parse import parse_qsl, urlencode, urlsplit

import pika

from streamspider.errors import InputError
from streamspider.outputs.certificates import TLS_OPTIONS, tls_context

LONGEST_HEARTBEAT = 20
_FORM = (
    "Write it as amqp://user:password@host:5672/vhost (or amqps://), "
    "with any @, /, ?, # or % inside a part percent-encoded."
)


def parse_url(url: str | None) -> pika.URLParameters:
    """Reads certificate files, so it blocks. Raises InputError if the URL is unset or wrong."""
    if not url or not url.strip():
        raise InputError(
            'The output "rabbitmq" needs RABBITMQ_URL. Set it, or choose another output.'
        )
    try:
        parts = urlsplit(url.strip())
        # An @ after the host means that an unescaped password was taken for the host and path.
        stray = "@" in parts.path + parts.query or parts.fragment
        if parts.scheme not in ("amqp", "amqps") or not parts.hostname or stray or parts.port == 0:
            raise ValueError
        parts.hostname.encode("idna")
    except ValueError:
        raise InputError(f"RABBITMQ_URL is not valid. {_FORM}") from None

    options = dict(parse_qsl(parts.query))
    tls = {name: options.pop(name) for name in TLS_OPTIONS if name in options}
    if tls and parts.scheme != "amqps":
        raise InputError("RABBITMQ_URL names a certificate, so it must start with amqps://.")
    try:
        parameters = pika.URLParameters(parts._replace(query=urlencode(options)).geturl())
    except Exception:
        names = ", ".join(map(repr, options))
        raise InputError(f"RABBITMQ_URL has an unknown or wrong option among {names}.") from None
    if tls:
        parameters.ssl_options = pika.SSLOptions(tls_context(tls, "RABBITMQ_URL"))
    if "heartbeat" not in options:
        parameters.heartbeat = _choose_heartbeat
    return parameters


def _choose_heartbeat(connection: object, proposed: float) -> int:
    return min(int(proposed) or LONGEST_HEARTBEAT, LONGEST_HEARTBEAT)
