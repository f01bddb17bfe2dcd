"""Rules and their changes as people see them, with secrets hidden."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from streamspider.rules.env import Env
from streamspider.rules.error_text import printable
from streamspider.rules.model import Rule, Rules
from streamspider.rules.policy import DURATION_KEYS, PARSERS, Policy, differences
from streamspider.rules.stored import crawl_values, digest_of
from streamspider.rules.values import format_duration
from streamspider.web.proxy_url import parse_proxy

# Any header may carry a token, so only those known to be harmless are shown.
_PUBLIC_HEADERS = {"accept", "accept-encoding", "accept-language", "cache-control", "user-agent"}
_MOST_LINES = 50


def _shown(policy: Policy, key: str) -> Any:
    value = getattr(policy, key)
    if key in DURATION_KEYS and value is not None:
        return format_duration(value)
    if key == "headers":
        return {
            name: str(each) if isinstance(each, Env) or name.lower() in _PUBLIC_HEADERS else "***"
            for name, each in value.items()
        }
    if key == "proxies":
        return [str(e) if isinstance(e, Env) else parse_proxy(e).redacted for e in value]
    if key == "user_agents":
        return list(map(str, value))
    if key == "form_values":
        return {name: list(values) for name, values in value.items()}
    return list(value) if isinstance(value, tuple) else value


def _crawl_keys(rules: Rules) -> dict[str, Any]:
    logins = [
        asdict(login)
        | {"form": {k: str(v) if isinstance(v, Env) else "***" for k, v in login.form.items()}}
        for login in rules.logins
    ]
    return crawl_values(rules) | {"lease": format_duration(rules.lease), "logins": logins}


def describe_rules(rules: Rules) -> dict[str, Any]:
    """As JSON values: the crawl's keys, all of `defaults`, and each pattern with its own keys."""
    return _crawl_keys(rules) | {
        "digest": digest_of(rules),
        "whitelists_seed_hosts": rules.whitelists_seed_hosts,
        "defaults": {key: _shown(rules.default.policy, key) for key in PARSERS},
        "patterns": [
            {
                "key": rule.key,
                "label": rule.label,
                "pattern": rule.pattern,
                "deny": rule.deny,
                "policy": {key: _shown(rule.policy, key) for key in rule.own_keys},
            }
            for rule in rules.patterns
        ],
    }


def describe_changes(old: Rules, new: Rules) -> list[str]:
    """A line for each difference."""
    lines = list(_changes(old, new))
    if len(lines) > _MOST_LINES + 1:
        lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES} more changes"]
    return list(map(printable, lines))


def _text(value: Any) -> str:
    if value is None:
        return "unset"
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 200 else text[:197] + "..."


def _change(key: str, before: Any, after: Any) -> str:
    before, after = _text(before), _text(after)
    return f"{key}: changed" if before == after else f"{key}: {before} -> {after}"


def _changes(old: Rules, new: Rules) -> Iterator[str]:
    before = _crawl_keys(old)
    for key, value in _crawl_keys(new).items():
        if key != "seed_count" and (
            value != before[key] or (key == "logins" and old.logins != new.logins)
        ):
            yield _change(key, before[key], value)
    if old.seeds_digest != new.seeds_digest:
        yield _change("seeds", old.seed_count, new.seed_count)
    for key in differences(new.default.policy, old.default.policy):
        yield _policy_change(key, old.default, new.default)

    old_rules = {rule.key: rule for rule in old.patterns}
    new_rules = {rule.key: rule for rule in new.patterns}
    yield from (f"removed {rule.label}" for rule in old.patterns if rule.key not in new_rules)
    for rule in new.patterns:
        if (previous := old_rules.get(rule.key)) is None:
            yield f"added {rule.label}"
            continue
        for key in differences(rule.policy, previous.policy):
            if key in rule.own_keys or key in previous.own_keys:
                yield f"{rule.label}: {_policy_change(key, previous, rule)}"
    if [k for k in old_rules if k in new_rules] != [k for k in new_rules if k in old_rules]:
        yield "the patterns are in a new order"


def _policy_change(key: str, old: Rule, new: Rule) -> str:
    return _change(key, _shown(old.policy, key), _shown(new.policy, key))
