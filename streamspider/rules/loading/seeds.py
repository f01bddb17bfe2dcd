"""A crawl's seeds: checked once, then streamed from their files as often as needed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from streamspider.errors import InputError
from streamspider.rules.error_text import located, quoted
from streamspider.rules.loading.seed_list import written_urls
from streamspider.rules.loading.text_file import TextFile, is_file
from streamspider.rules.seed_urls import HAS_SCHEME, SEED_SEPARATOR, looks_like_file, parse_seed
from streamspider.rules.values import parse_list

_MOST_WARNINGS = 20


@dataclass(frozen=True)
class WrittenSeed:
    """A resolved URL from an argument or a crawl file, with its place for error messages."""

    url: str
    where: str

    def place(self, line: int | None) -> str:
        return self.where


SeedSource = WrittenSeed | TextFile


class Seeds:
    """A crawl's resolved seed URLs, read anew on each pass because a list may be huge.

    `count` and `warnings` are those of the last full pass.
    """

    def __init__(self, sources: Sequence[SeedSource]) -> None:
        self._sources = sources
        self.count = 0
        self.warnings: list[str] = []

    def __iter__(self) -> Iterator[str]:
        return (url for url, _, _ in self.with_places())

    def with_places(self) -> Iterator[tuple[str, SeedSource, int | None]]:
        """Each URL with its source and line. A list with no good line is an error."""
        count = 0
        warnings: list[str] = []
        for source in self._sources:
            if isinstance(source, WrittenSeed):
                count += 1
                yield source.url, source, None
                continue
            for line, url in _read_list(source, warnings):
                count += 1
                yield url, source, line
        self.count, self.warnings = count, warnings


def _read_list(file: TextFile, warnings: list[str]) -> Iterator[tuple[int, str]]:
    problems: list[str] = []
    problem_count = 0

    def report(line: int, problem: str) -> None:
        nonlocal problem_count
        problem_count += 1
        if problem_count <= _MOST_WARNINGS:
            problems.append(f"{file.place(line)}: {problem}")

    found = False
    for line, text in written_urls(file, report):
        try:
            url = parse_seed(text)
        except InputError as error:
            report(line, str(error))
        else:
            found = True
            yield line, url
    if not found:
        raise InputError(" ".join([f"{file.label} holds no URL.", *problems[:1]]))
    warnings += problems
    if problem_count > _MOST_WARNINGS:
        warnings.append(f"{file.label}: {problem_count - _MOST_WARNINGS} more lines have faults.")
    if not file.encoding.startswith(("utf", "gb")):
        warnings.append(f"{file.label} was read as {file.encoding}. If wrongly, save it as UTF-8.")


def argument_sources(value: object) -> list[SeedSource]:
    """The URLs and files that an argument names. A file's name may hold spaces."""
    items = value if isinstance(value, list | tuple) else [value]
    sources: list[SeedSource] = []
    for item in items:
        text: Any = fspath(item) if isinstance(item, PathLike) else item
        words = [text] if _names_file(text) else parse_list(text, SEED_SEPARATOR)
        sources += map(_source, words)
    if not sources:
        raise InputError("give at least one URL, or a file of them.")
    return sources


def _names_file(text: object) -> bool:
    return isinstance(text, str) and not HAS_SCHEME.match(text) and is_file(Path(text))


def _source(word: str) -> SeedSource:
    if _names_file(word) or looks_like_file(word):
        if word.lower().endswith(".toml"):
            raise InputError(f"{quoted(word)} is a crawl file, not a seed list. Use config=.")
        return TextFile.named(word, Path.cwd())
    return WrittenSeed(parse_seed(word), "seeds")


def read_seeds(sources: Sequence[str]) -> Seeds:
    """Check URLs and files of them, as `seeds=` takes them. Only a list may have bad lines."""
    with located("seeds"):
        seeds = Seeds(argument_sources(sources))
    for _ in seeds:
        pass
    return seeds
