"""Where one trainer process plays: its responders, the groups of a step, and its run folders."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from msgspec.structs import asdict, replace

from clarify_env.concurrency import KeyedLocks
from clarify_env.envs.awaitable import AsyncClarifyEnv
from clarify_env.episode import Group
from clarify_env.errors import ClarifyError
from clarify_env.questions import Question
from clarify_env.responders import open_responder
from clarify_env.runs.runner import run_config
from clarify_env.runs.writer import RunWriter
from clarify_env.seeds import derive_seed
from clarify_recipes.patience import PatientResponder
from clarify_recipes.plan import Layout, Plan
from clarify_recipes.recipe import Recipe, Target
from clarify_recipes.trajectory import PolicyChat, Trajectory

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase


def open_env(recipe: Recipe, target: Target, questions: list[Question]) -> AsyncClarifyEnv:
    """The recipe's environment on one of its responders."""
    responder = open_responder(target.model, target)
    return AsyncClarifyEnv(
        responder if target.embedded else PatientResponder(responder, recipe.training.patience),
        questions,
        cache_dir=recipe.cache_dir,
        templates=recipe.templates,
        **asdict(recipe.settings),
    )


class Arena:
    """Starts and records the episodes of a plan.

    Args:
        layout: The training folder.
        plan: Its plan.
        tokenizer: The policy's.
        processes: How many arenas share each responder's `concurrency`.
    """

    def __init__(
        self, layout: Layout, plan: Plan, tokenizer: "PreTrainedTokenizerBase", processes: int = 1
    ) -> None:
        self._layout = layout
        self._plan = plan
        self._chat = PolicyChat(tokenizer, plan.recipe.training)
        self._envs: dict[int, AsyncClarifyEnv] = {}
        for index in {row.target for row in plan.rows}:
            target = plan.recipe.responders[index]
            share = target.concurrency if target.embedded else max(1, target.concurrency // processes)
            questions = [row.question for row in plan.rows if row.target == index]
            self._envs[index] = open_env(plan.recipe, replace(target, concurrency=share), questions)
        self._writers: dict[int, RunWriter] = {}
        self._groups: dict[tuple[int, int], Group] = {}
        self._locks = KeyedLocks()

    async def start(self, row: int, step: int, sample: int) -> Trajectory:
        """One of a row's samples in a step. They share a group, and so a baseline."""
        question, target = self._plan.rows[row].question, self._plan.rows[row].target
        async with self._locks[str(target)]:
            if target not in self._writers:
                self._writers[target] = await self._open_writer(target)
            if (group := self._groups.get((step, row))) is None:
                group = await self._envs[target].group(question)
                self._groups = {key: kept for key, kept in self._groups.items() if key[0] >= step}
                self._groups[step, row] = group
        return Trajectory(group.episode(derive_seed(self._plan.recipe.seed, step, row, sample)), self._chat)

    def record(self, trajectory: Trajectory, row: int, step: int) -> None:
        """Append a finished episode to this process's run folder for its responder."""
        self._writers[self._plan.rows[row].target].write(trajectory.episode, step=step)

    @contextmanager
    def reporting_failure(self) -> Iterator[None]:
        """Leave an error's message for the launcher, which otherwise sees only an exit status."""
        try:
            yield
        except ClarifyError as error:
            with suppress(OSError):
                self._layout.failure.write_text(str(error), "utf-8")
            raise

    async def aclose(self) -> None:
        """Release the responders and the run folders."""
        for env in self._envs.values():
            await env.aclose()
        for writer in self._writers.values():
            writer.close()

    async def _open_writer(self, target: int) -> RunWriter:
        recipe = self._plan.recipe
        sampling = {"temperature": recipe.training.temperature, "max_tokens": recipe.training.turn_tokens}
        config = await run_config(self._envs[target], {"name": recipe.agent, **sampling}, recipe.seed)
        name = re.sub(r"[^\w.]+", "-", self._plan.names[target]).strip("-.")
        return RunWriter(self._layout.episodes / f"{name}-{uuid.uuid4().hex[:8]}", config)
