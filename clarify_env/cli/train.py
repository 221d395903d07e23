"""`clarify-env train`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from clarify_env.cli import options
from clarify_env.cli.output import print_json, progress, stderr, stdout
from clarify_env.terminal import inert

if TYPE_CHECKING:
    from clarify_recipes.outcome import Outcome
    from clarify_recipes.trainer import Trainer


@options.with_settings(options.METHOD + options.MODEL, show_defaults=False)
def train(
    recipe: Annotated[str, typer.Argument(help="local, one-gpu, paper, cluster, or a TOML file.")],
    agent: Annotated[str | None, typer.Option(help="The model to train: hf:NAME_OR_FOLDER.")] = None,
    responder: Annotated[list[str] | None, typer.Option(help="A model string. Repeat for several.")] = None,
    questions: Annotated[list[str] | None, typer.Option(help="A question set. Repeat for several.")] = None,
    split: Annotated[
        Literal["all", "train", "eval"] | None, typer.Option(help="The side to use.", show_default="train")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Use this many questions of each set.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Seeds the questions and the training.")] = None,
    out: options.OutOption = None,
    cache_dir: options.CacheDirOption = None,
    templates: options.TemplatesOption = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Any recipe value, such as training.epochs=2."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the commands, and run nothing.")] = False,
    as_json: options.JsonOption = False,
    **settings: Any,
) -> None:
    """Train an agent by a recipe. Options replace the recipe's values. Repeat the command to resume."""
    from msgspec.structs import asdict

    from clarify_env.cli.interrupts import run_until_interrupted
    from clarify_env.templates import load_templates
    from clarify_recipes import launcher
    from clarify_recipes.loading import load_recipe, parse_override
    from clarify_recipes.reporter import Reporter

    given = {
        "agent": agent,
        "responders": [{"model": model} for model in responder or ()],
        "questions": [{"source": source} for source in questions or ()],
        "questions.*.split": split,
        "questions.*.limit": limit,
        "seed": seed,
        "cache_dir": cache_dir and str(cache_dir),
        "templates": templates and asdict(load_templates(templates)),
        **{f"{'settings' if k in options.METHOD else 'responders.*'}.{k}": v for k, v in settings.items()},
    }
    overrides = [(key, value) for key, value in given.items() if value not in (None, [])]
    trainer = launcher.trainer_for(
        load_recipe(recipe, [*overrides, *map(parse_override, changes or ())]), out
    )
    if dry_run:
        _show_commands(trainer, as_json)
    else:
        reporter = Reporter(lambda message: stderr.print(inert(message), soft_wrap=True), progress)
        _show_outcome(launcher.train(trainer, reporter, run_until_interrupted), as_json)


def _show_commands(trainer: "Trainer", as_json: bool) -> None:
    serve = [target.serve for target in trainer.recipe.responders if target.serve]
    if as_json:
        shown = {"serve": serve, "environment": trainer.environment(), "command": trainer.command()}
        print_json({**shown, "recipe": trainer.recipe})
        return
    lines = ["# Start the responders yourself:", *serve, ""] if serve else []
    lines += ["# After its checks and the baselines, clarify-env train runs:", trainer.shell_command()]
    stdout.print(inert("\n".join(lines)), soft_wrap=True)


def _show_outcome(outcome: "Outcome", as_json: bool) -> None:
    if as_json:
        print_json(outcome)
        return
    count = max(1, len(outcome.rewards) // 4)
    first, last = (sum(part) / count for part in (outcome.rewards[:count], outcome.rewards[-count:]))
    summary = (
        f"Trained for {outcome.steps:,} steps, on {outcome.responder_tokens:,} responder tokens and the "
        f"baselines. Mean reward: {first:.2f} in the first {count} step(s), {last:.2f} in the last {count}.\n"
        f"Use the agent:     --agent hf:{outcome.model}\n"
        f"See its training:  clarify-env replay {outcome.episodes}"
    )
    stdout.print(inert(summary), soft_wrap=True)
