"""What all commands share: `--name` and `--json`, output, errors and exit codes."""

from __future__ import annotations

import atexit
import gc
import io
import os
import re
import sys
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

import click

from streamspider.errors import InputError, StreamSpiderError

if TYPE_CHECKING:
    from streamspider.control import Control
    from streamspider.servers.deployment import Deployment

T = TypeVar("T")
FAILED, BAD_INPUT, TIMED_OUT, INCOMPLETE, INTERRUPTED = 1, 2, 3, 4, 130
strict_option = click.option(
    "--strict", is_flag=True, help="Exit with 4 unless the crawl has finished with no URL left."
)


@dataclass
class Invocation:
    """One run's `--name` and `--json`, through which all commands open a crawl and print alike."""

    name: str | None = None
    as_json: bool = False

    @property
    def deployment(self) -> Deployment:
        from streamspider.servers.deployment import Deployment

        return Deployment.read()

    def control(self, action: Callable[[Control], Awaitable[T]]) -> T:
        """Open the crawl, and run `action` on it."""
        import asyncio

        from streamspider.control import Control

        async def run() -> T:
            async with Control.open(self.deployment, self.name) as control:
                return await action(control)

        return asyncio.run(run())

    def show(self, result: object, lines: Iterable[str]) -> None:
        if self.as_json:
            import orjson

            # JSON leaves the second block of control characters as it is.
            click.echo(re.sub(rb"\xc2([\x80-\x9f])", _json_escape, orjson.dumps(result)))
        else:
            for line in lines:
                click.echo(safe(line))


class Group(click.Group):
    """A group of commands that turns errors into messages and exit codes, so none need do so."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        # Most of a command's time goes to imports, which leave no garbage worth looking for.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        _fill_closed_streams()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except StreamSpiderError as error:
            tell(f"Error: {error}")
            ctx.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)


def set_option(help_text: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Take `--set`, also spelt as Scrapy's `-a` and `-s`, and pass `assignments`."""
    return click.option(
        "--set", "-a", "-s", "assignments", metavar="KEY=VALUE", multiple=True, help=help_text
    )


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Take `--name` and `--json`, before or after the command, and pass an `Invocation`."""

    @wraps(command)
    def run(name: str | None, as_json: bool, **arguments: Any) -> None:
        call = click.get_current_context().ensure_object(Invocation)
        call.name, call.as_json = call.name if name is None else name, call.as_json or as_json
        command(call, **arguments)

    with_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
    with_name = click.option("--name", metavar="CRAWL", help="The crawl, if there are several.")
    return with_name(with_json(run))


def safe(text: str) -> str:
    """Escape whatever a terminal would obey or hide."""
    from streamspider.rules.error_text import printable

    return text if text.isprintable() else printable(text)


def tell(text: str) -> None:
    """Write to standard error, which `--json` leaves for people."""
    for line in text.split("\n"):
        click.echo(safe(line), err=True)


def _fill_closed_streams() -> None:
    """Or the next socket would take a closed stream's number, and get what is written to it."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            number = os.open(os.devnull, os.O_RDWR)  # the lowest that is free
            os.set_inheritable(number, True)
            setattr(sys, name, os.fdopen(number, mode, errors="backslashreplace"))


def _json_escape(control: re.Match[bytes]) -> bytes:
    return b"\\u%04x" % ord(control[1])
