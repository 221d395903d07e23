"""`clarify-env study`."""

import inspect
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clarify_env.cli import options
from clarify_env.cli.output import progress
from clarify_env.cli.reporting import publish
from clarify_env.errors import SettingsError
from clarify_env.settings import DEFAULT_MODEL

if TYPE_CHECKING:
    from clarify_env.agent import Agent
    from clarify_env.reports import Report
    from clarify_env.responders import Responder
    from clarify_env.studies import Study
    from clarify_env.studies.masked_sets import TermSource

study = typer.Typer(
    help="Run the paper's analyses on your responder. Repeat a command to resume it.", no_args_is_help=True
)

TermsOption = Annotated[Path | None, typer.Option(help="A file of the terms to mask, one a line.")]
FinderOption = Annotated[
    str | None, typer.Option(help="The model that finds the terms.", show_default="the responder")
]
JudgeOption = Annotated[
    str | None, typer.Option(help="The model that rates leakage.", show_default="the responder")
]
LabelsOption = Annotated[
    list[Path] | None,
    typer.Option(help="A filled-in sheet; repeat for each person.", show_default="the folder's own"),
]
PhraseOption = Annotated[list[str] | None, typer.Option(help="Also report this phrase; may be repeated.")]

_SAMPLING = ("rollouts", "temperature", "max_tokens", "top_logprobs")
_PEAKS = (*_SAMPLING, "smoothing_window", "early_ratio", "late_ratio")
_ACTIONS = ("require_label", "max_clarification_chars")

Analysis = Callable[..., Awaitable["Report"]]


@dataclass(frozen=True)
class _Session:
    """A study, and the further models that its command opens and closes."""

    study: "Study"
    responder: str
    opened: AsyncExitStack

    async def model(self, name: str | None) -> "Responder":
        from clarify_env.responders import companion_options, open_responder

        name = name or self.responder
        model = open_responder(name, companion_options(name, self.responder, self.study.env.options))
        return await self.opened.enter_async_context(model)

    async def terms(self, file: Path | None, finder: str | None) -> "TermSource":
        from clarify_env.studies.terms import load_terms

        if file and finder:
            raise SettingsError("Give --terms or --term-finder, but not both.")
        return load_terms(file) if file else await self.model(finder)

    async def agent(self, name: str, temperature: float, max_tokens: int) -> tuple["Agent", Any]:
        from clarify_env.cli.cached_agent import open_cached_agent

        opening = open_cached_agent(
            name, self.responder, self.study.env, temperature=temperature, max_tokens=max_tokens
        )
        return await self.opened.enter_async_context(opening)


def _command(*settings: str, needs_responder: bool = True) -> Callable[[Analysis], None]:
    """Register an analysis, with its own options, those of every study, and these settings."""

    def register(analysis: Analysis) -> None:
        own = list(inspect.signature(analysis).parameters.values())[1:]

        def run(
            responder: options.ResponderOption = DEFAULT_MODEL,
            questions: options.QuestionsOption = "sample",
            split: options.SplitOption = "all",
            limit: options.LimitOption = None,
            seed: options.SeedOption = 0,
            out: options.OutOption = None,
            cache_dir: options.CacheDirOption = None,
            templates: options.TemplatesOption = None,
            as_json: options.JsonOption = False,
            **rest: Any,
        ) -> None:
            from clarify_env.cli.interrupts import run_until_interrupted
            from clarify_env.envs.awaitable import AsyncClarifyEnv
            from clarify_env.studies import Study
            from clarify_env.studies.companions import NoResponder

            arguments = {parameter.name: rest.pop(parameter.name) for parameter in own}
            model = responder if needs_responder else NoResponder()
            env = AsyncClarifyEnv(model, questions, cache_dir=cache_dir, templates=templates, **rest)

            async def work() -> None:
                async with env, AsyncExitStack() as opened:
                    with Study(env, split=split, limit=limit, seed=seed, out=out, progress=progress) as held:
                        report = await analysis(_Session(held, responder, opened), **arguments)
                        publish(report, held.folder, as_json)

            run_until_interrupted(work())

        signature = inspect.Signature([*own, *inspect.signature(run).parameters.values()])
        wraps(analysis)(run).__signature__ = signature  # type: ignore[attr-defined]
        study.command()(options.with_settings((*settings, *options.MODEL))(run))

    return register


@_command(needs_responder=False)
async def mask(session: _Session, terms: TermsOption = None, term_finder: FinderOption = None) -> "Report":
    """Save questions with their terms masked, for run and train, and the oracle's glossary."""
    from clarify_env import studies

    return await studies.mask(session.study, await session.terms(terms, term_finder))


@_command(*_SAMPLING)
async def ambiguity(
    session: _Session, terms: TermsOption = None, term_finder: FinderOption = None
) -> "Report":
    """Accuracy, self-consistency and tokens, as more terms become initialisms."""
    from clarify_env import studies

    return await studies.ambiguity(session.study, await session.terms(terms, term_finder))


@_command(*_PEAKS)
async def trajectories(
    session: _Session, terms: TermsOption = None, term_finder: FinderOption = None
) -> "Report":
    """Entropy along the response, and its two peaks, at each level of masking."""
    from clarify_env import studies

    return await studies.trajectories(session.study, await session.terms(terms, term_finder))


@_command(*_PEAKS)
async def enrichment(session: _Session, phrase: PhraseOption = None) -> "Report":
    """The words and phrases that gather around the two peaks."""
    from clarify_env import studies

    return await studies.enrichment(session.study, phrase or ())


@_command(*_PEAKS, *_ACTIONS)
async def conditioning(
    session: _Session,
    agent: options.AgentOption = DEFAULT_MODEL,
    agent_temperature: options.AgentTemperatureOption = 0.7,
    agent_max_tokens: options.AgentMaxTokensOption = 512,
) -> "Report":
    """Entropy for the original question, the clarified one, and with the answer given."""
    from clarify_env import studies

    player = await session.agent(agent, agent_temperature, agent_max_tokens)
    return await studies.conditioning(session.study, *player)


@_command(*_PEAKS, *_ACTIONS)
async def stages(
    session: _Session,
    agent: options.AgentOption = DEFAULT_MODEL,
    agent_temperature: options.AgentTemperatureOption = 0.7,
    agent_max_tokens: options.AgentMaxTokensOption = 512,
) -> "Report":
    """Tokens in the early, middle and late stages, with and without a clarification."""
    from clarify_env import studies

    player = await session.agent(agent, agent_temperature, agent_max_tokens)
    return await studies.stages(session.study, *player)


@_command(*_ACTIONS)
async def leakage(
    session: _Session,
    agent: options.AgentOption = DEFAULT_MODEL,
    judge: JudgeOption = None,
    labels: LabelsOption = None,
    agent_temperature: options.AgentTemperatureOption = 0.7,
    agent_max_tokens: options.AgentMaxTokensOption = 512,
) -> "Report":
    """How much of the answer the clarifications give away, by a model and by people."""
    from clarify_env import studies

    player = await session.agent(agent, agent_temperature, agent_max_tokens)
    return await studies.leakage(session.study, *player, await session.model(judge), labels or ())
