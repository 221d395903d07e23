"""Many episodes on one responder, stepped concurrently."""

import asyncio
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils.seeding import np_random
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from clarify_env.envs.awaitable import AsyncClarifyEnv
from clarify_env.envs.loop import BackgroundLoop
from clarify_env.envs.space import UnicodeText
from clarify_env.episode import Episode, Group, Step
from clarify_env.errors import SettingsError
from clarify_env.info import Info
from clarify_env.questions import Question

Texts = tuple[str, ...]
Steps = tuple[Texts, NDArray[Any], NDArray[Any], NDArray[Any], Info]


class ClarifyVectorEnv(VectorEnv[Texts, Sequence[str], NDArray[Any]]):
    """`num_envs` episodes that share a responder. Other arguments are `ClarifyEnv`'s.

    An episode that ends restarts in the same step, with its last observation and info under
    `final_obs` and `final_info`: Gymnasium's usual next-step reset would waste an action in every
    short episode. Episodes that start together on one question are a group. If one episode's
    responder call fails, none advances, and retrying samples only what is missing.
    """

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        render_mode: None = None,
        **kwargs: Any,
    ) -> None:
        if num_envs < 1:
            raise SettingsError(f"num_envs={num_envs} is not valid: it must be at least 1.")
        if render_mode is not None:
            raise SettingsError(
                "A vector environment does not render. Use ClarifyEnv, or `clarify-env replay`."
            )
        if autoreset_mode not in (*AutoresetMode, *(modes := [mode.value for mode in AutoresetMode])):
            raise SettingsError(f"autoreset_mode={autoreset_mode!r} is not one of {', '.join(modes)}.")
        self.num_envs = num_envs
        self.metadata = {"autoreset_mode": AutoresetMode(autoreset_mode)}
        self.single_observation_space = UnicodeText()
        self.single_action_space = UnicodeText()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.core = AsyncClarifyEnv(**kwargs)
        self.episodes: dict[int, Episode] = {}
        self._randoms = [np_random()[0] for _ in range(num_envs)]
        self._loop = BackgroundLoop(self.core.aclose)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Texts, Info]:
        """Restart every episode, or those in `options["reset_mask"]`. Environment i gets `seed + i`."""
        options = dict(options or {})
        mask = options.pop("reset_mask", [True] * self.num_envs)
        chosen = [i for i in range(self.num_envs) if mask[i] or i not in self.episodes]
        seeds = range(seed, seed + self.num_envs) if isinstance(seed, int | np.integer) else seed
        for i in chosen:
            if seeds is not None and (own := seeds[i]) is not None:
                self._randoms[i] = np_random(int(own))[0]
        self._loop.run(self._restart(chosen, options))
        return self._observe({}, chosen)

    def step(self, actions: Sequence[str]) -> Steps:
        if not self.episodes:
            raise ResetNeeded("Call reset() before step().")
        if isinstance(actions, str) or len(actions) != self.num_envs:
            raise ValueError(f"Expected a sequence of {self.num_envs} actions, one for each episode.")
        steps = self._loop.run(self._step(actions))
        rewards, terminated = np.zeros(self.num_envs), np.zeros(self.num_envs, dtype=bool)
        infos: Info = {}
        for i, step in steps.items():
            rewards[i], terminated[i] = step.reward, step.terminated
            if step.terminated and not self.episodes[i].done:
                infos = self._add_info(infos, {"final_obs": step.observation, "final_info": step.info}, i)
        observations, infos = self._observe(infos, range(self.num_envs))
        return observations, rewards, terminated, np.zeros_like(terminated), infos

    def close_extras(self, **kwargs: Any) -> None:
        self._loop.close()

    async def _step(self, actions: Sequence[str]) -> dict[int, Step]:
        mode = self.metadata["autoreset_mode"]
        ended = [
            i for i, episode in self.episodes.items() if episode.done and mode == AutoresetMode.NEXT_STEP
        ]
        live = {i: episode for i, episode in self.episodes.items() if i not in ended}
        prepared = (episode.prepare(actions[i]) for i, episode in live.items())
        for outcome in await asyncio.gather(*prepared, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
        steps = {i: await episode.step(actions[i]) for i, episode in live.items()}
        if mode == AutoresetMode.SAME_STEP:
            ended = [i for i, step in steps.items() if step.terminated]
        await self._restart(ended, None)
        return steps

    async def _restart(self, chosen: Sequence[int], options: dict[str, Any] | None) -> None:
        groups: dict[Question, Group] = {}
        for i in chosen:
            question, seed = self.core.draw(self._randoms[i], options)
            if question not in groups:
                groups[question] = await self.core.group(question)
            self.episodes[i] = groups[question].episode(seed)

    def _observe(self, infos: Info, chosen: Sequence[int]) -> tuple[Texts, Info]:
        for i in chosen:
            infos = self._add_info(infos, self.episodes[i].info, i)
        return tuple(self.episodes[i].observation for i in range(self.num_envs)), infos
