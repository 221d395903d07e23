"""The environment as awaitable calls."""

import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Self

import numpy as np
from gymnasium.error import ResetNeeded

from clarify_env.agent import Agent, ask
from clarify_env.cache import RolloutCache
from clarify_env.episode import Episode, Group, Step
from clarify_env.errors import SettingsError
from clarify_env.info import Info
from clarify_env.questions import Question, QuestionSource, load_questions
from clarify_env.responders import Responder, open_responder
from clarify_env.reward import RewardFunction, both_indicators
from clarify_env.scorer import Scorer
from clarify_env.settings import DEFAULT_MODEL, split_settings
from clarify_env.templates import TemplateSource, load_templates


class AsyncClarifyEnv:
    """One responder and its questions. It takes `ClarifyEnv`'s arguments and serves one event loop.

    `reset` and `step` follow one episode at a time. For many at once, take each from `episode`,
    or from a `group` where they are samples of one question.
    """

    def __init__(
        self,
        responder: str | Responder = DEFAULT_MODEL,
        questions: QuestionSource = "sample",
        *,
        cache_dir: str | os.PathLike[str] | None = None,
        templates: TemplateSource = None,
        reward_fn: RewardFunction = both_indicators,
        **settings: Any,
    ) -> None:
        if not isinstance(responder, str | Responder):
            raise SettingsError(f"responder={responder!r} is not a model string, such as 'hf:FOLDER'.")
        if not callable(reward_fn):
            raise SettingsError(f"reward_fn={reward_fn!r} is not a function of a Verdict.")
        self.settings, self.options = split_settings(settings)
        self.questions = load_questions(questions)
        self.responder = open_responder(responder, self.options) if isinstance(responder, str) else responder
        self.scorer = Scorer(
            self.responder, self.settings, load_templates(templates), RolloutCache(cache_dir)
        )
        self.current: Episode | None = None
        self.reward_fn = reward_fn
        self._random = np.random.default_rng()
        self._agent_closers: set[Callable[[], Awaitable[None]]] = set()

    async def group(self, question: Question | str) -> Group:
        """A source of episodes on one question, as a training step samples them."""
        asked = question if isinstance(question, Question) else load_questions([question])[0]
        return Group(self.scorer, asked, (await self.responder.describe()).name, self.reward_fn)

    async def episode(self, question: Question | str, seed: int | None = None) -> Episode:
        """An episode of its own, which may run beside any number of others."""
        return (await self.group(question)).episode(_seed_from(self._random) if seed is None else seed)

    def draw(self, random: np.random.Generator, options: Mapping[str, Any] | None) -> tuple[Question, int]:
        """The question and the seed of a reset."""
        if unknown := set(options or ()) - {"question"}:
            raise SettingsError(f"Unknown reset option {min(unknown)!r}. The one option is 'question'.")
        if options:
            return load_questions([options["question"]])[0], _seed_from(random)
        return self.questions[int(random.integers(len(self.questions)))], _seed_from(random)

    async def start(self, question: Question, seed: int) -> tuple[str, Info]:
        """Make a new episode the current one."""
        self.current = await self.episode(question, seed)
        return self.current.observation, self.current.info

    async def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[str, Info]:
        """Start an episode on a random question, or on `options["question"]`."""
        if seed is not None:
            self._random = np.random.default_rng(seed)
        return await self.start(*self.draw(self._random, options))

    async def step(self, action: str) -> Step:
        """Take a turn in the current episode."""
        return await self._started().step(action)

    async def ask(self, agent: Agent) -> str:
        """An agent's next action in the current episode. If it has an `aclose`, ours will call that."""
        if aclose := getattr(agent, "aclose", None):
            self._agent_closers.add(aclose)
        return await ask(agent, self._started().chat, self._started().info)

    async def aclose(self) -> None:
        """Release the responder."""
        for aclose in (*self._agent_closers, self.responder.aclose):
            await aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _started(self) -> Episode:
        if self.current is None:
            raise ResetNeeded("Call reset() first.")
        return self.current


def _seed_from(random: np.random.Generator) -> int:
    return int(random.integers(2**53))  # Exact in any JSON reader.
