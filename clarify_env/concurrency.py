"""Doing many things at once, and each thing once."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")
R = TypeVar("R")
Progress = Callable[[int, int], None]
"""Told how many items are done, and of how many."""


class KeyedLocks:
    """One lock for each key, forgotten when no task holds or awaits it."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    def __getitem__(self, key: Hashable) -> asyncio.Lock:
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


async def map_in_order(
    items: Sequence[T], work: Callable[[T], Awaitable[R]], at_once: int, on_progress: Progress | None = None
) -> list[R]:
    """`for_each`, keeping the results in the items' order."""
    results: dict[int, R] = {}
    report = on_progress or (lambda done, total: None)

    async def keep(index: int) -> None:
        results[index] = await work(items[index])
        report(len(results), len(items))

    report(0, len(items))
    await for_each(range(len(items)), keep, min(at_once, len(items)))
    return [results[index] for index in range(len(items))]


class Countdown:
    """Progress over items of which some prove to be done already. Those would make an estimate too short."""

    def __init__(self, total: int, on_progress: Progress | None) -> None:
        self._done, self._total = 0, total
        self._report = on_progress or (lambda done, total: None)
        self._report(0, total)

    def step(self, *, needed_work: bool) -> None:
        """Count an item as done, or take it out of the total."""
        self._done += needed_work
        self._total -= not needed_work
        if self._total:
            self._report(self._done, self._total)
