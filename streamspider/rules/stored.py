"""Rules as JSON. Every later version must read what an earlier one wrote."""

import math
from collections.abc import Mapping
from dataclasses import asdict, replace
from hashlib import blake2b
from ipaddress import ip_network
from typing import Any

import orjson

from streamspider.errors import InputError
from streamspider.rules.env import Env
from streamspider.rules.logins import Login
from streamspider.rules.model import Focus, Rules, default_rule, pattern_rule
from streamspider.rules.policy import PARSERS, Policy, differences
from streamspider.rules.seed_hosts import HostSet

FORMAT = 1
_PLAIN_KEYS = (
    *("name", "mode", "strategy", "purpose", "lease", "address_parallelism", "max_pages"),
    *("seed_count", "seeds_digest", "unrestricted"),
)


def crawl_values(rules: Rules) -> dict[str, Any]:
    """The keys of the whole crawl, as JSON values."""
    return {
        "name": rules.name,
        "mode": rules.mode,
        "strategy": rules.strategy,
        "events": sorted(rules.events),
        "purpose": rules.purpose,
        "max_pages": rules.max_pages,
        "under": list(rules.under),
        "lease": rules.lease,
        "address_parallelism": rules.address_parallelism,
        "allow_networks": sorted(map(str, rules.allow_networks)),
        "outputs": None if rules.outputs is None else list(rules.outputs),
        "focus": orjson.loads(orjson.dumps(rules.focus)),
        "logins": [asdict(login) for login in rules.logins],
        "seed_count": rules.seed_count,
        "unrestricted": rules.unrestricted,
    }


def _to_json(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {key: -1 if value == math.inf else value for key, value in keys.items()}


def _tuples(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(each) if isinstance(each, list) else each for key, each in values.items()}


def _from_json(values: Mapping[str, Any]) -> dict[str, Any]:
    keys = _tuples({key: value for key, value in values.items() if key in PARSERS})
    if keys.get("expire") == -1:
        keys["expire"] = math.inf
    if "form_values" in keys:
        keys["form_values"] = _tuples(keys["form_values"])
    if "headers" in keys:
        keys["headers"] = {name: _text_or_env(each) for name, each in keys["headers"].items()}
    for key in keys.keys() & {"proxies", "user_agents"}:
        keys[key] = tuple(map(_text_or_env, keys[key]))
    return keys


def _text_or_env(value: str | Mapping[str, str]) -> str | Env:
    return value if isinstance(value, str) else Env(value["env"])


def dump_rules(rules: Rules) -> bytes:
    """JSON that `load_rules` reads. Proxies, headers and logins are as they were written."""
    patterns = [
        {"deny" if rule.deny else "match": rule.pattern} | _to_json(rule.own_keys)
        for rule in rules.patterns
    ]
    return orjson.dumps(
        crawl_values(rules)
        | {
            "format": FORMAT,
            "defaults": _to_json(differences(rules.default.policy, Policy())),
            "patterns": patterns,
            "seeds_digest": rules.seeds_digest,
            "seed_hosts": rules.seed_hosts.dumps(),
            "added_hosts": rules.added_hosts.dumps(),
        }
    )


def load_rules(data: bytes | str) -> Rules:
    """Read stored rules. Missing keys take their defaults, and unknown ones are ignored."""
    try:
        values = orjson.loads(data)
        if values.get("format", FORMAT) > FORMAT:
            raise InputError("The crawl's rules were stored by a newer StreamSpider. Upgrade it.")
        return _build(values)
    except (ValueError, TypeError, KeyError, AttributeError):
        raise InputError("The crawl's stored rules are damaged. Apply its file again.") from None


def _build(values: dict[str, Any]) -> Rules:
    keys = {key: values[key] for key in _PLAIN_KEYS if key in values}
    if "events" in values:
        keys["events"] = frozenset(values["events"])
    if values.get("outputs") is not None:
        keys["outputs"] = tuple(values["outputs"])
    focus = _tuples(values.get("focus", {}))
    policy = Policy(**_from_json(values.get("defaults", {})))
    default = default_rule(policy)
    return Rules(
        **keys,
        under=tuple(values.get("under", ())),
        focus=Focus(**{key: focus[key] for key in asdict(Focus()) if key in focus}),
        allow_networks=tuple(map(ip_network, values.get("allow_networks", ()))),
        default=replace(default, label="any URL") if keys.get("unrestricted") else default,
        patterns=tuple(
            pattern_rule(
                each.get("deny") or each["match"], "deny" in each, _from_json(each), policy
            )
            for each in values.get("patterns", ())
        ),
        logins=tuple(map(Login.from_json, values.get("logins", ()))),
        seed_hosts=HostSet.loads(values.get("seed_hosts", "")),
        added_hosts=HostSet.loads(values.get("added_hosts", "")),
    )


def digest_of(rules: Rules) -> str:
    """Equal for rules of equal meaning. It covers the seeds, but not hosts added later."""
    # Defaults are left out, so that a version with more keys gives the same digest.
    blank = crawl_values(Rules(""))
    base = rules.default.policy
    meaning = [
        {key: value for key, value in crawl_values(rules).items() if value != blank[key]},
        rules.seeds_digest,
        _to_json(differences(base, Policy())),
        [(rule.key, _to_json(differences(rule.policy, base))) for rule in rules.patterns],
    ]
    return blake2b(orjson.dumps(meaning, option=orjson.OPT_SORT_KEYS), digest_size=16).hexdigest()


def replacing(rules: Rules, stored: Rules | None) -> Rules:
    """What to store when `rules` are applied: `stored` itself if they mean the same."""
    if stored is None:
        return rules
    return stored if digest_of(stored) == digest_of(rules) else rules.keeping_added(stored)
