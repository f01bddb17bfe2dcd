"""The `streamspider` command. Each command imports what it needs when it runs, to start quickly."""

import click

from streamspider import __version__
from streamspider.cli import changing, inspect, keygen, replay, running, search, watching
from streamspider.cli.base import Group, Invocation, shared_options


@click.group(cls=Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="streamspider %(version)s")
@shared_options
def main(call: Invocation) -> None:
    """Run, watch and steer crawls.

    Crawls are kept in the Redis at REDIS_URL or, if that is unset, in the folder
    STREAMSPIDER_DATA_DIR (./data). Commands work whether or not a worker runs.

    \b
    Start with:  streamspider crawl https://example.org/
    Exit codes:  0 done, 1 failed, 2 bad input, 3 `wait` timed out
    """


for _command in (
    *running.COMMANDS,
    inspect.inspect,
    replay.replay,
    search.search,
    *watching.COMMANDS,
    *changing.COMMANDS,
    keygen.keygen,
):
    main.add_command(_command)
