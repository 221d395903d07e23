"""What every study has: a responder, a choice of questions, and a folder through which it resumes."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import msgspec

from clarify_env.concurrency import Progress, map_in_order
from clarify_env.envs.awaitable import AsyncClarifyEnv
from clarify_env.errors import SettingsError, UnscorableQuestionError
from clarify_env.questions import Question, Split, select_distinct
from clarify_env.runs.journal import Journal, Key
from clarify_env.runs.records import questions_fingerprint

T = TypeVar("T")
Item = TypeVar("Item")
ProgressBar = Callable[[str], AbstractContextManager[Progress | None]]


class Outcome(msgspec.Struct, Generic[T], frozen=True, omit_defaults=True):
    """A value, or why one question has none."""

    value: T | None = None
    error: str | None = None


class Study:
    """The setting of one study. As a context manager, it holds the folder until the report is written.

    Args:
        env: The responder, its questions, the settings and the cache.
        split: The side of the questions to use.
        limit: How many random questions. A larger limit extends the same folder.
        seed: Chooses the questions, the masked terms and the agent's samples.
        out: The folder. Unset, one under `runs/` that is named after the settings.
        progress: Opens a progress bar with a title.
    """

    def __init__(
        self,
        env: AsyncClarifyEnv,
        *,
        split: Split = "all",
        limit: int | None = None,
        seed: int = 0,
        out: str | os.PathLike[str] | None = None,
        progress: ProgressBar = lambda title: nullcontext(),
    ) -> None:
        self.env, self.seed, self.progress = env, seed, progress
        self._split, self._out = split, out
        self.questions = self._select(limit)
        self._journal: Journal | None = None

    @property
    def folder(self) -> Path:
        """Where the study's files go, once it has begun."""
        return self._opened().path

    async def begin(self, name: str, *, responder: bool = True, **config: Any) -> None:
        """Claim the folder. `config` is whatever else decides the study's values."""
        if self._journal:
            raise SettingsError("A Study holds the folder of one study. Make another for the next.")
        env = self.env
        questions = questions_fingerprint(env.questions) | {"split": self._split}
        config |= {"questions": questions, "seed": self.seed}
        if responder:
            model = asdict(await env.responder.describe())
            config |= {"responder": model, "settings": env.settings, "templates": env.scorer.templates}
        self._journal = Journal(self._out, f"study {name}", config)

    async def claim(self) -> Sequence[Question]:
        """Keep other settings out of the folder, and give the most questions that have ever claimed it."""
        journal = self._opened()
        await journal.once(("claimed", len(self.questions)), bool, lambda: asyncio.sleep(0, True))
        side = self._select(None)
        most = max(count for count in range(len(side) + 1) if ("claimed", count) in journal)
        return side if most == len(side) else self._select(most)

    async def each(
        self,
        title: str,
        items: Sequence[tuple[Key, Item]],
        shape: type[T],
        compute: Callable[[Item], Awaitable[T]],
        at_once: int,
    ) -> list[Outcome[T]]:
        """Compute each keyed item once, across restarts. A question that cannot be scored ends nothing."""
        stored: type[Outcome[T]] = Outcome[shape]  # type: ignore[valid-type]

        async def attempt(item: Item) -> Outcome[T]:
            try:
                return Outcome(await compute(item))
            except UnscorableQuestionError as error:
                return Outcome(error=str(error))

        async def once(keyed: tuple[Key, Item]) -> Outcome[T]:
            return await self._opened().once((title.lower(), *keyed[0]), stored, lambda: attempt(keyed[1]))

        with self.progress(title) as update:
            return await map_in_order(items, once, at_once, update)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._journal:
            self._journal.close()

    def _select(self, limit: int | None) -> Sequence[Question]:
        return select_distinct(self.env.questions, split=self._split, limit=limit, seed=self.seed)

    def _opened(self) -> Journal:
        if self._journal is None:
            raise SettingsError("This Study has no folder until a study has run on it.")
        return self._journal
