"""Commands that change a crawl. Running workers follow."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamspider.cli.base import FAILED, Group, Invocation, safe, shared_options, tell

if TYPE_CHECKING:
    from streamspider.control import Control, Status
    from streamspider.rules import Seeds


@click.command()
@click.argument("file", metavar="FILE.toml")
@click.option("--dry-run", is_flag=True, help="Only show the changes, and the URLs they drop.")
@shared_options
def apply(call: Invocation, file: str, dry_run: bool) -> None:
    """Create or change a crawl from its file, and queue its seeds."""
    import asyncio

    from streamspider.cli.text import applied_lines
    from streamspider.control import Control

    result = asyncio.run(Control.apply(call.deployment, file, call.name, dry_run))
    _warn(result.warnings)
    call.show(result, applied_lines(result))
    sys.exit(FAILED if result.seeds and result.seeds.rejected else 0)


@click.command()
@click.argument("sources", metavar="URL... | FILE", nargs=-1, required=True)
@click.option("--priority", type=int, help="Higher goes first. Default: the pattern's.")
@click.option("--at", metavar="TIME", help="Not before, such as 2030-01-31T08:00 or 2h from now.")
@click.option("--force", is_flag=True, help="Fetch again even within `expire`.")
@shared_options
def add(
    call: Invocation, sources: tuple[str, ...], priority: int | None, at: str | None, force: bool
) -> None:
    """Queue URLs, ahead of others of their priority.

    The FILE - is standard input. If the crawl has no `match` pattern, the URLs' hosts join its
    whitelist.
    """
    from streamspider.cli.text import added_lines
    from streamspider.control.times import epoch_milliseconds
    from streamspider.rules.error_text import located

    with located("--at"):
        time = None if at is None else epoch_milliseconds(at)
    with _with_standard_input(sources) as listed:
        result = call.control(
            lambda control: control.add(listed, priority=priority, at=time, force=force)
        )
    _warn(result.warnings)
    call.show(result, added_lines(result))
    if result.seen and not (force or call.as_json):
        tell("A URL seen before is waiting already, or needs --force to be fetched again.")
    sys.exit(FAILED if result.rejected else 0)


@click.group(cls=Group)
@shared_options
def site(call: Invocation) -> None:
    """Pause, resume or limit one domain.

    A host or a URL stands for its whole registered domain. Overrides outlast `apply` and `reset`.
    """


@site.command()
@click.argument("domain")
@shared_options
def pause(call: Invocation, domain: str) -> None:
    """Send no more requests to a domain. Its queue is kept."""
    from streamspider.cli.text import site_lines

    result = call.control(lambda control: control.pause(domain))
    call.show(result, site_lines(result, "is paused"))


@site.command()
@click.argument("domain")
@shared_options
def resume(call: Invocation, domain: str) -> None:
    """End a domain's pause, and try it at once if it is failing."""
    from streamspider.cli.text import site_lines

    result = call.control(lambda control: control.resume(domain))
    call.show(result, site_lines(result, "is resumed"))


@site.command("set")
@click.argument("domain")
@click.option("--limitation", metavar="N", help="Requests per interval; -1: no limit.")
@click.option("--interval", metavar="DURATION", help="Such as 60s or 5m.")
@click.option("--parallelism", metavar="N", help="Requests open at once.")
@click.option("--delay", metavar="DURATION", help="The least gap between requests.")
@click.option("--clear", is_flag=True, help="First drop the limits set earlier.")
@shared_options
def set_limits(call: Invocation, domain: str, clear: bool, **limits: Any) -> None:
    """Give a domain limits that go before its patterns'."""
    from streamspider.cli.text import limits_in_words, site_lines

    result = call.control(lambda control: control.set_limits(domain, clear=clear, **limits))
    words = limits_in_words(result.overrides) or "its patterns' limits"
    call.show(result, site_lines(result, f"has {words}{', and is paused' * result.paused}"))


@click.command()
@shared_options
def republish(call: Invocation) -> None:
    """Have every known page fetched and sent again.

    This refills an index that was lost. Each page comes as `new`, within its site's limits.
    """
    import shlex

    from streamspider.frontier.admin.progress import counted

    async def run(control: Control) -> tuple[int, Status]:
        return await control.republish(), await control.status()

    pages, status = call.control(run)
    name = status.name
    lines = [f"{counted(pages, 'page')} of {name} will be fetched and sent again."]
    if status.max_pages and status.max_pages < pages:
        lines.append(f"One run sends {status.max_pages:,}. To send all: --set max_pages=-1")
    if not status.workers:
        lines.append(
            f"No worker is running. Start one: streamspider crawl --name {shlex.quote(name)}"
        )
    call.show({"name": name, "pages": pages}, lines)


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.option("--delete", is_flag=True, help="Remove the crawl altogether. No worker may run.")
@shared_options
def reset(call: Invocation, yes: bool, delete: bool) -> None:
    """Forget every URL and count, and start over.

    Rules, overrides and page files are kept. Running workers start again from their seeds.
    """
    if not yes:
        before = call.control(lambda control: control.status())
        call.name = before.name
        verb = "Delete the rules and" if delete else "Forget"
        question = f"{verb} all {before.seen:,} URLs of {before.name} ({before.queued:,} queued)?"
        if not _is_confirmed(question):
            tell("Nothing was changed. To go ahead without the question, add --yes.")
            sys.exit(FAILED)

    async def run(control: Control) -> str:
        await control.reset(delete=delete)
        return control.name

    name = call.control(run)
    line = f"{'Deleted' if delete else 'Reset'} {name}. Its page files are kept."
    call.show({"name": name, "deleted": delete}, [line])


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@shared_options
def export(call: Invocation, file: Path) -> None:
    """Save a crawl's rules and URLs to a file."""
    from streamspider.frontier.admin.transfer import export_crawl

    async def run(control: Control) -> tuple[str, dict[str, int]]:
        return control.name, await export_crawl(await control.frontier(), file)

    name, counts = call.control(run)
    call.show({"name": name, **counts}, [f"Exported {name} to {file}: {_listed(counts)}."])


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@shared_options
def import_(call: Invocation, file: Path) -> None:
    """Create a crawl from an exported file. --name renames it."""
    import asyncio

    from streamspider.control.control import checked_name
    from streamspider.frontier.admin.transfer import import_crawl

    deployment, wanted = call.deployment, None if call.name is None else checked_name(call.name)

    async def run() -> tuple[str, dict[str, int]]:
        async with deployment.redis() as redis:
            return await import_crawl(redis.connection, file, wanted, deployment.partitions)

    name, counts = asyncio.run(run())
    call.show({"name": name, **counts}, [f"Imported {name}: {_listed(counts)}."])


@contextmanager
def _with_standard_input(sources: Sequence[str]) -> Iterator[Sequence[str] | Seeds]:
    """With a copy of standard input in place of "-", since a list is read more than once."""
    if "-" not in sources:
        yield sources
        return
    import shutil
    import tempfile

    from streamspider.rules.loading.seeds import Seeds, argument_sources
    from streamspider.rules.loading.text_file import TextFile

    others = [source for source in sources if source != "-"]
    listed = argument_sources(others) if others else []
    with tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
        copy.flush()
        seeds = Seeds([TextFile(Path(copy.name), "standard input"), *listed])
        for _ in seeds:  # A pass finds its faults, before anything is queued.
            pass
        yield seeds


def _is_confirmed(question: str) -> bool:
    # Not click.confirm, which writes a space to standard output and so spoils --json.
    click.echo(f"{safe(question)} [y/N] ", err=True, nl=False)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not (answer and sys.stdin.isatty()):
        click.echo(err=True)
    return answer.strip().lower() in ("y", "yes")


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{amount:,} {what}" for what, amount in counts.items())


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        tell(f"Warning: {warning}")


COMMANDS = (apply, add, site, republish, reset, export, import_)
