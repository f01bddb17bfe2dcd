"""Loads the Lua scripts.

A script finds its arguments in `args`, and returns its result; both travel as MessagePack. Any
other name that a script or a lib takes from outside is on its `--include` line, and is one of:

- a lib: lua/lib/queues.lua defines `Queues`, and its other locals are private;
- a group of constants, such as `Reason`: `Reason.TRAP` is replaced by its value;
- a named tuple, such as `Outcome`, which arrives as an array: `Outcome(row)` names its fields.

The last two are made from Python's own definitions, so that the languages cannot disagree.

A script with the line `--no-writes` is held to that by Redis. In return it also runs while Redis
refuses writes. Any other first asks whether it may run all its commands: Redis undoes nothing, so
a permission that was taken away would otherwise stop it with half of its writes made. It also
refuses to start after `args.deadline`, if there is one.
"""

import re
from functools import cache
from hashlib import sha1
from importlib.resources import files
from types import SimpleNamespace
from typing import NamedTuple

from streamspider.frontier import entries
from streamspider.frontier.redis_commands import ARGUMENTS
from streamspider.reasons import Reason
from streamspider.web.http import MAX_REDIRECTS
from streamspider.web.traps import ledger

_CONSTANTS = {
    "Reason": Reason,
    "Kind": entries.Kind,
    "Flag": entries.Flag,
    "Mode": entries.Mode,
    "Health": entries.Health,
    "Verdict": entries.Verdict,
    "Check": entries.Check,
    "Condition": entries.Condition,
    "Doubt": ledger.Doubt,
    "Effect": ledger.Effect,
    "Const": SimpleNamespace(
        HOUR=3_600_000,
        DAY=86_400_000,
        RESERVATION=300,  # for how long a request from outside the queue keeps others back
        PER_CONDITION=10_000,  # the weights in a domain's trouble: see lua/lib/sites.lua
        PER_ERROR=100,
        MOST_ERRORS=20,
        TRAP_BUDGET=ledger.TRAP_BUDGET,
        PAGE_CREDIT=ledger.PAGE_CREDIT,
        SMALL_CREDIT=ledger.SMALL_CREDIT,
        MOST_CREDIT=ledger.MOST_CREDIT,
        MOST_ASIDE=ledger.MOST_ASIDE,
        ROBOTS_PRIORITY=entries.ROBOTS_PRIORITY,
        CRASHES_BEFORE_ALONE=entries.CRASHES_BEFORE_ALONE,
        MAX_REDIRECTS=MAX_REDIRECTS,
        REFERRER_KEY=repr(entries.REFERRER_KEY.decode()),
        COPY_KEY=repr(entries.COPY_KEY.decode()),
        TARGET_KEY=repr(entries.TARGET_KEY.decode()),
    ),
}
_TUPLES = vars(entries) | {"Account": ledger.Account}
_CONSTANT = re.compile(rf"\b({'|'.join(_CONSTANTS)})\.([A-Z_]+)\b")
_INCLUDE = re.compile(r"^--include (.+)$", re.MULTILINE)
# Scripts run on a full Redis, so that fetching goes on; they refuse new URLs themselves.
_FRAME = """#!lua flags={flags}
local args = cmsgpack.unpack(ARGV[1])
local bit, math, string, struct = bit, math, string, struct -- quicker to reach than globals
{guard}
local function main()
{libs}
{body}
end
return cmsgpack.pack((main()))"""
# A server that cannot tell is taken to allow them.
_GUARD = """local told, forbidden = pcall(function()
local allows, key = redis.acl_check_cmd, KEYS[1]
return {checks}
end)
if told and forbidden then
return redis.error_reply('NOPERM its user may not run ' .. forbidden)
end
local time = args.deadline and redis.call('TIME')
if time and time[1] + time[2] / 1e6 >= args.deadline then
return redis.error_reply('it did not begin the change in time')
end"""


class Script(NamedTuple):
    """A script with all that it includes, as Redis runs it."""

    source: str
    sha: str
    writes: bool = True


@cache
def script(name: str) -> Script:
    libs: dict[str, str] = {}
    body = _read(name, libs)
    writes = "--no-writes" not in body.splitlines()
    flags = "allow-oom" if writes else "no-writes"
    included = "\n".join(libs.values())
    guard = _guard(included + body) if writes else ""
    source = _FRAME.format(flags=flags, guard=guard, libs=included, body=body)
    source = _CONSTANT.sub(lambda found: str(getattr(_CONSTANTS[found[1]], found[2])), source)
    return Script(source, sha1(source.encode(), usedforsecurity=False).hexdigest(), writes)


def _guard(code: str) -> str:
    names = sorted({word.lower() for word in re.findall(r"'([A-Z]+)'", code)} & ARGUMENTS.keys())
    checks = (f"not allows('{name}'{', key' * ARGUMENTS[name]}) and '{name}'" for name in names)
    return _GUARD.format(checks=" or ".join(checks))


def _read(path: str, libs: dict[str, str]) -> str:
    """Also adds what the file includes to `libs`, each after what it includes in turn."""
    text = files("streamspider.frontier").joinpath(f"lua/{path}.lua").read_text(encoding="utf-8")
    for name in re.findall(r"\w+", " ".join(_INCLUDE.findall(text))):
        if name not in libs and name not in _CONSTANTS:
            libs[name] = _define(name, libs)
    return text


def _define(name: str, libs: dict[str, str]) -> str:
    if fields := getattr(_TUPLES.get(name), "_fields", None):
        named = ", ".join(f"{field} = row[{at}]" for at, field in enumerate(fields, 1))
        return f"local function {name}(row) return {{{named}}} end"
    text = _read(f"lib/{name.lower()}", libs).replace(f"local {name} =", f"{name} =", 1)
    # The table is built anew on every call, and that costs less if it never has to grow.
    slots = re.findall(rf"^function {name}\.(\w+)", text, re.MULTILINE)
    text = text.replace(f"{name} = {{", f"{name} = {{" + "".join(f"{s} = nil, " for s in slots), 1)
    # Lua allows 200 locals at a time, and those of a block end with it.
    return f"local {name} do\n{text}end"
