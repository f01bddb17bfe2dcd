"""OPENSEARCH_URL, taken apart. No error here quotes the URL, which holds a password."""

import re
import ssl
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, unquote_to_bytes, urlsplit

from streamspider.errors import InputError
from streamspider.outputs.certificates import TLS_OPTIONS, tls_context

_OPTIONS = ("api_key", *TLS_OPTIONS)
_INDEX_NAME = re.compile(r'[^-_+.\\/*?"<>|,#:\s][^\\/*?"<>|,#:\s]*')
_LONGEST_NAME = 240  # of the 255 bytes that a name may have, as that of the tombstones is longer
_FORM = (
    "Write it as https://user:password@host:9200/index (or http://), "
    "with any @, /, ?, # or % inside a part percent-encoded."
)


@dataclass(frozen=True, slots=True)
class IndexUrl:
    """Where an index is, and how to be let in. As text, it has no secret."""

    server: str  # with the path under which a proxy serves it, if any
    index: str
    headers: dict[str, str] = field(repr=False)
    tls: ssl.SSLContext | None

    def __str__(self) -> str:
        return f"{self.server}/{self.index}"


def parse_url(url: str | None) -> IndexUrl:
    """Reads certificate files, so it blocks. Raises InputError if the URL is unset or wrong."""
    if not url:
        raise InputError(
            'The output "opensearch" needs OPENSEARCH_URL, such as http://localhost:9200/pages. '
            "Set it, or choose another output."
        )
    try:
        parts = urlsplit(url)
        # An @ after the host means that an unescaped password was taken for the host and path.
        stray = "@" in parts.path + parts.query or parts.fragment or not url.isprintable()
        if parts.scheme not in ("http", "https") or not parts.hostname or stray or parts.port == 0:
            raise ValueError
        parts.hostname.encode("idna")
        # An API key is Base64, so its + is no space.
        options = dict(parse_qsl(parts.query.replace("+", "%2B"), strict_parsing=True))
    except ValueError:
        raise InputError(f"OPENSEARCH_URL is not valid. {_FORM}") from None
    if options.keys() - _OPTIONS:
        raise InputError(f"OPENSEARCH_URL has an unknown option. It takes {', '.join(_OPTIONS)}.")
    files = {name: options[name] for name in TLS_OPTIONS if name in options}
    if files and parts.scheme != "https":
        raise InputError("OPENSEARCH_URL names a certificate, so it must start with https://.")
    login, _, host = parts.netloc.rpartition("@")
    prefix, _, index = parts.path.rstrip("/").rpartition("/")
    return IndexUrl(
        f"{parts.scheme}://{host}{prefix}",
        _checked_name(unquote(index)),
        _authorization(login, options.get("api_key", "")),
        tls_context(files, "OPENSEARCH_URL") if files else None,
    )


def _checked_name(name: str) -> str:
    if not name:
        raise InputError(
            "OPENSEARCH_URL must end in the index's name, as in http://host:9200/pages."
        )
    if not (_INDEX_NAME.fullmatch(name) and name == name.lower() and name.isprintable()):
        raise InputError(
            "The index's name in OPENSEARCH_URL must be in lower case, begin with a letter or a "
            'digit, and have no space and none of \\ / * ? " < > | , # :'
        )
    if len(name.encode()) > _LONGEST_NAME:
        raise InputError(f"The index's name in OPENSEARCH_URL is over {_LONGEST_NAME} bytes long.")
    return name


def _authorization(login: str, api_key: str) -> dict[str, str]:
    if login and api_key:
        raise InputError("OPENSEARCH_URL has both a user and an api_key. Give one of them.")
    if api_key:
        if not re.fullmatch("[!-~]+", api_key):
            raise InputError("The api_key in OPENSEARCH_URL is not valid. Give its encoded form.")
        return {"Authorization": f"ApiKey {api_key}"}
    if login:
        pair = unquote_to_bytes(login if ":" in login else f"{login}:")
        return {"Authorization": f"Basic {b64encode(pair).decode()}"}
    return {}
