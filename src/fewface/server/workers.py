"""The threads that do the work, so that the event loop only moves bytes."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class Lane:
    """A decorator whose routes run in order of arrival, on a fixed number of threads.

    The guard bounds how many wait.
    """

    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads)
        self.requests = 0
        """How many are being worked on or wait."""

    def __call__(self, route: Callable[P, R]) -> Callable[P, Awaitable[R]]:
        @wraps(route)
        async def in_lane(*args: P.args, **kwargs: P.kwargs) -> R:
            call = partial(route, *args, **kwargs)
            self.requests += 1
            try:
                return await asyncio.get_running_loop().run_in_executor(self._pool, call)
            finally:
                self.requests -= 1

        return in_lane
