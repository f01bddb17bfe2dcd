"""What a crawl stores outside its partitions: its format, its rules and its workers."""

import math
import secrets
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import orjson

from streamspider.errors import InputError, ServerError
from streamspider.frontier.connection import Connection
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.rules import Rules
from streamspider.rules.stored import digest_of, dump_rules, load_rules

FORMAT = 2
WORKER_LIFETIME = 5.0  # seconds without a beat, after which a worker no longer counts as running
_IMPORT_HOLD = 30.0
_OF_ONE_EPOCH = ("examples", "run", "cookies")  # hashes that a reset empties
_INDEX = "ss:{:index}:"  # no crawl can have this tag: names have no colon


class Pulse(NamedTuple):
    version: int  # of the rules; 0 if the crawl does not exist
    epoch: int  # changes when the crawl is reset
    resetting: bool
    examples: int  # how many example pages have been summarised
    workers: list[dict[str, Any]]  # each live worker's last report
    run: int = 0  # a number that rises with each run
    run_age: float = 0  # seconds since that began

    @property
    def has_browser(self) -> bool:
        return any(worker.get("browser") for worker in self.workers)


async def crawl_names(connection: Connection) -> list[str]:
    return sorted(name.decode() for name in await connection.command("SMEMBERS", _INDEX + "names"))


def _fields(rules: Rules, numbers: dict[str, int], partitions: int) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "partitions": partitions,
        "rules": dump_rules(rules),
        "numbers": orjson.dumps(numbers),
    }


class Catalog:
    def __init__(self, connection: Connection, name: str) -> None:
        self.connection, self.name = connection, name
        self.prefix = f"ss:{{{name}}}:"
        self.channel = self.prefix + "wake"
        self._holder, self._held_at = secrets.token_hex(8), 0.0
        connection.expect_keys(
            [self.prefix + "crawl", f"ss:{{{name}:0:0}}:state", _INDEX + "names"]
        )

    async def check_server(self) -> list[str]:
        """Raises if Redis forbids what a worker needs. Returns warnings about the rest."""
        await self.connection.check_permissions()
        return await self.connection.risks(self.channel)

    async def read(self) -> tuple[VersionedRules, int] | None:
        """The rules and the number of partitions, if the crawl exists."""
        stored = await self.connection.command("HGETALL", self.prefix + "crawl")
        if b"importing" in stored:
            raise InputError(
                f"The crawl {self.name!r} is being imported. If that import was interrupted, "
                "run it again."
            )
        if b"format" not in stored:
            return None
        if int(stored[b"format"]) > FORMAT:
            raise ServerError(
                f"The crawl {self.name!r} is stored in format {int(stored[b'format'])}, and this "
                f"version of StreamSpider reads formats up to {FORMAT}. Upgrade StreamSpider."
            )
        rules, numbers = load_rules(stored[b"rules"]), orjson.loads(stored[b"numbers"])
        return VersionedRules(rules, int(stored[b"version"]), numbers), int(stored[b"partitions"])

    async def is_outdated(self) -> bool:
        stored = await self.connection.command("HGET", self.prefix + "crawl", "format")
        return int(stored or FORMAT) < FORMAT

    async def change(
        self, change: Callable[[Rules | None], Rules], partitions: int, upgrade: bool = False
    ) -> tuple[VersionedRules | None, VersionedRules, int]:
        """Store `change(stored rules)`. Returns the old rules, the new, and the partition count.

        `partitions` counts only if the crawl is new. With `upgrade`, a crawl of an earlier format
        is stored even if its rules stay. Their new version then makes older workers read them, see
        the format and stop, before this one has written anything that they could misread.
        """
        while True:
            old, count = await self.read() or (None, partitions)
            rules = change(old.rules if old else None)
            if old and rules is old.rules and not (upgrade and await self.is_outdated()):
                return old, old, count
            numbers = VersionedRules.number(rules, old.numbers if old else {})
            if version := await self.store(rules, numbers, count, old.version if old else 0):
                return old, VersionedRules(rules, version, numbers), count

    async def store(
        self, rules: Rules, numbers: dict[str, int], partitions: int, expected: int
    ) -> int:
        """Returns the new version, or 0 if the stored one is not `expected`."""
        await self._write(_INDEX, ("SADD", "names", self.name))
        fields = _fields(rules, numbers, partitions)
        arguments = {"expected": expected, "fields": fields, "digest": digest_of(rules)}
        return int(await self.connection.run("apply", self.prefix, arguments, replicated=True))

    async def has_had(self, rules: Rules) -> bool:
        key = self.prefix + "history"
        return await self.connection.command("ZSCORE", key, digest_of(rules)) is not None

    async def history(self) -> dict[str, int]:
        """The digests of the rules that the crawl has had, each with its last version."""
        stored = await self.connection.command(
            "ZRANGE", self.prefix + "history", 0, -1, "WITHSCORES"
        )
        return {
            digest.decode(): int(at) for digest, at in zip(stored[::2], stored[1::2], strict=True)
        }

    async def notes(self) -> list[tuple[str, bytes, bytes]]:
        """What has been learnt outside the partitions, as each hash's name, field and value."""
        return [
            (key, field, value)
            for key in _OF_ONE_EPOCH
            for field, value in (
                await self.connection.command("HGETALL", self.prefix + key)
            ).items()
        ]

    async def store_notes(self, notes: list[tuple[str, bytes, bytes]]) -> None:
        await self._write(self.prefix, *(("HSET", *n) for n in notes if n[0] in _OF_ONE_EPOCH))

    async def pulse(self) -> Pulse:
        return await self._pulse_by("pulse", {})

    async def beat(
        self, report: dict[str, Any], details: dict[str, Any] | None = None, age: float = math.inf
    ) -> Pulse:
        """Tell the others about a worker. `details` are for the operator only.

        A worker's first beat gives the `age` of its command. It begins a new run, unless another
        worker has been heard of since that command was given.
        """
        arguments = {"worker": report["id"], "report": orjson.dumps(report)}
        if math.isfinite(age):
            arguments["age"] = int(age * 1000)
        if details is not None:
            arguments["details"] = orjson.dumps(details)
        return await self._pulse_by("beat", arguments)

    async def sign_off(self, worker: str) -> None:
        await self._pulse_by("beat", {"worker": worker})

    async def worker_details(self) -> dict[str, dict[str, Any]]:
        stored = await self.connection.command("HGETALL", self.prefix + "details")
        live = [report["id"] for report in (await self.pulse()).workers] if stored else []
        return {
            each: orjson.loads(stored[key]) for each in live if (key := each.encode()) in stored
        }

    async def examples(self) -> dict[str, dict[str, float]]:
        stored = await self.connection.command("HGETALL", self.prefix + "examples")
        return {url.decode(): orjson.loads(summary) for url, summary in stored.items()}

    async def store_example(self, url: str, summary: dict[str, float]) -> None:
        await self._write(self.prefix, ("HSET", "examples", url, orjson.dumps(summary)))

    async def robots_agent(self) -> str | None:
        """What the worker that started last reads robots.txt for."""
        agent = await self.connection.command("HGET", self.prefix + "crawl", "robots_token")
        return agent.decode() if agent else None

    async def store_robots_agent(self, agent: str) -> None:
        await self._write(self.prefix, ("HSET", "crawl", "robots_token", agent))

    async def file_mark(self) -> bytes | None:
        """Stands for the file that gave the rules. Empty if none did; None if it is not known."""
        mark: bytes | None = await self.connection.command("HGET", self.prefix + "crawl", "file")
        return mark

    async def store_file_mark(self, mark: bytes) -> None:
        await self._write(self.prefix, ("HSET", "crawl", "file", mark))

    async def grants(self) -> bytes:
        """As budget.py has stored them."""
        return await self.connection.command("HGET", self.prefix + "crawl", "grants") or b""

    async def store_grants(self, expected: bytes, grants: bytes) -> bool:
        arguments = {"expected": expected, "grants": grants}
        return bool(await self.connection.run("grant", self.prefix, arguments, replicated=True))

    async def mark(self) -> int:
        """When it was first asked for. It outlasts a reset, so only a lost catalog has another."""
        await self._write(self.prefix, ("HSETNX", "crawl", "mark", time.time_ns() // 1_000_000))
        return int(await self.connection.command("HGET", self.prefix + "crawl", "mark") or 0)

    async def is_marked(self) -> bool:
        """Whether every partition has been given its mark: see losses.py."""
        return bool(await self.connection.command("HEXISTS", self.prefix + "crawl", "marked"))

    async def note_marked(self) -> None:
        await self._write(self.prefix, ("HSET", "crawl", "marked", 1))

    async def begin_reset(self) -> None:
        await self._write(self.prefix, ("HSET", "crawl", "resetting", 1))

    async def end_reset(self) -> None:
        await self._write(
            self.prefix,
            *(("UNLINK", key) for key in (*_OF_ONE_EPOCH, "sessions")),
            ("HINCRBY", "crawl", "epoch", 1),
            ("HDEL", "crawl", "resetting", "marked", "beaten"),
        )

    async def delete(self) -> None:
        keys = ("crawl", "history", "workers", "details", "sessions", *_OF_ONE_EPOCH)
        await self._write(self.prefix, *(("UNLINK", key) for key in keys))
        await self._write(_INDEX, ("SREM", "names", self.name))

    async def delete_partitions(self) -> None:
        """Remove the keys of every partition, however many there were."""
        await self.connection.delete_matching(f"ss:{{{self.name}:*")

    async def hold_for_import(self) -> None:
        if not self._held_at:
            await self.connection.check_permissions("scan")
        self._held_at = time.monotonic()
        arguments = {"holder": self._holder, "lifetime": int(_IMPORT_HOLD * 1000)}
        answer = await self.connection.run("hold", self.prefix, arguments, replicated=True)
        if answer == b"exists":
            raise InputError(
                f"Redis at {self.connection.address} already has a crawl named {self.name!r}. "
                "Import under another name, or delete that crawl first."
            )
        if answer == b"busy":
            raise InputError(
                f"Another import of {self.name!r} is running. If it was killed, try again in "
                f"{_IMPORT_HOLD:.0f} seconds."
            )

    async def keep_holding(self) -> None:
        if time.monotonic() > self._held_at + _IMPORT_HOLD / 10:
            await self.hold_for_import()

    async def end_import(
        self, versioned: VersionedRules, partitions: int, history: dict[str, int]
    ) -> None:
        """The rules keep their version: the seen set's times are compared with it."""
        await self.hold_for_import()
        await self._write(_INDEX, ("SADD", "names", self.name))
        fields = _fields(versioned.rules, versioned.numbers, partitions)
        fields |= {"version": versioned.version, "epoch": time.time_ns() // 1_000_000}
        await self._write(
            self.prefix,
            *(("HSET", "crawl", name, value) for name, value in fields.items()),
            *(("ZADD", "history", version, digest) for digest, version in history.items()),
            ("HDEL", "crawl", "importer", "importing"),
        )

    async def _pulse_by(self, script: str, arguments: dict[str, Any]) -> Pulse:
        version, epoch, resetting, examples, reports, run, age = await self.connection.run(
            script, self.prefix, {**arguments, "lifetime": int(WORKER_LIFETIME * 1000)}
        )
        workers = [orjson.loads(report) for report in reports]
        return Pulse(version, epoch, resetting, examples, workers, run, age / 1000)

    async def _write(self, prefix: str, *commands: tuple[Any, ...]) -> None:
        await self.connection.run("write", prefix, {"commands": commands}, replicated=True)
