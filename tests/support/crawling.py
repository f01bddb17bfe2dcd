"""Runs real workers, as a user would, and reads what came out."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from tests.support.servers import wait_until

ROOT = Path(__file__).parents[2]
# Without cached bytecode, each worker would take twice as long to start.
_UNWANTED = (
    *("REDIS_", "RABBITMQ_", "OPENSEARCH_", "STREAMSPIDER_", "SCRAPY_"),
    "PYTHONDONTWRITEBYTECODE",
)


def clean_environment():
    return {name: value for name, value in os.environ.items() if not name.startswith(_UNWANTED)}


def toml(values):
    """`patterns` is a list of tables; other dictionaries become inline tables."""

    def written(value):
        if isinstance(value, dict):
            return (
                "{" + ", ".join(f"{json.dumps(k)} = {written(v)}" for k, v in value.items()) + "}"
            )
        if isinstance(value, list):
            return "[" + ", ".join(map(written, value)) + "]"
        return json.dumps(value, ensure_ascii=False)

    lines = [f"{key} = {written(value)}" for key, value in values.items() if key != "patterns"]
    for pattern in values.get("patterns", ()):
        lines += ["", "[[pattern]]", toml(pattern)]
    return "\n".join(lines) + "\n"


class Process:
    """A running command, with its output in a file."""

    def __init__(self, command, log_path, **options):
        self._log_path = log_path
        with log_path.open("wb") as log:
            self.popen = subprocess.Popen(
                command, stdout=log, stderr=subprocess.STDOUT, stdin=subprocess.DEVNULL, **options
            )
        self.pid = self.popen.pid

    @property
    def log(self):
        return self._log_path.read_text(errors="replace")

    @property
    def is_running(self):
        return self.popen.poll() is None

    def await_log(self, text):
        wait_until(lambda: text in self.log or not self.is_running, f"{text!r} in the log")
        assert text in self.log, self.log

    def wait(self, status=0, timeout=120):
        """Wait for the end, which must come with that exit status and without a traceback."""
        try:
            self.popen.wait(timeout)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"still running after {timeout} s:\n{self.log}") from None
        assert self.popen.returncode == status, self.log
        assert "Traceback" not in self.log, self.log
        return self

    def send(self, number):
        self.popen.send_signal(number)

    def stop(self, number=signal.SIGTERM):
        self.send(number)
        return self.wait(timeout=30)

    def kill(self):
        self.popen.kill()
        self.popen.wait()


class Crawling:
    """Call it to run one worker to its end; keyword arguments become `-a` arguments.

    Workers share a data folder, and so its private Redis, unless `env` names another.
    """

    def __init__(self, folder):
        self.folder, self.data = folder, folder / "data"
        self.env = {"STREAMSPIDER_DATA_DIR": str(self.data)}
        self.processes = []

    def __call__(self, *, status=0, **arguments):
        return self.start(**arguments).wait(status)

    def start(self, *, settings=None, options=(), **arguments):
        command = [sys.executable, "-m", "scrapy", "crawl", "generic", *options]
        for name, value in arguments.items():
            text = " ".join(value) if name == "seeds" and isinstance(value, list) else value
            command += [
                "-a",
                f"{name}={text if isinstance(text, str | Path) else json.dumps(text)}",
            ]
        for name, value in (settings or {}).items():
            command += ["-s", f"{name}={value if isinstance(value, str) else json.dumps(value)}"]
        return self.spawn(command)

    def spawn(self, command, cwd=ROOT):
        log = self.folder / f"process-{len(self.processes)}.log"
        self.processes.append(Process(command, log, cwd=cwd, env=clean_environment() | self.env))
        return self.processes[-1]

    def file(self, name="test", **values):
        """Write a crawl file, and return its path."""
        path = self.folder / f"{name}.toml"
        path.write_text(toml(values), encoding="utf-8")
        return path

    @property
    def pages(self):
        """Every whole message in the page files so far, oldest first."""
        lines = (
            line
            for file in self.data.glob("*/pages/*.jsonl")
            for line in file.read_bytes().splitlines(keepends=True)
        )
        messages = (json.loads(line) for line in lines if line.endswith(b"\n"))
        return sorted(messages, key=lambda message: message["time"])

    @property
    def urls(self):
        return sorted(page["url"] for page in self.pages)

    def paths(self, site):
        return [url.removeprefix(site.origin) for url in self.urls if url.startswith(site.url())]

    def page(self, url):
        [page] = (page for page in self.pages if page["url"] == url)
        return page

    def close(self):
        for process in self.processes:
            process.kill()
