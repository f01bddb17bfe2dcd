import pytest

from tests.control.operating import Operator


@pytest.fixture
def operator(crawl):
    return Operator(crawl)
