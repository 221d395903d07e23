"""`clarify-env run`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clarify_env.cli import options
from clarify_env.cli.output import print_json, progress, stderr, stdout
from clarify_env.errors import UnscorableQuestionError
from clarify_env.settings import DEFAULT_MODEL
from clarify_env.terminal import inert

if TYPE_CHECKING:
    from clarify_env.envs.awaitable import AsyncClarifyEnv
    from clarify_env.questions import Split
    from clarify_env.runs.reader import Run


@options.with_settings(options.METHOD + options.MODEL)
def run(
    responder: options.ResponderOption = DEFAULT_MODEL,
    agent: options.AgentOption = DEFAULT_MODEL,
    questions: options.QuestionsOption = "sample",
    split: options.SplitOption = "all",
    limit: options.LimitOption = None,
    seed: options.SeedOption = 0,
    out: options.OutOption = None,
    cache_dir: options.CacheDirOption = None,
    templates: options.TemplatesOption = None,
    agent_temperature: options.AgentTemperatureOption = 0.7,
    agent_max_tokens: options.AgentMaxTokensOption = 512,
    as_json: options.JsonOption = False,
    **settings: Any,
) -> None:
    """Play an agent's episodes over a question set, into a run folder. Repeat the command to resume."""
    from clarify_env.envs.awaitable import AsyncClarifyEnv

    env = AsyncClarifyEnv(responder, questions, cache_dir=cache_dir, templates=templates, **settings)
    sampling: dict[str, Any] = {"temperature": agent_temperature, "max_tokens": agent_max_tokens}
    report(play_run(env, responder, agent, out=out, split=split, limit=limit, seed=seed, **sampling), as_json)


def play_run(
    env: "AsyncClarifyEnv",
    responder: str,
    agent: str,
    *,
    out: Path | None,
    split: "Split" = "all",
    limit: int | None,
    seed: int,
    on_episode: Callable[["Run", int], None] | None = None,
    **agent_sampling: Any,
) -> "Run":
    """Load the agent, and play or resume the run behind a progress bar."""
    from clarify_agents.loading import open_agent
    from clarify_env.cli.interrupts import run_until_interrupted
    from clarify_env.runs.runner import run_config, run_episodes

    async def play() -> "Run":
        async with env, open_agent(agent, responder, env.options, **agent_sampling) as (player, identity):
            config = await run_config(env, identity, seed, split)
            folder = out or config.default_folder()
            stderr.print(inert(f"Run folder: {folder}"), soft_wrap=True)
            with progress("Episodes") as update:
                return await run_episodes(env, player, config, folder, limit, update, on_episode)

    return run_until_interrupted(play())


def report(finished: "Run", as_json: bool) -> None:
    """Print a run's summary. A run in which nothing could be scored is an error."""
    from msgspec.structs import asdict

    from clarify_env.runs.summary import summarise
    from clarify_env.view.summary import summary_table

    summary = summarise(finished.episodes)
    if as_json:
        print_json({"out": str(finished.path), **asdict(summary)})
    else:
        stdout.print(summary_table({"": summary}))
    if first := next((episode for episode in finished.episodes if episode.error), None):
        message = (
            f"{summary.failed} question(s) could not be scored. Question {first.question.id}: {first.error}"
        )
        if summary.failed == summary.episodes:
            raise UnscorableQuestionError(message)
        stderr.print(inert(message, "yellow"), soft_wrap=True)
