import hashlib
from functools import cache, partial

import pytest

from streamspider.frontier import connection, scripts
from tests.frontier.driving import Driver
from tests.frontier.rehearsal import Rehearsal
from tests.support.servers import RedisServer, redis_program, valkey_program


@pytest.fixture(scope="module", params=[redis_program, valkey_program], ids=["redis", "valkey"])
def server(request, tmp_path_factory):
    folder, options = tmp_path_factory.mktemp("server"), ("--appendonly", "no")
    with RedisServer(folder, program=request.param(), options=options) as server:
        yield server


@pytest.fixture
def client(server):
    with server.client() as client:
        client.flushall()
        client.config_set("maxmemory", 0)
        yield client


class Clock:
    """Redis has no way to set its time, so the scripts read theirs from a key."""

    def __init__(self, client):
        self._client, self.now = client, 1_800_000_000_000
        self.advance(0)

    def advance(self, milliseconds):
        self.now += milliseconds
        self._client.set("clock", self.now)

    @staticmethod
    @cache
    def script(name):
        real = scripts.script(name).source.replace("args.deadline and redis.call('TIME')", "nil")
        source = real.replace("call('TIME')", "{0, call('GET', 'clock') * 1000}")
        assert (source != real) == ("local clock do" in real)
        assert "'TIME'" not in source
        return scripts.Script(source, hashlib.sha1(source.encode()).hexdigest())


@pytest.fixture
def clock(client, monkeypatch):
    monkeypatch.setattr(connection, "script", Clock.script)
    return Clock(client)


@pytest.fixture
def driver(server, clock):
    with Driver(server.url) as driver:
        yield driver


@pytest.fixture
def rehearse(driver, tmp_path):
    return partial(Rehearsal, driver, tmp_path)
