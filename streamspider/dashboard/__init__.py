"""The web dashboard, and the Prometheus metrics."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streamspider.servers.deployment import Deployment


def serve(
    deployment: "Deployment",
    name: str | None,
    host: str = "127.0.0.1",
    port: int = 8780,
    token: str | None = None,
) -> None:
    """Print the dashboard's URL, and serve until SIGINT or SIGTERM. Port 0 picks a free one.

    It serves while Redis or the crawl is absent, and says so on the page. Raises InputError if
    the address cannot be used, or is not loopback and there is no token.
    """
    from streamspider.dashboard.server import run

    run(deployment, name, host, port, token)
