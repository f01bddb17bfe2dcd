"""Where a crawl's servers and files are. Scrapy settings, each also read from the environment."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from streamspider.errors import InputError, ServerError
from streamspider.frontier.connection import Connection
from streamspider.frontier.frontier import MAX_PARTITIONS
from streamspider.servers.embedded import EmbeddedServer

# scrapy-redis hands REDIS_PARAMS to a blocking client, where these make sense. Here they do not.
_IGNORED_PARAMS = ("redis_cls", "decode_responses", "encoding", "retry", "retry_on_timeout")
_ADDRESS_PARAMS = ("url", "host", "port", "db", "ssl", "unix_socket_path")


@dataclass(frozen=True, slots=True)
class Deployment:
    redis_url: str | None = field(default=None, repr=False)
    redis_params: dict[str, Any] = field(default_factory=dict, repr=False)
    rabbitmq_url: str | None = field(default=None, repr=False)
    rabbitmq_queue: str = "streamspider.pages"
    data_dir: Path = Path("data")
    pages_dir: Path | None = None
    file_size: int = 256 * 2**20
    partitions: int | None = None
    dns_servers: tuple[str, ...] = ()

    @classmethod
    def read(cls, setting: Callable[[str], Any] = os.environ.get) -> Self:
        def text(name: str) -> str:
            return str(setting(name) or "").strip()

        def number(name: str, most: int) -> int | None:
            if not (value := text(name)):
                return None
            if not (value.isdecimal() and 1 <= int(value) <= most):
                raise InputError(f"{name} must be a whole number from 1 to {most:,}: {value!r}")
            return int(value)

        params = dict(setting("REDIS_PARAMS") or {})
        address = {key: params.pop(key) for key in _ADDRESS_PARAMS if key in params}
        for key in ("url", "host", "port", "db"):
            address[key] = text(f"REDIS_{key.upper()}") or address.get(key)
        servers = setting("STREAMSPIDER_DNS_SERVERS") or ()
        pages_dir = text("STREAMSPIDER_PAGES_DIR")
        return cls(
            redis_url=_redis_url(address, bool(params)),
            redis_params={k: v for k, v in params.items() if k not in _IGNORED_PARAMS},
            rabbitmq_url=text("RABBITMQ_URL") or None,
            rabbitmq_queue=text("RABBITMQ_QUEUE") or "streamspider.pages",
            data_dir=Path(text("STREAMSPIDER_DATA_DIR") or "data").expanduser(),
            pages_dir=Path(pages_dir).expanduser() if pages_dir else None,
            file_size=number("STREAMSPIDER_FILE_SIZE", 2**40) or 256 * 2**20,
            partitions=number("STREAMSPIDER_PARTITIONS", MAX_PARTITIONS),
            dns_servers=tuple(
                servers.replace(",", " ").split() if isinstance(servers, str) else servers
            ),
        )

    def pages_folder(self, crawl: str) -> Path:
        return (self.pages_dir or self.data_dir) / crawl / "pages"

    @asynccontextmanager
    async def redis(self) -> AsyncIterator["Redis"]:
        """Connect, starting the private server of the data folder if no other is named."""
        embedded = None if self.redis_url else EmbeddedServer(self.data_dir)
        url = await asyncio.to_thread(embedded.attach) if embedded else str(self.redis_url)
        try:
            connection = Connection(url, self.redis_params)
            if embedded:
                connection.address = str(self.data_dir)
            try:
                await connection.open()
                yield Redis(url, connection, embedded)
            finally:
                await connection.close()
        finally:
            if embedded:
                await asyncio.to_thread(embedded.detach)


@dataclass(frozen=True, slots=True)
class Redis:
    url: str = field(repr=False)
    connection: Connection
    embedded: EmbeddedServer | None

    async def revive(self) -> None:
        """After an outage: start the private server again, if that is the one in use."""
        if self.embedded:
            with suppress(ServerError):
                await asyncio.to_thread(self.embedded.attach)


def _redis_url(address: dict[str, Any], has_params: bool) -> str | None:
    """One URL for scrapy-redis's ways of naming a server; None if none is used."""
    if address["url"]:
        return str(address["url"])
    if not (has_params or any(address.values())):
        return None
    database = address["db"] or 0
    if path := address.get("unix_socket_path"):
        return f"unix://{quote(str(path))}?db={database}"
    host = address["host"] or "localhost"
    scheme = "rediss" if address.get("ssl") else "redis"
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{address['port'] or 6379}/{database}"
