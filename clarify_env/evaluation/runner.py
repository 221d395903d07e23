"""Every method on every benchmark and responder, into a folder that resumes."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

from clarify_env.cache import RolloutCache
from clarify_env.concurrency import Countdown, Progress, map_in_order
from clarify_env.errors import SettingsError, UnscorableQuestionError
from clarify_env.evaluation.benchmark import Benchmark
from clarify_env.evaluation.cell import Cell, Entry
from clarify_env.evaluation.methods import AgentMethod, Method
from clarify_env.evaluation.report import build_report
from clarify_env.evaluation.sitting import Candidate, Sitting
from clarify_env.evaluation.sizes import token_weight
from clarify_env.questions import Question
from clarify_env.reports import Report
from clarify_env.responders import ModelInfo
from clarify_env.runs.journal import Journal
from clarify_env.scorer import Scorer
from clarify_env.settings import Settings
from clarify_env.templates import Templates


async def evaluate(
    candidates: Sequence[Candidate],
    benchmarks: Sequence[Benchmark],
    methods: Sequence[Method],
    *,
    out: str | os.PathLike[str] | None = None,
    limit: int | None = None,
    seed: int = 0,
    settings: Settings | None = None,
    templates: Templates | None = None,
    on_progress: Progress | None = None,
) -> tuple[Report, Path]:
    """Measure methods against Pure, at temperature 0 with one rollout, and give the report and its folder.

    The same call resumes. Its methods, benchmarks and `limit` may change: only new prompts are sampled.
    """
    settings, templates, methods = settings or Settings(), templates or Templates(), [Method(), *methods]
    _require_distinct("benchmark", [benchmark.name for benchmark in benchmarks])
    _require_distinct("method", [method.name for method in methods])
    seen = frozenset().union(*(method.trained_on for method in methods if isinstance(method, AgentMethod)))
    benchmarks = [replace(benchmark, trained_on=seen) for benchmark in benchmarks]
    scored = [benchmark.scored(limit, seed) for benchmark in benchmarks]
    responses = sum(method.tuning_responses(benchmarks, seed) for method in methods) + sum(
        len(questions) * sum(method.applies_to(benchmark) for method in methods)
        for benchmark, questions in zip(benchmarks, scored, strict=True)
    )
    models = [await candidate.responder.describe() for candidate in candidates]
    config = {
        "responders": {str(place): asdict(model) for place, model in enumerate(models, 1)},
        "settings": settings,
        "templates": templates,
        "seed": seed,
    }
    countdown, names = Countdown(responses * len(candidates), on_progress), _names(candidates, models)
    with Journal(out, "eval", config, topic=" ".join(b.name for b in benchmarks)) as journal:

        async def sit(place: int) -> list[Cell]:
            scorer = Scorer(candidates[place].responder, settings, templates, RolloutCache())
            sitting = Sitting(place, scorer, journal, seed, countdown)
            weights = {m.name: _weight(m, candidates[place], models[place]) for m in methods}
            return await _sit(sitting, names[place], benchmarks, scored, methods, weights)

        sat = await map_in_order(range(len(candidates)), sit, len(candidates))
    cells = [cell for own in sat for cell in own]
    failures = [o.response.error for cell in cells for entry in cell.entries for o in entry.outcomes]
    if all(failures):
        raise UnscorableQuestionError(f"Every response failed. The first: {failures[0]}")
    return build_report(cells, methods), journal.path


async def _sit(
    sitting: Sitting,
    responder: str,
    benchmarks: Sequence[Benchmark],
    scored: Sequence[Sequence[Question]],
    methods: Sequence[Method],
    weights: dict[str, float | None],
) -> list[Cell]:
    for method in methods:
        await method.try_out(sitting)
    prepared = {method.name: await method.prepare(sitting, benchmarks) for method in methods}
    cells = []
    queue: list[tuple[Question, Entry]] = []
    for benchmark, questions in zip(benchmarks, scored, strict=True):
        applying = (method for method in methods if method.applies_to(benchmark))
        entries = [Entry(m, prepared[m.name][benchmark.name], [], weights[m.name]) for m in applying]
        cells.append(Cell(responder, benchmark, questions, entries))
        # A question's prompts go together, as they share a start that the model then reads once.
        queue += product(questions, entries)
    # One queue leaves the responder no gap between benchmarks.
    outcomes = await sitting.each(queue, lambda item: item[1].prepared.answer(item[0]))
    for (_, entry), outcome in zip(queue, outcomes, strict=True):
        entry.outcomes.append(outcome)
    return cells


def _weight(method: Method, candidate: Candidate, model: ModelInfo) -> float | None:
    if not isinstance(method, AgentMethod):
        return None
    agent = method.identity.get("name", "")
    weight = token_weight(agent, method.parameters, model.name, candidate.parameters)
    return 1.0 if weight is None and method.identity.get("identity") == model.identity else weight


def _names(candidates: Sequence[Candidate], models: Sequence[ModelInfo]) -> list[str]:
    names = []
    for candidate, model in zip(candidates, models, strict=True):
        options = candidate.responder.options
        mode = (
            options.reasoning_effort or {True: "thinking", False: "no thinking", None: ""}[options.thinking]
        )
        names.append(candidate.name or f"{model.name} ({mode})".removesuffix(" ()"))
    return [name if names.count(name) == 1 else f"{name} #{place}" for place, name in enumerate(names, 1)]


def _require_distinct(kind: str, names: Sequence[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise SettingsError(f"More than one {kind} is called {repeated[0]!r}. Give each its own name.")
