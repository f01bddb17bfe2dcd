"""Tells a task that is being cancelled from users' code that has awaited a cancelled future.

Scrapy takes the second for the first: it drops the item, or waits for ever.
"""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from twisted.python.failure import Failure


def is_cancelled() -> bool:
    task = asyncio.current_task()
    return bool(task and task.cancelling())


def as_error(cancellation: asyncio.CancelledError) -> RuntimeError:
    """Raises the cancellation again if it is meant for the running task."""
    if is_cancelled():
        raise cancellation
    error = RuntimeError("a callback, middleware or pipeline was cancelled")
    error.__cause__ = cancellation
    return error


def as_failure(error: BaseException) -> Failure:
    return Failure(error)  # type: ignore[no-untyped-call]


async def with_errors(outputs: AsyncIterator[Any]) -> AsyncIterator[Any]:
    try:
        async for output in outputs:
            yield output
    except asyncio.CancelledError as cancellation:
        raise as_error(cancellation) from cancellation
