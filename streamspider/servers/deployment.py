"""Where a crawl's servers and files are. Scrapy settings, each also read from the environment."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

from streamspider.errors import InputError, ServerError
from streamspider.frontier.connection import Connection
from streamspider.frontier.frontier import MAX_PARTITIONS
from streamspider.rules import Rules
from streamspider.rules.error_text import located
from streamspider.rules.output_names import LOOP
from streamspider.rules.values import parse_table
from streamspider.servers.embedded import EmbeddedServer

if TYPE_CHECKING:
    from streamspider.outputs import Destination

DATABASE_LINK = ".database"
"""In a crawl's folder. It saves a search from starting the private server, which is slow."""
REDIS_ADDRESS = ("url", "host", "port", "db", "ssl", "unix_socket_path")
# A worker takes these names from scrapy-redis. Commands cannot wait for that to import Scrapy.
_REDIS_VARIABLES = {f"REDIS_{key.upper()}": key for key in ("url", "host", "port", "db")}


@dataclass(frozen=True, slots=True)
class Deployment:
    """Where one worker or command finds its servers and its folders."""

    redis_url: str | None = field(default=None, repr=False)
    redis_params: dict[str, Any] = field(default_factory=dict, repr=False)
    rabbitmq_url: str | None = field(default=None, repr=False)
    rabbitmq_queue: str = "streamspider.pages"
    opensearch_url: str | None = field(default=None, repr=False)
    data_dir: Path = Path("data")
    pages_dir: Path | None = None
    file_size: int = 256 * 2**20
    partitions: int | None = None
    dns_servers: tuple[str, ...] = ()
    browser: str = ""
    browser_pages: int = 8
    loop_socket: int | None = None  # the file descriptor by which a worker feeds a loop in Python

    @classmethod
    def read(
        cls,
        setting: Callable[[str], Any] = os.environ.get,
        redis_names: Mapping[str, str] = _REDIS_VARIABLES,
    ) -> Self:
        """`redis_names` has the parameter of a Redis client that each setting stands for."""

        def text(name: str) -> str:
            return str(setting(name) or "").strip()

        def number(name: str, most: int) -> int | None:
            return _whole_number(name, text(name), 1, most) if text(name) else None

        def folder(name: str) -> Path | None:
            try:
                return Path(text(name)).expanduser() if text(name) else None
            except RuntimeError:
                raise InputError(f"{name} names no user's home: {text(name)!r}") from None

        with located("REDIS_PARAMS"):
            params = dict(parse_table(setting("REDIS_PARAMS") or {}, '{"socket_timeout": 30}'))
        address = {key: params.pop(key) for key in REDIS_ADDRESS if key in params}
        for name, key in redis_names.items():
            if key in REDIS_ADDRESS:
                address[key] = text(name) or address.get(key)
        redis_url = _redis_url(address) if params or any(address.values()) else None
        if address["db"]:
            params["db"] = _whole_number("REDIS_DB", address["db"], 0, 2**31)
        servers = setting("STREAMSPIDER_DNS_SERVERS") or ()
        return cls(
            redis_url=redis_url,
            redis_params=params,
            rabbitmq_url=text("RABBITMQ_URL") or None,
            rabbitmq_queue=text("RABBITMQ_QUEUE") or "streamspider.pages",
            opensearch_url=text("OPENSEARCH_URL") or None,
            data_dir=folder("STREAMSPIDER_DATA_DIR") or Path("data"),
            pages_dir=folder("STREAMSPIDER_PAGES_DIR"),
            file_size=number("STREAMSPIDER_FILE_SIZE", 2**40) or 256 * 2**20,
            partitions=number("STREAMSPIDER_PARTITIONS", MAX_PARTITIONS),
            browser=text("STREAMSPIDER_BROWSER"),
            browser_pages=number("STREAMSPIDER_BROWSER_PAGES", 256) or 8,
            loop_socket=number("STREAMSPIDER_LOOP_SOCKET", 2**31),
            dns_servers=tuple(
                servers.replace(",", " ").split() if isinstance(servers, str) else servers
            ),
        )

    def pages_folder(self, crawl: str) -> Path:
        return (self.pages_dir or self.data_dir) / crawl / "pages"

    def outputs_for(self, rules: Rules) -> tuple[str, ...]:
        if self.loop_socket:
            return (*(rules.outputs or ()), LOOP)
        default = ("rabbitmq",) if self.rabbitmq_url else ("jsonl",)
        return default if rules.outputs is None else rules.outputs

    def destination(self, crawl: str, worker: str) -> "Destination":
        from streamspider.outputs import Destination  # most commands write no pages

        folder, url, queue = self.pages_folder(crawl), self.rabbitmq_url, self.rabbitmq_queue
        to = Destination(crawl, folder, url, queue, worker, self.file_size, self.loop_socket)
        link = None if self.redis_url else self.data_dir / crawl / DATABASE_LINK
        return replace(to, opensearch_url=self.opensearch_url, database_link=link)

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
    """An open connection, and the private server behind it, if there is one."""

    url: str = field(repr=False)
    connection: Connection
    embedded: EmbeddedServer | None

    def check_folder(self) -> None:
        """Raises ServerError if the private server's folder has gone. No waiting mends that."""
        if self.embedded:
            self.embedded.check_folder()

    async def revive(self) -> None:
        """After an outage: start the private server again, if that is the one in use."""
        if self.embedded:
            self.embedded.check_folder()
        if self.embedded and not self.embedded.is_running():
            with suppress(ServerError):
                await asyncio.to_thread(self.embedded.attach)

    async def compact(self) -> None:
        """Have the private server's files hold only what is left, as it would once they double."""
        if self.embedded:
            await self.connection.rewrite_log()


def _redis_url(address: dict[str, Any]) -> str:
    """One URL for scrapy-redis's ways of naming a server."""
    if url := str(address["url"] or ""):
        return re.sub(r"^redis\b", "rediss", url) if address.get("ssl") else url
    if path := address.get("unix_socket_path"):
        return f"unix://{quote(str(path))}?db={address['db'] or 0}"
    host = str(address["host"] or "localhost").strip("[]")
    if host.count(":") == 1 or "/" in host or "@" in host:
        raise InputError("REDIS_HOST takes only a name or an address. Set REDIS_URL instead.")
    port = _whole_number("REDIS_PORT", address["port"] or 6379, 1, 65535)
    scheme = "rediss" if address.get("ssl") else "redis"
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}/{address['db'] or 0}"


def _whole_number(name: str, value: object, least: int, most: int) -> int:
    text = str(value)
    if not (text.isdecimal() and least <= int(text) <= most):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}: {text!r}")
    return int(text)
