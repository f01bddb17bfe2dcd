"""Those of a worker's settings that shape a request."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from streamspider.processing.sending.proxying import MOST_SUSPECTS
from streamspider.rules.error_text import located
from streamspider.rules.loading.proxy_settings import proxies_in
from streamspider.rules.values import integer_in, parse_table
from streamspider.servers.deployment import Deployment
from streamspider.transports.signing import Sign, signer_in
from streamspider.web.http import DEFAULT_HEADERS

# These name a user's code, which only Scrapy can run.
_COMPONENTS = (
    *("DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "ITEM_PIPELINES", "EXTENSIONS", "ADDONS"),
    *("DOWNLOAD_HANDLERS", "ROTATING_PROXY_BAN_POLICY"),
)


@dataclass(frozen=True, slots=True)
class Settings:
    """Read from the same places as a worker's under `streamspider crawl`."""

    deployment: Deployment
    headers: dict[str, Any] = field(repr=False)  # for every request, unless it has its own
    robots_agent: str
    proxies: tuple[str, ...] = field(repr=False)
    most_suspects: int
    sign: Sign | None
    ignored: list[str]

    @classmethod
    def read(cls, given: Mapping[str, str], deployment: Deployment) -> Self:
        with located("DEFAULT_REQUEST_HEADERS"):
            written = given.get("DEFAULT_REQUEST_HEADERS", DEFAULT_HEADERS) or {}
            headers = {
                **parse_table(written, '{"Accept": "*/*"}'),
                "User-Agent": given["USER_AGENT"],
            }
        with located(name := "ROTATING_PROXY_PAGE_RETRY_TIMES"):
            most_suspects = integer_in(0, 10**6)(given.get(name, MOST_SUSPECTS))
        return cls(
            deployment,
            {name: value for name, value in headers.items() if value is not None},
            given.get("ROBOTSTXT_USER_AGENT", ""),
            proxies_in(given.get),
            most_suspects,
            signer_in(lambda name: given.get(name) or os.environ.get(name)),
            [name for name in _COMPONENTS if given.get(name)],
        )
