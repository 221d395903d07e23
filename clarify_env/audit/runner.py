"""Running an audit: choose the questions, draw their pools, and report."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import asdict
from functools import partial
from typing import Any, TypeVar

from clarify_env.agent import Agent
from clarify_env.audit.deals import tally_question
from clarify_env.audit.pools import Arm, draw_pools, pool_size
from clarify_env.audit.results import Audited, Results
from clarify_env.audit.tables import build_report
from clarify_env.concurrency import Progress, map_in_order
from clarify_env.envs.awaitable import AsyncClarifyEnv
from clarify_env.errors import SettingsError, UnscorableQuestionError
from clarify_env.leaked import leaked_answer
from clarify_env.oneshot import Clarification, OneShot
from clarify_env.questions import Question, Split, select_distinct
from clarify_env.reports import Report
from clarify_env.runs.journal import Journal, Key
from clarify_env.runs.records import questions_fingerprint
from clarify_env.seeds import derive_seed

T = TypeVar("T")


async def audit_reward(
    env: AsyncClarifyEnv,
    *,
    placebo: str,
    concise: str,
    agent: Agent | None = None,
    split: Split = "all",
    limit: int | None = 30,
    seed: int = 0,
    reliability: float = 0.9,
    journal: Journal | None = None,
    on_plan: Callable[[int, int], None] = lambda questions, rollouts: None,
    on_progress: Progress | None = None,
) -> Report:
    """Audit the reward under an environment's responder, settings and templates.

    Every rollout goes through the environment's cache, so repeating a call draws none again.

    Args:
        env: What to audit, and on which questions.
        placebo: A text that tells the responder nothing.
        concise: A text that asks only for brevity.
        agent: Its first clarification of each question is audited beside them.
        split: Which side of the questions to take.
        limit: How many of them, at random; None for all.
        seed: Chooses the questions, and seeds the agent and the deals.
        reliability: The agreement between two verdicts for which to find the rollouts needed.
        journal: Keeps finished questions and the agent's words. `audit_config` gives its config.
        on_plan: Told, before any sampling, how many questions are left and the most rollouts they take.
        on_progress: Told how many questions are done, and of how many.
    """
    if not 0.5 < reliability < 1:
        raise SettingsError(
            f"reliability={reliability} is not valid. Use a share between 0.5 and 1, such as 0.9."
        )
    if not (placebo.strip() and concise.strip()):
        raise SettingsError("placebo and concise must each be a text to append, not empty.")
    scorer, questions = env.scorer, select_distinct(env.questions, split=split, limit=limit, seed=seed)
    target = (await env.responder.describe()).name
    clarifier = None if agent is None else OneShot(agent, target, env.settings, scorer.templates, seed)

    def once(key: Key, shape: type[T], compute: Callable[[], Awaitable[T]]) -> Awaitable[T]:
        return journal.once(key, shape, compute) if journal else compute()

    def cost(question: Question) -> int:
        arms: dict[Arm, object] = {"leak": question.answer, "agent": clarifier}
        wanted: list[Arm] = ["unchanged", "placebo", "concise", *(arm for arm in arms if arms[arm])]
        return sum(pool_size(scorer, arm) for arm in wanted)

    async def draw(question: Question) -> Audited | str:
        texts: dict[Arm, str | None] = {
            "placebo": placebo,
            "concise": concise,
            "leak": leaked_answer(question),
        }
        if clarifier:
            written = await once(("agent", question.id), Clarification, partial(clarifier, question))
            texts["agent"] = written.text
        try:
            pools = await draw_pools(scorer, question, {arm: text for arm, text in texts.items() if text})
        except UnscorableQuestionError as error:
            return str(error)
        return Audited(question.id, pools, tally_question(pools, scorer, derive_seed(seed, question.id)))

    async def work(question: Question) -> Audited | str:
        outcome: Any = Audited | str  # Or why the question cannot be scored.
        return await once(("question", question.id), outcome, partial(draw, question))

    waiting = [question for question in questions if not journal or ("question", question.id) not in journal]
    on_plan(len(waiting), sum(map(cost, waiting)))
    # About as many rollouts in flight, and in memory, as a run of episodes has.
    in_flight = env.responder.requests_to_fill(env.settings.rollouts) * env.settings.rollouts
    done = await map_in_order(questions, work, 2 + in_flight // cost(questions[0]), on_progress)
    failures = {q.id: outcome for q, outcome in zip(questions, done, strict=True) if isinstance(outcome, str)}
    if not (audited := [outcome for outcome in done if isinstance(outcome, Audited)]):
        raise UnscorableQuestionError(f"No question could be scored. Question {questions[0].id}: {done[0]}")
    return build_report(Results.of(audited, failures, env.settings, reliability, agent is not None))


async def audit_config(env: AsyncClarifyEnv, texts: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """All that decides a journal's items. `texts` holds the controls and says what the agent is."""
    return {
        "settings": env.settings,
        "templates": env.scorer.templates,
        "responder": asdict(await env.responder.describe()),
        "questions": questions_fingerprint(env.questions),
        "seed": seed,
        **texts,
    }
