import pytest

from tests.support.system import require_program


@pytest.fixture(scope="session", autouse=True)
def chromium():
    return require_program("chromium")
