"""A supervised worker: Scrapy's command line, in a process that does not outlive its supervisor.

The command comes as one line of JSON on standard input, where `ps` shows no password and no limit
on its length applies. The input ends when the supervisor does, however it dies.
"""

import json
import os
import signal
import sys
import threading
import time

_PATIENCE = 30.0


def main() -> None:
    command = json.loads(sys.stdin.buffer.readline())
    threading.Thread(target=_follow_supervisor, daemon=True).start()

    from scrapy.cmdline import execute

    execute(command)


def _follow_supervisor() -> None:
    # Not through sys.stdin, whose lock a daemon thread must not hold at exit.
    while os.read(0, 1024):
        pass
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_PATIENCE)
    os._exit(1)


if __name__ == "__main__":
    main()
