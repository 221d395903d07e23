"""`clarify-env eval`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from clarify_env.cli import options
from clarify_env.cli.output import progress
from clarify_env.errors import SettingsError

if TYPE_CHECKING:
    from clarify_env.reports import Report

_METHODS = "early-stop, early-stop-forced, evoprompt, placebo, concise or chain-of-draft. Pure always runs."


def _option(meaning: str, panel: str | None = None, default: str | bool = False) -> Any:
    return typer.Option(help=meaning, rich_help_panel=panel, show_default=default)


@options.with_settings(("max_tokens", "top_logprobs", "max_clarification_chars", *options.MODEL))
def evaluate(
    grid: Annotated[
        str | None, typer.Argument(help="paper, or a TOML file. Options replace its values.")
    ] = None,
    responder: Annotated[list[str] | None, _option("A model string. Repeat for several.")] = None,
    agent: Annotated[
        list[str] | None, _option("A model string, file.py:Name or module:Name. Repeats.")
    ] = None,
    questions: Annotated[
        list[str] | None, _option("A file, a folder or a benchmark's name. Repeats.")
    ] = None,
    method: Annotated[list[str] | None, _option(f"{_METHODS} Repeats.", default="the last three")] = None,
    split: Annotated[
        Literal["eval", "all"] | None,
        _option("Score the side that training never sees, or all.", default="eval; all for BBH and MedQA"),
    ] = None,
    limit: Annotated[int | None, _option("Use this many random questions of each benchmark.")] = None,
    seed: Annotated[
        int | None, _option("Seeds the choice of questions, agents and evolution.", default="0")
    ] = None,
    out: options.OutOption = None,
    templates: options.TemplatesOption = None,
    agent_temperature: options.AgentTemperatureOption = 0.0,
    agent_max_tokens: options.AgentMaxTokensOption = 512,
    agent_parameters: Annotated[list[float] | None, _option("Billions, for each agent.", "Eq. 13")] = None,
    responder_parameters: Annotated[
        list[float] | None, _option("Active billions, for each.", "Eq. 13")
    ] = None,
    early_stop_threshold: Annotated[
        float | None, _option("In nats.", "Early-Stop", "the mean entropy")
    ] = None,
    early_stop_patience: Annotated[
        int | None, _option("Tokens in a row under it.", "Early-Stop", "50")
    ] = None,
    early_stop_questions: Annotated[
        int | None, _option("Questions for the mean.", "Early-Stop", "100")
    ] = None,
    evolver: Annotated[str | None, _option("The model that breeds.", "EvoPrompt", "the responder")] = None,
    evo_population: Annotated[int | None, _option("Instructions alive.", "EvoPrompt", "10")] = None,
    evo_rounds: Annotated[int | None, _option("Generations.", "EvoPrompt", "10")] = None,
    evo_questions: Annotated[int | None, _option("Development questions.", "EvoPrompt", "50")] = None,
    as_json: options.JsonOption = False,
    **settings: Any,
) -> None:
    """Measure accuracy and tokens of agents and baselines against the bare question. Repeat to resume."""
    from msgspec.structs import asdict, replace

    from clarify_agents.lineup import open_lineup
    from clarify_env import evaluation
    from clarify_env.cli.interrupts import run_until_interrupted
    from clarify_env.cli.reporting import publish
    from clarify_env.evaluation.grid import load_grid
    from clarify_env.settings import split_settings
    from clarify_env.templates import load_templates

    plan = load_grid(
        grid,
        {
            "responders": responder and [{"model": model} for model in responder],
            "questions": questions and [{"source": source} for source in questions],
            "agents": agent and [{"agent": name} for name in agent],
            "methods": method and [name.strip().lower() for listed in method for name in listed.split(",")],
            "limit": limit,
            "seed": seed,
            "early_stop_threshold": early_stop_threshold,
            "early_stop_patience": early_stop_patience,
            "early_stop_questions": early_stop_questions,
            "evolver": evolver,
            "evo_population": evo_population,
            "evo_rounds": evo_rounds,
            "evo_questions": evo_questions,
        },
    )
    plan = replace(
        plan,
        responders=_sized(plan.responders, responder_parameters, "responder"),
        agents=_sized(plan.agents, agent_parameters, "agent"),
    )
    method_settings, model_options = split_settings(plan.settings | settings)
    prompts = load_templates(templates)
    benchmarks = [evaluation.Benchmark.load(b.source, split or b.split, b.name) for b in plan.questions]

    async def measure() -> tuple["Report", Path]:
        lineup = open_lineup(
            plan, asdict(model_options), temperature=agent_temperature, max_tokens=agent_max_tokens
        )
        async with lineup as (candidates, methods):
            with progress("Responses") as update:
                return await evaluation.evaluate(
                    candidates,
                    benchmarks,
                    methods,
                    out=out,
                    limit=plan.limit,
                    seed=plan.seed,
                    settings=method_settings,
                    templates=prompts,
                    on_progress=update,
                )

    publish(*run_until_interrupted(measure()), as_json)


def _sized(entries: tuple[Any, ...], billions: Sequence[float] | None, kind: str) -> tuple[Any, ...]:
    from msgspec.structs import replace

    if not billions:
        return entries
    if len(billions) != len(entries) or not all(0 < size <= 1e4 for size in billions):
        raise SettingsError(
            f"Give --{kind}-parameters once for each {kind} (here {len(entries)}), in billions: 4, not 4e9."
        )
    return tuple(replace(entry, parameters=size) for entry, size in zip(entries, billions, strict=True))
