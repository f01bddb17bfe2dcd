"""Commands that tell how a crawl stands."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from streamspider.cli.base import (
    FAILED,
    INCOMPLETE,
    TIMED_OUT,
    Invocation,
    shared_options,
    strict_option,
    tell,
)

if TYPE_CHECKING:
    from streamspider.control import Control, Status


@click.command()
@shared_options
def status(call: Invocation) -> None:
    """Show counts, rates, workers and proxies."""
    from streamspider.cli.text import status_lines

    result = call.control(lambda control: control.status())
    call.show(result, status_lines(result))


@click.command()
@click.argument("search", default="")
@click.option("--limit", type=click.IntRange(1), default=50, help="How many to show (50).")
@click.option("--offset", type=click.IntRange(0), default=0, help="How many to pass over.")
@shared_options
def sites(call: Invocation, search: str, limit: int, offset: int) -> None:
    """List domains, the most troubled first.

    SEARCH is part of a domain's name, or a host or URL in it.
    """
    from streamspider.cli.text import sites_lines

    result = call.control(lambda control: control.sites(search, limit + 1, offset))
    call.show(result[:limit], sites_lines(result[:limit]))
    if len(result) > limit:
        tell(f"There are more. To see them: --offset {offset + limit}")


@click.command()
@click.argument("url")
@shared_options
def why(call: Invocation, url: str) -> None:
    """Tell why a URL was crawled or not, and when it is due.

    For a URL that the crawl has never met, it tells what the rules would do.
    """
    from streamspider.cli.text import why_lines

    result = call.control(lambda control: control.why(url))
    call.show(result, why_lines(result))


@click.command()
@click.option("--retry", is_flag=True, help="Queue all of them again.")
@click.option(
    "--limit", type=click.IntRange(0), default=100, help="How many to list (100; 0: all)."
)
@shared_options
def failed(call: Invocation, retry: bool, limit: int) -> None:
    """List the URLs that failed, newest first, or retry them."""
    from streamspider.cli.text import added_lines, failed_lines

    if retry:
        added = call.control(lambda control: control.retry_failed())
        call.show(added, added_lines(added))
        sys.exit(FAILED if added.rejected else 0)
    result = call.control(lambda control: control.failed(limit + 1 if limit else None))
    shown = result[: limit or None]
    call.show(shown, failed_lines(shown))
    if len(result) > len(shown):
        tell("There are more. To see all: --limit 0")


@click.command()
@click.option("--timeout", metavar="DURATION", help="Give up after this long, such as 90s or 2h.")
@strict_option
@shared_options
def wait(call: Invocation, timeout: str | None, strict: bool) -> None:
    """Block until the crawl has ended.

    Paused, parked and scheduled URLs do not count, so a continuous crawl is waited for until it
    has caught up.
    """
    from streamspider.cli.text import status_lines
    from streamspider.rules import parse_duration
    from streamspider.rules.error_text import located

    with located("--timeout"):
        seconds = None if timeout is None else parse_duration(timeout)

    async def watch(control: Control) -> tuple[bool, Status]:
        before = await control.status()
        if before.waiting and not (before.workers or before.finished):
            tell(before.waiting)
        return await control.wait(seconds), await control.status()

    is_over, result = call.control(watch)
    call.show(result, status_lines(result))
    if not is_over:
        tell(f"{result.name} did not finish in time.")
        sys.exit(TIMED_OUT)
    if strict and result.state != "finished":
        sys.exit(INCOMPLETE)


COMMANDS = (status, sites, why, failed, wait)
