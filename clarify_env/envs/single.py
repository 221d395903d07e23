"""The Gymnasium environment."""

from typing import Any

import gymnasium
from gymnasium.error import ResetNeeded

from clarify_env.agent import Agent
from clarify_env.envs.awaitable import AsyncClarifyEnv
from clarify_env.envs.loop import BackgroundLoop
from clarify_env.envs.space import UnicodeText
from clarify_env.episode import Episode
from clarify_env.errors import SettingsError
from clarify_env.info import Info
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
    - `render_mode`: `"human"` prints each turn's curves and verdict; with `"ansi"`, `render` returns them.
    - `cache_dir`, `templates`, `reward_fn`, and any field of `Settings` or `ModelOptions`.

    ## Version history
    - v0: the first version.
    """

    metadata = {"render_modes": ["human", "ansi"], "render_fps": 1}  # noqa: RUF012  (Gymnasium's own form)

    def __init__(
        self,
        responder: str | Responder = DEFAULT_MODEL,
        questions: QuestionSource = "sample",
        *,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise SettingsError(f"render_mode={render_mode!r} is not valid. Use 'human', 'ansi' or None.")
        self.render_mode = render_mode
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
        step = self._loop.run(self.core.step(action))
        if self.render_mode == "human":
            self.render()
        return step

    def ask(self, agent: Agent) -> str:
        """An agent's next action in the current episode. This is how blocking code uses an `async` agent."""
        return self._loop.run(self.core.ask(agent))

    def render(self) -> Any:
        """Show the question and the latest turn as `clarify-env replay --plain` does."""
        if self.render_mode is None:
            gymnasium.logger.warn("render() does nothing without a render_mode: 'human' or 'ansi'.")
            return None
        if self.episode is None:
            raise ResetNeeded("Call reset() before render().")
        from clarify_env.view.printing import render_latest

        return render_latest(self.episode, as_text=self.render_mode == "ansi")

    def close(self) -> None:
        self._loop.close()
