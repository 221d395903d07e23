"""Running TRL's GRPO trainer on a prepared training folder."""

import asyncio
import os
from functools import partial
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig
from transformers import AutoTokenizer
from trl import GRPOConfig, GRPOTrainer

from clarify_recipes.arena import Arena
from clarify_recipes.local import LocalTrainer
from clarify_recipes.local.rollouts import clarify, roll_out
from clarify_recipes.plan import Layout, Plan


class FrugalTrainer(GRPOTrainer):  # type: ignore[misc]
    """Skips episodes whose whole group was paid alike, which are common.

    That leaves the gradient as it was under TRL's default loss with no KL term: a sum of terms that
    are proportional to the advantage, divided by a count that was made beforehand.
    """

    def compute_loss(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        keep = inputs["advantages"] != 0
        keep[0] |= ~keep.any()  # The backward pass needs something to run on.
        inputs = {name: value[keep] if value.ndim else value for name, value in inputs.items()}
        return super().compute_loss(model, inputs, *args, **kwargs)


def train(layout: Layout) -> None:
    """Train from the newest checkpoint to the plan's last step, and save a plain model."""
    os.environ.setdefault("TRL_EXPERIMENTAL_SILENCE", "1")  # The extra pins the rollout function's form.
    plan = Plan.load(layout)
    recipe, rank = plan.recipe, plan.recipe.training.lora_rank
    local = LocalTrainer(recipe, layout)
    tokenizer = AutoTokenizer.from_pretrained(recipe.policy, trust_remote_code=False)
    arena = Arena(layout, plan, tokenizer)
    with asyncio.Runner() as loop, arena.reporting_failure():
        kind = GRPOTrainer if recipe.training.kl or recipe.trl else FrugalTrainer
        trainer = kind(
            model=recipe.policy,
            args=GRPOConfig(**_for_this_machine(lora=rank > 0) | local.options()),
            train_dataset=Dataset.from_dict({"prompt": [str(row) for row in range(len(plan.rows))]}),
            processing_class=tokenizer,
            rollout_func=partial(roll_out, arena, loop),
            reward_funcs=clarify,
            peft_config=_lora(rank) if rank else None,
        )
        trainer.generation_config.use_cache = True
        step = local.saved_step()
        try:
            trainer.train(str(layout.checkpoints / f"checkpoint-{step}") if step else None)
        finally:
            loop.run(arena.aclose())
    model = trainer.model.merge_and_unload() if rank else trainer.model
    model.config.use_cache = True  # Training turns it off.
    model.save_pretrained(layout.model)
    tokenizer.save_pretrained(layout.model)


def _lora(rank: int) -> Any:
    return LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type="CAUSAL_LM")


def _for_this_machine(*, lora: bool) -> dict[str, Any]:
    if not torch.cuda.is_available():  # Arithmetic is scarce there, and memory is not.
        return {"bf16": False, "gradient_checkpointing": False, "dataloader_pin_memory": False}
    bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    # Small updates vanish in bf16 weights, so only frozen ones are stored that way.
    return {"bf16": bf16, "model_init_kwargs": {"dtype": "bfloat16" if bf16 and lora else "float32"}}
