"""A frozen reasoning model as a Gymnasium environment that rewards clarifying a question."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from clarify_env.envs.awaitable import AsyncClarifyEnv as AsyncClarifyEnv
    from clarify_env.envs.single import ClarifyEnv as ClarifyEnv
    from clarify_env.envs.vector import ClarifyVectorEnv as ClarifyVectorEnv
    from clarify_env.errors import ClarifyError as ClarifyError
    from clarify_env.grading import grade as grade
    from clarify_env.questions import Question as Question
    from clarify_env.questions import load_questions as load_questions
    from clarify_env.questions import select_questions as select_questions
    from clarify_env.reward import Verdict as Verdict

# Imported on first use, so that the command line starts quickly.
_HOMES = {
    "AsyncClarifyEnv": "envs.awaitable",
    "ClarifyEnv": "envs.single",
    "ClarifyError": "errors",
    "ClarifyVectorEnv": "envs.vector",
    "Question": "questions",
    "Verdict": "reward",
    "grade": "grading",
    "load_questions": "questions",
    "select_questions": "questions",
}
__all__ = list(_HOMES)

gymnasium.register(
    "clarify_env/Clarify-v0",
    entry_point="clarify_env.envs.single:ClarifyEnv",
    vector_entry_point="clarify_env.envs.vector:ClarifyVectorEnv",
)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
