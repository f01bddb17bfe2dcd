from contextlib import ExitStack

import pytest

from tests.support.tree_web import TreeWeb


@pytest.fixture
def new_web():
    with ExitStack() as stack:
        yield lambda *size, **options: stack.enter_context(TreeWeb(*size, **options))
