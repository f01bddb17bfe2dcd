"""What a crawl file or the arguments say: each value checked, nothing combined yet."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.resources.abc import Traversable
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from streamspider.errors import InputError
from streamspider.rules.crawl_keys import CRAWL_PARSERS, FOCUS_PARSERS
from streamspider.rules.env import Env, parse_list_with_env
from streamspider.rules.error_text import InnerKeyError, located, quoted, suggestion
from streamspider.rules.loading.crawl_file import CrawlFile, KeyPath
from streamspider.rules.loading.seeds import SeedSource, WrittenSeed, argument_sources
from streamspider.rules.loading.text_file import TextFile
from streamspider.rules.logins import LOGIN_PARSERS, REQUIRED_KEYS, Login
from streamspider.rules.output_names import anchored
from streamspider.rules.patterns.matcher import check_pattern
from streamspider.rules.policy import PARSERS
from streamspider.rules.seed_urls import SEED_SEPARATOR, looks_like_file, parse_seed
from streamspider.rules.values import parse_list, parse_text, structured, unquoted

_LIST_FILES = {"proxies_file": "proxies", "user_agents_file": "user_agents"}
_POLICY_KEYS = {*PARSERS, *_LIST_FILES}
_TOP_POLICY_KEYS = {*_LIST_FILES, *_LIST_FILES.values()}
_SEED_KEYS = {"seeds", "seeds_file"}
_TOP_KEYS = {
    *CRAWL_PARSERS,
    *_SEED_KEYS,
    *_TOP_POLICY_KEYS,
    "focus",
    "defaults",
    "pattern",
    "login",
}
_PATTERN_KEYS = {"match", "deny"}
_TABLE_KEYS = {"pattern", "login"}
_ARGUMENTS = {
    *(*CRAWL_PARSERS, *FOCUS_PARSERS, *_SEED_KEYS, *_POLICY_KEYS),
    *(*_PATTERN_KEYS, *_TABLE_KEYS, "config"),
}
_HOMES: tuple[tuple[Collection[str], str], ...] = (
    (_TOP_KEYS, "at the top of the file, before the first [table]"),
    (FOCUS_PARSERS, "under [focus]"),
    (_POLICY_KEYS, "under [defaults] or a [[pattern]]"),
    (_PATTERN_KEYS, "under a [[pattern]]"),
    (("success",), "under a [[login]]"),
)
# What other crawlers call the same things.
_SYNONYMS = {
    synonym: key
    for key, synonyms in {
        "seeds": "url urls start_url start_urls",
        "match": "allow include regex pattern whitelist",
        "deny": "exclude block blacklist",
        "parallelism": "concurrency concurrent_requests",
        "limitation": "limit rate rate_limit",
        "delay": "download_delay crawl_delay",
        "max_depth": "depth depth_limit",
        "max_pages": "max_requests max_items page_limit closespider_pagecount",
        "proxies": "proxy",
        "render": "javascript js browser playwright",
    }.items()
    for synonym in synonyms.split()
}
_FILE_NAME = re.compile(r"[^\s:@()]+\.(?:txt|[ct]sv|lst|list)", re.IGNORECASE)
_LIST_HEADING = re.compile(r"prox(y|ies)|user[ _-]?agents?|ua|url|代理", re.IGNORECASE)


@dataclass
class DraftPattern:
    """A pattern and its own keys, kept apart from the defaults until those are all known."""

    text: str
    deny: bool
    keys: Mapping[str, Any]
    place: str


@dataclass
class Draft:
    """The checked values of one source: a crawl file, or the arguments.

    Each source has its own, so that arguments can override the file.
    """

    crawl: dict[str, Any] = field(default_factory=dict)
    focus: dict[str, Any] = field(default_factory=dict)
    defaults: dict[str, Any] = field(default_factory=dict)
    patterns: list[DraftPattern] = field(default_factory=list)
    seeds: list[SeedSource] = field(default_factory=list)
    places: dict[str, str] = field(default_factory=dict)
    """Where each key of the crawl and of its defaults was set."""


class _Arguments:
    """Stands in for the crawl file, where its tables are given as arguments."""

    def __init__(self) -> None:
        self.folder = Path.cwd()

    def place(self, path: KeyPath) -> str:
        return f"{path[0]}[{path[1]}]"


_Source = CrawlFile | _Arguments


def path_text(value: Any) -> str:
    return fspath(value) if isinstance(value, PathLike) else parse_text(value)


def _unknown(kind: str, key: str, allowed: Collection[str]) -> InputError:
    synonym = _SYNONYMS.get(key.lower(), "")
    hint = suggestion(synonym if synonym in allowed else key, sorted(allowed))
    if kind == "key":
        for keys, home in _HOMES:
            if key in keys and synonym not in allowed:
                return InputError(f"{quoted(key)} belongs {home}.")
            if not hint and (near := suggestion(synonym or key, sorted(keys))):
                hint = f"{near} It belongs {home}."
    return InputError(f"unknown {kind} {quoted(key)}.{hint}")


def read_list_file(file: TextFile, key: str) -> tuple[str | Env, ...]:
    items: list[str | Env] = []
    for number, line in file.entries():
        text = unquoted(re.sub(r"\s#.*", "", line))
        if not _LIST_HEADING.fullmatch(text):
            with located(file.place(number)):
                items += PARSERS[key]([text])
    if not items:
        raise InputError(f"{file.label} lists no {key.replace('_', ' ')}.")
    return tuple(items)


def _refuse_file_name(key: str, value: Any) -> None:
    """It would pass for a user agent, or for a proxy's host."""
    if name := next(filter(_FILE_NAME.fullmatch, map(str, parse_list_with_env(value))), None):
        raise InputError(f"{quoted(name)} is a file's name. Name a file with {key}_file.")


def _set_policy_key(keys: dict[str, Any], key: str, value: Any, folder: Traversable) -> None:
    """Proxies and user agents add up over the places that list them for the same URLs."""
    if key in _LIST_FILES:
        key = _LIST_FILES[key]
        parsed = read_list_file(TextFile.named(path_text(value), folder), key)
    else:
        if key in _LIST_FILES.values():
            _refuse_file_name(key, value)
        parsed = PARSERS[key](value)
    keys[key] = tuple(dict.fromkeys(keys[key] + parsed)) if key in keys else parsed


def _set_key(draft: Draft, key: str, value: Any, folder: Traversable) -> None:
    if key == "outputs":
        base = folder if isinstance(folder, Path) else Path.cwd()  # a package has no folder
        outputs = (anchored(output, base) for output in CRAWL_PARSERS[key](value))
        draft.crawl[key] = tuple(dict.fromkeys(outputs))
    elif key in CRAWL_PARSERS:
        draft.crawl[key] = CRAWL_PARSERS[key](value)
    elif key in FOCUS_PARSERS:
        draft.focus[key] = FOCUS_PARSERS[key](value)
    elif key == "seeds_file":
        draft.seeds.append(TextFile.named(path_text(value), folder))
    else:
        _set_policy_key(draft.defaults, key, value, folder)


def from_arguments(arguments: Mapping[str, Any]) -> Draft:
    draft = Draft()
    for key, value in arguments.items():
        if key not in _ARGUMENTS:
            raise _unknown("argument", key, _ARGUMENTS)
        draft.places[key] = "arguments"
        if key in _TABLE_KEYS:
            _set_tables(draft, _Arguments(), key, _argument_tables(key, value))
            continue
        with located(key):
            if key == "seeds":
                draft.seeds += argument_sources(value)
            elif key in _PATTERN_KEYS:
                for each in value if isinstance(value, list | tuple) else [value]:
                    text = check_pattern(parse_text(each))
                    draft.patterns.append(DraftPattern(text, key == "deny", {}, key))
            elif key != "config":
                _set_key(draft, key, value, Path.cwd())
    return draft


def _argument_tables(key: str, value: Any) -> list[Any]:
    """One table or a list of them, or the TOML or JSON text of either."""
    value = structured(value) if isinstance(value, str) else value
    tables = value if isinstance(value, list) else [value]
    if not all(isinstance(table, dict) for table in tables):
        raise InputError(f"{key}: expected a list of tables, each with the keys of a [[{key}]].")
    return tables


def _set_tables(draft: Draft, source: _Source, key: str, tables: list[Any]) -> None:
    if key == "login":
        draft.crawl["logins"] = _logins(source, tables)
    else:
        draft.patterns += [_pattern(source, i, table) for i, table in enumerate(tables)]


def from_file(file: CrawlFile) -> Draft:
    draft = Draft()
    for key, value in _checked_table(file, (), file.values, _TOP_KEYS).items():
        if key == "seeds":
            draft.seeds += _file_seeds(file, value)
        elif key in _TABLE_KEYS:
            if not isinstance(value, list):
                raise InputError(f"{file.place((key,))}: each {key} starts with [[{key}]].")
            _set_tables(draft, file, key, value)
        elif key in ("focus", "defaults"):
            allowed = FOCUS_PARSERS if key == "focus" else _POLICY_KEYS
            for inner, inner_value in _checked_table(file, (key,), value, allowed).items():
                _set_file_key(draft, file, (key, inner), inner_value)
        else:
            _set_file_key(draft, file, (key,), value)
    return draft


def _set_file_key(draft: Draft, file: CrawlFile, path: tuple[str, ...], value: Any) -> None:
    draft.places[path[-1]] = file.place(path)
    with _at(file, path):
        _set_key(draft, path[-1], value, file.folder)


@contextmanager
def _at(file: _Source, path: KeyPath) -> Iterator[None]:
    """Put the file, the line and the key before the message of an InputError raised inside."""
    try:
        yield
    except InputError as error:
        inner = error.path if isinstance(error, InnerKeyError) else ()
        raise InputError(f"{file.place((*path, *inner))}: {path[-1]}: {error}") from None


def _checked_table(
    file: _Source, path: KeyPath, table: Any, allowed: Collection[str]
) -> dict[str, Any]:
    if not isinstance(table, dict):
        heading = f"[[{path[0]}]]" if path[0] in _TABLE_KEYS else f"[{path[0]}]"
        raise InputError(f"{file.place(path)}: expected a table, which starts with {heading}.")
    for key in table:
        if key not in allowed:
            raise InputError(f"{file.place((*path, key))}: {_unknown('key', key, allowed)}")
    return table


def _file_seeds(file: CrawlFile, value: Any) -> list[SeedSource]:
    with located(f"{file.place(('seeds',))}: seeds"):
        texts = parse_list(value, SEED_SEPARATOR)
    seeds: list[SeedSource] = []
    for index, text in enumerate(texts):
        place = file.place(("seeds", index))
        with located(f"{place}: seeds"):
            if looks_like_file(text):
                raise InputError(f"{quoted(text)} is not a URL. Name a file with seeds_file.")
            seeds.append(WrittenSeed(parse_seed(text), place))
    return seeds


def _logins(file: _Source, tables: list[Any]) -> tuple[Login, ...]:
    logins: dict[str, Login] = {}
    for index, table in enumerate(tables):
        path, keys = ("login", index), {}
        for key, value in _checked_table(file, path, table, LOGIN_PARSERS).items():
            with _at(file, (*path, key)):
                keys[key] = LOGIN_PARSERS[key](value)
        if missing := [key for key in REQUIRED_KEYS if key not in keys]:
            raise InputError(f"{file.place(path)}: a [[login]] needs `{'` and `'.join(missing)}`.")
        if keys["url"] in logins:
            raise InputError(f"{file.place(path)}: an earlier [[login]] has the same url.")
        logins[keys["url"]] = Login(**keys)
    return tuple(logins.values())


def _pattern(file: _Source, index: int, table: Any) -> DraftPattern:
    path = ("pattern", index)
    table = _checked_table(file, path, table, _POLICY_KEYS | _PATTERN_KEYS)
    if len(_PATTERN_KEYS & table.keys()) != 1:
        raise InputError(f"{file.place(path)}: a [[pattern]] needs one of `match` and `deny`.")
    kind = "deny" if "deny" in table else "match"
    keys: dict[str, Any] = {}
    for key, value in table.items():
        with _at(file, (*path, key)):
            if key == kind:
                text = check_pattern(parse_text(value))
            elif kind == "deny":
                raise InputError("a `deny` pattern fetches nothing, so it takes no other key.")
            else:
                _set_policy_key(keys, key, value, file.folder)
    return DraftPattern(text, kind == "deny", keys, file.place((*path, kind)))
