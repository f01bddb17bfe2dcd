"""A distributed, streaming, polite web crawler. The names here are its whole Python interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamspider.errors import InputError, ServerError, StreamSpiderError

if TYPE_CHECKING:
    from streamspider.addon import Addon

__version__ = "0.1.0"
__all__ = ["Addon", "InputError", "ServerError", "StreamSpiderError"]

# Imported on first use: Scrapy alone takes longer to load than the command line may take to answer.
_LAZY = {"Addon": "streamspider.addon"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
