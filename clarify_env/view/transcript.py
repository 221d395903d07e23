"""One episode in the form that every view reads, whether it is stored or still in play."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from clarify_env.feedback import early_quote
from clarify_env.rollout import Rollout, unpack_rollouts
from clarify_env.runs.reader import Run, unpack_dialogue
from clarify_env.runs.records import Dialogue, EpisodeRecord, SampleRecord, Span
from clarify_env.settings import Settings
from clarify_env.view.curves import Trace
from clarify_env.view.palette import Side

if TYPE_CHECKING:
    from clarify_env.episode import Episode

Sides = dict[Side, list[Trace]]


@dataclass(frozen=True)
class Transcript:
    """An episode's record and texts. A turn's rollouts are loaded when it is first shown."""

    record: EpisodeRecord
    dialogue: Dialogue
    settings: Settings
    load: Callable[[SampleRecord], Sequence[Rollout]]
    rescored: bool = False
    _traces: dict[SampleRecord, list[Trace]] = field(default_factory=dict)

    @classmethod
    def stored(cls, run: Run, record: EpisodeRecord) -> Self:
        """An episode of a run folder."""
        config = run.config
        return cls(record, run.dialogue(record), config.settings, run.rollouts, bool(config.rescored_from))

    @classmethod
    def live(cls, episode: "Episode") -> Self:
        """The turns taken so far, exactly as a run folder would give them back."""
        from clarify_env.runs.writer import record_of  # Replaying has no other need of the episode core.

        frames: list[bytes] = []

        def store(frame: bytes) -> Span:
            frames.append(frame)
            return len(frames) - 1, len(frame)

        record = record_of(episode, store)
        dialogue = unpack_dialogue(frames[record.dialogue[0]])
        return cls(record, dialogue, episode.settings, lambda s: unpack_rollouts(frames[s.trace[0]]))

    def sides(self, turn: int) -> Sides:
        """The baseline's and the turn's rollouts; nothing if the turn was not scored."""
        baseline, sample = self.record.baseline, self.record.turns[turn].sample
        if not (baseline and sample):
            return {}
        return {"baseline": self._read(baseline), "clarified": self._read(sample)}

    def featured(self, turn: int, side: Side) -> int:
        """The rollout to show first: the one that feedback quoted, or else that of the median early peak."""
        if side == "clarified" and (quoted := self.dialogue.exchanges[turn].quoted):
            return quoted[0]
        traces = self.sides(turn)[side]
        return early_quote([t.rollout for t in traces], [t.peaks for t in traces], self.settings).rollout

    def quoted(self, turn: int, side: Side, rollout: int) -> range:
        """The tokens of this rollout, counted from 0, that became the turn's feedback."""
        quoted = self.dialogue.exchanges[turn].quoted
        return range(*quoted[1:]) if quoted and (side, rollout) == ("clarified", quoted[0]) else range(0)

    def _read(self, sample: SampleRecord) -> list[Trace]:
        if sample not in self._traces:
            self._traces[sample] = [Trace.of(rollout, self.settings) for rollout in self.load(sample)]
        return self._traces[sample]
