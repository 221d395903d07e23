"""What the launcher hands to a trainer's processes, and where a training run keeps its files."""

from pathlib import Path
from typing import Self

import msgspec

from clarify_env.questions import Question
from clarify_env.runs.folder import storage_errors
from clarify_recipes.recipe import Recipe


class Layout:
    """The files of a training folder. On a cluster, every node must see it at the same path."""

    def __init__(self, root: str | Path) -> None:
        self.root = Path(root).expanduser().absolute()
        self.plan = self.root / "plan.json"
        self.episodes = self.root / "episodes"
        self.checkpoints = self.root / "checkpoints"
        self.tensorboard = self.root / "tensorboard"
        self.model = self.root / "model"
        self.result = self.root / "result.json"
        self.failure = self.root / "failure.txt"


class Row(msgspec.Struct, frozen=True):
    """A question, and the place of its responder in the recipe."""

    question: Question
    target: int


class Plan(msgspec.Struct, frozen=True):
    """A recipe, the rows that passed preparation in whole steps, and each responder's name."""

    recipe: Recipe
    rows: list[Row]
    names: list[str]

    @property
    def steps(self) -> int:
        """The updates of the whole run."""
        return len(self.rows) // self.recipe.training.questions_per_step * self.recipe.training.epochs

    def save(self, layout: Layout) -> None:
        with storage_errors(f"write {layout.plan}"):
            layout.plan.write_bytes(msgspec.json.encode(self))

    @classmethod
    def load(cls, layout: Layout) -> Self:
        with storage_errors(f"read {layout.plan}, which every node must see"):
            return msgspec.json.decode(layout.plan.read_bytes(), type=cls)
