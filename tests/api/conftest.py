import os
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.support.crawling import clean_environment
from tests.support.servers import wait_until


class Home:
    """A user's working folder and temporary folder, and the processes that were started there."""

    def __init__(self, folder, temporary):
        self.folder, self.temporary = folder, temporary

    def processes(self, word=""):
        """By their folder, since a private Redis is nobody's child."""
        return [
            process
            for process in psutil.process_iter(["cwd", "cmdline"])
            if (cwd := process.info["cwd"]) and process.pid != os.getpid()
            if cwd.startswith((str(self.folder), str(self.temporary)))
            if word in " ".join(process.info["cmdline"] or ())
        ]

    def leftovers(self):
        return [*self.folder.iterdir(), *self.temporary.iterdir(), *self.processes()]

    def has_no_process(self):
        """The crawl's own are gone already. A private server's keeper notices a moment later."""
        if self.processes("-m streamspider"):
            return False
        wait_until(lambda: not self.processes(), "the keeper to end")
        return True

    def is_clean(self):
        return not [*self.temporary.iterdir()] and self.has_no_process() and not self.leftovers()


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Makes this process a user's script, with no servers in its environment."""
    for name in os.environ.keys() - clean_environment().keys():
        monkeypatch.delenv(name)
    (folder := tmp_path / "home").mkdir()
    monkeypatch.chdir(folder)
    with tempfile.TemporaryDirectory() as temporary:  # a short path, as sockets need
        monkeypatch.setenv("TMPDIR", temporary)
        monkeypatch.setattr(tempfile, "tempdir", temporary)
        yield Home(folder, Path(temporary))
