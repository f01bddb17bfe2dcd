"""A distributed, streaming, polite web crawler. The names here are its whole Python interface."""

# Redis's client needs it, and a thread that outlasts the main one could no longer import it.
import concurrent.futures.thread  # noqa: F401
from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamspider.errors import InputError, ServerError, StreamSpiderError

if TYPE_CHECKING:
    from streamspider.addon import Addon
    from streamspider.api.crawling import crawl
    from streamspider.api.steering import Crawl
    from streamspider.spiders.generic import GenericSpider
    from streamspider.strategies import Link, Page, Scores, Strategy

__version__ = "0.1.0"
__all__ = [
    "Addon",
    "Crawl",
    "GenericSpider",
    "InputError",
    "Link",
    "Page",
    "Scores",
    "ServerError",
    "Strategy",
    "StreamSpiderError",
    "crawl",
]

# Imported on first use: Scrapy alone takes longer to load than the command line may take to answer.
_LAZY = {
    "Addon": "streamspider.addon",
    "Crawl": "streamspider.api.steering",
    "crawl": "streamspider.api.crawling",
    "GenericSpider": "streamspider.spiders.generic",
    **dict.fromkeys(("Link", "Page", "Scores", "Strategy"), "streamspider.strategies"),
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
