"""Turning finished episodes into a run folder's records and traces."""

import os
from collections.abc import Callable

import msgspec
import zstandard

from clarify_env.chat import encodable
from clarify_env.episode import Episode
from clarify_env.rollout import pack_rollouts
from clarify_env.runs.folder import OutputFolder
from clarify_env.runs.records import (
    EPISODES,
    FORMAT,
    TRACES,
    Dialogue,
    EpisodeRecord,
    Exchange,
    RunConfig,
    SampleRecord,
    Span,
    TurnRecord,
)
from clarify_env.scorer import Sample


class RunWriter(OutputFolder):
    """Appends episodes. Traces go first, so a line never points at what is not there."""

    def __init__(self, path: str | os.PathLike[str], config: RunConfig) -> None:
        super().__init__(path, config)
        self._traces = self.file(TRACES, lines=False)
        self._episodes = self.file(EPISODES, lines=True)

    def write(self, episode: Episode, *, error: str | None = None, step: int | None = None) -> EpisodeRecord:
        """Store an episode, with the `error` that ended it or the training `step` that it fed."""
        frames = bytearray()

        def store(frame: bytes) -> Span:
            frames.extend(frame)
            return self._traces.size + len(frames) - len(frame), len(frame)

        record = record_of(episode, store, error=error, step=step)
        self._traces.append(frames)
        self._episodes.append(msgspec.json.encode(record) + b"\n")
        return record


def record_of(
    episode: Episode, store: Callable[[bytes], Span], *, error: str | None = None, step: int | None = None
) -> EpisodeRecord:
    """An episode's line, with its long parts handed to `store`."""

    def stored(sample: Sample) -> SampleRecord:
        cut = sum(rollout.cut for rollout in sample.rollouts)
        return SampleRecord(len(sample.rollouts), sample.tokens, cut, store(pack_rollouts(sample.rollouts)))

    turns = tuple(
        TurnRecord(
            turn.clarification,
            turn.reward,
            turn.score.verdict if turn.score else None,
            stored(turn.score.clarified) if turn.score else None,
            turn.problem,
            turn.reused,
        )
        for turn in episode.turns
    )
    exchanges = (Exchange(encodable(t.action), t.feedback, t.quote and t.quote[:3]) for t in episode.turns)
    dialogue = msgspec.msgpack.encode(Dialogue(episode.instruction, tuple(exchanges)))
    return EpisodeRecord(
        format=FORMAT,
        question=episode.group.question,
        model=episode.group.model_name,
        seed=episode.seed,
        reward=turns[-1].reward if turns and not error else None,
        turns=turns,
        dialogue=store(zstandard.compress(dialogue)),
        baseline=next((stored(turn.score.baseline) for turn in episode.turns if turn.score), None),
        error=error,
        step=step,
    )
