"""Training in one process with TRL's GRPO, on a CPU or one GPU."""

import dataclasses
import sys
from typing import Any

from clarify_env.errors import SettingsError
from clarify_recipes.plan import Layout
from clarify_recipes.recipe import Recipe, flattened
from clarify_recipes.trainer import Trainer

_REFUSED = {
    "use_vllm": "the local trainer samples with transformers; use an OpenRLHF recipe for vLLM",
    **dict.fromkeys(("hub_token", "model_init_kwargs.token"), "it would be stored; put it in HF_TOKEN"),
    **dict.fromkeys(
        ("generation_batch_size", "steps_per_generation", "num_iterations", "max_steps"),
        "a step is one update on training.questions_per_step questions",
    ),
}


class LocalTrainer(Trainer):
    """Runs this package as a program."""

    modules = ("torch", "transformers", "trl", "peft", "tensorboard")

    def __init__(self, recipe: Recipe, layout: Layout) -> None:
        super().__init__(recipe, layout)
        if recipe.openrlhf:
            raise SettingsError("The local trainer has no use for [openrlhf]. Its own options go in [trl].")
        reasons = dict.fromkeys(self._derived(), "it follows from the rest of the recipe") | _REFUSED
        if name := min(flattened(recipe.trl).keys() & reasons.keys(), default=None):
            raise SettingsError(f"trl.{name} cannot be set: {reasons[name]}.")

    def command(self) -> list[str]:
        # DeepSpeed wants a process group, even of one.
        distributed = ["-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
        through = distributed if self.recipe.trl.get("deepspeed") else []
        return [sys.executable, *through, "-m", __name__, str(self.layout.root)]

    def saved_step(self) -> int:
        states = self.layout.checkpoints.glob("checkpoint-*/trainer_state.json")  # The last file written.
        return max((int(state.parent.name.rpartition("-")[2]) for state in states), default=0)

    def check(self) -> None:
        super().check()
        if self.recipe.trl:
            from trl import GRPOConfig

            if unknown := self.recipe.trl.keys() - {field.name for field in dataclasses.fields(GRPOConfig)}:
                raise SettingsError(f"trl.{min(unknown)} is not an option of TRL's GRPOConfig.")

    def environment(self) -> dict[str, str]:
        return super().environment() | {"TENSORBOARD_LOGGING_DIR": str(self.layout.tensorboard)}

    def options(self) -> dict[str, Any]:
        """The arguments of `GRPOConfig` that do not depend on the machine."""
        # A constant rate lets a finished run be extended as if it had never stopped.
        defaults = {"lr_scheduler_type": "constant", "logging_steps": 1, "save_total_limit": 2}
        return defaults | self.recipe.trl | self._derived()

    def _derived(self) -> dict[str, Any]:
        training = self.recipe.training
        return {
            "output_dir": str(self.layout.checkpoints),
            "seed": self.recipe.seed,
            "num_train_epochs": training.epochs,
            "num_generations": training.samples_per_question,
            "per_device_train_batch_size": training.micro_batch,
            "gradient_accumulation_steps": training.episodes_per_step // training.micro_batch,
            "learning_rate": training.learning_rate,
            "beta": training.kl,
            "temperature": training.temperature,
            "max_completion_length": training.turn_tokens,
            "save_steps": training.save_every,
            "report_to": training.logger,
        }
