"""Where the viewer is in a turn: one token of one rollout."""

from clarify_env.view.curves import Trace
from clarify_env.view.palette import Side
from clarify_env.view.transcript import Sides, Transcript


class Playhead:
    """The cursor that the chart and the text share. Each side remembers its own rollout."""

    def __init__(self, transcript: Transcript, turn: int) -> None:
        self.transcript, self.turn = transcript, turn
        self.sides = transcript.sides(turn)
        self.rollouts = {side: transcript.featured(turn, side) for side in self.sides}
        self.side: Side = "clarified"
        self.position = self.trace.early_position

    @property
    def rollout(self) -> int:
        """The index of the rollout that is being read."""
        return self.rollouts[self.side]

    @property
    def trace(self) -> Trace:
        """That rollout."""
        return self.sides[self.side][self.rollout]

    @property
    def chosen(self) -> Sides:
        """Each side's one rollout."""
        return {side: [traces[self.rollouts[side]]] for side, traces in self.sides.items()}

    def move_to(self, position: int) -> None:
        """Go to a token, counted from 1, or as near as the rollout allows."""
        self.position = max(1, min(position, self.trace.length))

    def next_rollout(self, by: int) -> None:
        """Go to the early peak of another rollout on this side."""
        self.rollouts[self.side] = (self.rollout + by) % len(self.sides[self.side])
        self.position = self.trace.early_position

    def switch_side(self) -> None:
        """Go to the early peak of the other side's rollout."""
        self.side = "baseline" if self.side == "clarified" else "clarified"
        self.position = self.trace.early_position
