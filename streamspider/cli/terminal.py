"""A supervisor at a terminal: signals stop its workers, and their progress is shown."""

import asyncio
import signal
from contextlib import suppress

from streamspider.cli.base import FAILED
from streamspider.cli.display import Display
from streamspider.control import Status
from streamspider.control.running.job import Job
from streamspider.control.running.supervisor import Supervisor, open_redis
from streamspider.errors import InputError, ServerError, StreamSpiderError

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_REFRESH = 0.5


async def supervise(job: Job, workers: int) -> tuple[int, Status | None]:
    """Returns the exit code, and the crawl's last status if it can be read."""
    async with open_redis(job) as redis:
        with Display(workers) as display:
            supervisor = Supervisor(job, redis, display)
            for number in _STOP_SIGNALS:
                if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                    asyncio.get_running_loop().add_signal_handler(number, supervisor.stop)
            showing = asyncio.create_task(_show_progress(supervisor, display))
            exit_code = 0 if await supervisor.run(workers) else FAILED
            showing.cancel()
        with suppress(StreamSpiderError):
            return exit_code, await supervisor.status()
        return exit_code, None


async def _show_progress(supervisor: Supervisor, display: Display) -> None:
    while display.is_live:
        await supervisor.any_joined.wait()
        note = "Stopping. Ctrl-C again kills the workers." if supervisor.is_stopping else ""
        try:
            display.update(await supervisor.status(), note, await supervisor.rules())
        except (InputError, ServerError) as error:
            display.update(None, str(error))
        await asyncio.sleep(_REFRESH)
