"""The command that sends stored pages through today's extraction to today's outputs."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamspider.cli.base import (
    FAILED,
    INTERRUPTED,
    Invocation,
    safe,
    set_option,
    shared_options,
    tell,
)

if TYPE_CHECKING:
    from streamspider.control.replay.replay import Replay, Replayed

_REFRESH = 0.2


@click.command()
@click.argument("sources", metavar="[FILE...]", nargs=-1)
@set_option("A key of a crawl file (markdown=true), or a setting in capitals. It is not stored.")
@shared_options
def replay(call: Invocation, sources: tuple[str, ...], assignments: tuple[str, ...]) -> None:
    """Extract stored pages again, and send them to the outputs.

    This makes no request. FILE is JSONL or WARC, or a folder of those; by default, the crawl's own
    page files. The rules are the stored crawl's, or those of a crawl file among the FILEs. Only
    the newest version of each page is sent.

    \b
    streamspider replay --set outputs=markdown
    streamspider replay shop.toml
    streamspider replay other.warc.gz --name other --set text=true
    """
    import asyncio

    result, is_whole = asyncio.run(_run(sources, call.name, assignments))
    call.show(result, _lines(result, is_whole))
    sys.exit(INTERRUPTED if not is_whole else FAILED if result.problems else 0)


async def _run(
    sources: Sequence[str], name: str | None, assignments: Sequence[str]
) -> tuple[Replayed, bool]:
    """What was done, and whether that is all."""
    import asyncio
    import signal

    from streamspider.control.replay.replay import Replay
    from streamspider.control.replay.today import Today
    from streamspider.control.running.job import read_words

    crawl_files = [word for word in sources if word.lower().endswith(".toml")]
    paths = [Path(word) for word in sources if word not in crawl_files]
    arguments, _, deployment = read_words(crawl_files, name, assignments)
    async with Today.open(deployment, arguments, bool(paths)) as today:
        for warning in today.warnings:
            _warn(warning)
        job = Replay(deployment, today, paths, _warn)
        running = asyncio.create_task(job.run())
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, running.cancel)
        if sys.stderr.isatty():
            with _progress_bar(job) as update:
                while not running.done():
                    update()
                    await asyncio.wait([running], timeout=_REFRESH)
        await asyncio.wait([running])
        if not running.cancelled():
            running.result()
        return job.result, not running.cancelled()


@contextmanager
def _progress_bar(job: Replay) -> Iterator[Callable[[], None]]:
    from rich.console import Console
    from rich.progress import Progress, TaskID

    console = Console(stderr=True, highlight=False, emoji=False)
    columns: tuple[Any, ...] = (*Progress.get_default_columns(), "{task.fields[count]}")
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        bars: dict[str, TaskID] = {}

        def update() -> None:
            if job.stage not in bars:
                for bar in bars.values():
                    progress.update(bar, visible=False)
                bars[job.stage] = progress.add_task(job.stage, total=job.total, count="")
            count = "" if job.stage == "Reading" else f"{job.done:,} of {job.total:,} pages"
            progress.update(bars[job.stage], completed=job.done, count=count)

        yield update


def _warn(text: str) -> None:
    # As one line, since a stored URL or a file's name may hold a line break.
    tell(f"Warning: {safe(text)}")


def _lines(result: Replayed, is_whole: bool) -> Iterator[str]:
    from streamspider.frontier.admin.progress import counted

    sent = f"{counted(result.pages, 'page')} from {counted(result.files, 'file')}"
    where = f" to {result.outputs}" if result.pages or result.copied else ""
    yield f"{'Replayed' if is_whole else 'Stopped after'} {sent}{where}."
    for amount, noun, words in (
        (result.copied, "page", "had no stored body, and went out unchanged"),
        (result.removed, "page", "had been removed from the site"),
        (result.older, "older version", "left out"),
        (result.denied, "page", f"left out by the rules of {result.name}"),
        (result.failed, "page", "failed"),
        (result.damaged, "damaged record", "skipped"),
    ):
        if amount:
            yield f"  {counted(amount, noun)} {words}."
    if is_whole and result.denied and not (result.pages or result.copied):
        yield "To replay the files of another crawl, give its crawl file, or a new --name."
