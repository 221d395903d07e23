"""From a recipe to a trained model: prepare, run the trainer, and check what it made."""

import asyncio
import gc
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from clarify_env.cache import RolloutCache
from clarify_env.questions.seen import write_marks
from clarify_env.runs.folder import OutputFolder, storage_errors
from clarify_env.runs.records import questions_fingerprint
from clarify_recipes.errors import TrainingError
from clarify_recipes.local import LocalTrainer
from clarify_recipes.openrlhf import OpenRLHFTrainer
from clarify_recipes.outcome import Outcome, read_outcome
from clarify_recipes.plan import Layout, Plan
from clarify_recipes.recipe import Recipe
from clarify_recipes.reporter import Reporter
from clarify_recipes.trainer import Trainer

AsyncRunner = Callable[[Coroutine[Any, Any, Any]], Any]


class TrainingConfig(msgspec.Struct, frozen=True):
    """What a resumed run must match."""

    recipe: dict[str, Any]
    responders: list[str]
    questions: dict[str, Any]


def trainer_for(recipe: Recipe, out: str | Path | None = None) -> Trainer:
    """The recipe's trainer. This needs no GPU, server, download or trainer package."""
    kind = LocalTrainer if recipe.trainer == "local" else OpenRLHFTrainer
    return kind(recipe, Layout(out or recipe.default_folder()))


def train(trainer: Trainer, reporter: Reporter, run_async: AsyncRunner = asyncio.run) -> Outcome:
    """Train, or resume from the folder's newest checkpoint.

    Args:
        trainer: What to train.
        reporter: Where to tell of the work.
        run_async: Runs the preparation. It may end this process on an interrupt, as no trainer has started.
    """
    trainer.check()
    from clarify_recipes import preparation  # It needs transformers, which the check has found.

    layout = trainer.layout
    recipe = replace(trainer.recipe, cache_dir=str(RolloutCache(trainer.recipe.cache_dir).path.parent))
    names, rows, chat = run_async(preparation.check(recipe, reporter))
    config = TrainingConfig(recipe.essence(), names, questions_fingerprint(rows))
    with OutputFolder(layout.root, config):
        reporter.say(f"Training folder: {layout.root}")
        plan, cost = run_async(preparation.prepare(recipe, rows, names, chat, reporter))
        if (finished := _earlier_outcome(layout)) and finished.steps >= plan.steps:
            reporter.say(f"All {finished.steps} steps are done. Raise training.epochs to train on.")
            return finished
        reporter.say(cost.describe(plan))
        _run(trainer, plan, reporter)
        outcome = read_outcome(layout, plan)
        with storage_errors(f"write {layout.result}"):
            write_marks((row.question for row in plan.rows), layout.model)
            layout.result.write_bytes(msgspec.json.encode(outcome))
        return outcome


def _earlier_outcome(layout: Layout) -> Outcome | None:
    try:
        outcome = msgspec.json.decode(layout.result.read_bytes(), type=Outcome)
    except (OSError, msgspec.DecodeError):
        return None
    return outcome if layout.model.is_dir() else None


def _run(trainer: Trainer, plan: Plan, reporter: Reporter) -> None:
    layout = trainer.layout
    if step := trainer.saved_step():
        reporter.say(f"Resuming after step {step}.")
    with storage_errors(f"write to {layout.root}"):
        layout.failure.unlink(missing_ok=True)
        layout.result.unlink(missing_ok=True)
        trainer.stage(plan)
    _release_embedded_models()
    if status := _wait_for(trainer.command(), os.environ | trainer.environment()):
        ending = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
        cause = f"The trainer {ending}; its own output is above."
        if layout.failure.exists():
            cause = layout.failure.read_text("utf-8")
        step = trainer.saved_step()
        resume = f"resume from the checkpoint of step {step}" if step else "start again with stored baselines"
        raise TrainingError(f"Training stopped. {cause}\nRepeat the command to {resume}.")


def _release_embedded_models() -> None:
    gc.collect()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()


def _wait_for(command: list[str], environment: dict[str, str]) -> int:
    """Run the trainer with all its output on standard error, and never leave it behind."""
    with subprocess.Popen(command, env=environment, stdout=2) as child:
        on_main_thread = threading.current_thread() is threading.main_thread()
        before = signal.signal(signal.SIGTERM, lambda *_: child.terminate()) if on_main_thread else None
        try:
            return child.wait()
        finally:
            child.terminate()
            child.wait()
            if before is not None:
                signal.signal(signal.SIGTERM, before)
