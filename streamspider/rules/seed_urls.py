"""From a URL as someone typed it to the URL that is fetched."""

import re
import unicodedata

from streamspider.errors import InputError
from streamspider.rules.error_text import quoted
from streamspider.rules.values import unquoted
from streamspider.web.urls import MAX_URL_LENGTH, resolve_route

SEED_SEPARATOR = re.compile(r"[,，、；]?\s+|[,，、；](?=https?://)", re.IGNORECASE)
HAS_SCHEME = re.compile(r"https?://", re.IGNORECASE)

_WITHOUT_SCHEME = re.compile(
    r"""(?://)?
    (?P<host>
        (?P<local> [0-9]{1,3} (?:\.[0-9]{1,3}){3} | \[[0-9a-f:.]+\] | (?:[\w-]+\.)*localhost )
      | (?:[\w-]++\.)++ (?P<suffix> [^\W\d_]{2,} | xn--[\w-]+ )
      | [^\W\d][\w-]* (?=:[0-9])
    )
    (?: :(?P<port>[0-9]+) )? (?: [/?\#] | $ )""",
    re.VERBOSE | re.IGNORECASE,
)
_FILE_SUFFIX = re.compile(
    r"txt|text|[ct]sv|toml|jsonl?|xml|ya?ml|xlsx?|ods|lst|list|dat|log|urls?|seeds?|gz|zip"
    r"|s?html?|php|aspx?|jsp|pdf|docx?|png|jpe?g|gif|ini|cfg|conf",
    re.IGNORECASE,
)
_CREDENTIALS = re.compile(r"(?:https?://[^/?#@]*|[^/?#@:]*:[^/?#@]*)@", re.IGNORECASE)
# After a "?" or a "/", a second URL is a parameter, or the page that an archive shows.
_SECOND_URL = re.compile(r"(?: |^[^?]*[;|])https?://", re.IGNORECASE)
_TWO_SCHEMES = re.compile(r"https?://https?:?//", re.IGNORECASE)
_REAL_HOST = re.compile(r"https?://(?:(?:[\w-]+\.)*[\w-]+\.?|\[[^\]]+\])(?::[0-9]+)?/")


def looks_like_file(text: str) -> bool:
    """Whether a word that has no scheme is a path rather than a host."""
    if "://" in text or _scheme_for(text):
        return False
    suffix = text.rpartition(".")[2] if "." in text else ""
    return bool(_FILE_SUFFIX.fullmatch(suffix)) or text.startswith(("/", "./", "../", "~"))


def _scheme_for(text: str) -> str | None:
    """The scheme that completes `text`, or None if it does not start with a host."""
    parts = _WITHOUT_SCHEME.match(text[:300])
    if not parts or _FILE_SUFFIX.fullmatch(parts["suffix"] or ""):
        return None
    if parts["port"]:
        return "https" if parts["port"] == "443" else "http"
    return "http" if parts["local"] else "https"


def url_likeness(text: str) -> int:
    """2 for text with a scheme, 1 for text that starts with a host, else 0."""
    text = unquoted(text)
    return 2 if HAS_SCHEME.match(text) else int(_scheme_for(text) is not None)


def parse_seed(text: str) -> str:
    """Resolve a URL, completing a missing scheme. Anything else is an InputError."""
    text = written = unquoted(text.rstrip("，、；"))
    if not HAS_SCHEME.match(text):
        # A Chinese keyboard gives "https：／／".
        text = re.sub(r"^.{4,5}[:：][/／]{2}", lambda s: unicodedata.normalize("NFKC", s[0]), text)
    if "@" in text and _CREDENTIALS.match(text):
        raise InputError(
            f"{quoted(text)} holds a user name or password. Leave them out, and set "
            '`headers = {Authorization = "Basic ..."}` on the site\'s pattern.'
        )
    if not HAS_SCHEME.match(text):
        if not (scheme := _scheme_for(text)):
            if re.search(r"[^a-z+.-]https?://", text, re.IGNORECASE):
                raise InputError(
                    f"{quoted(written)} has text before its URL. Remove it, or put a comma or a "
                    "tab between them."
                )
            kind = "an http or https URL" if "://" in text else "a URL such as https://example.org/"
            raise InputError(f"{quoted(written)} is not {kind}.")
        text = f"{scheme}://{text.removeprefix('//')}"
    if not text.isprintable() or "\ufffd" in text:
        raise InputError(f"{quoted(written)} holds a control character, or bytes that are no text.")
    if text.count("//") > 1:
        if _SECOND_URL.search(text):
            raise InputError(f"{quoted(written)} is more than one URL. List them one by one.")
        if _TWO_SCHEMES.match(text):
            raise InputError(f"{quoted(written)} has its scheme twice.")
    url = resolve_route(text)
    if len(url or text) > MAX_URL_LENGTH:
        raise InputError(f"{quoted(written)} is longer than {MAX_URL_LENGTH} characters, encoded.")
    if url is None or not _REAL_HOST.match(url):
        raise InputError(f"{quoted(written)} is not a valid URL: check its host and port.")
    return url
