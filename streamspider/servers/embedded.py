"""The private Valkey or Redis of a data folder, shared by every local process that uses it.

Three file locks settle who starts and stops it. Each user holds `users.lock` shared, the server
holds `server.lock`, and whoever arrives, leaves, starts or stops does so holding `gate.lock`.
"""

import fcntl
import hashlib
import os
import socket
import stat
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Self
from urllib.parse import quote

from streamspider.errors import ServerError
from streamspider.servers.locks import is_held, locked, open_lock
from streamspider.servers.programs import REDIS_NAMES, VALKEY, find_program

FOLDER_NAME = ".redis"
SOCKET_NAME = "redis.sock"
LONGEST_SOCKET_PATH = 100
PATIENCE = 60.0
_SILENCE = 10.0  # after which a server that has taken the connection counts as frozen

# Paths are relative to the server's folder, so its name needs no quoting and may be any length.
_OPTIONS = {
    "port": "0",
    "unixsocket": SOCKET_NAME,
    "unixsocketperm": "600",
    "save": "",
    "appendonly": "yes",
    "appendfsync": "everysec",
    # Valkey and Redis read each other's commands, but not each other's snapshots.
    "aof-use-rdb-preamble": "no",
    "auto-aof-rewrite-min-size": "16mb",
    "maxmemory-policy": "noeviction",
    "shutdown-on-sigterm": "force",
    "loglevel": "warning",
}


class EmbeddedServer:
    """One user's hold on the server. As a context manager it attaches and sets `url`."""

    def __init__(self, data_dir: Path) -> None:
        self.folder = Path(data_dir).resolve() / FOLDER_NAME
        self.url = ""
        self._users_lock: int | None = None

    @staticmethod
    def exists(data_dir: Path) -> bool:
        """Whether anything was ever stored in this data folder. Starts and creates nothing."""
        try:
            logs = (Path(data_dir) / FOLDER_NAME / "appendonlydir").iterdir()
            return any(log.suffix != ".manifest" and log.stat().st_size for log in logs)
        except (FileNotFoundError, NotADirectoryError) as error:
            # A log that vanishes while we look is being replaced by its rewrite.
            return Path(error.filename).name != "appendonlydir"
        except PermissionError:
            return True  # Another user's data: attach() says so.

    def attach(self) -> str:
        """Start the server if none runs, wait until its data is loaded, and return its URL.

        Call it again after a connection error: it restarts a server that was killed.
        """
        self.check_folder()
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.chmod(0o700)
            address = self._socket_path()
            with locked(self.folder / "gate.lock"):
                if self._users_lock is None:
                    self._users_lock = open_lock(self.folder / "users.lock")
                    fcntl.flock(self._users_lock, fcntl.LOCK_SH)
                self._wait_until_ready(address)
        except BaseException as error:
            if not self.url:
                self._leave()
            if isinstance(error, OSError):
                raise ServerError(
                    f"The data folder {self.folder.parent} cannot be used: {error}. "
                    "Set STREAMSPIDER_DATA_DIR to a folder that you can write."
                ) from None
            raise
        self.url = "unix://" + quote(str(address))
        return self.url

    def is_running(self) -> bool:
        """Though it may not answer."""
        with suppress(OSError):
            return is_held(self.folder / "server.lock") and self._socket_path().exists()
        return False

    def check_folder(self) -> None:
        """Raises if the folder has gone since `attach`. Its server may still answer."""
        if self._users_lock is None:
            return
        try:
            if os.path.samestat(os.fstat(self._users_lock), (self.folder / "users.lock").stat()):
                return
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError:
            return  # no proof that it has gone
        raise ServerError(
            f"The data folder {self.folder.parent} was deleted or moved while in use, and the "
            "crawl with it. Start the crawl again from its seeds."
        )

    def detach(self) -> None:
        """Let go of the server. If no other user is left, it is gone when this returns."""
        if self._users_lock is None:
            return
        self.url = ""
        # If the folder was deleted or the server is stuck, the keeper stops it instead.
        with suppress(OSError, ServerError), locked(self.folder / "gate.lock"):
            self._leave()
            if not is_held(self.folder / "users.lock"):
                self._stop()
        self._leave()

    def __enter__(self) -> Self:
        self.attach()
        return self

    def __exit__(self, *exception: object) -> None:
        self.detach()

    def _leave(self) -> None:
        if self._users_lock is not None:
            os.close(self._users_lock)
            self._users_lock = None

    def _wait_until_ready(self, address: Path) -> None:
        if is_held(self.folder / "server.lock") and not (self.folder / SOCKET_NAME).exists():
            (self.folder / "stop").touch(0o600)  # Its socket was deleted: see keeper.py.
        started = False
        deadline = time.monotonic() + PATIENCE
        while True:
            asked = time.monotonic()
            reply = _ask(address, b"PING")
            if reply.startswith(b"-LOADING"):
                deadline = time.monotonic() + PATIENCE
                time.sleep(0.01)
            elif reply:
                return
            elif not is_held(self.folder / "server.lock"):
                if started:
                    raise ServerError(self._failure())
                self._start()
                started = True
                deadline = time.monotonic() + PATIENCE
            elif time.monotonic() >= min(deadline, asked + _SILENCE):
                raise ServerError(
                    f"The embedded Redis server of {self.folder.parent} does not answer."
                )
            time.sleep(0.002)

    def _start(self) -> None:
        program = find_program(REDIS_NAMES, VALKEY)
        options = [word for name, value in _OPTIONS.items() for word in (f"--{name}", value)]
        keeper = resources.files("streamspider.servers").joinpath("keeper.py").read_text("utf-8")
        (self.folder / "server.log").touch(0o600)
        (self.folder / "stop").unlink(missing_ok=True)
        with (
            locked(self.folder / "server.lock") as lock,
            (self.folder / "server.log").open("wb") as log,
        ):
            subprocess.run(
                [sys.executable, "-I", "-S", "-", str(lock), program, *options],
                input=keeper.encode(),
                stdout=log,
                stderr=log,
                cwd=self.folder,
                # Redis does not start under a locale that is not installed.
                env=os.environ | {"LC_ALL": "C"},
                pass_fds=[lock],
                umask=0o077,
                # Ctrl-C must leave the server up while its users hand back their URLs.
                start_new_session=True,
            )

    def _stop(self) -> None:
        address = self._socket_path()
        _ask(address, b"SHUTDOWN NOSAVE FORCE")  # This syncs the append-only file.
        deadline = time.monotonic() + PATIENCE
        while is_held(self.folder / "server.lock") and time.monotonic() < deadline:
            time.sleep(0.002)
        if address.parent != self.folder:
            address.parent.unlink(missing_ok=True)

    def _failure(self) -> str:
        log = self.folder / "server.log"
        lines = log.read_text(errors="replace").strip().splitlines()
        last_words = f": {lines[-1].rpartition(' # ')[2]}" if lines else ""
        return f"The embedded Redis server could not start{last_words} (its log is {log})."

    def _socket_path(self) -> Path:
        """The socket, through a short symbolic link if its own path cannot be an address."""
        direct = self.folder / SOCKET_NAME
        if len(bytes(direct)) <= LONGEST_SOCKET_PATH and str(direct).isprintable():
            return direct
        link = _private_temporary_folder() / hashlib.sha256(bytes(self.folder)).hexdigest()[:20]
        with suppress(FileExistsError):
            link.symlink_to(self.folder)
        return link / SOCKET_NAME


def _private_temporary_folder() -> Path:
    base = tempfile.gettempdir()
    folder = Path(base if len(os.fsencode(base)) <= 40 else "/tmp") / f"streamspider-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise ServerError(f"{folder} is not private to you. Remove it, or set TMPDIR.")
    return folder


def _ask(address: Path, command: bytes) -> bytes:
    """The start of the server's reply, or nothing if none came."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_SILENCE)
        connection.connect(str(address))
        connection.sendall(command + b"\r\n")
        return connection.recv(256)
    return b""
