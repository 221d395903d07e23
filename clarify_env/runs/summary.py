"""The figures of a run, computed from its episode lines alone."""

from collections.abc import Iterable, Sequence
from statistics import fmean

import msgspec

from clarify_env.runs.records import EpisodeRecord


class Summary(msgspec.Struct, frozen=True):
    """Rates and means leave failed episodes out, and are None where there is nothing to average.

    Token means pair each episode's baseline with its first scored clarification. Later ones are
    kept or retried on their verdict, which would flatter them.
    """

    episodes: int
    failed: int
    qualified: int
    qualified_rate: float | None
    first_turn_rate: float | None
    mean_reward: float | None
    mean_turns: float | None
    format_failures: int
    baseline_tokens: float | None
    clarified_tokens: float | None
    cut_share: float | None
    responder_tokens: int


def summarise(episodes: Sequence[EpisodeRecord]) -> Summary:
    """Sum a run up. The figures do not depend on the episodes' order, or on what was cached."""
    played = [episode for episode in episodes if episode.error is None]
    scored = [episode for episode in played if episode.baseline]
    baselines = {(e.model, e.question): e.baseline for e in episodes if e.baseline}
    samples = [
        *baselines.values(),
        *(t.sample for e in episodes for t in e.turns if t.sample and not t.reused),
    ]
    return Summary(
        episodes=len(episodes),
        failed=len(episodes) - len(played),
        qualified=sum(episode.qualified for episode in played),
        qualified_rate=_mean(episode.qualified for episode in played),
        first_turn_rate=_mean(episode.qualified and len(episode.turns) == 1 for episode in played),
        mean_reward=_mean(episode.reward or 0.0 for episode in played),
        mean_turns=_mean(len(episode.turns) for episode in played),
        format_failures=sum(turn.problem is not None for episode in played for turn in episode.turns),
        baseline_tokens=_mean(episode.baseline.mean_tokens for episode in scored if episode.baseline),
        clarified_tokens=_mean(next(t.sample.mean_tokens for t in e.turns if t.sample) for e in scored),
        cut_share=sum(s.cut for s in samples) / sum(s.rollouts for s in samples) if samples else None,
        responder_tokens=sum(sample.tokens for sample in samples),
    )


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None
