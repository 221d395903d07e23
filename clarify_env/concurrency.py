"""Doing many things at once, and each thing once."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")


class KeyedLocks:
    """One lock for each key, forgotten when no task holds or awaits it."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def __getitem__(self, key: str) -> asyncio.Lock:
        return self._locks.setdefault(key, asyncio.Lock())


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


async def for_each(items: Iterable[T], work: Callable[[T], Awaitable[object]], at_once: int) -> None:
    """Work through the items, `at_once` at a time. The first failure cancels the rest and is raised."""
    remaining = iter(items)

    async def worker() -> None:
        for item in remaining:
            await work(item)

    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(at_once):
                workers.create_task(worker())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from failures.exceptions[0].__cause__
