"""An agent's episodes over a question set, into a run folder."""

import os
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from clarify_env.agent import Agent
from clarify_env.concurrency import Progress, for_each
from clarify_env.envs.awaitable import AsyncClarifyEnv
from clarify_env.errors import QuestionsError, UnscorableQuestionError
from clarify_env.questions import Question, Split, select_questions
from clarify_env.reward import reward_name
from clarify_env.runs.reader import Run
from clarify_env.runs.records import RunConfig, questions_fingerprint
from clarify_env.runs.writer import RunWriter
from clarify_env.seeds import derive_seed


async def run_config(
    env: AsyncClarifyEnv, agent: Mapping[str, Any], seed: int, split: Split = "all"
) -> RunConfig:
    """The config of a run on this environment. `agent` says what plays it, as JSON values."""
    return RunConfig(
        settings=env.settings,
        templates=env.scorer.templates,
        responder=asdict(await env.responder.describe()),
        agent=dict(agent),
        questions=questions_fingerprint(env.questions) | {"split": split},
        seed=seed,
        reward_fn=reward_name(env.reward_fn),
    )


async def run_episodes(
    env: AsyncClarifyEnv,
    agent: Agent,
    config: RunConfig,
    out: str | os.PathLike[str],
    limit: int | None = None,
    on_progress: Progress = lambda done, total: None,
    on_episode: Callable[[Run, int], None] | None = None,
) -> Run:
    """Play one episode of each selected question that `out` lacks, and return the run of those questions.

    A question that cannot be scored is recorded as failed. Any other failure stops the run, which
    the same call resumes. A larger `limit` extends it. `on_episode` is given the index of each
    episode in the run: first those that it already had, then each new one as it ends.
    """
    questions = select_questions(
        env.questions, split=config.questions["split"], limit=limit, seed=config.seed
    )
    if not questions:
        raise QuestionsError(f"None of these questions falls in the {config.questions['split']} split.")
    with RunWriter(out, config) as writer:
        run = Run(out)
        finished = {episode.question.id for episode in run.episodes}
        waiting = [question for question in questions if question.id not in finished]
        done = len(questions) - len(waiting)
        if on_episode:
            for index in range(len(run.episodes)):
                on_episode(run, index)
        on_progress(done, len(questions))

        async def play(question: Question) -> None:
            nonlocal done
            episode, error = await env.episode(question, derive_seed(config.seed, question.id)), None
            try:
                await episode.play(agent)
            except UnscorableQuestionError as failure:
                error = str(failure)
            writer.write(episode, error=error)
            if on_episode:  # Otherwise nothing of a finished episode stays in memory.
                run.refresh()
                on_episode(run, len(run.episodes) - 1)
            done += 1
            on_progress(done, len(questions))

        await for_each(waiting, play, env.responder.requests_to_fill(env.settings.rollouts))
    run.refresh()
    selected = {question.id for question in questions}
    run.episodes = [episode for episode in run.episodes if episode.question.id in selected]
    return run
