"""What a crawl needs of a Redis: the permissions, and the settings that keep its data."""

from collections.abc import Sequence

import msgpack

from streamspider.frontier.redis_commands import REQUIRED
from streamspider.frontier.redis_node import Node
from streamspider.frontier.scripts import script


async def missing_permissions(
    node: Node, key: str, keys: Sequence[str], more_commands: Sequence[str]
) -> str:
    """What the user may not do, in words, or nothing. The check itself runs under `key`."""
    commands = [*REQUIRED, *more_commands]
    forbidden, closed = await _refused(node, key, commands, keys)
    if forbidden:
        return f"run {', '.join(forbidden)}"
    return f"read and write keys such as {closed[0]}" if closed else ""


async def risks(node: Node, channel: str) -> list[str]:
    """Each is a warning for a worker's start."""
    found = []
    if (memory := await node.try_command("INFO", "memory")) is None:
        found.append(
            "Redis forbids INFO, so its appendonly and maxmemory-policy cannot be checked, and "
            "new URLs stop only when it has reached its maxmemory, not at 90%. Allow +info."
        )
        if await node.try_command("EVAL", "return 1", 0) is None:
            found.append(
                "Redis forbids EVAL as well as INFO, so nothing keeps the crawl within its "
                "maxmemory. Allow +info."
            )
    elif memory.get("maxmemory") and memory.get("maxmemory_policy", "").startswith("allkeys"):
        found.append(
            f"Redis may evict the crawl's keys (maxmemory-policy {memory['maxmemory_policy']}), "
            "which loses URLs. Set maxmemory-policy to noeviction."
        )
    if (await node.try_command("INFO", "persistence") or {}).get("aof_enabled") == 0:
        found.append(
            "Redis does not persist each write (appendonly no), so a restart loses "
            "the crawl back to its last snapshot, if any. Set appendonly to yes."
        )
    if await node.try_command("WAIT", 0, 0) is None:
        found.append(
            "Redis forbids WAIT, so workers cannot wait for a replica, and a failover can lose "
            "the last writes. Allow +wait."
        )
    if (await _refused(node, "", ["publish", "subscribe", "ping"], [channel]))[0]:
        found.append(
            f"Redis forbids messages on {channel}, so an idle worker may take five seconds to "
            "find new URLs. Allow &ss:* +publish +subscribe +ping."
        )
    return found


async def _refused(
    node: Node, key: str, commands: Sequence[str], keys: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The commands that are refused on every one of the keys, and the keys that are closed."""
    arguments = msgpack.packb({"commands": [each.split("|") for each in commands], "keys": keys})
    [reply] = await node.run([(script("permissions"), arguments)], key)
    forbidden, closed = msgpack.unpackb(reply)
    return [commands[index - 1] for index in forbidden], list(closed)
