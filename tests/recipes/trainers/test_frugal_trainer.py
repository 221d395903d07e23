import pytest

pytest.importorskip("trl", reason="needs TRL: run scripts/test-trainers")

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from clarify_recipes.local.grpo import FrugalTrainer


@pytest.mark.parametrize("advantages", [[0, 1.5, 0, -0.5], [0, 0, 0, 0]])
def test_skipping_episodes_leaves_the_gradient_as_it_was(policy, tmp_path, advantages):
    trainer = FrugalTrainer(
        model=str(policy),
        args=GRPOConfig(tmp_path, bf16=False, gradient_checkpointing=False),
        train_dataset=Dataset.from_dict({"prompt": ["why"]}),
        reward_funcs=lambda **_: [],
    )
    trainer.model.train()
    trainer.current_gradient_accumulation_steps = 1
    ids, ones = torch.arange(3, 19).view(4, 4), torch.ones(4, 4, dtype=torch.long)
    inputs = {
        "prompt_ids": ids,
        "prompt_mask": ones,
        "completion_ids": ids + 9,
        "completion_mask": ones.tril(),
    }
    inputs |= {"advantages": torch.tensor(advantages).float(), "num_items_in_batch": torch.tensor(10)}
    frugal, stock = (
        torch.autograd.grad(
            kind.compute_loss(trainer, trainer.model, inputs), list(trainer.model.parameters())
        )
        for kind in (FrugalTrainer, GRPOTrainer)
    )
    assert any(part.any() for part in stock) == any(advantages)
    torch.testing.assert_close(frugal, stock)
