"""Proxies that are given in Scrapy's settings, and not in a crawl file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from streamspider.errors import InputError
from streamspider.rules.error_text import located
from streamspider.rules.loading.draft import read_list_file
from streamspider.rules.loading.text_file import TextFile
from streamspider.rules.policy import parse_policy_keys
from streamspider.rules.secrets import read_proxies


def proxies_in(setting: Callable[[str], Any]) -> tuple[str, ...]:
    """Those in scrapy-rotating-proxies' settings, for patterns that have no list of their own."""
    if path := setting("ROTATING_PROXY_LIST_PATH"):
        with located("ROTATING_PROXY_LIST_PATH"):
            return read_proxies(read_list_file(TextFile.named(str(path), Path()), "proxies"))
    if setting("ROTATING_PROXY_LIST") is None:
        return ()
    with located("ROTATING_PROXY_LIST"):
        proxies = parse_policy_keys({"proxies": setting("ROTATING_PROXY_LIST")})["proxies"]
        if not proxies:
            raise InputError("it is empty. List a proxy, or unset it to crawl without one.")
        return read_proxies(proxies)
