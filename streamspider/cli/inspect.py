"""The command that shows what the crawler makes of one page."""

import sys

import click

from streamspider.cli.base import FAILED, Invocation, set_option, shared_options, tell
from streamspider.errors import InputError
from streamspider.reasons import Reason


@click.command()
@click.argument("sources", metavar="URL [FILE.toml]", nargs=-1, required=True)
@set_option("A key of a crawl file (content=article), or a setting in capitals (USER_AGENT=...).")
@click.option("--all", "is_whole", is_flag=True, help="Cut no text, and list every link.")
@shared_options
def inspect(
    call: Invocation, sources: tuple[str, ...], assignments: tuple[str, ...], is_whole: bool
) -> None:
    """Show what the crawler makes of one page, and of its links.

    This fetches the URL as a crawl would, by the crawl file's rules if there is one. It needs no
    crawl, and stores nothing.

    \b
    streamspider inspect https://example.org/
    streamspider inspect https://example.org/item/1 shop.toml
    streamspider inspect https://example.org/ --set 'fields={name = "css:h1"}'
    """
    import asyncio

    from streamspider.cli.inspect_text import inspection_lines
    from streamspider.control.inspecting import inspector
    from streamspider.control.inspecting.settings import Settings
    from streamspider.control.running.job import read_words, split_sources
    from streamspider.settings import USER_AGENT

    files, urls = split_sources(sources)
    if len(urls) != 1:
        raise InputError("Give one URL, and perhaps a crawl file (.toml).")
    arguments, given, deployment = read_words(files, call.name, assignments)
    settings = Settings.read({"USER_AGENT": USER_AGENT} | given, deployment)
    result = asyncio.run(inspector.inspect(urls[0], arguments, settings, _tell_wait))
    if call.as_json:
        call.show(result, [])
    else:
        click.echo("\n".join(inspection_lines(result, is_whole)))
    sys.exit(FAILED if result.state == "failed" and result.status is None else 0)


def _tell_wait(seconds: float, reason: Reason) -> None:
    tell(f"Waiting {seconds:.0f} s: {reason.meaning}.")
