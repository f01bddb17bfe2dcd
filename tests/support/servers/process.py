"""The processes of a server, which can be stopped, killed and started again."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.servers.loopback import free_port
from tests.support.servers.waiting import wait_until

# Kills its process group when its input closes, which happens however the tests end.
_GUARD = "import os, sys; sys.stdin.read(); os.killpg(0, 9)"


class Server:
    """Processes in a group of their own, which cannot outlive this one."""

    def __init__(self, folder):
        self.folder = Path(folder).absolute()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self._guard = None
        self._processes = []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.kill()

    @property
    def pid(self):
        return self._processes[-1].pid

    def start(self):
        """Start, on the same port and data as before, and wait until it serves."""
        if self._guard is None:
            command = [sys.executable, "-I", "-S", "-c", _GUARD]
            self._guard = subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0)
            try:
                self._launch()
                wait_until(self._is_up, f"the server in {self.folder}", timeout=150)
            except BaseException:
                self.kill()
                raise
        return self

    def stop(self):
        if self._guard is not None:
            self._processes[-1].terminate()
            with suppress(subprocess.TimeoutExpired):
                self._processes[-1].wait(60)
            self.kill()

    def kill(self):
        if self._guard is None:
            return
        descendants = []
        for process in self._processes:
            if process.poll() is None:
                descendants += psutil.Process(process.pid).children(recursive=True)
        os.killpg(self._guard.pid, signal.SIGKILL)
        for descendant in descendants:
            with suppress(psutil.NoSuchProcess):
                descendant.kill()
        for process in self._processes:
            process.wait()
        self._guard.communicate()
        self._guard, self._processes = None, []
        wait_until(lambda: not any(map(is_running, descendants)), "the server to die")

    def _spawn(self, command, env=None):
        with (self.folder / "output.log").open("ab") as log:
            process = subprocess.Popen(
                [str(word) for word in command],
                cwd=self.folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=self._guard.pid,
            )
        self._processes.append(process)

    def _is_up(self):
        if self._processes[-1].poll() is not None:
            output = (self.folder / "output.log").read_text(errors="replace")
            raise RuntimeError(f"The server ended:\n{output[-3000:]}")
        return self._answers()


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
