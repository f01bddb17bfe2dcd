"""Crawl files, arguments, patterns and seed lists: what a crawl may fetch, and how politely."""

from streamspider.rules.loading.plan import Plan, load
from streamspider.rules.loading.seeds import Seeds, read_seeds
from streamspider.rules.model import Focus, Rule, Rules
from streamspider.rules.policy import Policy, parse_policy_keys
from streamspider.rules.values import format_duration, parse_duration

__all__ = [
    "Focus",
    "Plan",
    "Policy",
    "Rule",
    "Rules",
    "Seeds",
    "format_duration",
    "load",
    "parse_duration",
    "parse_policy_keys",
    "read_seeds",
]
