"""Reaching or loading a model once, however many episodes ask together."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Once(Generic[T]):
    """A value computed on first need. All who were waiting share a failure; a later call tries again."""

    def __init__(self, compute: Callable[[], Awaitable[T]]) -> None:
        self._compute = compute
        self._lock = asyncio.Lock()
        self._value: T | None = None
        self._failure: Exception | None = None

    async def __call__(self) -> T:
        earlier_failure = self._failure
        async with self._lock:
            if self._value is None:
                if self._failure is not None and self._failure is not earlier_failure:
                    raise self._failure
                try:
                    self._value = await self._compute()
                except Exception as error:
                    self._failure = error
                    raise
            return self._value
