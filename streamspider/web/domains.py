"""Which hosts belong to one registered domain."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tldextract import TLDExtract


@lru_cache(maxsize=50_000)
def registered_domain(host: str) -> str:
    """`news.example.com.cn` gives `example.com.cn`, and `a.github.io` itself.

    An address, `localhost`, a public suffix or a name under an unknown suffix gives the host.
    """
    host = host.lower().rstrip(".") or host
    if ":" in host or host.rpartition(".")[2].isdecimal():
        return host
    return _extractor().extract_str(host).top_domain_under_public_suffix or host


def is_public_suffix(host: str) -> bool:
    """Whether anyone may register a name directly under `host`. Any single label counts."""
    host = host.lower().rstrip(".")
    return "." not in host or _extractor().extract_str(host).suffix == host


@cache
def _extractor() -> "TLDExtract":
    from tldextract import TLDExtract

    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)
