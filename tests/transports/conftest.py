import asyncio
import inspect

import pytest
import uvloop

from tests.support.dns import StubDns
from tests.support.tls import Authority
from tests.transports.harness import Harness


@pytest.fixture
def dns():
    with StubDns() as server:
        yield server


@pytest.fixture(params=[asyncio.SelectorEventLoop, uvloop.Loop], ids=["asyncio", "uvloop"])
def loop_factory(request):
    return request.param


@pytest.fixture
def net(dns, loop_factory):
    return Harness(dns)


@pytest.fixture(scope="session")
def session_authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def authority(session_authority, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", session_authority.cert_file)
    return session_authority


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Run a coroutine test, which must use `net`, and fail it if a loop callback raised."""
    test, fixtures = pyfuncitem.obj, pyfuncitem.funcargs
    if not inspect.iscoroutinefunction(test):
        return None
    unhandled = []
    with asyncio.Runner(loop_factory=fixtures["loop_factory"]) as runner:
        runner.get_loop().set_exception_handler(lambda _, context: unhandled.append(context))
        try:
            runner.run(test(*(fixtures[name] for name in inspect.signature(test).parameters)))
        finally:
            runner.run(fixtures["net"].close())
    assert not unhandled
    return True
