"""What the launcher needs of a trainer. Nothing here imports one."""

import os
import shlex
from abc import ABC, abstractmethod
from importlib.util import find_spec
from typing import ClassVar

from clarify_env.errors import needs_extra
from clarify_recipes.plan import Layout, Plan
from clarify_recipes.recipe import Recipe

_NO_USAGE_REPORTS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "VLLM_NO_USAGE_STATS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


class Trainer(ABC):
    """A program that trains by a recipe into a folder. Building one refuses what it cannot do."""

    modules: ClassVar[tuple[str, ...]]
    title: ClassVar[str] = "This recipe"

    def __init__(self, recipe: Recipe, layout: Layout) -> None:
        self.recipe = recipe
        self.layout = layout

    @abstractmethod
    def command(self) -> list[str]:
        """The program and its arguments."""

    @abstractmethod
    def saved_step(self) -> int:
        """The step of the newest whole checkpoint, or 0."""

    def check(self) -> None:
        """Find what would stop the trainer as it starts, before any baseline is paid for."""
        with needs_extra(self.recipe.trainer, self.title):
            for name in self.modules:
                if find_spec(name) is None:
                    raise ModuleNotFoundError(name=name)

    def stage(self, plan: Plan) -> None:
        """Write what the trainer's processes read."""
        plan.save(self.layout)

    def environment(self) -> dict[str, str]:
        """The variables to add. The user's own take precedence."""
        gpus = self.recipe.training.gpus
        wanted = _NO_USAGE_REPORTS | ({} if gpus is None else {"CUDA_VISIBLE_DEVICES": str(gpus)})
        return {name: value for name, value in wanted.items() if name not in os.environ}

    def shell_command(self) -> str:
        """The environment and the command as a shell would take them, with one option to a line."""
        words = [f"{name}={shlex.quote(value)}" for name, value in self.environment().items()]
        words += [("\\\n  " if word.startswith("--") else "") + shlex.quote(word) for word in self.command()]
        return " ".join(words)
