"""`clarify-env check`."""

from typing import TYPE_CHECKING, Any

import typer

from clarify_env.cli import options
from clarify_env.cli.output import print_json, stdout
from clarify_env.settings import split_settings
from clarify_env.terminal import inert

if TYPE_CHECKING:
    from clarify_env.fitness import Fitness

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}
# Someone is waiting for the answer, so a sick server gets less patience than in a run.
_IMPATIENT = {"retries": 2, "timeout": 60.0}


@options.with_settings(("temperature", "top_logprobs", "max_tokens", *options.MODEL), show_defaults=False)
def check(responder: options.ResponderOption, as_json: options.JsonOption = False, **settings: Any) -> None:
    """Say whether a model's logprobs are fit for this reward. The exit status is 1 if they are not."""
    from clarify_env.cli.interrupts import run_until_interrupted
    from clarify_env.fitness import assess
    from clarify_env.responders import open_responder

    method, model_options = split_settings(_IMPATIENT | settings)

    async def examine() -> "Fitness":
        async with open_responder(responder, model_options) as model:
            return await assess(model, method)

    fitness = run_until_interrupted(examine())
    (print_json if as_json else _print_findings)(fitness)
    if not fitness.fit:
        raise typer.Exit(1)


def _print_findings(fitness: "Fitness") -> None:
    from rich.table import Column, Table

    table = Table.grid(Column(no_wrap=True), Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for finding in fitness.findings:
        table.add_row(inert(finding.status, _STYLES[finding.status]), finding.check, inert(finding.detail))
    stdout.print(table)
    stdout.print("Fit for this reward." if fitness.fit else "Not fit for this reward.", style="bold")
