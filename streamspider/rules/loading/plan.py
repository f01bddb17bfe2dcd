"""From a spider's arguments to a crawl's rules and seeds, checked before anything is stored."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from xxhash import xxh3_128_intdigest

from streamspider.errors import InputError
from streamspider.rules.crawl_keys import safe_name
from streamspider.rules.error_text import located, quoted, suggestion
from streamspider.rules.loading.crawl_file import CrawlFile
from streamspider.rules.loading.draft import (
    Draft,
    DraftPattern,
    from_arguments,
    from_file,
    path_text,
)
from streamspider.rules.loading.seeds import Seeds
from streamspider.rules.model import Rule, Rules, pattern_rule
from streamspider.rules.output_names import output_kinds
from streamspider.rules.patterns.matcher import compile_patterns, matches_part
from streamspider.rules.patterns.pattern_warnings import slip_in
from streamspider.rules.policy import derive
from streamspider.rules.seed_hosts import HostSet, hashes_of
from streamspider.web.media import looks_like_sitemap
from streamspider.web.urls import host_of

_MOST_SLIPS = 20


@dataclass
class Plan:
    """What a worker was asked to do, checked in full so that a fault changes no stored crawl.

    With no `rules`, the worker joins the stored crawl `name`.
    """

    name: str
    rules: Rules | None
    source: str
    warnings: list[str] = field(default_factory=list)
    _seeds: Seeds = field(default_factory=lambda: Seeds(()), repr=False)
    _amendment: Draft | None = field(default=None, repr=False)
    file: str = ""  # the crawl file's full path
    is_named_by_argument: bool = False

    def seeds(self) -> Iterator[str]:
        """The resolved seeds, read from their files again on each call."""
        return iter(self._seeds)

    @property
    def amends(self) -> bool:
        """Whether keys were given that `amend` sets on the stored crawl."""
        return self._amendment is not None

    def amend(self, stored: Rules) -> Rules:
        if self._amendment is None:
            return stored
        return _checked(_apply(stored, self._amendment, self.warnings), self._amendment.places)


def load(arguments: Mapping[str, Any]) -> Plan:
    """Read and check a crawl's arguments, its file and every seed. Faults are InputErrors.

    Arguments override the file. Those that start with "_", or are None, are ignored. But `_json`
    may hold more arguments, as JSON, since on a command line every value is text.
    """
    arguments = {**json.loads(arguments.get("_json", "{}")), **arguments}
    arguments = {k: v for k, v in arguments.items() if not k.startswith("_") and v is not None}
    if "crawl" in arguments:  # scrapyd keeps `name` for itself, and refuses a job that has it.
        arguments.setdefault("name", arguments.pop("crawl"))
    given = from_arguments(arguments)
    if "config" not in arguments and not given.seeds:
        if "name" not in arguments:
            raise InputError(
                "Say what to crawl: -a seeds=URL (or a file of URLs), -a config=FILE.toml, "
                "or -a name=CRAWL to join one that exists."
            )
        amendment = given if len(arguments) > 1 else None
        return Plan(given.crawl["name"], None, "the arguments", _amendment=amendment)

    rules, written, source = Rules(""), Draft(), "the arguments"
    warnings: list[str] = []
    path = ""
    if "config" in arguments:
        with located("config"):
            config = path_text(arguments["config"])
        file = CrawlFile(config)
        written, source, path = from_file(file), file.label, file.path
        rules = _apply(Rules(safe_name(file.stem)), written, warnings)
    rules = _checked(_apply(rules, given, warnings), written.places | given.places)
    seeds = Seeds(given.seeds or written.seeds)
    rules = _with_seeds(rules, seeds)
    warnings, is_named = warnings + seeds.warnings, "name" in arguments
    return Plan(rules.name, rules, source, warnings, seeds, None, path, is_named)


def _apply(rules: Rules, draft: Draft, warnings: list[str]) -> Rules:
    with located(draft.places.get("max_expire", "")):
        policy = derive(rules.default.policy, draft.defaults)
    for key in draft.defaults.keys() - {"headers"}:
        if count := sum(key in rule.own_keys for rule in rules.patterns):
            warnings.append(f"{key} does not apply to the {count} pattern(s) that set their own.")
    patterns: dict[str, Rule] = {}
    for each in _merged_patterns(rules, draft):
        if each.text in patterns:
            if each.place != patterns[each.text].label:
                warnings.append(f"{each.place}: an earlier pattern is the same, and decides.")
            continue
        with located(each.place):
            rule = patterns[each.text] = pattern_rule(each.text, each.deny, each.keys, policy)
            _check_watched(each.keys.get("watch", ()), rule.policy.fields)
    warnings += islice(_slips(draft.patterns), _MOST_SLIPS)
    return replace(
        rules,
        **draft.crawl,
        focus=replace(rules.focus, **draft.focus),
        default=replace(rules.default, policy=policy),
        patterns=tuple(patterns.values()),
    )


def _slips(patterns: list[DraftPattern]) -> Iterator[str]:
    for each in patterns:
        if slip := slip_in(each.text):
            yield f"{each.place}: {quoted(each.text)} {slip}"


def _merged_patterns(rules: Rules, draft: Draft) -> list[DraftPattern]:
    """An argument's `deny` goes first. Its `match` stands in for the `match` patterns there are.

    The tables of the argument `pattern` keep their order.
    """
    kept = [DraftPattern(r.pattern, r.deny, r.own_keys, r.label) for r in rules.patterns]
    if not kept and not draft.places.keys() & {"match", "deny"}:
        return draft.patterns
    if all(each.deny for each in draft.patterns):
        return draft.patterns + kept
    first = next((i for i, each in enumerate(kept) if not each.deny), len(kept))
    ordered = [each for each in draft.patterns if each.place != "deny"]
    kept[first:] = ordered + [each for each in kept[first:] if each.deny]
    return [each for each in draft.patterns if each.place == "deny"] + kept


def _checked(rules: Rules, places: Mapping[str, str]) -> Rules:
    if rules.strategy == "focused" and not (rules.focus.keywords or rules.focus.examples):
        raise InputError(
            f"{places.get('strategy', 'arguments')}: the focused strategy needs `keywords` or "
            "`examples`, under [focus] or as arguments."
        )
    if "markdown" in output_kinds(rules.outputs):
        rules = _apply(rules, Draft(defaults={"markdown": True}), [])
    if output_kinds(rules.outputs) & {"sqlite", "opensearch"}:
        rules = _apply(rules, Draft(defaults={"text": True}), [])
    _check_watch(rules, places.get("watch", "arguments"))
    if not rules.renders and any(r.policy.wait_for for r in (rules.default, *rules.patterns)):
        raise InputError(
            f"{places.get('wait_for', 'wait_for')}: only a browser can wait for a selector. "
            'Set `render` to true or "auto".'
        )
    if rules.patterns:
        compile_patterns(tuple(rule.pattern for rule in rules.patterns))
    return rules


def _check_watch(rules: Rules, place: str) -> None:
    """The list of `[defaults]` may name the fields of any pattern."""
    names = [name for rule in (rules.default, *rules.patterns) for name in rule.policy.fields]
    with located(place):
        _check_watched(rules.default.policy.watch, names)


def _check_watched(watch: Iterable[str], fields: Collection[str]) -> None:
    for name in watch:
        if name not in fields:
            raise InputError(f"watch: there is no field {quoted(name)}.{suggestion(name, fields)}")


def _with_seeds(rules: Rules, seeds: Seeds) -> Rules:
    """Pass over the seeds once, to check them and to take their hosts and digest."""
    name, total = rules.name, 0

    def allowed_urls() -> Iterator[str]:
        nonlocal name, total
        for url, source, line in seeds.with_places():
            url = rules.page_url(url)
            if rules.patterns and (refusal := _refusal(rules, url)):
                raise InputError(f"{source.place(line)}: {refusal}")
            name = name or safe_name(host_of(url).strip("[]"))
            # A sum, since the order of seeds changes no rule.
            total += xxh3_128_intdigest(url.encode())
            yield url

    hosts = HostSet(hashes_of(allowed_urls()))
    digest = f"{total:x}" if total else ""
    return replace(rules, name=name, seed_hosts=hosts, seed_count=seeds.count, seeds_digest=digest)


def _refusal(rules: Rules, url: str) -> str | None:
    if rule := rules.match(url):
        return f"the seed {quoted(url)} is refused by {rule.label}" if rule.deny else None
    if rules.whitelists_seed_hosts or looks_like_sitemap(url):
        return None
    for rule in rules.patterns:
        if not rule.deny and matches_part(rule.pattern, url):
            return (
                f"no pattern allows the seed {quoted(url)}. A pattern must match the whole URL, "
                f"and {quoted(rule.pattern)} matches only part of it: add .* where more may stand."
            )
    return (
        f"no pattern allows the seed {quoted(url)}. Add a `match` pattern for it, "
        "with `publish = false` if only its links are wanted."
    )
