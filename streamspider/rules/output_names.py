"""What `outputs` may list: kinds of output, and paths whose ending gives the kind."""

import os
from collections.abc import Iterable
from pathlib import Path

from streamspider.errors import InputError
from streamspider.rules.error_text import quoted
from streamspider.rules.values import one_of

OUTPUTS = ("rabbitmq", "jsonl", "jsonl.gz", "warc", "csv", "markdown", "sqlite", "opensearch")
MIRRORS = frozenset({"markdown", "sqlite", "opensearch"})
"""The kinds that hold what the site offers now. They get `MIRRORED_EVENTS`, asked for or not."""
LOOP = "loop"
"""The output of the workers that feed a loop in Python. It is theirs, so no rules name it."""
_ENDINGS = {
    ".jsonl": "jsonl",
    ".jsonl.gz": "jsonl.gz",
    ".csv": "csv",
    ".db": "sqlite",
    ".sqlite": "sqlite",
    "/": "markdown",
}


def parse_output(text: str) -> str:
    """A kind's name, or a path as it was written."""
    if text in OUTPUTS or not ("." in text or "/" in text):
        return str(one_of(*OUTPUTS)(text))
    return parse_output_path(text)


def parse_output_path(text: str) -> str:
    if not (text.isprintable() and text.lower().endswith(tuple(_ENDINGS))):
        raise InputError(
            f"{quoted(text)} does not say what to write. End it with .jsonl, .jsonl.gz, .csv or "
            ".db, or with / for a folder of Markdown files."
        )
    return text


def anchored(output: str, folder: Path) -> str:
    """With its path made absolute, since workers and commands run in other folders."""
    if output in OUTPUTS:
        return output
    path = os.path.normpath(folder.absolute() / os.path.expanduser(output))  # noqa: PTH111
    return f"{path.rstrip('/')}/" if output.endswith("/") else path


def output_kind(output: str) -> str:
    return next((kind for end, kind in _ENDINGS.items() if output.lower().endswith(end)), output)


def output_path(output: str) -> Path | None:
    """None for a kind's name, whose pages go to its usual place."""
    return None if output in OUTPUTS else Path(output)


def output_kinds(outputs: Iterable[str] | None) -> set[str]:
    return set(map(output_kind, outputs or ()))
