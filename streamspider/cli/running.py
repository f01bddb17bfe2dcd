"""Commands that keep running: workers, and the dashboard."""

import sys
from collections.abc import Iterator, Sequence

import click

from streamspider.cli.base import INCOMPLETE, Invocation, set_option, shared_options, strict_option
from streamspider.errors import InputError


@click.command()
@click.argument("sources", metavar="[URL... | FILE]", nargs=-1)
@click.option(
    "--output",
    "-o",
    "outputs",
    metavar="PATH",
    multiple=True,
    help="Where pages go, by its ending: .jsonl, .csv, .db (to search), or / (Markdown files).",
)
@click.option("--max-pages", type=click.IntRange(1), metavar="N", help="End after so many pages.")
@click.option("--under", metavar="PREFIX", multiple=True, help="Stay below a path, such as /docs/.")
@click.option(
    "--workers", type=click.IntRange(1, 256), metavar="N", default=1, help="Processes to run (1)."
)
@set_option("A key of a crawl file (delay=2s), or a Scrapy setting in capitals (LOG_LEVEL=DEBUG).")
@strict_option
@shared_options
def crawl(
    call: Invocation,
    sources: tuple[str, ...],
    outputs: tuple[str, ...],
    max_pages: int | None,
    under: tuple[str, ...],
    workers: int,
    assignments: tuple[str, ...],
    strict: bool,
) -> None:
    """Crawl from URLs, a list of them, or a crawl file.

    With none of these, join the crawl --name, or the only one. The same command again resumes.
    A worker that dies is restarted. Ctrl-C stops them all, and nothing is lost.

    \b
    streamspider crawl https://example.org/docs/ --under /docs/ -o pages/
    streamspider crawl https://example.org/ --max-pages 100 -o site.db --set max_depth=2
    streamspider crawl news.toml --workers 4
    streamspider crawl --name news
    """
    import asyncio

    from streamspider.cli.terminal import supervise
    from streamspider.control.running.job import read_job

    keys = _as_assignments(assignments, outputs, max_pages, under)
    job = read_job(sources, call.name, [*assignments, *keys])
    exit_code, status = asyncio.run(supervise(job, workers))
    if status:
        call.show(status, [])
    is_whole = status is not None and status.state == "finished"
    sys.exit(exit_code or (INCOMPLETE if strict and not is_whole else 0))


def _as_assignments(
    assignments: Sequence[str], outputs: Sequence[str], max_pages: int | None, under: Sequence[str]
) -> Iterator[str]:
    """Each of these options stands for a key of a crawl file."""
    import json

    from streamspider.rules.error_text import located
    from streamspider.rules.output_names import parse_output_path

    with located("-o"):
        paths = list(map(parse_output_path, outputs))
    for option, key, value in (
        ("-o", "outputs", paths),
        ("--max-pages", "max_pages", max_pages),
        ("--under", "under", under),
    ):
        if value and any(each.partition("=")[0].strip() == key for each in assignments):
            raise InputError(f"{option} and --set {key}=... say the same thing. Give one of them.")
        if value:
            yield f"{key}={json.dumps(value, ensure_ascii=False)}"


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8780, show_default=True)
@click.option(
    "--token",
    envvar="STREAMSPIDER_DASHBOARD_TOKEN",
    show_envvar=True,
    help="The secret that visitors need. Required unless the host is loopback.",
)
@shared_options
def dashboard(call: Invocation, host: str, port: int, token: str | None) -> None:
    """Serve the dashboard, with Prometheus metrics at /metrics."""
    from streamspider.dashboard import serve

    serve(call.deployment, call.name, host=host, port=port, token=token)


COMMANDS = (crawl, dashboard)
