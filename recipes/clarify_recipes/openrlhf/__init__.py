"""Training with OpenRLHF 0.11.2 on Ray, DeepSpeed and vLLM."""

import shutil
import sys
from pathlib import Path
from typing import Any

import msgspec

from clarify_env.errors import SettingsError
from clarify_recipes.openrlhf.flags import PROGRAM, as_arguments, parse_as_openrlhf
from clarify_recipes.openrlhf.remote_code import refuse_remote_code
from clarify_recipes.openrlhf.rows import Label, StepCounter
from clarify_recipes.plan import Layout, Plan
from clarify_recipes.recipe import Recipe, flattened
from clarify_recipes.trainer import Trainer

_NO_LORA = (
    "LoRA is broken in OpenRLHF 0.11.2: it sends the adapter's weights to vLLM unmerged, which fails at "
    "the first update. Train all weights, or use the local recipe"
)
_ONE_BATCH = "the launcher counts steps by the questions played, and this would play more of them"
_REFUSED = {
    "ds.lora": _NO_LORA,
    "ds.load_in_4bit": _NO_LORA,
    "logger.wandb.key": 'it would be printed. Set WANDB_API_KEY and training.logger="wandb"',
    "algo.dynamic_filtering": _ONE_BATCH,
    "rollout.vllm_generate_batch_size": _ONE_BATCH,
    "eval.": "evaluate the result with clarify-env eval",
}
_DEFAULTS = {
    "actor.num_nodes": 1,
    "actor.num_gpus_per_node": 1,
    "vllm.num_engines": 1,
    "algo.advantage.estimator": "reinforce_baseline",
    "algo.kl.use_loss": True,
    "algo.kl.estimator": "k2",
    # A constant rate lets a finished run be extended. With a warm-up, the first update would be none.
    "actor.lr_scheduler": "constant",
    "actor.lr_warmup_ratio": 0,
    "ckpt.max_num": 2,
}


class OpenRLHFTrainer(Trainer):
    """Runs the unmodified `train_ppo_ray` with our executor."""

    modules = ("openrlhf", "ray", "deepspeed", "vllm", "transformers")
    title = "OpenRLHF, whose flash-attn must be built first as docs/training.md shows,"

    def __init__(self, recipe: Recipe, layout: Layout) -> None:
        super().__init__(recipe, layout)
        self._prompts = layout.root / "prompts.jsonl"
        if recipe.trl:
            raise SettingsError("OpenRLHF has no use for [trl]. Its own flags go in [openrlhf].")
        if recipe.training.lora_rank:
            raise SettingsError(f"{_NO_LORA}.")
        if any(target.model.startswith("vllm:") for target in recipe.responders):
            raise SettingsError("A vllm: responder would take the policy's GPU. Serve it, and give its URL.")
        if set(",@") & set(str(layout.root)):
            raise SettingsError(f"OpenRLHF cannot read data from {layout.root}: it splits paths at , and @.")
        for name in flattened(recipe.openrlhf):
            if name in self._derived():
                raise SettingsError(f"openrlhf.{name} cannot be set: it follows from the rest of the recipe.")
            if prefix := next(filter(name.startswith, _REFUSED), None):
                raise SettingsError(f"openrlhf.{name} cannot be set: {_REFUSED[prefix]}.")
        self._require_even_shares()

    def flags(self) -> dict[str, Any]:
        """Every flag, by its dotted name."""
        flags = _DEFAULTS | flattened(self.recipe.openrlhf)
        beside_actor = {f"ref.{name}": flags[f"actor.{name}"] for name in ("num_nodes", "num_gpus_per_node")}
        return self._derived() | beside_actor | flags

    def command(self) -> list[str]:
        return [sys.executable, "-m", PROGRAM, *as_arguments(self.flags())]

    def saved_step(self) -> int:
        latest = self.layout.checkpoints / "_actor" / "latest"  # DeepSpeed writes it last.
        return int(latest.read_text().removeprefix("global_step")) if latest.exists() else 0

    def check(self) -> None:
        super().check()
        parse_as_openrlhf(flags := self.flags())
        for name in flags:
            if name.endswith(".model_name_or_path"):
                refuse_remote_code(str(flags[name]))

    def stage(self, plan: Plan) -> None:
        super().stage(plan)
        labels = (Label(str(self.layout.root), i, plan.names[row.target]) for i, row in enumerate(plan.rows))
        lines = [
            {"prompt": row.question.text, "label": msgspec.json.encode(label).decode()}
            for row, label in zip(plan.rows, labels, strict=True)
        ]
        self._prompts.write_bytes(msgspec.json.Encoder().encode_lines(lines))
        step = self.saved_step()
        StepCounter(self.layout, self.recipe.training.questions_per_step).restart(after=step)
        if not step and (actor := self.layout.checkpoints / "_actor").exists():
            shutil.rmtree(actor)  # Half of a first checkpoint, which OpenRLHF would try to resume.

    def _derived(self) -> dict[str, Any]:
        training, layout = self.recipe.training, self.layout
        wandb = training.logger == "wandb"
        return {
            "actor.model_name_or_path": self.recipe.policy,
            "train.agent_func_path": Path(__file__).with_name("entry.py"),
            "data.prompt_dataset": self._prompts,
            "data.input_key": "prompt",
            "data.label_key": "label",
            "data.max_len": training.context,
            "rollout.max_new_tokens": training.turn_tokens,
            "rollout.temperature": training.temperature,
            "rollout.batch_size": training.questions_per_step,
            "rollout.n_samples_per_prompt": training.samples_per_question,
            "rollout.micro_batch_size": training.micro_batch,
            "train.batch_size": training.episodes_per_step,
            "train.micro_batch_size": training.micro_batch,
            "train.num_episodes": training.epochs,
            "train.seed": self.recipe.seed,
            "actor.adam.lr": training.learning_rate,
            "algo.kl.init_coef": training.kl,
            "ckpt.output_dir": layout.model,
            "ckpt.path": layout.checkpoints,
            "ckpt.save_steps": training.save_every,
            "ckpt.load_enable": True,
            "logger.tensorboard_dir": not wandb and layout.tensorboard,
            # Any text turns W&B on, and is used only if W&B finds no key of its own.
            **({"logger.wandb.key": "from-environment"} if wandb else {}),
        }

    def _require_even_shares(self) -> None:
        flags, training = self.flags(), self.recipe.training
        names = ("actor.num_nodes", "actor.num_gpus_per_node", "vllm.num_engines")
        for name in names:
            if type(flags[name]) is not int or flags[name] < 1:
                raise SettingsError(f"openrlhf.{name} must be a whole number above 0.")
        sharing = flags.get("ds.ring_attn_size", 1) != 1 or flags.get("ds.tensor_parallel_size", 1) != 1
        ranks = 1 if sharing else flags["actor.num_nodes"] * flags["actor.num_gpus_per_node"]
        if training.episodes_per_step % (ranks * training.micro_batch):
            raise SettingsError(
                f"A step's {training.episodes_per_step} episodes do not divide among {ranks} GPUs in "
                f"micro-batches of {training.micro_batch}. Change training.questions_per_step."
            )
