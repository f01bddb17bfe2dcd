"""A crawl's rules as the frontier holds them: with a version, and a number for each rule."""

import math
from collections.abc import Mapping
from typing import Any
from zlib import crc32

from streamspider.errors import InputError
from streamspider.rules import Policy, Rule, Rules

_MOST_RULES = 0xFFFF
_DURATIONS = ("interval", "delay", "max_delay", "backoff", "give_up", "expire")
_NUMBERS = ("limitation", "parallelism", "max_queued", "delay_factor", "max_domain_pages")
_SWITCHES = ("traps", "actions", "robots_meta", "soft_errors", "ignore_params", "keep_params")


def milliseconds(seconds: float) -> int:
    """Rounded up; -1 stands for never."""
    return -1 if math.isinf(seconds) else math.ceil(round(seconds * 1000, 6))


def stored_limits(limits: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: milliseconds(value) if key in _DURATIONS else value for key, value in limits.items()
    }


def readable_limits(stored: Mapping[bytes, Any]) -> dict[str, Any]:
    limits = {key.decode(): value for key, value in stored.items()}
    return {key: value / 1000 if key in _DURATIONS else value for key, value in limits.items()}


class VersionedRules:
    """A rule keeps its number while other rules come and go, because queued entries carry it."""

    def __init__(self, rules: Rules, version: int, numbers: dict[str, int]) -> None:
        self.rules, self.version, self.numbers = rules, version, numbers
        self._by_number = {numbers[rule.key]: rule for rule in (rules.default, *rules.patterns)}

    @staticmethod
    def number(rules: Rules, earlier: Mapping[str, int]) -> dict[str, int]:
        """Number the rules. A removed rule's number is reused as late as possible."""
        if len(rules.patterns) >= _MOST_RULES // 2:
            raise InputError(f"A crawl may have at most {_MOST_RULES // 2 - 1:,} patterns")
        numbers, taken = {rules.default.key: 0}, set(earlier.values())
        candidate = max(taken, default=0)
        for rule in rules.patterns:
            while rule.key not in earlier and (candidate == 0 or candidate in taken):
                candidate = (candidate + 1) % _MOST_RULES
            numbers[rule.key] = earlier.get(rule.key, candidate)
            taken.add(numbers[rule.key])
        return numbers

    def rule_numbered(self, number: int) -> Rule | None:
        rule = self._by_number.get(number)
        return rule if rule and not rule.deny else None

    def rule_or_default(self, number: int) -> Rule:
        """For an entry that is fetched even if its pattern has gone, or now denies."""
        return self.rule_numbered(number) or self.rules.default

    def rule_for(self, url: str) -> Rule:
        """For a URL that is fetched whatever the patterns say: they only give it its limits."""
        rule = self.rules.match(url)
        return rule if rule and not rule.deny else self.rules.default

    def switches(self) -> int:
        """Changes with the keys by which the crawler skips or misses what its patterns allow."""
        rules, policy = self.rules, self.rules.default.policy
        more = [rules.purpose or "", *(login.url for login in rules.logins), *rules.under]
        more += (f"{r.key} {r.policy.render}" for r in self._by_number.values() if r.policy.render)
        return crc32(f"{[getattr(policy, key) for key in _SWITCHES]}{''.join(more)}".encode())

    def limits(self) -> list[tuple[int, dict[str, Any]]]:
        """What the scripts need to know of each rule."""
        cap = self.rules.default.policy.max_domain_pages
        return [
            (n, _limits(rule.policy) | {"account": n * (rule.policy.max_domain_pages != cap)})
            for n, rule in self._by_number.items()
            if not rule.deny
        ]


def _limits(policy: Policy) -> dict[str, Any]:
    limits = stored_limits({key: getattr(policy, key) for key in _DURATIONS + _NUMBERS})
    rendering = {"render": policy.render} if policy.render else {}
    return limits | {"per_host": policy.per == "host", "proxied": bool(policy.proxies)} | rendering
