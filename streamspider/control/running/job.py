"""From the words after `streamspider crawl` to what its workers are told, checked once for all."""

import asyncio
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from streamspider.control.control import Control, has_storage
from streamspider.errors import InputError
from streamspider.rules import Plan, load
from streamspider.rules.error_text import quoted
from streamspider.rules.secrets import check_environment
from streamspider.servers.deployment import Deployment
from streamspider.strategies import load_strategy


@dataclass(frozen=True, slots=True)
class Job:
    """What `streamspider crawl` tells its workers, checked first so that a fault is told once."""

    plan: Plan
    deployment: Deployment
    arguments: dict[str, str]  # of the spider
    settings: dict[str, str]  # of Scrapy

    def command(self, joining: bool = False) -> list[str]:
        """Scrapy's command line. A worker that is only `joining` brings no rules and no seeds."""
        arguments = {"name": self.plan.name} if joining else self.arguments
        words = ["scrapy", "crawl", "generic"]
        for option, values in (("-a", arguments), ("-s", self.settings)):
            words += [word for key, value in values.items() for word in (option, f"{key}={value}")]
        return words


def read_job(sources: Sequence[str], name: str | None, assignments: Sequence[str]) -> Job:
    arguments, settings, deployment = read_words(sources, name, assignments)
    if not arguments.keys() & {"config", "seeds", "seeds_file"}:
        if "name" not in arguments and not has_storage(deployment):
            raise InputError("Say what to crawl: URLs, a file of them, or a crawl file (.toml).")
        arguments["name"] = asyncio.run(existing_name(deployment, arguments.get("name")))
    return checked_job(arguments, settings, deployment)


def checked_job(arguments: dict[str, str], settings: dict[str, str], deployment: Deployment) -> Job:
    """Checks all that can be checked with no server."""
    plan = load(arguments)
    if plan.rules:
        load_strategy(plan.rules.strategy, plan.rules.focus)
        check_environment(plan.rules)
    return Job(plan, deployment, arguments, settings)


def read_words(
    sources: Sequence[str], name: str | None, assignments: Sequence[str]
) -> tuple[dict[str, str], dict[str, str], Deployment]:
    """The spider's arguments, Scrapy's settings, and where those put the servers."""
    arguments, settings = _assigned(assignments)
    for key, value in source_arguments(sources, name).items():
        if arguments.setdefault(key, value) != value:
            raise InputError(f"--set {key}=... contradicts the rest of the command. Give it once.")
    return arguments, settings, deployment_of(settings)


def _assigned(assignments: Sequence[str]) -> tuple[dict[str, str], dict[str, str]]:
    arguments: dict[str, str] = {}
    settings: dict[str, str] = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not (equals and (key := key.strip()).isidentifier()):
            raise InputError(f"--set takes KEY=VALUE, such as delay=2s, not {quoted(key)}.")
        values = settings if key.isupper() else arguments
        if values.setdefault(key, value) != value:
            raise InputError(f'--set {key} is given twice. Write several values as ["a", "b"].')
    return arguments, settings


def split_sources(sources: Sequence[str]) -> tuple[list[str], list[str]]:
    """The crawl files among a command's words, and the rest. A URL may end in .toml too."""
    files = [word for word in sources if word.lower().endswith(".toml") and "://" not in word]
    return files, [word for word in sources if word not in files]


def source_arguments(sources: Sequence[str], name: str | None) -> dict[str, str]:
    """The spider's arguments for URLs, files of them and a crawl file."""
    files, seeds = split_sources(sources)
    if len(files) > 1:
        raise InputError("Give one crawl file. Each crawl needs a command of its own.")
    arguments = {} if name is None else {"name": name}
    if files:
        arguments["config"] = files[0]
    if seeds:
        arguments["seeds"] = seeds[0] if len(seeds) == 1 else json.dumps(seeds, ensure_ascii=False)
    return arguments


def deployment_of(
    settings: dict[str, str], environment: Mapping[str, str] = os.environ
) -> Deployment:
    values: dict[str, Any] = dict(environment) | {
        key: value for key, value in settings.items() if value
    }
    return Deployment.read(values.get)


async def existing_name(deployment: Deployment, name: str | None) -> str:
    async with Control.open(deployment, name) as control:
        if (await control.frontier()).rules.unrestricted:
            raise InputError(
                f"{control.name} is the crawl of a Scrapy project's own spider. "
                "Run it in that project, with `scrapy crawl`."
            )
        return control.name
