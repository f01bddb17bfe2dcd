import asyncio
import logging
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import platformdirs
import pytest

from streamspider.errors import ServerError
from streamspider.servers.programs import REDIS_NAMES, fetch_program, find_program


def install_redis(folder, version):
    folder.mkdir()
    program = folder / "redis-server"
    program.write_text(f"#!/bin/sh\necho Redis server v={version} sha=0\n")
    program.chmod(0o755)
    return program


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache of programs, over the usual cache of downloads."""
    monkeypatch.setenv("RATTLER_CACHE_DIR", str(platformdirs.user_cache_path("rattler") / "cache"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "streamspider" / "programs"


def test_a_redis_older_than_7_is_passed_over(tmp_path, monkeypatch):
    old, new = install_redis(tmp_path / "a", "6.2.14"), install_redis(tmp_path / "b", "10.0.1")
    monkeypatch.setenv("PATH", f"{old.parent}{os.pathsep}{new.parent}")
    assert find_program(REDIS_NAMES, "valkey-server") == new


@pytest.mark.slow
def test_many_callers_mend_an_interrupted_fetch_once(cache, caplog):
    caplog.set_level(logging.INFO)
    (cache / "valkey-server" / "bin").mkdir(parents=True)
    (cache / "valkey-server" / "bin" / "valkey-server").write_text("half a program")

    async def fetch():
        return fetch_program(REDIS_NAMES, "valkey-server")

    with ThreadPoolExecutor(4) as pool:
        (program,) = set(pool.map(lambda _: asyncio.run(fetch()), range(4)))
    assert b"Valkey" in subprocess.check_output([program, "--version"])
    assert caplog.text.count("Fetching valkey-server") == 1


@pytest.mark.slow
def test_a_program_that_cannot_be_had_is_reported(cache, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(ServerError, match=r"No usable valkey-server or redis-server is on PATH"):
        find_program(REDIS_NAMES, "not a [package")
