"""The Gymnasium environment."""

from typing import Any

import gymnasium

from clarify_env.envs.awaitable import AsyncClarifyEnv
from clarify_env.envs.loop import BackgroundLoop
from clarify_env.envs.space import UnicodeText
from clarify_env.episode import Episode, Info
from clarify_env.questions import QuestionSource
from clarify_env.responders import Responder
from clarify_env.settings import DEFAULT_MODEL


class ClarifyEnv(gymnasium.Env[str, str]):
    """Clarify a question so that a frozen model's early entropy peak comes sooner and lower.

    ## Action space
    Any text. The clarification is what follows the last `Clarification:` label, or all of it.

    ## Observation space
    The agent's next user message: the instruction with the question, then feedback.

    ## Starting state
    A random one of `questions`, or `options["question"]`. The baseline waits for the first scored step.

    ## Rewards
    Only the final step pays: `reward_fn` of its verdict, by default 1 if both indicators hold and else 0.
    An action that cannot be scored is worth 0. A responder's failure raises, and the step can be retried.

    ## Episode end
    `terminated` when a clarification qualifies or after `max_turns`. Nothing is `truncated`.

    ## Information
    See `Episode.info`, and `docs/environment.md` for each key.

    ## Arguments
    - `responder`: a model string or a `Responder`.
    - `questions`: anything that `load_questions` takes.
    - `cache_dir`, `templates`, `reward_fn`, and any field of `Settings` or `ModelOptions`.

    ## Version history
    - v0: the first version.
    """

    def __init__(
        self,
        responder: str | Responder = DEFAULT_MODEL,
        questions: QuestionSource = "sample",
        **settings: Any,
    ) -> None:
        self.observation_space = UnicodeText()
        self.action_space = UnicodeText()
        self.core = AsyncClarifyEnv(responder, questions, **settings)
        self._loop = BackgroundLoop(self.core.aclose)

    @property
    def episode(self) -> Episode | None:
        """The current episode, with every turn's rollouts."""
        return self.core.current

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, Info]:
        super().reset(seed=seed)
        return self._loop.run(self.core.start(*self.core.draw(self.np_random, options)))

    def step(self, action: str) -> tuple[str, float, bool, bool, Info]:
        return self._loop.run(self.core.step(action))

    def close(self) -> None:
        self._loop.close()
