"""`clarify-env audit`."""

from typing import Annotated, Any

import typer

from clarify_env.cli import options
from clarify_env.cli.output import progress, stderr
from clarify_env.cli.reporting import publish
from clarify_env.settings import DEFAULT_MODEL
from clarify_env.terminal import inert

_SETTINGS = tuple(name for name in options.METHOD + options.MODEL if name != "max_feedback_chars")


@options.with_settings(_SETTINGS)
def audit(
    responder: options.ResponderOption = DEFAULT_MODEL,
    agent: Annotated[
        str | None, typer.Option(help="Also audit this agent: a model string, file.py:Name or module:Name.")
    ] = None,
    questions: options.QuestionsOption = "sample",
    split: options.SplitOption = "all",
    limit: options.LimitOption = 30,
    seed: options.SeedOption = 0,
    reliability: Annotated[
        float, typer.Option(help="Find the rollouts at which two verdicts agree this often.")
    ] = 0.9,
    out: options.OutOption = None,
    cache_dir: options.CacheDirOption = None,
    templates: options.TemplatesOption = None,
    agent_temperature: options.AgentTemperatureOption = 0.7,
    agent_max_tokens: options.AgentMaxTokensOption = 512,
    as_json: options.JsonOption = False,
    **settings: Any,
) -> None:
    """Measure what the reward pays for on your responder, and how repeatably. Repeat to resume."""
    from contextlib import nullcontext

    from clarify_agents.controls import CONTROLS
    from clarify_env.audit.runner import audit_config, audit_reward
    from clarify_env.cli.cached_agent import open_cached_agent
    from clarify_env.cli.interrupts import run_until_interrupted
    from clarify_env.envs.awaitable import AsyncClarifyEnv
    from clarify_env.runs.journal import Journal

    env = AsyncClarifyEnv(responder, questions, cache_dir=cache_dir, templates=templates, **settings)
    texts = {name: CONTROLS[name].text for name in ("placebo", "concise")}
    sampling = {"temperature": agent_temperature, "max_tokens": agent_max_tokens}

    def announce(left: int, rollouts: int) -> None:
        if left:
            stderr.print(
                f"Drawing up to {rollouts:,} rollouts for {left:,} question(s); cached ones are reused."
            )

    async def work() -> None:
        opening: Any = (
            open_cached_agent(agent, responder, env, **sampling) if agent else nullcontext((None, None))
        )
        async with env, opening as (player, identity):
            with Journal(out, "audit", await audit_config(env, texts | {"agent": identity}, seed)) as journal:
                stderr.print(inert(f"Audit folder: {journal.path}"), soft_wrap=True)
                with progress("Questions") as update:
                    report = await audit_reward(
                        env,
                        placebo=texts["placebo"],
                        concise=texts["concise"],
                        agent=player,
                        split=split,
                        limit=limit,
                        seed=seed,
                        reliability=reliability,
                        journal=journal,
                        on_plan=announce,
                        on_progress=update,
                    )
                publish(report, journal.path, as_json)

    run_until_interrupted(work())
