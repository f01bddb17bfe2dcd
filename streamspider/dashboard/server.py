"""Listens, and runs the dashboard until it is told to stop."""

import asyncio
import errno
import os
import signal
import socket
from contextlib import suppress
from ipaddress import ip_address

from aiohttp import web

from streamspider.dashboard.guard import HOSTS_VARIABLE, Guard, parse_hosts
from streamspider.dashboard.monitor import Monitors
from streamspider.dashboard.routes import make_application
from streamspider.errors import InputError
from streamspider.servers.deployment import Deployment


def serve(
    deployment: Deployment,
    name: str | None,
    host: str = "127.0.0.1",
    port: int = 8780,
    token: str | None = None,
) -> None:
    """Print the dashboard's URL, and serve until SIGINT or SIGTERM. Port 0 picks a free one.

    With no name, it serves every crawl. It serves while Redis or the crawl is absent, and says so
    on the page. Raises InputError if the address cannot be used, or is not loopback and there is
    no token.
    """
    host, token = host.strip().strip("[]"), (token or "").strip() or None
    names = [host, *parse_hosts(os.environ.get(HOSTS_VARIABLE, ""))]
    guard = Guard(token, [*names, socket.gethostname()] if token else names)
    with _listen(host, port, token) as listener, suppress(KeyboardInterrupt):
        asyncio.run(_serve(Monitors(deployment, name), guard, listener))


def _listen(host: str, port: int, token: str | None) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"The port must be from 0 to 65535, not {port}.")
    try:
        found = socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InputError(f"Cannot listen on {host!r}: there is no such host.") from None
    family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    if not (token or ip_address(address[0]).is_loopback):
        raise InputError(
            f"{host!r} can be reached from other machines, so the dashboard needs a token there. "
            "Give it one with --token."
        )
    try:
        return socket.create_server(address, family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"Port {port} is taken. Choose another with --port.") from None
        problem = os.strerror(error.errno) if error.errno else error
        raise InputError(f"Cannot listen on {host!r}, port {port}: {problem}.") from None


def _url(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


async def _serve(monitors: Monitors, guard: Guard, listener: socket.socket) -> None:
    watching = asyncio.create_task(monitors.watch())
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, watching.cancel)
    runner = web.AppRunner(make_application(monitors, guard), access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        print(f"Dashboard: {_url(listener)}", flush=True)
        with suppress(asyncio.CancelledError):
            await watching
    finally:
        await runner.cleanup()
