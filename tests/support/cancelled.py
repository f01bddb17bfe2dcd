"""For the components that tests give to their workers."""

import asyncio


async def await_cancelled():
    future = asyncio.get_running_loop().create_future()
    future.cancel()
    await future
