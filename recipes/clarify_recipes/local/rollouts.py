"""TRL's rollout and reward functions, over the shared trajectory builder."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

import torch
from trl.models import unwrap_model_for_generation

from clarify_env.concurrency import for_each
from clarify_recipes.arena import Arena
from clarify_recipes.trajectory import Generation, Trajectory


def roll_out(arena: Arena, loop: asyncio.Runner, prompts: list[str], trainer: Any) -> dict[str, Any]:
    """Play a step's episodes, a turn of all of them at a time. Each prompt is the number of a row."""
    step, rows = trainer.state.global_step + 1, [int(prompt) for prompt in prompts]
    trajectories = [loop.run(arena.start(row, step, sample)) for sample, row in enumerate(rows)]
    while live := [trajectory for trajectory in trajectories if not trajectory.done]:
        turns = zip(live, _generate(trainer, [trajectory.tokens for trajectory in live]), strict=True)
        loop.run(for_each(turns, lambda turn: turn[0].add(turn[1]), len(live)))
    for row, trajectory in zip(rows, trajectories, strict=True):
        arena.record(trajectory, row, step)
    return {
        "prompt_ids": [t.tokens[: t.actions[0][0]] for t in trajectories],
        "completion_ids": [t.tokens[t.actions[0][0] :] for t in trajectories],
        "env_mask": [t.mask[t.actions[0][0] :] for t in trajectories],
        "logprobs": None,  # The trained model itself sampled, so there is no mismatch to correct.
        "trajectory": trajectories,
    }


def clarify(trajectory: list[Trajectory], log_metric: Callable[[str, float], None], **_: Any) -> list[float]:
    """The reward function. TRL hands it the rollout's further fields, by name."""
    for one in trajectory:
        for name, value in one.logs().items():
            log_metric(name, value)
    return [one.reward for one in trajectory]


@torch.no_grad()
def _generate(trainer: Any, prompts: Sequence[list[int]]) -> list[Generation]:
    padded = trainer.processing_class.pad({"input_ids": prompts}, padding_side="left", return_tensors="pt")
    padded = padded.to(trainer.accelerator.device)
    with unwrap_model_for_generation(
        trainer.model_wrapped,
        trainer.accelerator,
        generation_kwargs=trainer.generation_kwargs,
        gradient_checkpointing_kwargs=trainer.args.gradient_checkpointing_kwargs,
    ) as model:
        whole = model.generate(**padded, generation_config=trainer.generation_config)
    return [_until_stop(ids, trainer.eos_token_ids) for ids in whole[:, padded.input_ids.shape[1] :].tolist()]


def _until_stop(ids: list[int], stops: Sequence[int]) -> Generation:
    end = next((i + 1 for i, token in enumerate(ids) if token in stops), None)
    return Generation(ids[:end], cut=end is None)
