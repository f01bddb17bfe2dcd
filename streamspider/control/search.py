"""Which database a crawl's `sqlite` output writes."""

from pathlib import Path

from streamspider.control.control import checked_name
from streamspider.errors import InputError
from streamspider.outputs.sqlite.database import FILE_NAME
from streamspider.rules import Rules
from streamspider.rules.output_names import output_kind, output_path
from streamspider.servers.deployment import DATABASE_LINK, Deployment


def last_written(deployment: Deployment, name: str | None) -> Path | None:
    """By that crawl of the data folder or, with no name, by the only one that has written any."""
    pattern = "*" if name is None else checked_name(name)
    links = [] if deployment.redis_url else deployment.data_dir.glob(f"{pattern}/{DATABASE_LINK}")
    found = {link.resolve() for link in links if link.exists()}
    return found.pop() if len(found) == 1 else None


def database_of(deployment: Deployment, rules: Rules) -> Path:
    """The first that its rules list, or else the one that a replay has left in the usual place."""
    usual = deployment.pages_folder(rules.name) / FILE_NAME
    for output in deployment.outputs_for(rules):
        if output_kind(output) == "sqlite":
            return output_path(output) or usual
    if usual.exists():
        return usual
    raise InputError(
        f'The crawl {rules.name} has no database to search. Add "sqlite" to its `outputs`. To '
        "index the pages that it has stored, run `streamspider replay --set outputs=sqlite`."
    )
