"""From the names in an evaluation's grid to its responders and methods."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from clarify_agents.controls import CONTROLS
from clarify_agents.loading import open_agent
from clarify_env.agent import Agent
from clarify_env.errors import SettingsError
from clarify_env.evaluation import AgentMethod, Candidate, EarlyStopping, EvoPrompt, FixedText, Method
from clarify_env.evaluation.grid import AgentEntry, Grid
from clarify_env.questions.seen import read_marks
from clarify_env.responders import Responder, companion_options, open_responder
from clarify_env.settings import ModelOptions


@asynccontextmanager
async def open_lineup(
    grid: Grid, options: Mapping[str, Any], **agent_sampling: Any
) -> AsyncIterator[tuple[list[Candidate], list[Method]]]:
    """Open every model that the grid names. `options` apply to all, under each responder's own."""
    shared, first = ModelOptions.of(**options), grid.responders[0].model
    async with AsyncExitStack() as opened:

        async def model(name: str, own: ModelOptions) -> Responder:
            return await opened.enter_async_context(open_responder(name, own))

        candidates = [
            Candidate(await model(r.model, ModelOptions.of(**{**options, **r.options})), r.name, r.parameters)
            for r in grid.responders
        ]
        evolver = (
            await model(grid.evolver, companion_options(grid.evolver, first, shared))
            if grid.evolver
            else None
        )
        named = [*grid.methods, *(entry.agent for entry in grid.agents if entry.agent in CONTROLS)]
        methods = [_built_in(name, grid, evolver) for name in dict.fromkeys(named) if name != "pure"]
        for entry in (entry for entry in grid.agents if entry.agent not in CONTROLS):
            agent, identity = await opened.enter_async_context(
                open_agent(entry.agent, first, shared, **agent_sampling)
            )
            methods.append(_agent_method(entry, agent, identity, taken={method.name for method in methods}))
        yield candidates, methods


def _agent_method(entry: AgentEntry, agent: Agent, identity: Mapping[str, Any], taken: set[str]) -> Method:
    short = identity["name"].rpartition("/")[2]
    vague = short in {*taken, "model"}  # Every trained agent's folder is called that.
    return AgentMethod(
        name=entry.name or (entry.agent if vague else short),
        agent=agent,
        identity=identity,
        trained_on=read_marks(Path(entry.agent.partition(":")[2]).expanduser()),
        parameters=entry.parameters,
    )


def _built_in(name: str, grid: Grid, evolver: Responder | None) -> Method:
    stopping: dict[str, Any] = {
        "threshold": grid.early_stop_threshold,
        "patience": grid.early_stop_patience,
        "questions": grid.early_stop_questions,
    }
    methods = [
        EarlyStopping(**stopping),
        EarlyStopping(name="early-stop-forced", force_answer=True, **stopping),
        EvoPrompt(
            evolver=evolver,
            population=grid.evo_population,
            rounds=grid.evo_rounds,
            questions=grid.evo_questions,
        ),
        *(FixedText(name=control, text=agent.text) for control, agent in CONTROLS.items()),
    ]
    for method in methods:
        if method.name == name:
            return method
    known = ", ".join(method.name for method in methods)
    raise SettingsError(f"{name!r} is not a method. Use pure, {known}, or give it as --agent.")
