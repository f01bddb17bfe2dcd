"""One page file on disk, and the repair of those that dead workers left. Everything here blocks.

While a file is being written, a hidden marker lies beside it. Its writer holds a lock on the
marker, and notes in it how much of the file is synced. So a marker that can be locked means a
dead worker, and only the bytes after the noted length need checking.
"""

import fcntl
import logging
import os
from contextlib import suppress
from pathlib import Path

from streamspider.outputs.formats import FORMATS

logger = logging.getLogger(__name__)

MARKER_SUFFIX = ".open"
_MOST_BUFFERS = 1024  # IOV_MAX on Linux and macOS


class PageFile:
    """A new file that only ever grows by whole, synced records."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0
        self._marker_path = marker_of(path)
        make_folder(path.parent)
        self._marker = create_marker(self._marker_path)
        try:
            self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o666)
        except OSError:
            self._marker_path.unlink(missing_ok=True)
            os.close(self._marker)
            raise

    @property
    def deleted(self) -> bool:
        return os.fstat(self._file).st_nlink == 0

    def append(self, chunks: list[bytes]) -> None:
        """Write and sync. After an OSError, call `close`, which takes the chunks out again."""
        for start in range(0, len(chunks), _MOST_BUFFERS):
            write_all(self._file, chunks[start : start + _MOST_BUFFERS])
        os.fsync(self._file)
        if hasattr(os, "posix_fadvise"):
            # They are not read again here, so they need not push other files out of the cache.
            os.posix_fadvise(self._file, 0, 0, os.POSIX_FADV_DONTNEED)
        if self.size == 0:
            sync_folder(self.path.parent)
        self.size += sum(map(len, chunks))
        # The note is not synced: one that is out of date only makes a repair read more.
        with suppress(OSError):
            os.pwrite(self._marker, b"%020d" % self.size, 0)

    def close(self) -> None:
        """Leave whole records or no file. If that fails, the marker stays for a later repair."""
        with suppress(OSError):
            _cut(self.path, self._file, self.size)
            self._marker_path.unlink()
        for descriptor in (self._file, self._marker):
            with suppress(OSError):
                os.close(descriptor)


def marker_of(path: Path) -> Path:
    return path.with_name(f".{path.name}{MARKER_SUFFIX}")


def make_folder(folder: Path) -> None:
    """Create a folder and its parents so that they outlast a power cut."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def repair_folder(folder: Path) -> None:
    """Cut the torn tail from each file whose writer died. Files of live workers are left alone."""
    try:
        markers = list(folder.glob(f".*{MARKER_SUFFIX}"))
    except OSError:
        return  # An output that needs this folder says what is wrong with it.
    for marker in markers:
        try:
            repair_file(marker)
        except BlockingIOError:
            pass  # Its writer lives.
        except OSError as error:
            logger.warning("Could not repair a page file that a dead worker left: %s", error)


def repair_file(marker_path: Path) -> None:
    """Nothing is done if the marker has gone: another worker has repaired its file."""
    path = marker_path.with_name(marker_path.name[1:].removesuffix(MARKER_SUFFIX))
    file_format = next(
        (each for each in FORMATS.values() if path.name.lower().endswith(each.suffix)), None
    )
    if file_format is None:
        return
    with suppress(FileNotFoundError), marker_path.open("r+b") as marker:
        fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.fstat(marker.fileno()).st_nlink == 0:
            return
        note = marker.read(20)
        with suppress(FileNotFoundError), path.open("r+b") as file:
            synced = int(note) if note.isdigit() else 0
            start = file.seek(synced if synced <= os.fstat(file.fileno()).st_size else 0)
            _cut(path, file.fileno(), start + file_format.whole_length(file))
        marker_path.unlink()


def _cut(path: Path, descriptor: int, size: int) -> None:
    if size == 0:
        path.unlink(missing_ok=True)
    elif os.fstat(descriptor).st_size > size:
        os.ftruncate(descriptor, size)
        os.fsync(descriptor)


def create_marker(path: Path) -> int:
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            # Until it was locked, a repair could take it for a dead worker's and remove it.
            if os.fstat(descriptor).st_nlink:
                return descriptor
        except OSError:
            os.close(descriptor)
            path.unlink(missing_ok=True)
            raise
        os.close(descriptor)


def write_all(descriptor: int, chunks: list[bytes]) -> None:
    written = os.writev(descriptor, chunks)
    if written < sum(map(len, chunks)):
        rest = memoryview(b"".join(chunks))[written:]
        while rest:
            rest = rest[os.write(descriptor, rest) :]


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
